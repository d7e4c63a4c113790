package compile_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/echodag/echodag"
	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/backend/backendtest"
	"github.com/echodag/echodag/compile"
	"github.com/echodag/echodag/graph"
	"github.com/echodag/echodag/node"
	"github.com/echodag/echodag/ops"
	"github.com/echodag/echodag/readout"
	"github.com/echodag/echodag/reservoir"
	"github.com/echodag/echodag/series"
)

var ridge = readout.Ridge(1)

func ripple(t float64) float64 { return -3 + math.Cos(0.13*t) }

// rows returns the data of the streams below at the times [from, to).
func rows(from, to int) compile.Data {
	if from == to {
		return compile.Data{"u": new(mat.Dense), "d": new(mat.Dense)}
	}
	return compile.Data{"u": sample(from, to, sine), "d": sample(from, to, ripple)}
}

// echoing is driven, has two cells, and feeds its readout to the series and, after
// the given delay, to an input that never has data.
func echoing(delay int, last node.Kind) *graph.Graph {
	g := graph.New(graph.Washout(30))
	u, d, echo := g.Input("u", 1), g.Input("d", 1), g.Input("echo", 1)
	h := g.Add("h", reservoir.ESN(12, reservoir.Radius(0.5), reservoir.Leak(0.7)), u, g.Add("both", ops.Concatenate(), d, echo))
	taps := g.Add("taps", reservoir.NGRC(reservoir.Taps(3), reservoir.Spacing(2), reservoir.Degree(1)), u)
	y := g.Add("y", last, g.Add("f", ops.Concatenate(), taps, h))
	g.Output(y, h)
	g.Feed(y, u, 1)
	g.Feed(y, echo, delay)
	return g
}

// stepping learns the increment of the series from standardised features.
func stepping() *graph.Graph {
	g := graph.New(graph.Washout(30))
	u := g.Input("u", 1)
	h := g.Add("h", reservoir.ESN(6, reservoir.Radius(0.5), reservoir.Noise(0.01)), u, g.Input("d", 1))
	g.Output(g.Add("y", ops.Add(), u, g.Add("step", readout.Ridge(1, readout.Alpha(1)), g.Add("s", ops.Standardize(), h))))
	return g
}

// eachStream runs a test on fitted models of several shapes, on a device that
// counts what is not freed.
func eachStream(t *testing.T, test func(*testing.T, *compile.Model)) {
	for name, g := range map[string]*graph.Graph{"classic": classic(20, "d"), "echo 1": echoing(1, ridge), "echo 3": echoing(3, ridge), "increment": stepping()} {
		t.Run(name, func(t *testing.T) {
			dev := new(backendtest.Reference)
			model := fitted(t, compiled(t, g, compile.Device(dev)), sample(0, 150, sine), sample(0, 150, ripple))
			before := dev.Live()
			test(t, model)
			if dev.Live() > before {
				t.Errorf("%d resources are left on the device", dev.Live()-before)
			}
		})
	}
}

func state(t *testing.T, s *compile.Session) []compile.State {
	t.Helper()
	states, err := s.State()
	check(t, err)
	return states
}

func runOne(t *testing.T, s *compile.Session, data compile.Data) *mat.Dense {
	t.Helper()
	results, err := s.Run(t.Context(), data)
	check(t, err)
	return results[0]["y"]
}

func outputWidth(m *compile.Model) (width int) {
	for _, name := range m.Graph().Outputs() {
		width += m.Graph().Width(name)
	}
	return width
}

