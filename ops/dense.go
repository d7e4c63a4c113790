package ops

import (
	"errors"
	"fmt"
	"math"
	"strconv"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/node"
	"github.com/echodag/echodag/reservoir"
	"github.com/echodag/echodag/reservoir/weights"
)

// Dense returns the layer f(x·W + b) of the given width, which training by
// gradients changes and a fit leaves alone. Its parameters are "weights" (W,
// with a row for each column of x) and "intercept" (b).
//
// W starts uniform in ±√(6/(F + width)), and b at zero.
func Dense(width int, f reservoir.Activation, opts ...DenseOption) node.Kind {
	d := dense{Width: width, Activation: f, Bias: true, Trainable: true}
	for _, opt := range opts {
		if opt != nil {
			opt.setDense(&d)
		}
	}
	return d
}

// A DenseOption changes a setting of a [Dense] layer.
type DenseOption interface{ setDense(*dense) }

type denseFunc func(*dense)

func (f denseFunc) setDense(d *dense) { f(d) }

// Bias says whether there is an intercept. By default there is.
func Bias(on bool) DenseOption { return denseFunc(func(d *dense) { d.Bias = on }) }

// Weights gives the first W and b outright. A nil intercept means zeros.
func Weights(w mat.Matrix, intercept []float64) DenseOption {
	return denseFunc(func(d *dense) { d.Weights, d.Intercept = node.RowsOf(w), append([]float64(nil), intercept...) })
}

// Trainable says whether training changes a [Dense] layer. By default it does.
// It is also a [node.Adjustment].
type Trainable bool

func (on Trainable) setDense(d *dense) { d.Trainable = bool(on) }

// Adjust implements [node.Adjustment].
func (on Trainable) Adjust(k node.Kind) (node.Kind, error) {
	d, ok := k.(dense)
	if !ok {
		return nil, fmt.Errorf("an option of the kind %q does not suit the kind %q", d.Name(), k.Name())
	}
	on.setDense(&d)
	return d, nil
}

type dense struct {
	Width      int                  `json:"width"`
	Activation reservoir.Activation `json:"activation"`
	Bias       bool                 `json:"bias"`
	Trainable  bool                 `json:"trainable"`
	Weights    node.Rows            `json:"weights,omitzero"`
	Intercept  []float64            `json:"intercept,omitzero"`
}

func (dense) Name() string { return "dense" }

func (d dense) Step(b *node.Builder, in []node.Value) ([]node.Value, error) {
	return unary(in, func(x node.Value) (node.Value, error) {
		if err := d.check(x.Width()); err != nil {
			return x, err
		}
		y := b.ProductT(node.Param{Name: "weights", Rows: x.Width(), Cols: d.Width, Trainable: d.Trainable,
			Init: func(seed node.Seed) (*backend.Matrix, error) { return d.weights(x.Width(), seed) }}, x)
		if d.Bias {
			y = b.Add(y, b.Vector(node.Param{Name: "intercept", Rows: d.Width, Trainable: d.Trainable, Init: d.intercept}))
		}
		return d.Activation.Apply(b, y), nil
	})
}

func (d dense) check(features int) error {
	switch {
	case d.Width < 1 || d.Width > node.MaxWidth:
		return fmt.Errorf("width must be in [1, %d], not %d", node.MaxWidth, d.Width)
	case d.Intercept != nil && !d.Bias:
		return errors.New("intercept is given, but bias is off")
	case d.Intercept != nil:
		if err := (node.Param{Name: "intercept", Rows: d.Width}).Check(backend.Column(d.Intercept)); err != nil {
			return err
		}
	}
	err := node.CheckSize(features, d.Width)
	if err == nil && d.Weights != nil {
		_, err = d.Weights.Matrix(features, d.Width)
	}
	if err != nil {
		return fmt.Errorf("weights, for a source of width %d and a layer of width %d: %w", features, d.Width, err)
	}
	_, err = d.Activation.MarshalText()
	return err
}

func (d dense) weights(features int, seed node.Seed) (*backend.Matrix, error) {
	if d.Weights != nil {
		return d.Weights.Matrix(features, d.Width)
	}
	return weights.Random().Scale(math.Sqrt(6/float64(features+d.Width))).Build(features, d.Width, seed, "weights")
}

func (d dense) intercept(node.Seed) (*backend.Matrix, error) {
	if d.Intercept != nil {
		return backend.Column(d.Intercept), nil
	}
	return backend.Column(make([]float64, d.Width)), nil
}

func (d dense) Describe() []node.Setting {
	list := []node.Setting{{Name: "width", Value: strconv.Itoa(d.Width)}, {Name: "activation", Value: d.Activation.String()}}
	if !d.Trainable {
		list = append(list, node.Setting{Name: "trainable", Value: "no"})
	}
	return list
}
