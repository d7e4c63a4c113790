// Package bench times the public API on the workloads of docs/performance.md.
// time_peers.py times other libraries on the same ones.
package bench

import (
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/compile"
	"github.com/echodag/echodag/graph"
	"github.com/echodag/echodag/internal/modeltest"
	"github.com/echodag/echodag/readout"
	"github.com/echodag/echodag/reservoir"
	"github.com/echodag/echodag/reservoir/topology"
	"github.com/echodag/echodag/series/system"
)

const rows, washout, horizon = 5000, 200, 10000

type workload struct {
	name     string
	units    int
	topology topology.Topology
	leak     float64
}

// each runs a sub-benchmark for each workload.
func each(b *testing.B, run func(*testing.B, workload)) {
	for _, w := range []workload{
		{"standard", 1000, topology.ErdosRenyi(0.1), 0.3},
		{"sparse", 2000, topology.ErdosRenyi(0.005), 1},
		{"dense", 500, topology.Dense(), 1},
		{"small", 100, topology.ErdosRenyi(0.1), 1},
	} {
		b.Run(w.name, func(b *testing.B) { run(b, w) })
	}
}

func (w workload) build(b *testing.B) *compile.Model {
	g := graph.New(graph.Seed(1), graph.Washout(washout))
	h := g.Add("h", reservoir.ESN(w.units, reservoir.Topology(w.topology), reservoir.Leak(w.leak)), g.Input("u", 3))
	g.Output(g.Add("y", readout.Ridge(3, readout.Alpha(1e-6)), h))
	model, err := compile.Graph(g)
	modeltest.Check(b, err)
	return model
}

func lorenz(b *testing.B) *mat.Dense {
	data, err := system.Lorenz(rows+1, system.Start(1, 1, 1))
	modeltest.Check(b, err)
	return data
}

func BenchmarkBuild(b *testing.B) {
	each(b, func(b *testing.B, w workload) {
		for b.Loop() {
			w.build(b)
		}
	})
}

func BenchmarkFit(b *testing.B) {
	each(b, func(b *testing.B, w workload) {
		model, data := w.build(b), lorenz(b)
		for b.Loop() {
			_, err := model.Fit(b.Context(), data)
			modeltest.Check(b, err)
		}
	})
}

func BenchmarkForecast(b *testing.B) {
	each(b, func(b *testing.B, w workload) {
		data := lorenz(b)
		model, err := w.build(b).Fit(b.Context(), data)
		modeltest.Check(b, err)
		history := compile.History(compile.Data{"u": data.Slice(0, washout, 0, 3)})
		for b.Loop() {
			_, err := model.Forecast(b.Context(), horizon, history)
			modeltest.Check(b, err)
		}
	})
}
