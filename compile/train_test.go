package compile_test

import (
	"bytes"
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/backend/backendtest"
	"github.com/echodag/echodag/backend/cpu"
	"github.com/echodag/echodag/compile"
	"github.com/echodag/echodag/compile/optim"
	"github.com/echodag/echodag/graph"
	"github.com/echodag/echodag/internal/modeltest"
	"github.com/echodag/echodag/node"
	"github.com/echodag/echodag/ops"
	"github.com/echodag/echodag/readout"
	"github.com/echodag/echodag/reservoir"
	"github.com/echodag/echodag/reservoir/topology"
	"github.com/echodag/echodag/reservoir/weights"
	"github.com/echodag/echodag/series"
)

func trained(t testing.TB, model *compile.Model, examples []compile.Example, opts ...compile.TrainOption) (*compile.Model, compile.Training) {
	t.Helper()
	model, record, err := model.Train(t.Context(), examples, opts...)
	check(t, err)
	return model, record
}

// pipeline wires the kinds one after another, from the input "u" to the output "y".
func pipeline(width int, opts []graph.Option, kinds ...node.Kind) *graph.Graph {
	g := graph.New(append([]graph.Option{graph.Washout(0)}, opts...)...)
	v := g.Input("u", width)
	for i, kind := range kinds {
		name := string(rune('a' + i))
		if i == len(kinds)-1 {
			name = "y"
		}
		v = g.Add(name, kind, v)
	}
	g.Output(v)
	return g
}

var (
	rawUnits      = []graph.Option{graph.Scale(series.Unscaled)}
	trainableHead = readout.Ridge(1, readout.Trainable(true))
)

func nextRowsOf(u mat.Matrix) []compile.Example {
	return []compile.Example{{Inputs: compile.Data{"u": u}}}
}

func pairOf(u, y mat.Matrix, weights ...float64) []compile.Example {
	return []compile.Example{{Inputs: compile.Data{"u": u}, Targets: compile.Data{"y": y}, Weights: weights}}
}

func outputOf(t testing.TB, model *compile.Model, u mat.Matrix) *mat.Dense {
	t.Helper()
	out, err := model.Run(t.Context(), compile.Data{"u": u})
	check(t, err)
	return out["y"]
}

// A recorder is an optimiser that keeps the gradients and the factors, and moves nothing.
type recorder struct{ grads, factors *[]float64 }

func (r recorder) Start(int) (optim.Update, error) {
	return func(_, grad []float64, factor float64) {
		*r.grads, *r.factors = append(*r.grads, grad...), append(*r.factors, factor)
	}, nil
}

// gradientsOf returns those of each step in turn, parameter by parameter.
func gradientsOf(t testing.TB, model *compile.Model, examples []compile.Example, opts ...compile.TrainOption) (grads, factors []float64) {
	t.Helper()
	trained(t, model, examples, append([]compile.TrainOption{compile.Epochs(1), compile.Optimizer(recorder{&grads, &factors})}, opts...)...)
	return grads, factors
}

func TestDescentOnAReadoutReachesTheRidgeSolution(t *testing.T) {
	const rows, washout, alpha = 60, 10, 3.0
	rng := rand.New(rand.NewPCG(1, 1))
	examples := pairOf(modeltest.Noise(rng, rows, 3), modeltest.Noise(rng, rows, 2))
	model := compiled(t, pipeline(3, []graph.Option{graph.Washout(washout)},
		reservoir.ESN(6), readout.Ridge(2, readout.Alpha(alpha), readout.Trainable(true))))
	want, err := model.FitTargets(t.Context(), examples...)
	check(t, err)
	got, _ := trained(t, model, examples, compile.Optimizer(optim.SGD(0.4, 0.8)), compile.Epochs(300), compile.Penalty(alpha/(2*(rows-washout))))
	for _, name := range want.Params() {
		near(t, name, got.Param(name), want.Param(name), 1e-9)
	}
}

