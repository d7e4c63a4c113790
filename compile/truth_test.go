package compile_test

import (
	"errors"
	"math"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/compile"
	"github.com/echodag/echodag/graph"
	"github.com/echodag/echodag/node"
	"github.com/echodag/echodag/ops"
	"github.com/echodag/echodag/readout"
	"github.com/echodag/echodag/reservoir"
	"github.com/echodag/echodag/series"
)

// The fit is far from exact, so an edge that carried predictions would end elsewhere.
func TestAHistoryPutsTrueIncrementsOnAnEdge(t *testing.T) {
	for _, delay := range []int{1, 3} {
		g := graph.New(graph.Washout(5))
		u, v := g.Input("u", 1), g.Input("v", 1)
		step := g.Add("step", readout.Ridge(1, readout.Alpha(1)), g.Add("h", reservoir.ESN(4), u, v))
		next := g.Add("next", ops.Add(), u, step)
		g.Output(next)
		g.Feed(next, u, 1)
		g.Feed(step, v, delay)
		x := sample(0, 40, sine)
		model := fitted(t, compiled(t, g), x)
		near(t, "the forecast", forecast(t, model, 5, compile.History(compile.Data{"u": x})), forecast(t, model, 5), 1e-13)
	}
}

// A delay in a cell must act as one on the edge.
func TestAGeneratorsLoopCarriesTheTruthThroughACell(t *testing.T) {
	generate := func(direct bool) *mat.Dense {
		g := graph.New(graph.Washout(5), graph.Scale(series.Unscaled))
		u := g.Input("u", 1)
		y := g.Add("y", readout.Ridge(1, readout.Alpha(1)), g.Add("h", reservoir.ESN(4), u))
		if g.Output(y); direct {
			g.Feed(y, u, 3)
		} else {
			g.Feed(g.Add("late", late{}, y), u, 2)
		}
		model, err := compiled(t, g).FitTargets(t.Context(), compile.Example{Targets: compile.Data{"y": sample(0, 40, math.Sin)}})
		check(t, err)
		return forecast(t, model, 5)
	}
	near(t, "the forecast", generate(false), generate(true), 1e-13)
}

// late is its source one step before.
type late struct{}

func (late) Name() string { return "late" }

func (late) Step(b *node.Builder, in []node.Value) ([]node.Value, error) {
	return []node.Value{b.Delay(in[0], 1)}, nil
}

// In these runs y = 2u and, one step later, v = y or a copy of it.
func TestAnEdgeCarriesPredictionsUnlessItsReadoutFeedsTheData(t *testing.T) {
	for _, loop := range []bool{false, true} {
		g := graph.New(graph.Scale(series.Unscaled))
		u, v := g.Input("u", 1), g.Input("v", 1)
		y := g.Add("y", readout.Ridge(1, readout.Weights(column(2), []float64{0})), u)
		g.Output(g.Add("copy", ops.Concatenate(), y), v)
		if loop {
			g.Feed(y, u, 1)
			y = g.Add("between", ops.Concatenate(), y)
		}
		g.Feed(y, v, 1)
		model, past := compiled(t, g), compile.Data{"u": column(1, 5, 7)}
		got, err := model.Run(t.Context(), past)
		check(t, err)
		near(t, "the run", got["v"], column(0, 2, 10), 0)
		ahead, err := model.ForecastBatch(t.Context(), 1, compile.Start{History: past})
		check(t, err)
		near(t, "the history", ahead[0]["v"], column(10), 0)
	}
}

func TestALearnersClosedLoopLearnsFromItsFeatures(t *testing.T) {
	g := graph.New(graph.Washout(0), graph.Scale(series.Unscaled))
	u := g.Input("u", 1)
	next := g.Add("next", ops.Add(), u, g.Add("step", readout.IncrementalRidge(1, readout.Alpha(1e-12)), u))
	g.Output(next)
	g.Feed(next, u, 1)
	l, err := fitted(t, compiled(t, g), column(1, 3, 9)).NewLearner(t.Context())
	check(t, err)
	defer l.Close()
	check(t, second(l.Predict(t.Context(), nil)))
	check(t, l.Update(t.Context(), compile.Data{"step": column(54)}))
	model, err := l.Model(t.Context())
	check(t, err)
	near(t, "the slope", model.Param("step.weights"), column(2), 1e-9)
}

// The readout that has a range is not an output.
func TestClosedLoopStepsStopWhereAForecastDoes(t *testing.T) {
	g := graph.New(graph.Washout(0))
	u := g.Input("u", 1)
	g.Output(g.Add("next", ops.Add(), u, g.Add("step", readout.Ridge(1, readout.Alpha(0)), u)))
	x := sample(0, 30, math.Exp2)
	model := fitted(t, compiled(t, g), x.Slice(0, 6, 0, 1))
	_, err := model.Forecast(t.Context(), 20)
	want, diverged := errors.AsType[*compile.DivergenceError](err)
	if !diverged {
		t.Fatalf("the forecast gives the error %v", err)
	}
	_, _, err = model.FillGaps(t.Context(), compile.Data{"u": x}, 6, 20)
	if got, ok := errors.AsType[*compile.DivergenceError](err); !ok || got.Node != "step" || got.Step != 6+want.Step {
		t.Errorf("the gap gives the error %v, and the forecast %v", err, want)
	}
}
