// Package bench times the public API on the workloads of docs/performance.md.
// time_peers.py times other libraries on the same ones.
package bench

import (
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/backend"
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
	return network(b, func(g *graph.Graph, u graph.Value) graph.Value {
		return g.Add("h", reservoir.ESN(w.units, reservoir.Topology(w.topology), reservoir.Leak(w.leak)), u)
	})
}

// A features adds nodes that read the three inputs, and returns the last.
type features func(g *graph.Graph, u graph.Value) graph.Value

// network returns a ridge readout on some features.
func network(b *testing.B, add features) *compile.Model {
	g := graph.New(graph.Seed(1), graph.Washout(washout))
	g.Output(g.Add("y", readout.Ridge(3, readout.Alpha(1e-6)), add(g, g.Input("u", 3))))
	model, err := compile.Graph(g)
	modeltest.Check(b, err)
	return model
}

func with(b *testing.B, model *compile.Model, opts ...compile.Option) *compile.Model {
	model, err := model.With(opts...)
	modeltest.Check(b, err)
	return model
}

func lorenz(b *testing.B, rows int) *mat.Dense {
	data, err := system.Lorenz(rows+1, system.Start(1, 1, 1))
	modeltest.Check(b, err)
	return data
}

// A job is a call on a model, with its data.
type job func(*compile.Model) error

func (j job) time(b *testing.B, model *compile.Model) {
	for b.Loop() {
		modeltest.Check(b, j(model))
	}
}

func fit(b *testing.B, rows int) job {
	data := lorenz(b, rows)
	return func(model *compile.Model) error {
		_, err := model.Fit(b.Context(), data)
		return err
	}
}

func fitted(b *testing.B, model *compile.Model) *compile.Model {
	model, err := model.Fit(b.Context(), lorenz(b, rows))
	modeltest.Check(b, err)
	return model
}

func forecast(b *testing.B, horizon int) job {
	history := compile.History(compile.Data{"u": lorenz(b, washout-1)})
	return func(model *compile.Model) error {
		_, err := model.Forecast(b.Context(), horizon, history)
		return err
	}
}

func BenchmarkBuild(b *testing.B) {
	each(b, func(b *testing.B, w workload) {
		for b.Loop() {
			w.build(b)
		}
	})
}

func BenchmarkFit(b *testing.B) {
	each(b, func(b *testing.B, w workload) { fit(b, rows).time(b, w.build(b)) })
}

func BenchmarkForecast(b *testing.B) {
	each(b, func(b *testing.B, w workload) { forecast(b, horizon).time(b, fitted(b, w.build(b))) })
}

func BenchmarkForecastFloat32(b *testing.B) {
	each(b, func(b *testing.B, w workload) {
		forecast(b, horizon).time(b, fitted(b, with(b, w.build(b), compile.Precision(backend.Float32))))
	})
}
