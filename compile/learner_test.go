package compile_test

import (
	"context"
	"math"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/backend/backendtest"
	"github.com/echodag/echodag/compile"
	"github.com/echodag/echodag/graph"
	"github.com/echodag/echodag/node"
	"github.com/echodag/echodag/ops"
	"github.com/echodag/echodag/readout"
	"github.com/echodag/echodag/reservoir"
	"github.com/echodag/echodag/series"
)

func online() []node.Kind {
	return []node.Kind{readout.RLS(1), readout.IncrementalRidge(1, readout.Alpha(1e-2))}
}

func newLearner(t *testing.T, model *compile.Model) *compile.Learner {
	t.Helper()
	l, err := model.NewLearner(t.Context())
	check(t, err)
	t.Cleanup(l.Close)
	return l
}

func modelOf(t *testing.T, l *compile.Learner) *compile.Model {
	t.Helper()
	model, err := l.Model(t.Context())
	check(t, err)
	return model
}

func wanted(from, to int) compile.Data {
	return compile.Data{"y": sample(from, to, func(t float64) float64 { return ripple(t-2) * ripple(t) })}
}

func driven(from, to int) compile.Data { return compile.Data{"u": sample(from, to, ripple)} }

// learn takes the rows [from, to) in chunks, and returns the predictions.
func learn(t *testing.T, l *compile.Learner, from, to, chunk int) *mat.Dense {
	t.Helper()
	var all []float64
	for ; from < to; from += chunk {
		got, err := l.Predict(t.Context(), driven(from, min(to, from+chunk)))
		check(t, err)
		check(t, l.Update(t.Context(), wanted(from, min(to, from+chunk))))
		all = append(all, got["y"].RawMatrix().Data...)
	}
	return column(all...)
}

// follower has the online readout "y" which, with echo, also feeds the cell.
func follower(kind node.Kind, scaling series.Scaling, echo bool) *graph.Graph {
	g := graph.New(graph.Washout(10), graph.Scale(scaling))
	in := []graph.Value{g.Input("u", 1)}
	if echo {
		in = append(in, g.Input("echo", 1))
	}
	y := g.Add("y", kind, g.Add("f", ops.Concatenate(), in[0], g.Add("h", reservoir.ESN(8, reservoir.Radius(0.5)), in...)))
	if g.Output(y); echo {
		g.Feed(y, in[1], 2)
	}
	return g
}

func fitTo(t *testing.T, model *compile.Model, rows int) *compile.Model {
	t.Helper()
	model, err := model.FitTargets(t.Context(), compile.Example{Inputs: driven(0, rows), Targets: wanted(0, rows)})
	check(t, err)
	return model
}

func TestLearningFromScratchEqualsOneFit(t *testing.T) {
	for _, kind := range online() {
		for _, c := range []struct {
			chunk int
			echo  bool
		}{{1, false}, {7, false}, {80, false}, {1, true}, {2, true}} {
			model := compiled(t, follower(kind, series.Unscaled, c.echo), compile.Device(new(backendtest.Reference)))
			l := newLearner(t, model)
			guesses := learn(t, l, 0, 80, c.chunk)
			got, want := reloaded(t, modelOf(t, l)), fitTo(t, model, 80)
			near(t, kind.Name(), got.Param("y.weights"), want.Param("y.weights"), 1e-9)
			near(t, "the intercept", got.Param("y.intercept"), want.Param("y.intercept"), 1e-9)
			if rows := got.Reports()["y"].Rows; rows != 70 || guesses.At(10, 0) != 0 {
				t.Errorf("%s %v: %d rows are learned, and the guess before the first is %v", kind.Name(), c, rows, guesses.At(10, 0))
			}
		}
	}
}

func TestAPredictionComesBeforeItsUpdate(t *testing.T) {
	for _, kind := range online() {
		model := compiled(t, follower(kind, series.Unscaled, false))
		guesses := learn(t, newLearner(t, fitTo(t, model, 40)), 40, 44, 1)
		for row := 40; row < 44; row++ {
			want, err := fitTo(t, model, row).Run(t.Context(), driven(0, row+1))
			check(t, err)
			near(t, kind.Name(), column(guesses.At(row-40, 0)), column(want["y"].At(row, 0)), 1e-9)
		}
	}
}

func TestALearnerResumesFromItsFile(t *testing.T) {
	for _, kind := range online() {
		first := fitTo(t, compiled(t, follower(kind, series.Standard, true)), 60)
		before := mat.DenseCopyOf(first.Param("y.weights"))
		l := newLearner(t, first)
		learn(t, l, 60, 75, 1)
		paused := modelOf(t, l)
		want := learn(t, l, 75, 150, 1)
		near(t, kind.Name(), learn(t, newLearner(t, reloaded(t, paused)), 75, 150, 1), want, 0)
		near(t, "a second learner", learn(t, newLearner(t, paused), 75, 150, 1), want, 0)
		near(t, "the predictions, in the targets' units", want, wanted(75, 150)["y"], 0.02)
		near(t, "the first model", first.Param("y.weights"), before, 0)
	}
}