func TestAnyMixOfStepsAndRunsAgreesWithOneRun(t *testing.T) {
	eachStream(t, func(t *testing.T, model *compile.Model) {
		want, err := model.Run(t.Context(), rows(0, 60))
		check(t, err)
		for seed := range uint64(4) {
			rng, s := rand.New(rand.NewPCG(seed, 0)), model.NewSession()
			var got []float64
			for from := 0; from < 60; from = len(got) {
				if dst := make([]float64, outputWidth(model)); rng.IntN(2) == 0 {
					check(t, s.Step(dst, []float64{sine(float64(from))}, []float64{ripple(float64(from))}))
					got = append(got, dst[0])
				} else {
					got = append(got, runOne(t, s, rows(from, min(60, from+rng.IntN(6)))).RawMatrix().Data...)
				}
			}
			near(t, "the stream", column(got...), want["y"], 1e-13)
			if steps := state(t, s)[0].Steps; steps != 60 {
				t.Errorf("the state counts %d steps", steps)
			}
			s.Close()
		}
	})
}

func TestARaggedBatchAgreesWithItsSequences(t *testing.T) {
	eachStream(t, func(t *testing.T, model *compile.Model) {
		s := model.NewSession()
		defer s.Close()
		lengths, batch := []int{7, 7, 0, 3}, []compile.Data{}
		var u, d []float64
		for i, n := range lengths {
			batch = append(batch, rows(10*i, 10*i+n))
			u, d = append(u, sine(float64(10*i+n))), append(d, ripple(float64(10*i+n)))
		}
		got, err := s.Run(t.Context(), batch...)
		check(t, err)
		dst := mat.NewDense(len(lengths), outputWidth(model), nil)
		check(t, s.Step(dst.RawMatrix().Data, u, d))
		for i, n := range lengths {
			want, err := model.Run(t.Context(), rows(10*i, 10*i+n+1))
			check(t, err)
			near(t, fmt.Sprint("sequence ", i), column(append(got[i]["y"].RawMatrix().Data, dst.At(i, 0))...), want["y"], 1e-13)
		}
	})
}

func TestASessionForecastsAsItsModelDoes(t *testing.T) {
	eachStream(t, func(t *testing.T, model *compile.Model) {
		future := func(from, to int) compile.Data { return compile.Data{"d": sample(from, to, ripple)} }
		want := forecast(t, model, 12, compile.Future(future(150, 161)))
		end, err := model.End(t.Context())
		check(t, err)
		s := model.NewSession()
		defer s.Close()
		check(t, s.SetState(end...))

		first, err := s.Forecast(t.Context(), 5, future(150, 155))
		check(t, err)
		got := slices.Concat(first[0]["y"].RawMatrix().Data, state(t, s)[0].Outputs["y"])
		dst := make([]float64, outputWidth(model))
		check(t, s.Step(dst, nil, []float64{ripple(155)}))
		rest, err := s.Forecast(t.Context(), 6, future(156, 162))
		check(t, err)
		near(t, "the forecast in pieces", column(append(got, rest[0]["y"].RawMatrix().Data...)...), want, 1e-12)
		if steps := state(t, s)[0].Steps - end[0].Steps; steps != 12 {
			t.Errorf("the state counts %d more steps", steps)
		}
		near(t, "the step between", column(dst[0]), column(want.At(6, 0)), 1e-12)
	})
}

func reloaded(t *testing.T, model *compile.Model) *compile.Model {
	t.Helper()
	var file bytes.Buffer
	check(t, model.Encode(&file))
	loaded, err := echodag.Load(&file)
	check(t, err)
	return loaded
}

func TestAStreamResumesFromItsFileInMidForecast(t *testing.T) {
	for _, p := range []backend.Precision{backend.Float64, backend.Float32} {
		model := fitted(t, compiled(t, echoing(3, ridge), compile.Precision(p)), sample(0, 150, sine), sample(0, 150, ripple))
		s, future := model.NewSession(), compile.Data{"d": sample(0, 9, ripple)}
		_, err := s.Run(t.Context(), rows(0, 50), rows(5, 45))
		check(t, err)
		_, err = s.Forecast(t.Context(), 9, future, future)
		check(t, err)

		saved, err := s.Model()
		check(t, err)
		loaded := reloaded(t, saved)
		end, err := loaded.End(t.Context())
		check(t, err)
		if !reflect.DeepEqual(end, state(t, s)) {
			t.Errorf("%v: the file has another state", p)
		}
		resumed := loaded.NewSession()
		check(t, resumed.SetState(end...))
		want, err := s.Forecast(t.Context(), 9, future, future)
		check(t, err)
		got, err := resumed.Forecast(t.Context(), 9, future, future)
		check(t, err)
		for i := range want {
			near(t, "the resumed forecast", got[i]["y"], want[i]["y"], 0)
		}
		near(t, "the model's own forecast", forecast(t, loaded, 9, compile.Future(future)), want[1]["y"], 0)
	}
}

