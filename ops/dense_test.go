package ops_test

import (
	"bytes"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/compile"
	"github.com/echodag/echodag/graph"
	"github.com/echodag/echodag/internal/modeltest"
	"github.com/echodag/echodag/node"
	"github.com/echodag/echodag/ops"
	"github.com/echodag/echodag/reservoir"
)

func denseModel(layer node.Kind) (*compile.Model, error) {
	g := graph.New()
	g.Output(g.Add("d", layer, g.Input("x", 4)))
	return compile.Graph(g)
}

func TestDenseIsAnActivatedAffineMap(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	x, w, b := modeltest.Noise(rng, 5, 4), modeltest.Noise(rng, 4, 3), []float64{1, -2, 0.5}
	for activation, f := range map[reservoir.Activation]func(float64) float64{
		reservoir.Tanh:     math.Tanh,
		reservoir.ReLU:     func(z float64) float64 { return max(z, 0) },
		reservoir.Sigmoid:  func(z float64) float64 { return 1 / (1 + math.Exp(-z)) },
		reservoir.Identity: func(z float64) float64 { return z },
	} {
		model, err := denseModel(ops.Dense(3, activation, ops.Weights(w, b)))
		modeltest.Check(t, err)
		got, err := model.Run(t.Context(), compile.Data{"x": x})
		modeltest.Check(t, err)
		var want mat.Dense
		want.Mul(x, w)
		want.Apply(func(_, j int, z float64) float64 { return f(z + b[j]) }, &want)
		modeltest.Near(t, activation.String(), got["d"], &want, 1e-14)
	}
}

func TestDenseStartsUniformAndStaysFrozenInItsFile(t *testing.T) {
	model, err := denseModel(ops.Dense(146, reservoir.ReLU, ops.Bias(false)))
	modeltest.Check(t, err)
	if w := model.Param("d.weights"); math.Abs(mat.Max(w)-0.195) > 0.005 || math.Abs(mat.Min(w)+0.195) > 0.005 || len(model.Params()) != 1 {
		t.Errorf("the weights of %q span [%v, %v], want nearly ±0.2", model.Params(), mat.Min(w), mat.Max(w))
	}
	frozen, err := model.Adjust("d", ops.Trainable(false))
	modeltest.Check(t, err)
	var file bytes.Buffer
	modeltest.Check(t, frozen.Encode(&file))
	frozen, err = compile.Decode(&file, []node.Kind{ops.Dense(0, reservoir.Identity)})
	modeltest.Check(t, err)
	if !model.Graph().Nodes()[0].Step.Params[0].Trainable || frozen.Graph().Nodes()[0].Step.Params[0].Trainable {
		t.Error("the layer should be trainable until it is frozen")
	}
}

func TestDenseRefusals(t *testing.T) {
	w := mat.NewDense(4, 2, nil)
	for want, layer := range map[string]node.Kind{
		"width must be in":     ops.Dense(0, reservoir.Tanh),
		"unknown activation":   ops.Dense(2, 9),
		"has 2 values, want 3": ops.Dense(3, reservoir.Tanh, ops.Weights(w, nil)),
		"is 1×1, want 2×1":     ops.Dense(2, reservoir.Tanh, ops.Weights(w, []float64{1})),
		"bias is off":          ops.Dense(2, reservoir.Tanh, ops.Weights(w, []float64{1, 2}), ops.Bias(false)),
	} {
		if _, err := denseModel(layer); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got the error %v, want %s", err, want)
		}
	}
}