// With h ← a·h + u and ones for u, the output on the last of four rows is
// 1 + a + a² + a³. Its slope in a, through k steps, has k terms.
func TestWindowsCarryTheStateButNoGradient(t *testing.T) {
	one := mat.NewDense(1, 1, []float64{1})
	model := compiled(t, pipeline(1, nil, reservoir.ESN(1, reservoir.Trainable(true), reservoir.Bias(false), reservoir.Activate(reservoir.Identity),
		reservoir.Radius(0.5), reservoir.Topology(topology.Matrix(one)), reservoir.FeedbackInit(weights.Matrix(one)))))
	examples := pairOf(column(1, 1, 1, 1), column(9, 9, 9, 1.375), 0, 0, 0, 1) // 2·(y − target) is 1
	for window, want := range map[int]float64{1: 1.75, 2: 1.75 + 1.5/2, 3: 1.75 + 1.5/2 + 0.25, 9: 1.75 + 1.5/2 + 0.25} {
		if grads, _ := gradientsOf(t, model, examples, compile.Window(window)); len(grads) != 2 || math.Abs(grads[1]-want) > 1e-15 {
			t.Errorf("a window of %d gives the gradients %v, want one step with %v for the recurrent weight", window, grads, want)
		}
	}
}

func TestPaddingLeaksNoNaN(t *testing.T) {
	// The reciprocal of a padded row is undefined.
	model := compiled(t, pipeline(1, rawUnits, ops.Power(-1), reservoir.ESN(3, reservoir.Trainable(true)), ops.Dense(1, reservoir.Identity)))
	var examples []compile.Example
	var want []float64
	for _, rows := range []int{2, 5, 1, 5} {
		e := pairOf(sample(0, rows, sine), sample(0, rows, math.Cos))
		grads, _ := gradientsOf(t, model, e)
		if want == nil {
			want = make([]float64, len(grads))
		}
		floats.AddScaled(want, float64(rows)/13, grads)
		examples = append(examples, e...)
	}
	got, _ := gradientsOf(t, model, examples)
	near(t, "the gradient", column(got...), column(want...), 1e-14)
}

func TestSelectivePowerLeavesZerosAndNegativesAFiniteGradient(t *testing.T) {
	identity := ops.Weights(mat.NewDiagDense(2, []float64{1, 1}), nil)
	model := compiled(t, pipeline(2, nil, ops.Dense(2, reservoir.Identity, identity), ops.SelectivePower(0, 0.5)))
	grads, _ := gradientsOf(t, model, pairOf(mat.NewDense(2, 2, []float64{4, 0, 4, -3}), mat.NewDense(2, 2, []float64{1, 1, 1, 1})))
	near(t, "the gradient", column(grads...), column(1, -10, -0.375, 6, 0.25, -2.5), 1e-15)
}

func TestClipAndSchedule(t *testing.T) {
	model := compiled(t, pipeline(1, rawUnits, trainableHead))
	examples := pairOf(column(0.75), column(-2)) // the gradient is (3, 4)
	grads, factors := gradientsOf(t, model, examples, compile.Clip(1), compile.Epochs(2), compile.Schedule(optim.Linear))
	near(t, "the clipped gradients", column(grads...), column(0.6, 0.8, 0.6, 0.8), 1e-15)
	near(t, "the factors", column(factors...), column(0.75, 0.75, 0.25, 0.25), 0)
	grads, _ = gradientsOf(t, model, examples, compile.Clip(6), compile.Loss(optim.Absolute, "y"))
	near(t, "the gradient of the absolute error", column(grads...), column(0.75, 1), 0)
}

func TestTrainedModelsAnswerInTheCallersUnitsAndForecast(t *testing.T) {
	data := sample(0, 150, func(t float64) float64 { return 1e4 * sine(t) })
	for name, head := range map[string]func(g *graph.Graph, u, f graph.Value) graph.Value{
		"readout": func(g *graph.Graph, _, f graph.Value) graph.Value { return g.Add("y", trainableHead, f) },
		"dense": func(g *graph.Graph, _, f graph.Value) graph.Value {
			return g.Add("y", ops.Dense(1, reservoir.Identity), f)
		},
		"two readouts": func(g *graph.Graph, _, f graph.Value) graph.Value {
			return g.Add("y", trainableHead, g.Add("inner", readout.Ridge(3, readout.Trainable(true)), f))
		},
		"increment": func(g *graph.Graph, u, f graph.Value) graph.Value {
			return g.Add("y", ops.Add(), u, g.Add("step", trainableHead, f))
		},
		"dense increment": func(g *graph.Graph, u, f graph.Value) graph.Value {
			return g.Add("y", ops.Add(), u, g.Add("step", ops.Dense(1, reservoir.Identity), f))
		},
	} {
		t.Run(name, func(t *testing.T) {
			g := graph.New(graph.Washout(5), graph.Scale(series.Standard))
			u := g.Input("u", 1)
			g.Output(head(g, u, g.Add("f", reservoir.NGRC(reservoir.Degree(1), reservoir.Spacing(4)), u)))
			model, _ := trained(t, compiled(t, g), nextRowsOf(data.Slice(0, 140, 0, 1)),
				compile.Optimizer(optim.Adam(0.1)), compile.Schedule(optim.Cosine), compile.Epochs(250))
			model = reloaded(t, model)
			near(t, "the forecast", forecast(t, model, 10), data.Slice(140, 150, 0, 1), 1e-3)

			_, err := model.Forecast(t.Context(), 1, compile.History(compile.Data{"u": column(1e12)}))
			if !errors.As(err, new(*compile.DivergenceError)) {
				t.Errorf("a forecast far outside the data gave %v", err)
			}
		})
	}
}