// leaky is h ← h/2 + u/2 on two units.
func leaky() *graph.Graph {
	g := graph.New()
	g.Output(g.Add("h", reservoir.ESN(2, reservoir.Leak(0.5), reservoir.Radius(0), reservoir.Bias(false),
		reservoir.Activate(reservoir.Identity), reservoir.FeedbackInit(ones(2))), g.Input("u", 1)))
	return g
}

func TestTheCallersStateIsReadAndLeftAlone(t *testing.T) {
	model := compiled(t, leaky())
	from := compile.State{Memory: map[string][]float64{"h": {8, 16}}}
	got, after, err := model.RunFrom(t.Context(), from, compile.Data{"u": column(2, 4)})
	check(t, err)
	near(t, "the run", got["h"], mat.NewDense(2, 2, []float64{5, 9, 4.5, 6.5}), 0)
	dst := make([]float64, 2)
	next, err := model.StepFrom(dst, after, []float64{0.5})
	check(t, err)
	want := compile.State{Memory: map[string][]float64{"h": {2.5, 3.5}}, Outputs: map[string][]float64{"h": {2.5, 3.5}}, Steps: 3}
	if !reflect.DeepEqual(next, want) || dst[1] != 3.5 || from.Memory["h"][0] != 8 || after.Outputs["h"][0] != 4.5 {
		t.Errorf("the states are %v, %v and %v", from, after, next)
	}
	empty, same, err := model.RunFrom(t.Context(), next, compile.Data{"u": new(mat.Dense)})
	if check(t, err); !empty["h"].IsEmpty() || !reflect.DeepEqual(same, next) {
		t.Errorf("no rows gave %v and the state %v", empty, same)
	}

	s := model.NewSession()
	check(t, s.SetState(from))
	from.Memory["h"][0], state(t, s)[0].Memory["h"][1] = 0, 0
	check(t, s.Step(dst, []float64{2}))
	near(t, "the step", column(dst...), column(5, 9), 0)
	stream, err := s.Model()
	check(t, err)
	if loaded := reloaded(t, stream); loaded.Fitted() || second(loaded.End(t.Context())) != nil {
		t.Error("the stream of an unfitted model does not load as it was")
	}
	s.Reset()
	both := make([]float64, 4)
	check(t, s.Step(both, []float64{2, 4}))
	near(t, "a wider batch after a reset", column(both...), column(1, 1, 2, 2), 0)
}

func TestRandomStatesAreSeededAndStandardNormal(t *testing.T) {
	s := compiled(t, classic(2000)).NewSession()
	draw := func(seed int64) []compile.State {
		check(t, s.Randomize(seed, 2))
		return state(t, s)
	}
	a := draw(1)
	mean, std := stat.MeanStdDev(a[1].Memory["h"], nil)
	if math.Abs(mean) > 0.1 || math.Abs(std-1) > 0.1 || len(a[1].Memory["h"]) != 2000 {
		t.Errorf("the mean is %v and the deviation %v", mean, std)
	}
	if !reflect.DeepEqual(a, draw(1)) || reflect.DeepEqual(a, draw(2)) || reflect.DeepEqual(a[0], a[1]) {
		t.Error("the draws do not follow the seed and the sequence")
	}
}