func TestAFailedCallLeavesTheLearner(t *testing.T) {
	ctx, model := t.Context(), fitTo(t, compiled(t, follower(readout.RLS(1), series.Standard, false)), 60)
	l := newLearner(t, model)
	cancelled, cancel := context.WithCancel(ctx)
	cancel()
	wantError(t, l.Update(ctx, wanted(0, 1)), "call Predict before")
	check(t, second(l.Predict(ctx, driven(60, 62))))
	for want, err := range map[string]error{
		"the targets have 1 rows, but the last prediction has 2": l.Update(ctx, wanted(0, 1)),
		`there is no online readout named "h"`:                   l.Update(ctx, compile.Data{"h": column(1, 2)}),
		"row 1, column 0 is NaN":                                 l.Update(ctx, compile.Data{"y": column(1, math.NaN())}),
		`input "u" is given no data`:                             second(l.Predict(ctx, nil)),
		"context canceled":                                       second(l.Predict(cancelled, driven(0, 2))),
		"diverged":                                               second(l.Predict(ctx, compile.Data{"u": column(1, 2, math.MaxFloat64)})),
		"no readout of the graph learns online":                  second(fitted(t, compiled(t, classic(5)), sample(0, 50, sine)).NewLearner(ctx)),
		"fit the model to the first rows":                        second(compiled(t, model.Graph()).NewLearner(ctx)),
	} {
		wantError(t, err, want)
	}
	check(t, l.Update(ctx, wanted(60, 62)))
	near(t, "the next predictions", learn(t, l, 62, 64, 2), learn(t, newLearner(t, model), 60, 64, 2).Slice(2, 4, 0, 1), 0)
	l.Close()
	wantError(t, second(l.Predict(ctx, driven(0, 1))), "closed")
}

func TestALearnerFreesItsWeightsButNotThoseOfItsModels(t *testing.T) {
	dev := new(backendtest.Reference)
	first := fitTo(t, compiled(t, follower(readout.RLS(1), series.Standard, false), compile.Device(dev)), 60)
	before, l := dev.Live(), newLearner(t, first)
	learn(t, l, 60, 90, 1)
	last := modelOf(t, l)
	learn(t, l, 90, 92, 1)
	if l.Close(); dev.Live() > before+2 { // the weights and the intercept of last
		t.Errorf("%d resources are left on the device", dev.Live()-before)
	}
	for _, model := range []*compile.Model{first, last} {
		check(t, second(model.Run(t.Context(), driven(0, 5))))
	}
}

func TestALearnerWithoutDataStepsOnItsFeedback(t *testing.T) {
	g := graph.New(graph.Washout(10), graph.Scale(series.Unscaled))
	u := g.Input("u", 1)
	y := g.Add("y", readout.RLS(1), g.Add("h", reservoir.ESN(8), u))
	g.Output(y)
	g.Feed(y, u, 1)
	model := compiled(t, g)
	l := newLearner(t, model)
	for row := range 40 {
		check(t, second(l.Predict(t.Context(), nil)))
		check(t, l.Update(t.Context(), wanted(row, row+1)))
	}
	want, err := model.FitTargets(t.Context(), compile.Example{Targets: wanted(0, 40)})
	check(t, err)
	near(t, "the weights", modelOf(t, l).Param("y.weights"), want.Param("y.weights"), 1e-9)
}

func TestALearnerRefusesWhatItCannotContinue(t *testing.T) {
	g := linear([]graph.Option{graph.Scale(series.Unscaled)})
	g.Output(g.Add("z", readout.RLS(1), g.Input("x", 1)))
	wantError(t, second(compiled(t, g).NewLearner(t.Context())), `"y" is not fitted`)

	given := pipeline(1, []graph.Option{graph.Scale(series.Unscaled)}, readout.IncrementalRidge(1, readout.Weights(column(2), nil)))
	wantError(t, second(compiled(t, given).NewLearner(t.Context())), "would discard them")
}

func TestALearnerContinuesTheLastSequenceAndKeepsTheRangeOfItsFit(t *testing.T) {
	s := fitTo(t, compiled(t, follower(readout.RLS(1), series.Standard, false), compile.Bound(0.5)), 60).NewSession()
	check(t, second(s.Run(t.Context(), driven(0, 20), driven(0, 60))))
	stream, err := s.Model()
	check(t, err)
	l := newLearner(t, stream)
	near(t, "the prediction", learn(t, l, 60, 61, 1), wanted(60, 61)["y"], 0.02)

	l = newLearner(t, fitted(t, compiled(t, pipeline(1, nil, readout.RLS(1)), compile.Bound(0.5)), column(-100, 100, -100, 100, -100)))
	check(t, second(l.Predict(t.Context(), compile.Data{"u": column(100)})))
	check(t, l.Update(t.Context(), compile.Data{"y": column(-100)}))
	forecast(t, modelOf(t, l), 2) // 100 is within the bound only by the fit's range
}

func TestASecondTryOfAnUpdateCountsNoRowTwice(t *testing.T) {
	g := pipeline(1, rawUnits, readout.IncrementalRidge(1))
	g.Output(g.Add("z", readout.IncrementalRidge(1), g.Input("x", 1)))
	l, x := newLearner(t, compiled(t, g)), column(1, 5)
	check(t, second(l.Predict(t.Context(), compile.Data{"u": x, "x": x})))
	wantError(t, l.Update(t.Context(), compile.Data{"y": x, "z": column(-math.MaxFloat64, math.MaxFloat64)}), `node "z"`)
	check(t, l.Update(t.Context(), compile.Data{"y": x, "z": x}))
	for name, report := range modelOf(t, l).Reports() {
		if report.Rows != 2 {
			t.Errorf("%q has learned %d rows", name, report.Rows)
		}
	}
}
