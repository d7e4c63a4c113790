package compile_test

import (
	"math"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"
	"gorgonia.org/gorgonia"

	"github.com/echodag/echodag"
	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/compile"
	"github.com/echodag/echodag/compile/optim"
	"github.com/echodag/echodag/graph"
	"github.com/echodag/echodag/node"
	"github.com/echodag/echodag/ops"
	"github.com/echodag/echodag/readout"
	"github.com/echodag/echodag/reservoir"
	"github.com/echodag/echodag/series"
)

// twins returns a chain from "u" to "y", and the same graph with a second chain,
// from "v" to "z", that shares all its nodes. The first has two examples, which
// the second has side by side.
func twins(t *testing.T, head node.Kind) (one, two *compile.Model, apart []compile.Example, together compile.Example) {
	g := graph.New(graph.Washout(3))
	h := g.Add("h", reservoir.ESN(5, reservoir.Trainable(true)), g.Input("u", 1))
	s := g.Add("s", ops.Standardize(), h)
	y := g.Add("y", head, s)
	g.Output(y)
	one = compiled(t, g)
	g.Output(g.Share("z", y, g.Share("s2", s, g.Share("h2", h, g.Input("v", 1)))))
	u, v, next, other := sample(0, 20, sine), sample(0, 20, math.Sqrt), sample(1, 21, sine), sample(0, 20, math.Cos)
	weights := slices.Repeat([]float64{1, 0, 2, 1}, 5)
	return one, compiled(t, g), []compile.Example{
		{Inputs: compile.Data{"u": u}, Targets: compile.Data{"y": next}, Weights: weights},
		{Inputs: compile.Data{"u": v}, Targets: compile.Data{"y": other}, Weights: weights},
	}, compile.Example{Inputs: compile.Data{"u": u, "v": v}, Targets: compile.Data{"y": next, "z": other}, Weights: weights}
}

func sameParams(t *testing.T, got, want *compile.Model) {
	t.Helper()
	if !slices.Equal(got.Params(), want.Params()) {
		t.Fatalf("the parameters are %q, want %q", got.Params(), want.Params())
	}
	for _, name := range want.Params() {
		near(t, name, got.Param(name), want.Param(name), 1e-10)
	}
}

func TestSharingNodesFitAndTrainAsOneOnAllTheirRows(t *testing.T) {
	one, two, apart, together := twins(t, readout.Ridge(1, readout.Alpha(0.1), readout.Trainable(true)))
	one, err := one.FitTargets(t.Context(), apart...)
	check(t, err)
	two, err = two.FitTargets(t.Context(), together, together)
	check(t, err)
	two, err = two.FitTargets(t.Context(), together)
	check(t, err)
	sameParams(t, reloaded(t, two), one)

	// The loss is a sum over outputs, but a mean over examples.
	one, _, err = one.Train(t.Context(), apart, compile.Epochs(2), compile.Optimizer(optim.SGD(0.2, 0)))
	check(t, err)
	two, _, err = two.Train(t.Context(), []compile.Example{together}, compile.Epochs(2), compile.Optimizer(optim.SGD(0.1, 0)))
	check(t, err)
	sameParams(t, two, one)

	one, err = one.Adjust("h", reservoir.Leak(0.5))
	check(t, err)
	two, err = two.Adjust("h2", reservoir.Leak(0.5))
	check(t, err)
	got, err := two.Run(t.Context(), together.Inputs)
	check(t, err)
	for i, name := range []string{"y", "z"} {
		want, err := one.Run(t.Context(), apart[i].Inputs)
		check(t, err)
		near(t, name, got[name], want["y"], 1e-10)
	}
}

func TestSharingReadoutsLearnOnlineTogether(t *testing.T) {
	g := graph.New(graph.Washout(0), graph.Scale(series.Unscaled))
	y := g.Add("y", readout.IncrementalRidge(1, readout.Alpha(1e-12)), g.Input("u", 1))
	g.Output(y, g.Share("z", y, g.Input("v", 1)))
	l, err := compiled(t, g).NewLearner(t.Context())
	check(t, err)
	defer l.Close()
	// Each sees one point of the line 2x + 1.
	check(t, second(l.Predict(t.Context(), compile.Data{"u": column(1), "v": column(4)})))
	check(t, l.Update(t.Context(), compile.Data{"y": column(3), "z": column(9)}))
	model, err := l.Model(t.Context())
	check(t, err)
	inputs := compile.Data{"u": column(10), "v": column(-1)}
	live, err := l.Predict(t.Context(), inputs)
	check(t, err)
	stored, err := reloaded(t, model).Run(t.Context(), inputs)
	check(t, err)
	for _, got := range []compile.Results{live, stored} {
		near(t, "the line", column(got["y"].At(0, 0), got["z"].At(0, 0)), column(21, -1), 1e-9)
	}
}

