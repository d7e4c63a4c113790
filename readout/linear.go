// Package readout holds the nodes that are fitted to targets.
//
// Each computes y = x·W + b at every step. Its parameters are "weights" (W,
// with a row for each feature) and "intercept" (b).
package readout

import (
	"errors"
	"fmt"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/node"
)

// linear is what all readouts share.
type linear struct {
	Width     int       `json:"width"`
	Bias      bool      `json:"bias"`
	Weights   node.Rows `json:"weights,omitzero"`
	Intercept []float64 `json:"intercept,omitzero"`
}

// An Option is a setting that every readout takes.
type Option func(*linear)

func (o Option) setRidge(r *ridge) { o(&r.linear) }

// Bias says whether there is an intercept. By default there is.
func Bias(on bool) Option { return func(l *linear) { l.Bias = on } }

// Weights gives W and b outright, so that a graph with scaling off runs without
// a fit. A nil intercept means zeros. A fit replaces both.
func Weights(w mat.Matrix, intercept []float64) Option {
	return func(l *linear) { l.Weights, l.Intercept = node.RowsOf(w), append([]float64(nil), intercept...) }
}

func (linear) Supervised() bool { return true }

func (l linear) Step(b *node.Builder, in []node.Value) ([]node.Value, error) {
	switch {
	case l.Width < 1 || l.Width > node.MaxWidth:
		return nil, fmt.Errorf("width must be in [1, %d], not %d", node.MaxWidth, l.Width)
	case len(in) != 1:
		return nil, fmt.Errorf("a readout reads one source, not %d; concatenate them first", len(in))
	case l.Intercept != nil && l.Weights == nil:
		return nil, errors.New("intercept is given without weights")
	case l.Intercept != nil && !l.Bias:
		return nil, errors.New("intercept is given, but bias is off")
	}
	w := node.Param{Name: "weights", Rows: in[0].Width(), Cols: l.Width}
	c := node.Param{Name: "intercept", Rows: l.Width}
	if err := node.CheckSize(w.Rows, w.Cols); err != nil {
		return nil, fmt.Errorf("weights: %w", err)
	}
	if l.Weights != nil {
		given, err := l.Weights.Matrix(w.Rows, w.Cols)
		if err != nil {
			return nil, fmt.Errorf("weights, for a source of width %d and a readout of width %d: %w", w.Rows, w.Cols, err)
		}
		intercept := backend.Column(l.Intercept)
		if l.Intercept == nil {
			intercept = backend.Column(make([]float64, l.Width))
		}
		if err := c.Check(intercept); err != nil {
			return nil, err
		}
		w.Init, c.Init = node.Given(given), node.Given(intercept)
	}
	y := b.ProductT(w, in[0])
	if l.Bias {
		y = b.Add(y, b.Vector(c))
	}
	return []node.Value{y}, nil
}

// params returns W and the intercept b = ȳ − x̄·W.
func (l linear) params(w *mat.Dense, meanX, meanY []float64) map[string]*backend.Matrix {
	params := map[string]*backend.Matrix{"weights": backend.Dense(w)}
	if l.Bias {
		var b mat.VecDense
		b.MulVec(w.T(), mat.NewVecDense(len(meanX), meanX))
		b.SubVec(mat.NewVecDense(len(meanY), meanY), &b)
		params["intercept"] = backend.Dense(&b)
	}
	return params
}
