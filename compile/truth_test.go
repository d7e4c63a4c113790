package compile_test

import (
	"errors"
	"math"
	"testing"

	"github.com/echodag/echodag/compile"
	"github.com/echodag/echodag/graph"
	"github.com/echodag/echodag/ops"
	"github.com/echodag/echodag/readout"
	"github.com/echodag/echodag/reservoir"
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