// "y" comes first, but is fitted with "z", whose source "s" must be fitted before.
func TestAPoolWaitsForWhatAnyOfItsNodesReads(t *testing.T) {
	g, err := graph.Decode(strings.NewReader(`{"washout": 0, "scaling": "off", "inputs": [{"name": "u", "width": 1}], "nodes": [
		{"name": "y", "kind": "ridge", "in": ["u"], "width": 1, "alpha": 0},
		{"name": "z", "share": "y", "in": ["s"]},
		{"name": "s", "kind": "standardize", "in": ["u"], "eps": 0}], "outputs": ["z"]}`), echodag.Kinds())
	check(t, err)
	model, err := compiled(t, g).FitTargets(t.Context(), compile.Example{
		Inputs: compile.Data{"u": column(4, 6)}, Targets: compile.Data{"y": column(12, 18), "z": column(-3, 3)},
	})
	check(t, err)
	near(t, "the slope", model.Param("y.weights"), column(3), 1e-12)
}

func TestReadoutsLearnTheirOwnColumnsOfTheNextRow(t *testing.T) {
	point := func(t float64) []float64 { return []float64{sine(t), math.Cos(0.4 * t), 1000 + t} }
	points := func(from, to int) *mat.Dense {
		x := mat.NewDense(to-from, 3, nil)
		x.Apply(func(i, j int, _ float64) float64 { return point(float64(from + i))[j] }, x)
		return x
	}
	g := graph.New(graph.Washout(0))
	u := g.Input("u", 3)
	pair := g.Add("pair", readout.Ridge(2, readout.Alpha(0)), u) // the last column, and the step of the first
	step := g.Add("step", ops.Add(), g.Add("first", ops.Select(0), u), g.Add("change", ops.Select(1), pair))
	all := g.Add("all", ops.Concatenate(), pair, step, g.Add("middle", readout.Ridge(1, readout.Alpha(0)), u))
	g.Output(g.Add("next", ops.Select(2, 3, 0), all))
	model := fitted(t, compiled(t, g), points(0, 30))
	near(t, "the forecast", forecast(t, model, 9), points(30, 39), 1e-12)
	columns, err := model.Predicts()
	if check(t, err); !slices.Equal(columns["pair"], []int{2, 0}) || !slices.Equal(columns["middle"], []int{1}) {
		t.Errorf("the readouts predict %v", columns)
	}

	nested := graph.New()
	u = nested.Input("u", 1)
	nested.Output(nested.Add("outer", ops.Add(), u, nested.Add("inner", ops.Add(), u, nested.Add("y", readout.Ridge(1), u))))
	wantError(t, second(compiled(t, nested).Predicts()), "cannot learn the next row")

	twice := graph.New()
	y := twice.Add("y", readout.Ridge(1), twice.Input("u", 2))
	twice.Output(twice.Add("both", ops.Concatenate(), y, y))
	wantError(t, second(compiled(t, twice).Predicts()), `column 0 of readout "y" is in 2 columns of output "both"`)
}

func TestTrainingAnAggregateWithoutTargetsKeepsItsUnits(t *testing.T) {
	g := graph.New(graph.Washout(0))
	u, head := g.Input("u", 1), readout.Ridge(1, readout.Trainable(true))
	g.Output(g.Add("median", ops.Median(), g.Add("a", head, u), g.Add("b", head, u)))
	decay := func(t float64) float64 { return 100 + math.Pow(-0.8, t) }
	model, _, err := compiled(t, g).Train(t.Context(), []compile.Example{{Inputs: compile.Data{"u": sample(0, 12, decay)}}},
		compile.Epochs(60), compile.Optimizer(optim.SGD(0.5, 0)))
	check(t, err)
	near(t, "the forecast", forecast(t, model, 3), sample(12, 15, decay), 1e-8)
}

// With q = p², a(t) = q(t−2) and b(t) = p(t−3), the node p = 1 + a + 10b gives
// 1, 1, 1+1, 1+1+10, 1+4+10, 1+144+20 from the zero state.
func TestAGeneratorWithDelaysFromAnyNodeByHand(t *testing.T) {
	g := graph.New(graph.Scale(series.Unscaled))
	a, b := g.Input("a", 1), g.Input("b", 1)
	p := g.Add("p", readout.Ridge(1, readout.Weights(column(1, 10), []float64{1})), g.Add("f", ops.Concatenate(), a, b))
	g.Output(p)
	g.Feed(g.Add("q", ops.Power(2), p), a, 2)
	g.Feed(p, b, 3)
	model, want := compiled(t, g), []float64{1, 1, 2, 12, 15, 165}
	near(t, "the forecast", forecast(t, model, 6), column(want...), 0)

	// Those are enough to find the weights, and the next two are 1+225+120 and 1+165²+150.
	g, err := graph.Decode(strings.NewReader(`{"washout": 0, "scaling": "off", "inputs": [{"name": "a", "width": 1}, {"name": "b", "width": 1}],
		"nodes": [{"name": "f", "kind": "concatenate", "in": ["a", "b"]}, {"name": "p", "kind": "ridge", "in": ["f"], "width": 1, "alpha": 0},
			{"name": "q", "kind": "power", "in": ["p"], "exponent": 2}],
		"outputs": ["p"], "feedback": [{"from": "q", "to": "a", "delay": 2}, {"from": "p", "to": "b", "delay": 3}]}`), echodag.Kinds())
	check(t, err)
	model, err = compiled(t, g, compile.Bound(1000)).FitTargets(t.Context(), compile.Example{Targets: compile.Data{"p": column(want...)}})
	check(t, err)
	near(t, "the continuation", forecast(t, model, 2), column(346, 27376), 1e-11)
	near(t, "a new start", forecast(t, model, 6, compile.History(compile.Data{})), column(want...), 1e-11)
}

