package bench

import (
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/compile"
	"github.com/echodag/echodag/graph"
	"github.com/echodag/echodag/internal/modeltest"
	"github.com/echodag/echodag/node"
	"github.com/echodag/echodag/readout"
	"github.com/echodag/echodag/reservoir"
	"github.com/echodag/echodag/reservoir/topology"
)

// standard returns the standard workload with another readout, and its states
// as a second output.
func standard(b *testing.B, kind node.Kind) *compile.Model {
	g := graph.New(graph.Seed(1), graph.Washout(washout))
	h := g.Add("h", reservoir.ESN(1000, reservoir.Topology(topology.ErdosRenyi(0.1)), reservoir.Leak(0.3)), g.Input("u", 3))
	g.Output(g.Add("y", kind, h), h)
	model, err := compile.Graph(g)
	modeltest.Check(b, err)
	return model
}

// BenchmarkReadout times the scan and the solve, of 4800 rows by 1000 features.
func BenchmarkReadout(b *testing.B) {
	alpha := readout.Alpha(1e-6)
	for _, c := range []struct {
		name string
		kind node.Kind
	}{
		{"ridge", readout.Ridge(3)}, {"auto", readout.Auto(3)}, {"qr", readout.Auto(3, readout.ForceQR)},
		{"svd", readout.SVD(3, alpha)}, {"gcv", readout.SVD(3, readout.Search{By: readout.GCV})}, {"cg", readout.CG(3)},
		{"fista", readout.FISTA(3)}, {"incremental_ridge", readout.IncrementalRidge(3)}, {"rls", readout.RLS(3)},
	} {
		b.Run(c.name, func(b *testing.B) {
			model, data := standard(b, c.kind), lorenz(b, rows)
			for b.Loop() {
				_, err := model.Fit(b.Context(), data)
				modeltest.Check(b, err)
			}
		})
	}
}

// states returns the standard workload's features and targets.
func states(b *testing.B) (x, y *mat.Dense) {
	data := lorenz(b, rows)
	model, err := standard(b, readout.Ridge(3)).Fit(b.Context(), data)
	modeltest.Check(b, err)
	out, err := model.Run(b.Context(), compile.Data{"u": data})
	modeltest.Check(b, err)
	return out["h"].Slice(washout, rows, 0, 1000).(*mat.Dense), data.Slice(washout+1, rows+1, 0, 3).(*mat.Dense)
}

// BenchmarkPath factors 3800 rows, and scores the whole grid of α on 1000 more.
func BenchmarkPath(b *testing.B) {
	const cut = 3800
	x, y := states(b)
	for b.Loop() {
		path, err := readout.NewPath(b.Context(), x.Slice(0, cut, 0, 1000), y.Slice(0, cut, 0, 3))
		modeltest.Check(b, err)
		held, err := path.Project(x.Slice(cut, rows-washout, 0, 1000))
		modeltest.Check(b, err)
		_, err = held.Errors(b.Context(), y.Slice(cut, rows-washout, 0, 3), path.Alphas())
		modeltest.Check(b, err)
	}
}

// BenchmarkRLSRow learns one row of 1000 features, and takes the new weights.
func BenchmarkRLSRow(b *testing.B) {
	x, y := states(b)
	stream, err := readout.NewStream(readout.RLS(3), 1000)
	modeltest.Check(b, err)
	for i := 0; b.Loop(); i = (i + 1) % (rows - washout) {
		modeltest.Check(b, stream.Update(b.Context(), x.Slice(i, i+1, 0, 1000), y.Slice(i, i+1, 0, 3)))
		_, err := stream.Solution(b.Context())
		modeltest.Check(b, err)
	}
}
