//go:build gpu

package cuda

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag"
	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/backend/cpu"
	"github.com/echodag/echodag/compile"
	"github.com/echodag/echodag/compile/optim"
	"github.com/echodag/echodag/graph"
	"github.com/echodag/echodag/internal/modeltest"
	"github.com/echodag/echodag/node"
	"github.com/echodag/echodag/node/nodetest"
	"github.com/echodag/echodag/ops"
	"github.com/echodag/echodag/readout"
	"github.com/echodag/echodag/reservoir"
)

// sameModel is how far the GPU may be from the CPU after a fit.
var sameModel = map[backend.Precision]float64{backend.Float64: 1e-9, backend.Float32: 1e-3}

// waves returns the given rows of two waves.
func waves(from, to int) *mat.Dense {
	m := mat.NewDense(to-from, 2, nil)
	m.Apply(func(i, j int, _ float64) float64 { return math.Sin(float64((from+i)*(j+2)) / 7) }, m)
	return m
}

// forecaster returns the graph of a readout on some features of two waves.
func forecaster(features, head node.Kind) *graph.Graph {
	g := graph.New(graph.Washout(5))
	g.Output(g.Add("y", head, g.Add("h", features, g.Input("u", 2))))
	return g
}

func fit(t *testing.T, g *graph.Graph, rows int, opts ...compile.Option) *compile.Model {
	t.Helper()
	model, err := compile.Graph(g, opts...)
	check(t, err)
	model, err = model.Fit(t.Context(), waves(0, rows))
	check(t, err)
	return model
}

func forecast(t *testing.T, model *compile.Model) *mat.Dense {
	t.Helper()
	future, err := model.Forecast(t.Context(), 4)
	check(t, err)
	return future
}

// checkNoLeak wants all memory back once no model is left. The garbage collector frees their weights.
func checkNoLeak(t *testing.T, d *Device) {
	t.Helper()
	for start := time.Now(); ; time.Sleep(time.Millisecond) {
		runtime.GC()
		var blocks int
		check(t, d.do(func(*task) { blocks = len(d.pool.used) }))
		if blocks == 0 {
			return
		}
		if time.Since(start) > 10*time.Second {
			t.Fatalf("%d blocks are still in use", blocks)
		}
	}
}

func TestKinds(t *testing.T) {
	d, _ := open(t)
	modeltest.EachKind(t, func(t *testing.T, kind, defaults node.Kind, widths []int) error {
		for _, p := range precisions {
			got, want := exercise(t, kind, widths, d, p), exercise(t, kind, widths, cpu.New(), p)
			for what := range want {
				modeltest.Near(t, fmt.Sprint(what, " in ", p), got[what], want[what], sameModel[p])
			}
		}
		return nodetest.Check(t.Context(), kind, widths, nodetest.Defaults(defaults), nodetest.Device(d))
	})
	checkNoLeak(t, d)
}

// exercise puts a kind between trainable layers and a readout. It fits that,
// forecasts, and trains it through the closed loop.
func exercise(t *testing.T, kind node.Kind, widths []int, dev backend.Device, p backend.Precision) map[string]mat.Matrix {
	g := graph.New(graph.Washout(2))
	u := g.Input("u", 2)
	var in []graph.Value
	for i, width := range widths {
		in = append(in, g.Add(fmt.Sprint("in", i), ops.Dense(width, reservoir.Tanh, ops.Trainable(true)), u))
	}
	subject := g.Add("subject", kind, in...)
	if nodes := g.Nodes(); len(nodes[len(nodes)-1].Out) > 1 {
		subject = subject.Part(1)
	}
	g.Output(g.Add("y", readout.Ridge(2, readout.Alpha(1), readout.Trainable(true)), g.Add("both", ops.Concatenate(), u, subject)))
	e := compile.Example{Inputs: compile.Data{"u": waves(0, 20)}, Targets: compile.Data{"y": waves(1, 21)}}
	if node.IsReadout(kind) {
		e.Targets["subject"] = waves(3, 23).Slice(0, 20, 0, g.Width("subject"))
	}
	model, err := compile.Graph(g, compile.Device(dev), compile.Precision(p))
	check(t, err)
	model, err = model.FitTargets(t.Context(), e)
	check(t, err)
	trained, _, err := model.Train(t.Context(), []compile.Example{e},
		compile.Epochs(1), compile.Horizon(3), compile.Stride(9), compile.Optimizer(optim.SGD(1, 0)))
	check(t, err)
	return map[string]mat.Matrix{
		"the forecast": forecast(t, model), "the trained layer": trained.Param("in0.weights"), "the trained readout": trained.Param("y.weights"),
	}
}

// Hundreds of taps make a table, or a frame, near the limit of shared memory.
func TestManyDelays(t *testing.T) {
	d, _ := open(t)
	g := forecaster(reservoir.NGRC(reservoir.Taps(200), reservoir.Degree(1)), readout.Ridge(2, readout.Alpha(10)))
	modeltest.Near(t, "the forecast", forecast(t, fit(t, g, 210, compile.Device(d))), forecast(t, fit(t, g, 210)), sameModel[backend.Float64])
}

func TestLongFitTakesLanes(t *testing.T) {
	d, calls := open(t)
	g := forecaster(reservoir.ESN(10, reservoir.Radius(0.5)), readout.Ridge(2, readout.Alpha(1)))
	modeltest.Near(t, "the forecast", forecast(t, fit(t, g, 4000, compile.Device(d))), forecast(t, fit(t, g, 4000)), sameModel[backend.Float64])
	if calls.alone > 1000 {
		t.Errorf("%d steps ran alone", calls.alone)
	}
}

