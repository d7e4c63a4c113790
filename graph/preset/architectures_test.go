package preset_test

import (
	"bytes"
	"context"
	"fmt"
	"log"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/echodag/echodag"
	"github.com/echodag/echodag/backend/backendtest"
	"github.com/echodag/echodag/compile"
	"github.com/echodag/echodag/graph"
	"github.com/echodag/echodag/graph/preset"
	"github.com/echodag/echodag/internal/modeltest"
	"github.com/echodag/echodag/ops"
	"github.com/echodag/echodag/readout"
	"github.com/echodag/echodag/reservoir"
	"github.com/echodag/echodag/series"
)

func table(from, to, width int, f func(t, j float64) float64) *mat.Dense {
	x := mat.NewDense(to-from, width, nil)
	x.Apply(func(i, j int, _ float64) float64 { return f(float64(from+i), float64(j)) }, x)
	return x
}

func wave(t, j float64) float64 { return 50 + 10*math.Sin(0.4*t-j*math.Pi/4) }

func ExampleEnsemble() {
	g := preset.Ensemble(preset.Ott(1, 30), 5, preset.Aggregator(ops.Median()), preset.Spread(true))

	ctx := context.Background()
	model, err := compile.Graph(g)
	if err != nil {
		log.Fatal(err)
	}
	if model, err = model.Fit(ctx, table(0, 400, 1, wave)); err != nil {
		log.Fatal(err)
	}
	results, err := model.ForecastBatch(ctx, 20, compile.Start{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(mat.EqualApprox(results[0]["output"], table(400, 420, 1, wave), 1e-3), mat.Max(results[0]["spread"]) < 0.01)
	// Output: true true
}

var brief = []preset.Option{preset.Graph(graph.Washout(10)), preset.Readout(readout.Alpha(0.01))}

func briefly(opts ...preset.Option) []preset.Option { return slices.Concat(brief, opts) }

func fit(t *testing.T, g *graph.Graph, x mat.Matrix, opts ...compile.Option) *compile.Model {
	t.Helper()
	model, err := compile.Graph(g, opts...)
	modeltest.Check(t, err)
	model, err = model.Fit(t.Context(), x)
	modeltest.Check(t, err)
	return model
}

func future(t *testing.T, model *compile.Model, horizon int) compile.Results {
	t.Helper()
	results, err := model.ForecastBatch(t.Context(), horizon, compile.Start{})
	modeltest.Check(t, err)
	return results[0]
}

// ott is a member or a patch on its own, with the names that seed its weights.
func ott(prefix string, width, outputs, units int, opts ...graph.Option) *graph.Graph {
	g := graph.New(append(opts, graph.Washout(10))...)
	x := g.Input("input", width)
	h := g.Add("augmented", ops.SelectivePower(0, 2), g.Add(prefix+"reservoir", reservoir.ESN(units), x))
	g.Output(g.Add("output", readout.Auto(outputs, readout.Alpha(0.01)), g.Add("features", ops.Concatenate(), x, h)))
	return g
}

func TestAnEnsembleIsSeparateMembersThatReadTheirAggregate(t *testing.T) {
	x := table(0, 60, 1, wave)
	g := preset.Ensemble(preset.Ott(1, 6, brief...), 3, preset.Aggregator(ops.Median()), preset.Spread(true), preset.Members(true))
	got := future(t, fit(t, g, x), 8)

	var sessions []*compile.Session
	for i := range 3 {
		s := fit(t, ott(fmt.Sprintf("member%d/", i), 1, 1, 6), x).NewSession()
		defer s.Close()
		_, err := s.Run(t.Context(), compile.Data{"input": x.Slice(0, 59, 0, 1)})
		modeltest.Check(t, err)
		sessions = append(sessions, s)
	}
	want, fed := mat.NewDense(8, 5, nil), x.At(59, 0)
	for step := range 8 {
		row := want.RawRowView(step)
		for i, s := range sessions {
			modeltest.Check(t, s.Step(row[2+i:3+i], []float64{fed}))
		}
		fed = slices.Sorted(slices.Values(row[2:]))[1]
		row[0], row[1] = fed, stat.StdDev(row[2:], nil)
	}
	for j, name := range []string{"output", "spread", "member0/output", "member1/output", "member2/output"} {
		modeltest.Near(t, name, got[name], want.ColView(j), 1e-10)
	}
}

func TestLocalFitsOneNetworkToAllPatchesOrOneToEach(t *testing.T) {
	const width, core, halo, rows = 6, 2, 3, 40
	x := modeltest.Noise(rand.New(rand.NewPCG(1, 1)), rows, width)
	var patches []compile.Example
	for start := 0; start < width; start += core {
		patches = append(patches, compile.Example{
			Inputs:  compile.Data{"input": table(0, rows-1, core+2*halo, func(t, j float64) float64 { return x.At(int(t), (start-halo+int(j)+width)%width) })},
			Targets: compile.Data{"output": x.Slice(1, rows, start, start+core)},
		})
	}
	unscaled := graph.Scale(series.Unscaled)
	weightsOf := func(prefix string, examples ...compile.Example) mat.Matrix {
		model, err := compile.Graph(ott(prefix, core+2*halo, core, 5, unscaled))
		modeltest.Check(t, err)
		model, err = model.FitTargets(t.Context(), examples...)
		modeltest.Check(t, err)
		return model.Param("output.weights")
	}
	shared := fit(t, preset.Local(width, core, halo, 5, briefly(preset.Graph(unscaled))...), x, compile.Device(&backendtest.Reference{Chunk: 1 << 13}))
	modeltest.Near(t, "the shared weights", shared.Param("patch0/output.weights"), weightsOf("patch0/", patches...), 1e-10)
	if reports := shared.Reports(); len(shared.Params()) != 5 || len(reports) != 1 || reports["patch0/output"].Rows != 3*(rows-11) {
		t.Errorf("the parameters are %q, and the reports %v", shared.Params(), reports)
	}
	separate := fit(t, preset.Local(width, core, halo, 5, briefly(preset.Graph(unscaled), preset.Separate(true))...), x)
	modeltest.Near(t, "the last patch's own", separate.Param("patch2/output.weights"), weightsOf("patch2/", patches[2]), 1e-10)
}

// The columns differ in their own means and spreads, which must not break the symmetry.
func TestSharedPatchesForecastAShiftedFieldShifted(t *testing.T) {
	field := func(shift int) *mat.Dense {
		return table(0, 60, 8, func(t, j float64) float64 {
			j = math.Mod(j+float64(shift), 8)
			return (1 + j) * wave(t, j)
		})
	}
	for _, increment := range []bool{false, true} {
		model := fit(t, preset.Local(8, 2, 1, 8, briefly(preset.Increment(increment))...), field(0))
		want := future(t, model, 5)["output"]
		got, err := model.Forecast(t.Context(), 5, compile.History(compile.Data{"input": field(2)}))
		modeltest.Check(t, err)
		modeltest.Near(t, "the shifted forecast", got.Slice(0, 5, 0, 6), want.Slice(0, 5, 2, 8), 1e-11)

		model = fit(t, model.Graph(), table(0, 60, 8, wave))
		modeltest.Near(t, "a travelling wave", future(t, model, 5)["output"], table(60, 65, 8, wave), 1e-3)
	}
}

// logistic is the chaotic map, between 100 and 110.
var logistic = ops.Function("logistic", func(y, x []float64) error {
	y[0] = 100 + 0.39*(x[0]-100)*(110-x[0])
	return nil
})

func TestAHybridsModelSeesTheCallersUnits(t *testing.T) {
	value := 103.0
	x := table(0, 210, 1, func(_, _ float64) float64 {
		value = 100 + 0.39*(value-100)*(110-value)
		return value
	})
	model := fit(t, preset.Hybrid(1, 10, logistic, briefly(preset.Readout(readout.Alpha(1e-12)))...), x.Slice(0, 200, 0, 1))
	modeltest.Near(t, "the forecast", future(t, model, 10)["output"], x.Slice(200, 210, 0, 1), 1e-8)

	w, informed := model.Param("reservoir.feedback"), 0
	for unit := range 10 {
		raw, guess := w.At(unit, 0), w.At(unit, 1)
		if (raw == 0) == (guess == 0) || math.Abs(raw+guess) > 0.1 {
			t.Errorf("unit %d reads with %v and %v", unit, raw, guess)
		} else if raw == 0 {
			informed++
		}
	}
	if informed != 5 {
		t.Errorf("%d units read the guess", informed)
	}

	var file bytes.Buffer
	modeltest.Check(t, model.Encode(&file))
	if _, err := echodag.Load(&file); err == nil || !strings.Contains(err.Error(), `node "guess": it calls the Go function "logistic"`) {
		t.Errorf("loading without the function gives %v", err)
	}
}

func TestArchitecturesAgreeAcrossFilesDevicesAndSessions(t *testing.T) {
	x := table(0, 50, 4, wave)
	damped := ops.Function("damped", func(y, x []float64) error {
		for j, v := range x {
			y[j] = 5 + 0.9*v
		}
		return nil
	})
	for name, g := range map[string]*graph.Graph{
		"generator": preset.Generator(4, 6, brief...),
		"hybrid":    preset.Hybrid(4, 6, damped, brief...),
		"local":     preset.Local(4, 1, 1, 6, brief...),
		"ensemble":  preset.Ensemble(preset.Local(4, 2, 1, 6, briefly(preset.Increment(true))...), 4, preset.Aggregator(ops.IQRMean(0.5))),
	} {
		model := fit(t, g, x)
		want := future(t, model, 4)["output"]
		modeltest.Near(t, name+" in plain loops", future(t, fit(t, g, x, compile.Device(new(backendtest.Reference))), 4)["output"], want, 1e-9)

		var file bytes.Buffer
		modeltest.Check(t, model.Encode(&file))
		loaded, err := echodag.Load(&file, damped)
		modeltest.Check(t, err)
		modeltest.Near(t, name+" from its file", future(t, loaded, 4)["output"], want, 0)

		s, got := loaded.NewSession(), mat.NewDense(4, 4, nil)
		for row := range 50 {
			modeltest.Check(t, s.Step(got.RawRowView(0), x.RawRowView(row)))
		}
		for row := 1; row < 4; row++ {
			modeltest.Check(t, s.Step(got.RawRowView(row)))
		}
		s.Close()
		modeltest.Near(t, name+" in steps", got, want, 1e-11)
	}
}

func TestAGeneratorContinuesItsTargets(t *testing.T) {
	member := preset.Generator(1, 80, preset.Readout(readout.Alpha(1e-10)))
	for _, g := range []*graph.Graph{member, preset.Ensemble(member, 3)} {
		model, err := compile.Graph(g)
		modeltest.Check(t, err)
		targets := compile.Data{}
		for _, name := range g.Readouts() {
			targets[name] = table(0, 300, 1, wave)
		}
		model, err = model.FitTargets(t.Context(), compile.Example{Targets: targets})
		modeltest.Check(t, err)
		modeltest.Near(t, "the forecast", future(t, model, 30)["output"], table(300, 330, 1, wave), 1e-6)
	}
}

func TestArchitecturesRefuseBadSettings(t *testing.T) {
	ott := preset.Ott(1, 4)
	private := graph.New()
	u, v := private.Input("u", 1), private.Input("v", 1)
	private.Output(u)
	private.Feed(v, u, 1)
	for want, g := range map[string]*graph.Graph{
		"divide the width of 8, not 3":            preset.Local(8, 3, 1, 4),
		"the halo must be in [0, 8], not -1":      preset.Local(8, 2, -1, 4),
		"does not take the option Outputs":        preset.Local(8, 2, 1, 4, preset.Outputs(2)),
		"use larger cores":                        preset.Local(1<<20, 1, 1, 4),
		"does not take the option Separate":       preset.Ott(1, 4, preset.Separate(true)),
		"does not take the option Increment":      preset.Generator(1, 4, preset.Increment(true)),
		`node "guess": the kind is nil`:           preset.Hybrid(1, 4, nil),
		"guess the 2 columns of the input, not 1": preset.Hybrid(2, 4, ops.Select(0)),
		"members, not 0":                          preset.Ensemble(ott, 0),
		"does not take the option Driver":         preset.Ensemble(ott, 2, preset.Driver(1)),
		"the graph is nil":                        preset.Ensemble(nil, 2),
		"all members would be alike":              preset.Ensemble(preset.Ott(1, 4, preset.Reservoir(reservoir.Seed(1))), 2),
		`may feed one, not "v"`:                   preset.Ensemble(private, 2),
	} {
		if err := g.Err(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got the error %v, want %s", err, want)
		}
	}
}

// Each member is a hybrid whose model is exact, so any slip of units would show.
func TestEnsemblesOfHybridsAnswerInTheCallersUnitsUnderEveryScaling(t *testing.T) {
	value := 103.0
	x := table(0, 65, 1, func(_, _ float64) float64 {
		value = 100 + 0.39*(value-100)*(110-value)
		return value
	})
	for scaling := range series.Unscaled + 1 {
		member := preset.Hybrid(1, 4, logistic, briefly(preset.Graph(graph.Scale(scaling)), preset.Readout(readout.Alpha(1e-12)))...)
		got := future(t, fit(t, preset.Ensemble(member, 3, preset.Aggregator(ops.ZScoreMean(3.5)), preset.Spread(true)), x.Slice(0, 60, 0, 1)), 5)
		modeltest.Near(t, scaling.String(), got["output"], x.Slice(60, 65, 0, 1), 1e-8)
		modeltest.Near(t, scaling.String()+": the spread", got["spread"], mat.NewDense(5, 1, nil), 1e-7)
	}
}

func TestAnEnsembleHasTheSettingsAndTheEdgeOfItsMember(t *testing.T) {
	member := graph.New(graph.Seed(7), graph.Washout(3), graph.Scale(series.MinMax))
	u := member.Input("u", 1)
	y := member.Add("y", readout.Ridge(1), u)
	member.Output(y)
	member.Feed(y, u, 4)
	g := preset.Ensemble(member, 2)
	if g.Seed() != 7 || g.Washout() != 3 || g.Scaling() != series.MinMax || !slices.Equal(g.Feedback(), []graph.Edge{{From: "output", To: "u", Delay: 4}}) {
		t.Errorf("it has the seed %d, the washout %d, the scaling %v and the edges %v", g.Seed(), g.Washout(), g.Scaling(), g.Feedback())
	}
}
