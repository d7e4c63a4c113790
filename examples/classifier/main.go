// Classifier trains a small nonlinear head, by gradients, on a frozen reservoir.
// It tells noisy sine, square and sawtooth waves apart, whatever their period,
// phase and length.
package main

import (
	"context"
	"fmt"
	"log"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/compile"
	"github.com/echodag/echodag/compile/optim"
	"github.com/echodag/echodag/graph"
	"github.com/echodag/echodag/ops"
	"github.com/echodag/echodag/reservoir"
)

// shapes are the classes, as functions of the phase in [0, 1).
var shapes = []func(float64) float64{
	func(p float64) float64 { return math.Sin(2 * math.Pi * p) },
	func(p float64) float64 { return math.Copysign(0.7, 0.5-p) },
	func(p float64) float64 { return 2*p - 1 },
}

func main() {
	accuracy, err := classify(context.Background(), 60)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.1f%% of new waves get the right class\n", 100*accuracy)
}

// wave returns an example whose last row alone is scored.
func wave(rng *rand.Rand, class int) compile.Example {
	rows, period, phase := 20+rng.IntN(20), 6+4*rng.Float64(), rng.Float64()
	u, label, weights := mat.NewDense(rows, 1, nil), mat.NewDense(rows, len(shapes), nil), make([]float64, rows)
	for t := range rows {
		u.Set(t, 0, shapes[class](math.Mod(phase+float64(t)/period, 1))+0.05*rng.NormFloat64())
	}
	label.Set(rows-1, class, 1)
	weights[rows-1] = 1
	return compile.Example{Inputs: compile.Data{"u": u}, Targets: compile.Data{"scores": label}, Weights: weights}
}

func classify(ctx context.Context, epochs int) (accuracy float64, err error) {
	g := graph.New(graph.Washout(0))
	h := g.Add("h", reservoir.ESN(50), g.Input("u", 1))
	hidden := g.Add("hidden", ops.Dense(16, reservoir.ReLU), g.Add("z", ops.Standardize(), h))
	g.Output(g.Add("scores", ops.Dense(len(shapes), reservoir.Identity), hidden))
	model, err := compile.Graph(g)
	if err != nil {
		return 0, err
	}

	rng := rand.New(rand.NewPCG(1, 2))
	var examples []compile.Example
	for i := range 600 {
		examples = append(examples, wave(rng, i%len(shapes)))
	}
	model, _, err = model.Train(ctx, examples, compile.Loss(optim.CrossEntropy),
		compile.Optimizer(optim.AdamW(0.01, 0.01)), compile.Epochs(epochs), compile.Holdout(0.2))
	if err != nil {
		return 0, err
	}

	const trials = 150
	for i := range trials {
		out, err := model.Run(ctx, wave(rng, i%len(shapes)).Inputs)
		if err != nil {
			return 0, err
		}
		p := optim.Probabilities(out["scores"])
		if floats.MaxIdx(p.RawRowView(p.RawMatrix().Rows-1)) == i%len(shapes) {
			accuracy += 1.0 / trials
		}
	}
	return accuracy, nil
}