func TestClosedLoopLossIsThatOfForecast(t *testing.T) {
	const washout, horizon = 30, 7
	u, d := sample(0, washout+1+horizon, sine), sample(0, washout+1+horizon, math.Cos)
	model, err := fitted(t, compiled(t, classic(10, "d")), sample(0, 80, math.Sin), sample(0, 80, sine)).Adjust("y", readout.Trainable(true))
	check(t, err)
	model, err = model.With(compile.Bound(math.Inf(1)))
	check(t, err)
	past := compile.Data{"u": u.Slice(0, washout+1, 0, 1), "d": d.Slice(0, washout+1, 0, 1)}
	e := forecast(t, model, horizon, compile.History(past), compile.Future(compile.Data{"d": d.Slice(washout+1, washout+horizon, 0, 1)}))
	e.Sub(e, u.Slice(washout+1, washout+1+horizon, 0, 1))
	want := math.Pow(mat.Norm(e, 2), 2) / horizon / stat.Variance(sample(washout, 79, math.Sin).RawMatrix().Data, nil)
	_, record := trained(t, model, []compile.Example{{Inputs: compile.Data{"u": u, "d": d}}}, compile.Horizon(horizon), compile.Epochs(1))
	near(t, "the loss", column(record.Epochs[0].Loss), column(want), 1e-12)
}

func TestCrossEntropyLearnsProbabilitiesWhateverTheScaling(t *testing.T) {
	u := column(10, 10, 10, 10, 30, 30)
	labels := mat.NewDense(6, 2, []float64{1, 0, 1, 0, 1, 0, 0, 1, 1, 0, 0, 1})
	fresh := compiled(t, pipeline(1, nil, readout.Ridge(2, readout.Trainable(true))))
	ridge, err := fresh.FitTargets(t.Context(), pairOf(u, labels)...)
	check(t, err)
	for _, model := range []*compile.Model{fresh, ridge} {
		model, _ = trained(t, model, pairOf(u, labels), compile.Loss(optim.CrossEntropy), compile.Optimizer(optim.SGD(2, 0.5)))
		near(t, "the probabilities", optim.Probabilities(outputOf(t, reloaded(t, model), column(10, 30))), mat.NewDense(2, 2, []float64{0.75, 0.25, 0.5, 0.5}), 1e-6)
	}
}

// The scores of a fitted readout are y·unit + centre, and have no bound.
func TestCrossEntropyAfterAFitFollowsTheScoresAsAnswered(t *testing.T) {
	labels := pairOf(column(-1, 0, 1), column(0, 0, 1))
	model, err := compiled(t, pipeline(1, nil, trainableHead), compile.Bound(0)).FitTargets(t.Context(), labels...)
	check(t, err)
	p := optim.Probabilities(outputOf(t, model, column(-1, 0, 1)))
	grads, _ := gradientsOf(t, model, labels, compile.Loss(optim.CrossEntropy))
	near(t, "the gradient of the intercept", column(grads[1]), column((mat.Sum(p)-1)/3*math.Sqrt(1.0/3)), 1e-12)

	model, _ = trained(t, model, labels, compile.Loss(optim.CrossEntropy), compile.Optimizer(optim.SGD(1, 0)))
	forecast(t, model, 1, compile.History(compile.Data{"u": column(-1)}))
}

func TestARowCountsTheSameInAShortWindow(t *testing.T) {
	x := column(1, 1, 1)
	grads, _ := gradientsOf(t, slope(t), pairOf(x, x), compile.Window(2))
	near(t, "the gradients", column(grads...), column(-4.0/3, -8.0/3), 1e-15)
}