// The fit is far from exact, so a loop that ran free would end elsewhere.
func TestAGeneratorsLoopCarriesTheTruthThroughATransform(t *testing.T) {
	generate := func(direct bool) *mat.Dense {
		g := graph.New(graph.Washout(5))
		u := g.Input("u", 1)
		y := g.Add("y", readout.Ridge(1, readout.Alpha(1)), g.Add("h", reservoir.ESN(4), u))
		if g.Output(y); !direct {
			y = g.Add("copy", ops.Concatenate(), y)
		}
		g.Feed(y, u, 2)
		model, err := compiled(t, g).FitTargets(t.Context(), compile.Example{Targets: compile.Data{"y": sample(0, 40, sine)}})
		check(t, err)
		return forecast(t, reloaded(t, model), 5)
	}
	near(t, "the forecast", generate(false), generate(true), 1e-13)
}

// The data lie on the line 2x + 1, in stretches that would each get another scaling.
func TestSharingReadoutsHaveOneScalingBehindFunctionsToo(t *testing.T) {
	same := ops.Function("same", func(y, x []float64) error { copy(y, x); return nil })
	for scaling := range series.Unscaled + 1 {
		g := graph.New(graph.Washout(0), graph.Scale(scaling))
		y := g.Add("y", readout.Ridge(1, readout.Alpha(0)), g.Add("a", same, g.Input("u", 1)))
		g.Output(y, g.Share("z", y, g.Add("b", same, g.Input("v", 1))))
		model, err := compiled(t, g).FitTargets(t.Context(), compile.Example{
			Inputs:  compile.Data{"u": column(1, 2, 4), "v": column(10, 30, 20)},
			Targets: compile.Data{"y": column(3, 5, 9), "z": column(21, 61, 41)},
		})
		check(t, err)
		got, err := model.Run(t.Context(), compile.Data{"u": column(50), "v": column(-1)})
		check(t, err)
		near(t, scaling.String(), column(got["y"].At(0, 0), got["z"].At(0, 0)), column(101, -1), 1e-12)
	}
}

func TestASharingReadoutWithoutTargetsAnswersInTheSameUnits(t *testing.T) {
	g := graph.New(graph.Washout(0))
	u := g.Input("u", 1)
	y := g.Add("y", readout.Ridge(1, readout.Trainable(true)), u)
	g.Output(y, g.Share("z", y, u))
	inputs := compile.Data{"u": column(1, 2, 4)}
	model, _, err := compiled(t, g).Train(t.Context(), []compile.Example{{Inputs: inputs, Targets: compile.Data{"y": column(30, 50, 90)}}}, compile.Epochs(2))
	check(t, err)
	got, err := reloaded(t, model).Run(t.Context(), inputs)
	check(t, err)
	near(t, "the twin", got["z"], got["y"], 0)
}

func TestSharedParametersAreReplacedAndEmbeddedOnce(t *testing.T) {
	one, two, apart, together := twins(t, readout.Ridge(1, readout.Alpha(0.1), readout.Trainable(true)))
	one, err := one.FitTargets(t.Context(), apart...)
	check(t, err)
	two, err = two.FitTargets(t.Context(), together)
	check(t, err)
	intercept := map[string]*backend.Matrix{"intercept": backend.Column([]float64{7})}
	one, err = one.WithParams("y", intercept)
	check(t, err)
	two, err = two.WithParams("z", intercept)
	check(t, err)
	if sameParams(t, two, one); len(two.Reports()) != 0 {
		t.Errorf("the reports %v are of other weights", two.Reports())
	}
	var counts []int
	for _, model := range []*compile.Model{one, two} {
		e, err := model.Embed(gorgonia.NewGraph(), 1)
		check(t, err)
		counts = append(counts, len(e.Learnables()))
		e.Free()
	}
	if counts[0] == 0 || counts[0] != counts[1] {
		t.Errorf("the models have %v learnables", counts)
	}
}
