package bench

import (
	"math/rand/v2"
	"testing"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/compile"
	"github.com/echodag/echodag/graph"
	"github.com/echodag/echodag/internal/modeltest"
	"github.com/echodag/echodag/ops"
	"github.com/echodag/echodag/reservoir"
	"github.com/echodag/echodag/reservoir/topology"
)

// BenchmarkTrain times a step of training a dense reservoir of 256 units, on 32
// sequences of 200 rows: the forward and backward pass, and Adam's update. The
// lowering and the first step are not counted.
func BenchmarkTrain(b *testing.B) {
	rng := rand.New(rand.NewPCG(1, 1))
	examples := make([]compile.Example, 32)
	for i := range examples {
		x := modeltest.Noise(rng, 200, 3)
		examples[i] = compile.Example{Inputs: compile.Data{"u": x}, Targets: compile.Data{"y": x}}
	}
	g := graph.New(graph.Seed(1), graph.Washout(0))
	cell := reservoir.ESN(256, reservoir.Topology(topology.Dense()), reservoir.Leak(0.3), reservoir.Trainable(true))
	g.Output(g.Add("y", ops.Dense(3, reservoir.Identity), g.Add("h", cell, g.Input("u", 3))))
	for _, p := range []backend.Precision{backend.Float64, backend.Float32} {
		b.Run(p.String(), func(b *testing.B) {
			model, err := compile.Graph(g, compile.Precision(p))
			modeltest.Check(b, err)
			_, _, err = model.Train(b.Context(), examples, compile.Epochs(1+b.N), compile.OnEpoch(func(e compile.Epoch) {
				switch e.Number {
				case 1:
					b.ResetTimer()
				case 1 + b.N:
					b.StopTimer()
				}
			}))
			modeltest.Check(b, err)
		})
	}
}
