package compile_test

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/compile"
	"github.com/echodag/echodag/graph"
	"github.com/echodag/echodag/ops"
	"github.com/echodag/echodag/readout"
)

func TestJoinedReadoutsKeepTheirUnits(t *testing.T) {
	cosine := func(t float64) float64 { return -3 + 0.5*math.Cos(0.4*t) }
	pair := func(from, to int) *mat.Dense {
		var x mat.Dense
		x.Augment(sample(from, to, sine), sample(from, to, cosine))
		return &x
	}
	g := graph.New(graph.Washout(0))
	u := g.Input("u", 2)
	exact := readout.Ridge(1, readout.Alpha(0))
	g.Output(g.Add("both", ops.Concatenate(), g.Add("a", exact, u), g.Add("b", exact, u)))
	model, err := compiled(t, g).FitTargets(t.Context(), compile.Example{
		Inputs:  compile.Data{"u": pair(0, 40)},
		Targets: compile.Data{"a": sample(1, 41, sine), "b": sample(1, 41, cosine)},
	})
	check(t, err)
	results, err := model.ForecastBatch(t.Context(), 9, compile.Start{})
	check(t, err)
	near(t, "the forecast", results[0]["both"], pair(40, 49), 1e-12)
	if len(results[0]) != 1 {
		t.Errorf("the results have %d outputs", len(results[0]))
	}
}

func TestADelayLineKeepsTheScalingOfItsData(t *testing.T) {
	g := graph.New(graph.Washout(0), graph.Scale(graph.MinMax))
	u, a, b := g.Input("u", 1), g.Input("a", 1), g.Input("b", 1)
	g.Output(g.Add("taps", ops.Concatenate(), u, a, b))
	g.Feed(u, a, 1)
	g.Feed(a, b, 1)
	data := compile.Data{"u": column(50, 70, 55)}
	model, err := compiled(t, g).FitTargets(t.Context(), compile.Example{Inputs: data})
	check(t, err)
	got, err := model.Run(t.Context(), data)
	check(t, err)
	near(t, "what the nodes see", got["taps"], mat.NewDense(3, 3, []float64{-1, 0, 0, 1, -1, 0, -0.5, 1, -1}), 0)
}