func TestStepAllocatesNothing(t *testing.T) {
	for _, g := range []*graph.Graph{classic(50, "d"), echoing(3, ridge)} {
		for _, p := range []backend.Precision{backend.Float64, backend.Float32} {
			model := fitted(t, compiled(t, g, compile.Precision(p)), sample(0, 150, sine), sample(0, 150, ripple))
			s, dst, u, d := model.NewSession(), make([]float64, 2*outputWidth(model)), []float64{50, 51}, []float64{-3, -2}
			if n := testing.AllocsPerRun(20, func() { check(t, errors.Join(s.Step(dst, u, d), s.Step(dst, nil, d))) }); n != 0 {
				t.Errorf("%v: two steps allocate %v times", p, n)
			}
		}
	}
}

func TestAFailedCallLeavesTheSession(t *testing.T) {
	model := fitted(t, compiled(t, echoing(3, ridge)), sample(0, 150, sine), sample(0, 150, ripple))
	s, ctx := model.NewSession(), t.Context()
	dst, one := make([]float64, outputWidth(model)), []float64{1}
	wantError(t, second(s.Forecast(ctx, 3)), "no row has been read")
	runOne(t, s, rows(0, 40))
	before := state(t, s)

	cancelled, cancel := context.WithCancel(ctx)
	cancel()
	memory := func(name string, values ...float64) compile.State {
		return compile.State{Memory: map[string][]float64{name: values}}
	}
	for want, err := range map[string]error{
		"a batch of 1, not 2":                    second(s.Run(ctx, rows(0, 3), rows(0, 3))),
		"batch of 1, not 3":                      s.Step(make([]float64, 3*len(dst)), make([]float64, 3), make([]float64, 3)),
		"the batch is empty":                     second(s.Run(ctx)),
		`input "d" is given no data`:             second(s.Run(ctx, compile.Data{"u": column(1)})),
		`there is no input named "x"`:            second(s.Run(ctx, compile.Data{"x": new(mat.Dense)})),
		"context canceled":                       second(s.Run(cancelled, rows(0, 3))),
		`input "d" has no data`:                  s.Step(dst, one),
		`input "u" has 2 values, want 1`:         s.Step(dst, []float64{1, 2}, one),
		`input "d": column 0 is NaN`:             s.Step(dst, one, []float64{math.NaN()}),
		"4 inputs are given":                     s.Step(dst, one, one, one, one),
		"dst has 2 values":                       s.Step(dst[:2], one, one),
		"a horizon of 4 needs 4 rows, not 3":     second(s.Forecast(ctx, 4, compile.Data{"d": column(1, 2, 3)})),
		`the memory of "h" has 1 values, want 1`: s.SetState(memory("h", 1)),
		`there is no memory named "f"`:           s.SetState(memory("f", 1)),
		`value 0 in the memory of "u" is +Inf`:   s.SetState(memory("u", math.Inf(1))),
		"only some of the outputs":               s.SetState(compile.State{Outputs: map[string][]float64{"y": one}}),
		"the batch must be in":                   s.Randomize(0, math.MaxInt),
	} {
		wantError(t, err, want)
	}
	if !reflect.DeepEqual(state(t, s), before) {
		t.Error("the state changed")
	}
}

func TestAStepThatDivergesLeavesTheSession(t *testing.T) {
	model := fitted(t, compiled(t, echoing(3, ridge)), sample(0, 150, sine), sample(0, 150, ripple))
	model, err := model.WithParams("y", map[string]*backend.Matrix{"weights": backend.Column(slices.Repeat([]float64{1e3}, 16))})
	check(t, err)
	s, huge := model.NewSession(), []float64{math.MaxFloat64, math.MaxFloat64}
	wantError(t, s.Step(make([]float64, 2*outputWidth(model)), huge, huge), "diverged")
	runOne(t, s, rows(0, 40)) // the batch is still open
	before := state(t, s)
	wantError(t, s.Step(make([]float64, outputWidth(model)), huge[:1], huge[:1]), "diverged")
	if !reflect.DeepEqual(state(t, s), before) {
		t.Error("the state changed")
	}
}