func TestStandardizeIsFittedFirstAndOnlyOnce(t *testing.T) {
	model := compiled(t, pipeline(1, rawUnits, ops.Standardize(), trainableHead))
	for _, u := range []mat.Matrix{column(1, 5), column(70, 90)} {
		model, _ = trained(t, model, pairOf(u, column(0, 1)), compile.Epochs(1))
		near(t, "the mean", model.Param("a.mean"), column(3), 0)
	}
	if reports := fitted(t, model, column(1, 2, 4)).Reports(); len(reports) != 1 {
		t.Errorf("only the readout should have a report; there are %v", reports)
	}
}

func TestStaleReportsAndMemoryAreDropped(t *testing.T) {
	g := graph.New(graph.Washout(0))
	u := g.Input("u", 1)
	h := g.Add("h", reservoir.ESN(4, reservoir.Trainable(true)), u)
	g.Output(g.Add("y", readout.RLS(1), h), g.Add("beside", readout.RLS(1), u))
	x := sample(0, 20, sine)
	model, err := compiled(t, g).FitTargets(t.Context(), compile.Example{Inputs: compile.Data{"u": x}, Targets: compile.Data{"y": x, "beside": x}})
	check(t, err)
	after, _ := trained(t, model, pairOf(x, x), compile.Epochs(1))
	var file bytes.Buffer
	check(t, after.Encode(&file))
	_, stale := after.Reports()["y"]
	if stale || len(after.Reports()) != 1 || len(model.Reports()) != 2 ||
		bytes.Contains(file.Bytes(), []byte("y:memory")) || !bytes.Contains(file.Bytes(), []byte("beside:memory")) {
		t.Errorf("only the readout beside the trained cell should keep its report and memory; the reports are %v", after.Reports())
	}
}

// slope is a model of y = w·u that starts at w = 0.
func slope(t *testing.T, opts ...compile.Option) *compile.Model {
	return compiled(t, pipeline(1, rawUnits, readout.Ridge(1, readout.Trainable(true), readout.Bias(false))), opts...)
}

func TestValidationStopsEarlyAndKeepsTheBest(t *testing.T) {
	// Each step halves the distance to w = 8: 4, 6, 7, 7.5.
	opts := []compile.TrainOption{compile.Optimizer(optim.SGD(0.25, 0)), compile.Patience(2)}
	for _, c := range []struct {
		validation, w float64
		best          int
	}{{6.25, 6, 2}, {-1, 0, 0}} {
		var seen []compile.Epoch
		model, record := trained(t, slope(t), pairOf(column(1, 1), column(8, 8)), append(opts,
			compile.Validation(pairOf(column(1), column(c.validation))...), compile.OnEpoch(func(e compile.Epoch) { seen = append(seen, e) }))...)
		first := compile.Epoch{Number: 1, Steps: 1, Loss: 64, Validation: (c.validation - 4) * (c.validation - 4)}
		if w := model.Param("y.weights").At(0, 0); w != c.w || record.Best != c.best || len(seen) != c.best+2 || seen[0] != first ||
			record.Initial != c.validation*c.validation || !slices.Equal(seen, record.Epochs) {
			t.Errorf("the weight is %v after %+v, want %v", w, record, c.w)
		}
	}
}

func TestHoldout(t *testing.T) {
	still := []compile.TrainOption{compile.Holdout(0.25), compile.Epochs(1), compile.Optimizer(optim.SGD(0, 0))}
	model := compiled(t, pipeline(1, []graph.Option{graph.Scale(series.Unscaled), graph.Washout(2)}, trainableHead))
	_, record := trained(t, model, nextRowsOf(column(9, 9, 9, 1, 1, 1, 5)), still...)
	if want := (compile.Epoch{Number: 1, Steps: 1, Loss: 1, Validation: 25}); record.Epochs[0] != want {
		t.Errorf("holding out the last row gives %+v, want %+v", record.Epochs[0], want)
	}
	var examples []compile.Example
	for _, y := range []float64{1, 2, 3, 4} {
		examples = append(examples, pairOf(column(0, 0, 0), column(0, 0, y))...)
	}
	_, record = trained(t, model, examples, still...)
	if e := record.Epochs[0]; math.Abs(3*e.Loss+e.Validation-30) > 1e-12 || e.Loss == e.Validation {
		t.Errorf("holding out one example of four gives %+v", e)
	}

	line := sample(0, 9, func(t float64) float64 { return t })
	model, _ = trained(t, compiled(t, pipeline(1, nil, trainableHead)), nextRowsOf(line), compile.Holdout(0.5), compile.Optimizer(optim.SGD(0.5, 0)))
	near(t, "the forecast after the rows held out", forecast(t, model, 2), column(9, 10), 1e-9)
}

