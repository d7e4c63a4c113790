package tune_test

import (
	"testing"

	"github.com/echodag/echodag/auto/tune"
	"github.com/echodag/echodag/graph"
	"github.com/echodag/echodag/internal/modeltest"
	"github.com/echodag/echodag/node"
	"github.com/echodag/echodag/readout"
	"github.com/echodag/echodag/reservoir"
	"github.com/echodag/echodag/reservoir/topology"
	"github.com/echodag/echodag/series/system"
)

// BenchmarkTrial is one trial of internal/bench/time_tuning.py, on one thread.
func BenchmarkTrial(b *testing.B) {
	data, err := system.Lorenz(6000)
	modeltest.Check(b, err)
	for _, head := range []node.Kind{readout.Ridge(3), readout.Auto(3)} {
		b.Run(head.Name(), func(b *testing.B) {
			g := graph.New(graph.Washout(200))
			g.Output(g.Add("y", head, g.Add("h", reservoir.ESN(1000, reservoir.Leak(0.3), reservoir.Topology(topology.Sparse(100))), g.Input("u", 3))))
			s, err := tune.NewStudy(g, 200, data)
			modeltest.Check(b, err)
			s.Seeds, s.Space = 1, []tune.Range{{Path: "y.alpha", Low: 1e-8, High: 1e-2, Log: true}}
			for b.Loop() {
				_, err := s.Run(b.Context(), tune.On(tune.Local(1)))
				modeltest.Check(b, err)
			}
		})
	}
}
