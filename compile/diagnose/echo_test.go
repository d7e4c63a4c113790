package diagnose_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/compile"
	"github.com/echodag/echodag/compile/diagnose"
	"github.com/echodag/echodag/graph"
	"github.com/echodag/echodag/internal/modeltest"
	"github.com/echodag/echodag/ops"
	"github.com/echodag/echodag/reservoir"
	"github.com/echodag/echodag/reservoir/topology"
)

func noise(rows int) compile.Data {
	return compile.Data{"u": modeltest.Noise(rand.New(rand.NewPCG(uint64(rows), 0)), rows, 1)}
}

func TestEchoStateIndexTellsCellsThatForget(t *testing.T) {
	g := graph.New()
	u := g.Input("u", 1)
	g.Output(g.Add("all", ops.Concatenate(),
		g.Add("calm", reservoir.ESN(60), u),
		g.Add("wild", reservoir.ESN(60, reservoir.Radius(5)), u),
		g.Add("stateless", reservoir.NGRC(reservoir.Taps(1)), u)))
	echoes, err := diagnose.EchoStateIndex(t.Context(), compiled(t, g), []compile.Data{noise(200)}, diagnose.Transient(100))
	check(t, err)
	if calm, wild := echoes["calm"], echoes["wild"]; len(echoes) != 2 || !(calm.Index < 1e-12 && wild.Index > 3) || wild.Distances != nil {
		t.Errorf("got %v", echoes)
	}
}

// A linear cell with an orthogonal W shrinks every distance by its gain.
func TestEchoStateIndexOfAKnownContraction(t *testing.T) {
	const units, gain, runs = 50, 0.9, 40
	model := lone(t, reservoir.ESN(units, identity, reservoir.Topology(topology.Orthogonal(gain))))
	batch := []compile.Data{noise(12), noise(7)}
	measure := func(opts ...diagnose.Option) diagnose.Echo {
		echoes, err := diagnose.EchoStateIndex(t.Context(), model, batch, append(opts, diagnose.Iterations(runs), diagnose.KeepDistances())...)
		check(t, err)
		return echoes["h"]
	}
	all, late, relative := measure(), measure(diagnose.Transient(4), diagnose.Window(5)), measure(diagnose.Relative())
	var sum float64
	for i, d := range all.Distances {
		within(t, "the first distance", mat.Sum(d.RowView(0))/runs, gain*math.Sqrt(units-0.5), 0.3)
		out, err := model.Run(t.Context(), batch[i])
		check(t, err)
		var want mat.Dense
		want.Apply(func(step, run int, _ float64) float64 { return d.At(0, run) * math.Pow(gain, float64(step)) }, d)
		modeltest.Near(t, "the distances", d, &want, 1e-13)
		want.Apply(func(step, _ int, v float64) float64 { return v / (floats.Norm(out["h"].RawRowView(step), 2) + 1e-12) }, d)
		modeltest.Near(t, "the relative distances", relative.Distances[i], &want, 1e-13)
		counted := d.Slice([]int{7, 4}[i], d.RawMatrix().Rows, 0, runs)
		modeltest.Near(t, "the late distances", late.Distances[i], counted, 0)
		sum += mat.Sum(counted)
	}
	within(t, "the index", late.Index, sum/(runs*(5+3)), 1e-13)
	if measure(diagnose.Seed(1)).Index == all.Index {
		t.Error("the seed changes nothing")
	}
}
