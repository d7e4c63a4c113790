package compile_test

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/compile"
	"github.com/echodag/echodag/graph"
	"github.com/echodag/echodag/ops"
	"github.com/echodag/echodag/readout"
	"github.com/echodag/echodag/series"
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
	g := graph.New(graph.Washout(0), graph.Scale(series.MinMax))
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

func TestAReadoutLearnsTheIncrement(t *testing.T) {
	// x ← x + (7 − x)/5, far from the origin in units of its spread.
	relax := func(t float64) float64 { return 7 + math.Pow(0.8, t) }
	for scaling := range series.Unscaled + 1 {
		g := graph.New(graph.Washout(0), graph.Scale(scaling))
		u := g.Input("u", 1)
		step := g.Add("step", readout.Ridge(1, readout.Alpha(0)), u)
		g.Output(g.Add("next", ops.Add(), step, u), step)
		model := reloaded(t, fitted(t, compiled(t, g), sample(0, 9, relax)))
		got, err := model.ForecastBatch(t.Context(), 6, compile.Start{})
		check(t, err)
		near(t, scaling.String(), got[0]["next"], sample(9, 15, relax), 1e-13)
		near(t, "the increment", got[0]["step"], sample(8, 14, func(t float64) float64 { return relax(t+1) - relax(t) }), 1e-13)
	}
}

func TestRowWeightsCountAsRepeats(t *testing.T) {
	fit := func(x, y *mat.Dense, weights ...float64) (*compile.Model, error) {
		g := linear([]graph.Option{graph.Scale(series.MinMax)})
		return compiled(t, g).FitTargets(t.Context(), compile.Example{Inputs: compile.Data{"u": x}, Targets: compile.Data{"y": y}, Weights: weights})
	}
	got, err := fit(column(1, 2, 3, 4), column(5, 1e200, 4, 9), 1, 0, 2, 1)
	check(t, err)
	want, err := fit(column(1, 3, 3, 4), column(5, 4, 4, 9))
	check(t, err)
	near(t, "the weights", got.Param("y.weights"), want.Param("y.weights"), 1e-14)
	near(t, "the intercept", got.Param("y.intercept"), want.Param("y.intercept"), 1e-14)

	x := column(1, 2)
	wantError(t, second(fit(x, x, 1)), "1 weights for 2 rows")
	wantError(t, second(fit(x, x, 1, -1)), "the weight of row 1")
	wantError(t, second(fit(x, x, 0, 0)), "no row after the washout has weight")
}