func TestCancellingReturnsTheModelSoFar(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	model := slope(t, compile.Progress(func(s compile.Status) {
		if s == (compile.Status{Task: "train", Done: 4, Total: 200}) {
			cancel()
		}
	}))
	got, record, err := model.Train(ctx, pairOf(column(1, 1), column(8, 8)), compile.Optimizer(optim.SGD(0.25, 0)))
	if !errors.Is(err, context.Canceled) || len(record.Epochs) != 2 {
		t.Fatalf("got %v after %+v", err, record)
	}
	near(t, "the forecast", forecast(t, got, 2), column(6, 36), 0)
	if got, _, err = model.Train(ctx, pairOf(column(1), column(8))); got != nil || !errors.Is(err, context.Canceled) {
		t.Errorf("with no step taken, got a model or the error %v", err)
	}
}

func TestNonFiniteLossNamesTheStepAndKeepsTheLastGoodModel(t *testing.T) {
	// w goes 0, 2e100, −4e200, whose square overflows.
	model, _, err := slope(t).Train(t.Context(), pairOf(column(1), column(1)), compile.Optimizer(optim.SGD(1e100, 0)))
	wantError(t, err, "the loss is not finite at step 3, in epoch 3")
	near(t, "the weight", model.Param("y.weights"), column(2e100), 0)

	root := compiled(t, pipeline(1, nil, ops.Dense(1, reservoir.Identity), ops.Power(0.5)))
	model, _, err = root.Train(t.Context(), pairOf(column(0), column(1)))
	if wantError(t, err, `the gradient of "a.intercept" is not finite at step 1`); model != nil || !errors.As(err, new(*compile.NonFiniteError)) {
		t.Error("a failure at the first step should have its type, and no model")
	}
}

func TestWeightsMustBeFiniteInTheModelsPrecision(t *testing.T) {
	model := slope(t, compile.Precision(backend.Float32))
	_, _, err := model.Train(t.Context(), pairOf(column(1), column(1)), compile.Optimizer(optim.SGD(1e40, 0)), compile.Epochs(1))
	wantError(t, err, `the update of "y.weights" is not finite at step 1`)
}

func TestTrainingRepeatsItsBitsButNotItsNoise(t *testing.T) {
	g := pipeline(1, nil, reservoir.ESN(70, reservoir.Noise(0.1), reservoir.Trainable(true)), ops.Dense(1, reservoir.Identity))
	var examples []compile.Example
	for i := range 9 {
		examples = append(examples, nextRowsOf(sample(i, 40+2*i, math.Sin))...)
	}
	train := func(dev backend.Device) (*compile.Model, compile.Training) {
		return trained(t, compiled(t, g, compile.Device(dev)), examples, compile.Epochs(2), compile.BatchSize(5), compile.Window(30))
	}
	want, _ := train(cpu.New(cpu.Threads(1)))
	got, _ := train(cpu.New(cpu.Threads(3)))
	near(t, "the weights", got.Param("a.recurrent"), want.Param("a.recurrent"), 0)
	if start := compiled(t, g).Param("a.recurrent"); mat.Equal(start, got.Param("a.recurrent")) ||
		len(backend.MatrixOf(got.Param("a.recurrent")).Values) != len(backend.MatrixOf(start).Values) {
		t.Error("a sparse matrix should change, in its links alone")
	}

	_, record := trained(t, compiled(t, g), examples[:1], compile.Epochs(2), compile.Optimizer(optim.SGD(0, 0)), compile.Validation(examples...))
	if a, b := record.Epochs[0], record.Epochs[1]; math.Abs(a.Loss-b.Loss) < 1e-6 || a.Validation != b.Validation {
		t.Errorf("the noise should be new in each epoch, and off in validation: %+v", record)
	}
}