func TestTheBoundHoldsOnlyInAClosedLoop(t *testing.T) {
	s, dst := fitted(t, compiled(t, linear(nil)), column(1, 2, 3, 4)).NewSession(), []float64{0}
	check(t, s.Step(dst, []float64{1e6}))
	wantError(t, s.Step(dst), "far outside the training range")
	got, err := s.Forecast(t.Context(), 3)
	if wantError(t, err, "diverged at step 0"); !got[0]["y"].IsEmpty() {
		t.Errorf("the forecast has the rows %v", got[0]["y"])
	}
}

func TestAnEdgeCarriesTheTruthEvenWhileItsInputIsGiven(t *testing.T) {
	s := fitted(t, compiled(t, echoing(3, ridge)), sample(0, 150, sine), sample(0, 150, ripple)).NewSession()
	data := rows(0, 5)
	runOne(t, s, data)
	want := state(t, s)[0].Memory["echo"]
	s.Reset()
	data["echo"] = column(1, 2, 3, 4, 5)
	runOne(t, s, data)
	near(t, "all but the newest value", column(state(t, s)[0].Memory["echo"][:2]...), column(want[:2]...), 0)
}

func TestASessionKeepsScratchForOneSizeOfBatch(t *testing.T) {
	dev := new(backendtest.Reference)
	s, most := compiled(t, leaky(), compile.Device(dev)).NewSession(), math.MaxInt
	for batch := 1; batch < 5; batch++ {
		s.Reset()
		check(t, s.Step(make([]float64, 2*batch), make([]float64, batch)))
		if most = min(most, dev.Live()); dev.Live() > most {
			t.Errorf("%d resources grew to %d", most, dev.Live())
		}
	}
}

func TestTheNodeWhereNaNBeginsIsNamed(t *testing.T) {
	// y = √u − 1.25, which is 0.75 and then negative after u = 4.
	g := graph.New(graph.Scale(series.Unscaled))
	root := g.Add("root", ops.Power(0.5), g.Input("u", 1))
	g.Output(g.Add("y", readout.Ridge(1, readout.Weights(column(1), []float64{-1.25})), root))
	model := compiled(t, g)
	s, dst := model.NewSession(), []float64{0}
	runOne(t, s, compile.Data{"u": column(9, 4)})
	before := state(t, s)
	for name, c := range map[string]struct {
		err  error
		step int
	}{
		"run":              {second(model.Run(t.Context(), compile.Data{"u": column(1, -1)})), 1},
		"forecast":         {second(model.Forecast(t.Context(), 5, compile.History(compile.Data{"u": column(9, 9, 4)}))), 2},
		"session run":      {second(s.Run(t.Context(), compile.Data{"u": column(1, 1, 1, -1)})), 3},
		"session forecast": {second(s.Forecast(t.Context(), 5)), 2},
		"step":             {s.Step(dst, []float64{-1}), 2},
	} {
		if e, ok := errors.AsType[*compile.DivergenceError](c.err); !ok || e.Node != "root" || e.Step != c.step {
			t.Errorf("%s: got %v, want the root at step %d", name, c.err, c.step)
		}
	}
	if !reflect.DeepEqual(state(t, s), before) {
		t.Error("the state changed")
	}
}

func TestZeroValuesAreRefused(t *testing.T) {
	ctx, s, l, e := t.Context(), new(compile.Session), new(compile.Learner), new(compile.Embedding)
	_, _, run := e.Run(1, nil, nil)
	for constructor, errs := range map[string][]error{
		"NewSession": {s.Step(nil), s.SetState(compile.State{}), s.Randomize(1, 1), second(s.Run(ctx)), second(s.Forecast(ctx, 1)), second(s.Model())},
		"NewLearner": {second(l.Predict(ctx, nil)), l.Update(ctx, nil), second(l.Model(ctx))},
		"Embed":      {run, e.Check(), second(e.Model())},
	} {
		for _, err := range errs {
			wantError(t, err, constructor)
		}
	}
	s.Close()
	l.Close()
	e.Free()
}