// stream takes a model through runs, steps, forecasts and learning. After each
// round it saves the stream, which goes on on the next device.
func stream(t *testing.T, head node.Kind, p backend.Precision, devices ...backend.Device) *mat.Dense {
	ctx := t.Context()
	model := fit(t, forecaster(reservoir.ESN(10, reservoir.Noise(0.01)), head), 30, compile.Device(devices[0]), compile.Precision(p))
	move := func(from func() (*compile.Model, error), to backend.Device) {
		paused, err := from()
		check(t, err)
		var file bytes.Buffer
		check(t, paused.Encode(&file))
		model, err = compile.Decode(&file, echodag.Kinds(), compile.Device(to))
		check(t, err)
	}
	var all []float64
	for i, dev := range devices[1:] {
		now := 30 + 10*i
		l, err := model.NewLearner(ctx)
		check(t, err)
		guess, err := l.Predict(ctx, compile.Data{"u": waves(now, now+3)})
		check(t, err)
		check(t, l.Update(ctx, compile.Data{"y": waves(now+1, now+4)}))
		move(func() (*compile.Model, error) { return l.Model(ctx) }, dev)
		l.Close()

		end, err := model.End(ctx)
		check(t, err)
		s, y := model.NewSession(), make([]float64, 2)
		check(t, s.SetState(end...))
		_, err = s.Run(ctx, compile.Data{"u": waves(now+3, now+7)})
		check(t, errors.Join(err, s.Step(y, waves(now+7, now+8).RawRowView(0)), s.Step(y, nil)))
		future, err := s.Forecast(ctx, 1)
		check(t, err)
		move(s.Model, devices[i])
		s.Close()
		all = slices.Concat(all, guess["y"].RawMatrix().Data, y, future[0]["y"].RawRowView(0))
	}
	return mat.NewDense(1, len(all), all)
}

func TestStreamsMoveBetweenDevices(t *testing.T) {
	d, _ := open(t)
	host := cpu.New()
	for _, head := range []node.Kind{readout.RLS(2), readout.IncrementalRidge(2, readout.Alpha(0.1))} {
		for _, p := range precisions {
			modeltest.Near(t, fmt.Sprint(head.Name(), " in ", p), stream(t, head, p, d, host, d, d), stream(t, head, p, host, host, host, host), sameModel[p])
		}
	}
	checkNoLeak(t, d)
}

func TestModelChangesDevice(t *testing.T) {
	d, calls := open(t)
	model := fit(t, forecaster(reservoir.ESN(10), readout.Auto(2, readout.Alpha(0.1))), 30)
	moved, err := model.With(compile.Device(d))
	check(t, err)
	modeltest.Near(t, "the forecast", forecast(t, moved), forecast(t, model), sameModel[backend.Float64])
	var files [2]bytes.Buffer
	check(t, errors.Join(model.Encode(&files[0]), moved.Encode(&files[1])))
	if calls.scans == 0 || !bytes.Equal(files[0].Bytes(), files[1].Bytes()) {
		t.Errorf("the file depends on the device, or the GPU ran nothing: %d scans", calls.scans)
	}
}

func TestGoCodeIsRefused(t *testing.T) {
	d, _ := open(t)
	g := forecaster(ops.Function("physics", func(y, x []float64) error {
		copy(y, x)
		return nil
	}), readout.Ridge(2))
	_, compileErr := compile.Graph(g, compile.Device(d))
	_, moveErr := fit(t, g, 30).With(compile.Device(d))
	for _, err := range []error{compileErr, moveErr} {
		if err == nil || !strings.Contains(err.Error(), `"physics" is Go code`) {
			t.Errorf("the error is %v", err)
		}
	}
	checkNoLeak(t, d)
}

func TestBridge(t *testing.T) {
	d, _ := open(t)
	for _, c := range []struct {
		head    func(readout.Option) node.Kind
		bridged bool
	}{
		{func(o readout.Option) node.Kind { return readout.Auto(2, o, readout.Alpha(0.1)) }, false},
		{func(o readout.Option) node.Kind { return readout.Ridge(2, o) }, false},
		{func(o readout.Option) node.Kind { return readout.IncrementalRidge(2, o) }, false},
		{func(o readout.Option) node.Kind { return readout.Auto(2, o, readout.ForceSVD) }, true},
		{func(o readout.Option) node.Kind { return readout.Ridge(2, o, readout.LU) }, true},
		{func(o readout.Option) node.Kind { return readout.CG(2, o) }, true},
		{func(o readout.Option) node.Kind { return readout.SVD(2, o) }, true},
		{func(o readout.Option) node.Kind { return readout.Pinv(2, o) }, true},
		{func(o readout.Option) node.Kind { return readout.RLS(2, o) }, true},
		{func(o readout.Option) node.Kind { return readout.FISTA(2, o) }, true},
	} {
		allowed := c.head(readout.Bridge(true))
		r := fit(t, forecaster(reservoir.ESN(6), allowed), 40, compile.Device(d)).Reports()["y"]
		recorded := strings.Contains(strings.Join(r.Fallbacks, "\n"), `device "cuda" lacks`)
		if r.InputDevice != "cuda" || (r.SolveDevice == "cpu") != c.bridged || recorded != c.bridged {
			t.Errorf("%s reports %+v", allowed.Name(), r)
		}
		model, err := compile.Graph(forecaster(reservoir.ESN(6), c.head(readout.Bridge(false))), compile.Device(d))
		check(t, err)
		if _, err = model.Fit(t.Context(), waves(0, 40)); errors.Is(err, readout.ErrNoBridge) != c.bridged || (err != nil) != c.bridged {
			t.Errorf("without the bridge, %s gives the error %v", allowed.Name(), err)
		}
	}
	checkNoLeak(t, d)
}
