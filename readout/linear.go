// Package readout holds the nodes that are fitted to targets.
//
// Each computes y = x·W + b at every step. Its parameters are "weights" (W,
// with a row for each feature) and "intercept" (b). [Auto] suits most uses.
// [Fit], [NewStream] and [NewPath] work on plain matrices, without a graph.
//
// Most readouts minimise the ridge objective
//
//	‖X·W + b − Y‖² + α‖W‖²
//
// in which the sum is not divided by the number of rows, and b is not penalised.
package readout

import (
	"errors"
	"fmt"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/node"
)

// Linear is the step and the settings that all readouts share. A struct that
// embeds it is a readout once it has the methods Name and Fit of [node.Learner].
type Linear struct {
	Width     int       `json:"width"`
	Bias      bool      `json:"bias"`
	Trainable bool      `json:"trainable,omitzero"`
	Bridge    *bool     `json:"cpu_bridge,omitzero"` // nil is on
	Weights   node.Rows `json:"weights,omitzero"`
	Intercept []float64 `json:"intercept,omitzero"`
}

func newLinear(width int) Linear { return Linear{Width: width, Bias: true} }

// shared finds the Linear in a kind that embeds it.
func (l *Linear) shared() *Linear { return l }

// Supervised returns true.
func (Linear) Supervised() bool { return true }

// Step implements [node.Kind].
func (l Linear) Step(b *node.Builder, in []node.Value) ([]node.Value, error) {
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
	w := node.Param{Name: weightsName, Rows: in[0].Width(), Cols: l.Width, Trainable: l.Trainable}
	c := node.Param{Name: interceptName, Rows: l.Width, Trainable: l.Trainable}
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

// checkedStep is Step for a readout whose own settings have been checked.
func (l Linear) checkedStep(b *node.Builder, in []node.Value, checks ...error) ([]node.Value, error) {
	if err := errors.Join(checks...); err != nil {
		return nil, err
	}
	return l.Step(b, in)
}

const weightsName, interceptName = "weights", "intercept"

// Params returns copies of W and b as the parameters of a [node.Fit]. Without
// a bias the intercept is left out.
func (l Linear) Params(w mat.Matrix, intercept []float64) map[string]*backend.Matrix {
	params := map[string]*backend.Matrix{weightsName: backend.Dense(w)}
	if l.Bias {
		params[interceptName] = backend.Column(intercept)
	}
	return params
}
