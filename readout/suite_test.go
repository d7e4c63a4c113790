package readout_test

import (
	"bytes"
	"context"
	"errors"
	"math"
	"reflect"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/backend/backendtest"
	"github.com/echodag/echodag/backend/cpu"
	"github.com/echodag/echodag/compile"
	"github.com/echodag/echodag/graph"
	"github.com/echodag/echodag/internal/modeltest"
	"github.com/echodag/echodag/node"
	"github.com/echodag/echodag/readout"
	"github.com/echodag/echodag/reservoir"
	"github.com/echodag/echodag/series"
)

// each runs a test for every readout, of width 2, and every solver.
func each(t *testing.T, test func(*testing.T, node.Kind)) {
	for name, kind := range map[string]node.Kind{
		"auto": readout.Auto(2), "dual": readout.Auto(2, readout.ForceDual), "qr": readout.Auto(2, readout.ForceQR),
		"ridge": readout.Ridge(2), "lu": readout.Ridge(2, readout.LU), "cg": readout.CG(2), "fista": readout.FISTA(2),
		"svd": readout.SVD(2), "gcv": readout.SVD(2, readout.Search{By: readout.GCV}),
		"held_out": readout.SVD(2, readout.Search{By: readout.HeldOut, Fraction: 0.25, Alphas: []float64{1, 1e-9}}),
		"lstsq":    readout.Pinv(2), "pinv": readout.Pinv(2, readout.PseudoInverse),
		"incremental_ridge": readout.IncrementalRidge(2), "rls": readout.RLS(2, readout.Delta(1e-6)),
	} {
		t.Run(name, func(t *testing.T) { test(t, kind) })
	}
}

func lone(t *testing.T, kind node.Kind, features int, opts ...compile.Option) *compile.Model {
	g := graph.New(graph.Washout(0), graph.Scale(series.Unscaled))
	g.Output(g.Add("y", kind, g.Input("x", features)))
	model, err := compile.Graph(g, opts...)
	modeltest.Check(t, err)
	return model
}

func example(x, y mat.Matrix) compile.Example {
	return compile.Example{Inputs: compile.Data{"x": x}, Targets: compile.Data{"y": y}}
}

func fitted(t *testing.T, model *compile.Model, examples ...compile.Example) *compile.Model {
	t.Helper()
	model, err := model.FitTargets(t.Context(), examples...)
	modeltest.Check(t, err)
	return model
}

func run(t *testing.T, model *compile.Model, x mat.Matrix) *mat.Dense {
	t.Helper()
	out, err := model.Run(t.Context(), compile.Data{"x": x})
	modeltest.Check(t, err)
	return out["y"]
}

func TestFitRefitSaveAndLoad(t *testing.T) {
	x := modeltest.Noise(seeded(1), 80, 6)
	y := plus(3, targetsOf(seeded(2), x, 2, 0))
	each(t, func(t *testing.T, kind node.Kind) {
		for _, precision := range []backend.Precision{backend.Float64, backend.Float32} {
			model := lone(t, kind, 6, compile.Precision(precision), compile.Device(&backendtest.Reference{Chunk: 2000}))
			if err := second(model.Run(t.Context(), compile.Data{"x": x})); !errors.As(err, new(*compile.NotFittedError)) || len(model.Reports()) > 0 {
				t.Errorf("a run before the fit gave %v", err)
			}
			once, again := fitted(t, model, example(x, y)), fitted(t, fitted(t, model, example(x, times(-5, y))), example(x, y))
			got, report := run(t, once, x), once.Reports()["y"]
			modeltest.Near(t, "the fit", got, y, 1e-4)
			modeltest.Near(t, "the refit", run(t, again, x), got, 0)
			modeltest.Near(t, "the fit to plain matrices", predicted(t, solved(t, kind, x, y), x), got, 1e-5)
			if report.InputPrecision != precision || report.SolvePrecision != backend.Float64 || report.Rows != 80 || report.Features != 6 {
				t.Errorf("the report is %+v", report)
			}

			var file bytes.Buffer
			modeltest.Check(t, once.Encode(&file))
			loaded, err := compile.Decode(&file, readout.Kinds(), compile.Device(&backendtest.Reference{Chunk: 2000}))
			modeltest.Check(t, err)
			modeltest.Near(t, "the loaded model", run(t, loaded, x), got, 0)
			if !reflect.DeepEqual(loaded.Reports(), once.Reports()) || !reflect.DeepEqual(loaded.Graph().Nodes()[0].Kind, kind) {
				t.Errorf("%+v with %+v was loaded", loaded.Graph().Nodes()[0].Kind, loaded.Reports())
			}
		}
	})
}

