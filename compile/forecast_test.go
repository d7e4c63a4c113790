package compile_test

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"sync"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/backend/backendtest"
	"github.com/echodag/echodag/backend/cpu"
	"github.com/echodag/echodag/compile"
	"github.com/echodag/echodag/graph"
	"github.com/echodag/echodag/internal/modeltest"
	"github.com/echodag/echodag/ops"
	"github.com/echodag/echodag/readout"
	"github.com/echodag/echodag/reservoir"
	"github.com/echodag/echodag/series"
)

// One sample early or late would be off by up to 4.
func TestRowIEstimatesSampleTPlus1PlusI(t *testing.T) {
	for _, p := range []backend.Precision{backend.Float64, backend.Float32} {
		model := fitted(t, compiled(t, classic(60), compile.Precision(p)), sample(0, 400, sine))
		for _, horizon := range []int{1, 2, 40} {
			near(t, "the continuation", forecast(t, model, horizon), sample(400, 400+horizon, sine), 1e-4)
			history := compile.History(compile.Data{"u": sample(1000, 1077, sine)})
			near(t, "the forecast after a history", forecast(t, model, horizon, history), sample(1077, 1077+horizon, sine), 1e-4)
		}
	}
}

func TestDriverOfSampleTPlusIShapesRowI(t *testing.T) {
	d := modeltest.Noise(rand.New(rand.NewPCG(1, 1)), 230, 1)
	u := mat.NewDense(230, 1, nil)
	for i := 1; i < 230; i++ {
		u.Set(i, 0, 0.5*u.At(i-1, 0)+3*d.At(i-1, 0)+20)
	}
	model := fitted(t, compiled(t, classic(5, "d")), u.Slice(0, 200, 0, 1), d.Slice(0, 200, 0, 1))
	d.Set(229, 0, math.NaN()) // a horizon of 30 does not read it
	near(t, "the forecast", forecast(t, model, 30, compile.Future(compile.Data{"d": d.Slice(200, 230, 0, 1)})), u.Slice(200, 230, 0, 1), 1e-6)
	near(t, "one step without a future", forecast(t, model, 1), u.Slice(200, 201, 0, 1), 1e-6)
}

// y = u + v, with v three steps behind y, continues x[t+1] = x[t] + x[t−2].
func TestFeedbackDelayByHand(t *testing.T) {
	g := graph.New(graph.Scale(series.Unscaled))
	u, v := g.Input("u", 1), g.Input("v", 1)
	y := g.Add("y", readout.Ridge(1, readout.Weights(column(1, 1), nil)), g.Add("f", ops.Concatenate(), u, v))
	g.Output(y)
	g.Feed(y, u, 1)
	g.Feed(y, v, 3)
	got := forecast(t, compiled(t, g), 5, compile.History(compile.Data{"u": column(7, 1, 20, 300)}))
	near(t, "the forecast", got, column(301, 321, 621, 922, 1243), 0)
}

func TestContinuingEqualsReplayingTheTrainingData(t *testing.T) {
	g := classic(20) // with a cell after the readout, which the fit's own pass cannot advance
	after := graph.New(graph.Washout(30))
	y := after.Add("y", readout.Ridge(1), after.Add("h", reservoir.ESN(20), after.Input("u", 1)))
	after.Output(y, after.Add("echo", reservoir.ESN(4, reservoir.Leak(0.01)), y))
	for _, g := range []*graph.Graph{g, after} {
		series := sample(0, 90, sine)
		results, err := fitted(t, compiled(t, g), series).ForecastBatch(t.Context(), 9, compile.Start{}, compile.Start{History: compile.Data{"u": series}})
		check(t, err)
		for _, name := range g.Outputs() {
			near(t, name, results[0][name], results[1][name], 1e-12)
		}
	}
}

func TestDivergenceKeepsTheRowsBefore(t *testing.T) {
	doubling := sample(0, 5, func(t float64) float64 { return math.Pow(2, t) }) // its targets span [2, 16]
	model := fitted(t, compiled(t, linear(nil, readout.Alpha(0))), doubling)
	got, err := model.Forecast(t.Context(), 50)
	var diverged *compile.DivergenceError
	if !errors.As(err, &diverged) || diverged.Node != "y" || diverged.Step != 6 {
		t.Fatalf("got the error %v", err)
	}
	near(t, "the rows before", got, column(32, 64, 128, 256, 512, 1024), 1e-12)

	from := func(v float64) compile.Start { return compile.Start{History: compile.Data{"u": column(v)}} }
	results, err := model.ForecastBatch(t.Context(), 12, from(0), from(1e6), from(1))
	wantError(t, err, `node "y" diverged at step 0 of sequence 1`)
	wantError(t, err, `node "y" diverged at step 10 of sequence 2`)
	for i, want := range []int{12, 0, 10} {
		if rows, _ := results[i]["y"].Dims(); rows != want {
			t.Errorf("forecast %d has %d rows, want %d", i, rows, want)
		}
	}

	model, err = model.With(compile.Bound(math.Inf(1)))
	check(t, err)
	forecast(t, model, 900)
	wantError(t, second(model.Forecast(t.Context(), 2000)), "is not finite")
}