func TestTrainingFreesWhatItTakesFromADevice(t *testing.T) {
	dev := new(backendtest.Reference)
	model := compiled(t, pipeline(1, []graph.Option{graph.Washout(2)}, reservoir.ESN(3, reservoir.Trainable(true)), ops.Dense(1, reservoir.Tanh)),
		compile.Device(dev), compile.Precision(backend.Float32))
	live := dev.Live()
	_, record := trained(t, model, nextRowsOf(sample(0, 20, math.Sin)), compile.Horizon(3), compile.Holdout(0.2), compile.Epochs(5))
	if left := dev.Live() - live; left > len(model.Params()) || record.Epochs[4].Loss >= record.Epochs[0].Loss {
		t.Errorf("%d resources are left after %+v", left, record)
	}
	runtime.KeepAlive(model)
}

func TestTrainRefusals(t *testing.T) {
	u := column(1, 2, 3)
	try := func(want string, g *graph.Graph, examples []compile.Example, opts ...compile.TrainOption) {
		t.Helper()
		model, _, err := compiled(t, g).Train(t.Context(), examples, opts...)
		if wantError(t, err, want); model != nil {
			t.Errorf("%s: there is a model", want)
		}
	}
	g := pipeline(1, nil, trainableHead)
	for want, opt := range map[string]compile.TrainOption{
		"epochs must be at least 1":           compile.Epochs(0),
		"epochs must be at most":              compile.Epochs(math.MaxInt),
		"the batch size must be":              compile.BatchSize(-1),
		"the window must be":                  compile.Window(0),
		"the horizon must be":                 compile.Horizon(0),
		"a stride needs a horizon":            compile.Stride(1),
		"the norm to clip at":                 compile.Clip(0),
		"the penalty":                         compile.Penalty(math.NaN()),
		"the share to hold out":               compile.Holdout(1),
		"is nil":                              compile.Optimizer(nil),
		"the learning rate":                   compile.Optimizer(optim.Adam(-1)),
		"the schedule gives the factor NaN":   compile.Schedule(optim.Exponential(-1)),
		"panic: oops":                         compile.Schedule(func(float64) float64 { panic("oops") }),
		"unknown loss":                        compile.Loss(9),
		`a loss is set for "z"`:               compile.Loss(optim.Absolute, "z"),
		`row 1 of the targets of "y": cross-`: compile.Loss(optim.CrossEntropy),
		"validation: a fit needs at least":    compile.Validation(),
		`validation: readout "y" is given no`: compile.Validation(nextRowsOf(u)...),
	} {
		try(want, g, pairOf(u, u), opt)
	}
	try("at least one example", g, nil)
	try("give more data", g, pairOf(column(1), column(1)), compile.Holdout(0.5))
	try("lower the stride", g, pairOf(u, u, 0, 1, 0), compile.Horizon(1), compile.Stride(2))
	try(`"u" is not a readout`, g, []compile.Example{{Inputs: compile.Data{"u": u}, Targets: compile.Data{"u": u}}})
	try("nothing that the targets depend on is trainable", linear(nil), pairOf(u, u))
	try(`node "a" is not fitted`, pipeline(1, nil, readout.Ridge(1), trainableHead), pairOf(u, u))
	wide := pipeline(1, nil, ops.Dense(2, reservoir.Tanh))
	try("cannot learn the next row", wide, nextRowsOf(u))
	try("declare a feedback edge", wide, pairOf(u, mat.NewDense(3, 2, nil)), compile.Horizon(2))
	try("lower the window", pipeline(1, nil, ops.Select(make([]int, 1<<16)...), trainableHead), nextRowsOf(mat.NewDense(1<<15, 1, nil)), compile.Window(1<<20))
}

// A gauge is a device that remembers its largest buffer.
type gauge struct {
	backendtest.Reference
	largest int
}

func (d *gauge) Alloc(p backend.Precision, n int) (backend.Buffer, error) {
	d.largest = max(d.largest, n)
	return d.Reference.Alloc(p, n)
}

func TestTheWindowBoundsTheMemoryOfTraining(t *testing.T) {
	const units, window = 3, 10
	dev := &gauge{Reference: backendtest.Reference{Chunk: 64}}
	model := compiled(t, pipeline(1, nil, reservoir.ESN(units, reservoir.Trainable(true)), trainableHead), compile.Device(dev))
	_, record := trained(t, model, nextRowsOf(sample(0, 301, sine)), compile.Window(window), compile.Epochs(1))
	if dev.largest != units*window || record.Epochs[0].Steps != 30 {
		t.Errorf("the largest buffer has %d values, in %d steps", dev.largest, record.Epochs[0].Steps)
	}
}