// A poisoner puts a value at the end of whatever is uploaded to it.
type poisoner struct {
	*backendtest.Reference
	value float64
}

func (d poisoner) Upload(dst backend.Buffer, src []float64) error {
	src[len(src)-1] = d.value
	return d.Reference.Upload(dst, src)
}

func TestBadDataIsAnError(t *testing.T) {
	x := modeltest.Noise(seeded(1), 30, 4)
	y := targetsOf(seeded(2), x, 2, 0.1)
	each(t, func(t *testing.T, kind node.Kind) {
		fit := func(x, y mat.Matrix, opts ...readout.DataOption) error {
			return second(readout.Fit(t.Context(), kind, x, y, opts...))
		}
		wantError(t, fit(x, x), "the targets have 4 columns, want 2")
		wantError(t, fit(x, rowsOf(y, 0, 29)), "29 rows")
		wantError(t, fit(nil, y), "the features are empty")
		wantError(t, fit(plus(math.Inf(1), x), y), "the features have +Inf in row 0")
		wantError(t, fit(x, plus(math.NaN(), y)), "the targets have NaN in row 0")
		wantError(t, fit(x, y, readout.RowWeights(make([]float64, 30))), "no row has weight")
		wantError(t, fit(x, y, readout.RowWeights([]float64{1})), "1 row weights")
		wantError(t, second(solved(t, kind, x, y).Predict(y)), "the features have 2 columns, want 4")

		// Features that went wrong on the device are past every check of the input.
		for _, value := range []float64{math.NaN(), math.Inf(-1)} {
			dev := poisoner{new(backendtest.Reference), value}
			if wantError(t, fit(x, y, readout.Device(dev)), "finite"); dev.Live() != 0 {
				t.Errorf("%d buffers are left", dev.Live())
			}
		}
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		if err := second(readout.Fit(ctx, kind, x, y)); !errors.Is(err, context.Canceled) {
			t.Errorf("a cancelled fit gave %v", err)
		}
	})
}

func TestRowsOfNoWeightAndThreadsChangeNothing(t *testing.T) {
	rows, cols := 640, 60
	if testing.Short() {
		rows, cols = 90, 10
	}
	x := modeltest.Noise(seeded(1), rows, cols)
	y := targetsOf(seeded(2), x, 2, 0.1)
	padded, targets, weights := plus(math.NaN(), mat.NewDense(2*rows, cols, nil)), plus(math.NaN(), mat.NewDense(2*rows, 2, nil)), make([]float64, 2*rows)
	for i := range rows {
		padded.SetRow(2*i+1, x.RawRowView(i))
		targets.SetRow(2*i+1, y.RawRowView(i))
		weights[2*i+1] = 1
	}
	each(t, func(t *testing.T, kind node.Kind) {
		want := solved(t, kind, x, y, readout.Device(cpu.New(cpu.Threads(1)))).Weights
		modeltest.Near(t, "on 3 threads", solved(t, kind, x, y, readout.Device(cpu.New(cpu.Threads(3)))).Weights, want, 0)
		modeltest.Near(t, "with gaps", solved(t, kind, padded, targets, readout.RowWeights(weights)).Weights, want, 1e-9)
	})
}

func TestSequencesOfUnequalLengthInAnyOrder(t *testing.T) {
	const washout = 5
	wire := func(kind node.Kind) *compile.Model {
		g := graph.New(graph.Washout(washout), graph.Scale(series.Unscaled))
		h := g.Add("h", reservoir.ESN(8), g.Input("x", 2))
		g.Output(g.Add("y", kind, h), h)
		model, err := compile.Graph(g)
		modeltest.Check(t, err)
		return model
	}
	var examples []compile.Example
	for i, rows := range []int{40, 6, 23, 23} {
		x := modeltest.Noise(seeded(uint64(i)), rows, 2)
		examples = append(examples, example(x, targetsOf(seeded(9), x, 2, 0.1)))
	}
	each(t, func(t *testing.T, kind node.Kind) {
		if strings.HasSuffix(t.Name(), "held_out") {
			return // its last rows are a matter of order
		}
		model := fitted(t, wire(kind), examples[3], examples[0], examples[2], examples[1])
		var states, targets []float64
		for _, e := range examples {
			out, err := model.Run(t.Context(), e.Inputs)
			modeltest.Check(t, err)
			states = append(states, out["h"].RawMatrix().Data[8*washout:]...)
			targets = append(targets, mat.DenseCopyOf(e.Targets["y"]).RawMatrix().Data[2*washout:]...)
		}
		want := solved(t, kind, mat.NewDense(len(states)/8, 8, states), mat.NewDense(len(targets)/2, 2, targets)).Weights
		modeltest.Near(t, "W", model.Param("y.weights"), want, 1e-8)
		modeltest.Near(t, "W in the first order", fitted(t, wire(kind), examples...).Param("y.weights"), want, 1e-8)
	})
}