func TestOneModelServesManyGoroutines(t *testing.T) {
	series := sample(0, 150, sine)
	blank := compiled(t, classic(40))
	model := fitted(t, blank, series)
	work := func(i int) (*mat.Dense, error) {
		switch history := (compile.Data{"u": sample(i, i+60, sine)}); i % 3 {
		case 0:
			return model.Forecast(t.Context(), 30, compile.History(history))
		case 1:
			out, err := model.Run(t.Context(), history)
			return out["y"], err
		}
		own, err := blank.Fit(t.Context(), sample(i, i+90, sine))
		if err != nil {
			return nil, err
		}
		return own.Forecast(t.Context(), 30)
	}
	var got [48]*mat.Dense
	var errs [len(got)]error
	var wg sync.WaitGroup
	for i := range got {
		wg.Go(func() { got[i], errs[i] = work(i) })
	}
	wg.Wait()
	check(t, errors.Join(errs[:]...))
	for i := range got {
		want, err := work(i)
		check(t, err)
		near(t, "a concurrent result", got[i], want, 0)
	}
}

func TestSameBitsAtAnyThreadCount(t *testing.T) {
	series := sample(0, 700, sine)
	want := forecast(t, fitted(t, compiled(t, classic(400), compile.Device(cpu.New(cpu.Threads(1)))), series), 50)
	for _, threads := range []int{2, 5} {
		model := compiled(t, classic(400), compile.Device(cpu.New(cpu.Threads(threads))))
		near(t, "the forecast", forecast(t, fitted(t, model, series), 50), want, 0)
	}
}

func TestCancellingLeavesNothingOnTheDevice(t *testing.T) {
	dev, series := &backendtest.Reference{Chunk: 1000}, sample(0, 100, sine)
	var cancel func()
	var last compile.Status
	calls := 0
	model := fitted(t, compiled(t, classic(8), compile.Device(dev), compile.Progress(func(s compile.Status) {
		if last, calls = s, calls+1; cancel != nil && calls == 2 {
			cancel()
		}
	})), series)
	if want := (compile.Status{Task: `fit "y"`, Done: 99, Total: 99}); last != want || calls < 5 {
		t.Errorf("the last of %d reports is %+v", calls, last)
	}
	for name, work := range map[string]func(context.Context) error{
		"fit":      func(ctx context.Context) error { return second(model.Fit(ctx, series)) },
		"run":      func(ctx context.Context) error { return second(model.Run(ctx, compile.Data{"u": series})) },
		"forecast": func(ctx context.Context) error { return second(model.Forecast(ctx, 500)) },
	} {
		var ctx context.Context
		ctx, cancel = context.WithCancel(t.Context())
		live := dev.Live() // the garbage collector may free more meanwhile
		calls = 0
		if err := work(ctx); !errors.Is(err, context.Canceled) || calls != 2 || dev.Live() > live {
			t.Errorf("%s: the error %v after %d chunks, with %d resources left", name, err, calls, dev.Live()-live)
		}
		cancel()
	}
}

func TestTheBoundHoldsBelowAndBehindTheOutputs(t *testing.T) {
	g := graph.New(graph.Washout(0))
	u := g.Input("u", 1)
	y := g.Add("y", readout.Ridge(1, readout.Alpha(0)), u)
	g.Output(g.Add("f", ops.Concatenate(), u, y))
	g.Feed(y, u, 1)
	model, err := compiled(t, g).FitTargets(t.Context(), compile.Example{
		Inputs: compile.Data{"u": column(-1, -2, -4, -8)}, Targets: compile.Data{"y": column(-2, -4, -8, -16)},
	})
	check(t, err)
	wantError(t, second(model.Forecast(t.Context(), 50)), `node "y" diverged at step 7: -2048`)
}

// Nothing but the constant's own size gives such a column a range.
func TestAConstantTargetMayBeMissedByALittle(t *testing.T) {
	g := linear([]graph.Option{graph.Scale(series.Unscaled)}, readout.Bias(false), readout.Alpha(1))
	near(t, "the forecast", forecast(t, fitted(t, compiled(t, g), column(2, 2, 2)), 1), column(16.0/9), 1e-15)
}

// narrow is a device that refuses large buffers.
type narrow struct{ backendtest.Reference }

func (d *narrow) Alloc(p backend.Precision, n int) (backend.Buffer, error) {
	if n > 256 {
		return nil, errors.New("out of memory")
	}
	return d.Reference.Alloc(p, n)
}

func TestManyStartsRunInBatchesOfBoundedSize(t *testing.T) {
	g := linear([]graph.Option{graph.Scale(series.Unscaled)}, readout.Weights(column(2), nil))
	starts := make([]compile.Start, 600)
	for i := range starts {
		starts[i].History = compile.Data{"u": column(float64(i))}
	}
	results, err := compiled(t, g, compile.Device(new(narrow))).ForecastBatch(t.Context(), 2, starts...)
	check(t, err)
	for i, r := range results {
		near(t, "a forecast", r["y"], column(float64(2*i), float64(4*i)), 0)
	}
}