func TestTrainable(t *testing.T) {
	each(t, func(t *testing.T, kind node.Kind) {
		adjusted, err := readout.Trainable(true).Adjust(kind)
		modeltest.Check(t, err)
		for want, kind := range map[bool]node.Kind{false: kind, true: adjusted} {
			step, err := node.Trace(kind, []int{3})
			modeltest.Check(t, err)
			if len(step.Params) != 2 || step.Params[0].Trainable != want || step.Params[1].Trainable != want {
				t.Errorf("trainable %v gave %+v", want, step.Params)
			}
		}
	})
	if adjusted, _ := readout.Trainable(true).Adjust(readout.Auto(1)); !reflect.DeepEqual(adjusted, readout.Auto(1, readout.Trainable(true), nil)) {
		t.Errorf("the adjustment gave %+v", adjusted)
	}
	wantError(t, second(readout.Trainable(true).Adjust(reservoir.ESN(3))), "package readout")
}

func TestBadSettingsAreNamed(t *testing.T) {
	for settings, want := range map[string]string{
		`"auto", "alpha": -1`:                                     "alpha must be finite and at least 0, not -1",
		`"auto", "rcond": -1`:                                     "rcond must be",
		`"auto", "solver": "lu"`:                                  "choose from auto, primal, dual, qr, svd",
		`"auto", "iterations": 5`:                                 `unknown key "iterations"`,
		`"auto", "solve_precision": "half"`:                       "unknown precision",
		`"ridge", "solver": "lu", "solve_precision": "float32"`:   "float64 only",
		`"pinv", "alpha": 1`:                                      `unknown key "alpha"`,
		`"cg", "iterations": 0`:                                   "iterations must be at least 1",
		`"cg", "tolerance": 0`:                                    "tolerance must be finite and above 0",
		`"fista", "l1_ratio": 1.5`:                                "l1_ratio must be in [0, 1]",
		`"fista", "tolerance": -1`:                                "tolerance must be",
		`"incremental_ridge", "alpha": -1`:                        "alpha must be",
		`"rls", "forgetting": 0`:                                  "forgetting must be in (0, 1]",
		`"rls", "delta": 0`:                                       "delta must be",
		`"svd", "alpha": 1, "search": {"by": "gcv"}`:              "leave one out",
		`"svd", "search": {"by": "gcv", "fraction": 0.2}`:         "holds out no rows",
		`"svd", "search": {"by": "held_out"}`:                     "fraction must be in (0, 1)",
		`"svd", "search": {"by": "gcv", "alphas": []}`:            "alphas is empty",
		`"svd", "search": {"by": "gcv", "alphas": [1, -1]}`:       "each of alphas must be",
		`"svd", "search": {"by": "held_out", "fraction": 1.0001}`: "fraction must be",
	} {
		file := `{"format": 1, "inputs": [{"name": "x", "width": 2}], "outputs": ["y"],
			"nodes": [{"name": "y", "in": ["x"], "width": 1, "kind": ` + settings + `}]}`
		wantError(t, second(graph.Decode(strings.NewReader(file), readout.Kinds())), want)
	}
	x := modeltest.Noise(seeded(1), 5, 1)
	for want, kind := range map[string]node.Kind{
		"not +Inf":             readout.Auto(1, readout.Alpha(math.Inf(1))),
		"not NaN":              readout.CG(1, readout.Alpha(math.NaN())),
		"unknown solver 9":     readout.Auto(1, readout.Method(9)),
		"unknown precision 9":  readout.SVD(1, readout.Precision(9)),
		"holds out all 5 rows": readout.SVD(1, readout.Search{By: readout.HeldOut, Fraction: 0.9}),
		"not a linear readout": reservoir.ESN(3),
	} {
		wantError(t, second(readout.Fit(t.Context(), kind, x, x)), want)
	}
}
