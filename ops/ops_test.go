package ops_test

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/backend/cpu"
	"github.com/echodag/echodag/compile"
	"github.com/echodag/echodag/compile/lower"
	"github.com/echodag/echodag/graph"
	"github.com/echodag/echodag/internal/modeltest"
	"github.com/echodag/echodag/node"
	"github.com/echodag/echodag/ops"
	"github.com/echodag/echodag/readout"
)

// alone returns the graph in which the node "y" reads the input "x".
func alone(kind node.Kind, width int, opts ...graph.Option) *graph.Graph {
	g := graph.New(opts...)
	g.Output(g.Add("y", kind, g.Input("x", width)))
	return g
}

// transform returns the outputs of g side by side.
func transform(t *testing.T, g *graph.Graph, x mat.Matrix) *mat.Dense {
	t.Helper()
	model, err := compile.Graph(g)
	modeltest.Check(t, err)
	out, err := model.Run(t.Context(), compile.Data{"x": x})
	modeltest.Check(t, err)
	all := out[g.Outputs()[0]]
	for _, name := range g.Outputs()[1:] {
		wider := new(mat.Dense)
		wider.Augment(all, out[name])
		all = wider
	}
	return all
}

func rowOf(values ...float64) *mat.Dense { return mat.NewDense(1, len(values), values) }

func TestFormulasAtEveryWidth(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for width := 1; width <= 7; width++ {
		m := modeltest.Noise(rng, 1, width)
		x, mask := m.RawRowView(0), make([]bool, width)
		for j := range mask {
			mask[j] = rng.IntN(2) == 0
		}
		// where returns x with f(j) in the chosen columns.
		where := func(chosen func(j int) bool, f func(j int) float64) []float64 {
			y := slices.Clone(x)
			for j := range y {
				if chosen(j) {
					y[j] = f(j)
				}
			}
			return y
		}
		all, square := func(int) bool { return true }, func(j int) float64 { return x[j] * x[j] }
		root := func(j int) float64 { return math.Copysign(math.Sqrt(math.Abs(x[j])), x[j]) }
		for _, c := range []struct {
			kind node.Kind
			want []float64
		}{
			{ops.Select(width-1, 0, 0), []float64{x[width-1], x[0], x[0]}},
			{ops.Partition(1, 0), x},
			{ops.Pad(0), append(slices.Clone(x), 0)},
			{ops.SelectiveDropout(mask), where(func(j int) bool { return mask[j] }, func(int) float64 { return 0 })},
			{ops.ExtendedSquare(), slices.Concat(x, where(all, square))},
			{ops.PartialSquare(0.4), where(func(j int) bool { return j < 2*width/5 }, square)},
			{ops.PartialSquare(1), where(all, square)},
			{ops.PartialSquareCount(0), x},
			{ops.PartialSquareCount(3), where(func(j int) bool { return j < 3 }, square)},
			{ops.NLAT2(), where(func(j int) bool { return j%2 == 0 && j >= 2 }, func(j int) float64 { return x[j-1] * x[j-2] })},
			{ops.NLAT3(), where(func(j int) bool { return j%2 == 0 && j >= 2 && j <= width-2 }, func(j int) float64 { return x[j-1] * x[j+1] })},
			{ops.Power(0), where(all, func(int) float64 { return 1 })},
			{ops.Power(1), x},
			{ops.Power(-3), where(all, func(j int) float64 { return 1 / (x[j] * square(j)) })},
			{ops.Power(2, ops.Signed(true)), where(all, func(j int) float64 { return x[j] * math.Abs(x[j]) })},
			{ops.SelectivePower(4, 2), where(func(j int) bool { return j%2 == 0 }, square)},
			{ops.SelectivePower(-1, 0.5, ops.Signed(true)), where(func(j int) bool { return j%2 == 1 }, root)},
		} {
			modeltest.Near(t, fmt.Sprintf("%s %+v of width %d", c.kind.Name(), c.kind, width), transform(t, alone(c.kind, width), m), rowOf(c.want...), 1e-14)
		}
	}
}

func TestPartsWrapAround(t *testing.T) {
	g := graph.New()
	p := g.Add("p", ops.Partition(3, 1), g.Input("x", 6))
	g.Output(p.Part(0), p.Part(1), p.Part(2))
	modeltest.Near(t, "the parts", transform(t, g, rowOf(0, 1, 2, 3, 4, 5)), rowOf(5, 0, 1, 2, 1, 2, 3, 4, 3, 4, 5, 0), 0)
}

func TestAnUndefinedPowerNamesItsNode(t *testing.T) {
	for _, kind := range []node.Kind{ops.Power(0.5), ops.Power(-1), ops.Power(-1, ops.Signed(true)), ops.SelectivePower(1, 1.5)} {
		g := graph.New()
		g.Output(g.Add("after", ops.Pad(1), g.Add("y", kind, g.Input("x", 2))))
		model, err := compile.Graph(g)
		modeltest.Check(t, err)
		_, err = model.Run(t.Context(), compile.Data{"x": mat.NewDense(2, 2, []float64{1, 1, 0, -1})})
		if d, ok := errors.AsType[*compile.DivergenceError](err); !ok || d.Node != "y" || d.Step != 1 {
			t.Errorf("%s: got %v, want an error about step 1 of node y", kind.Name(), err)
		}
	}
}

func TestUntouchedColumnsKeepAGradientOfOne(t *testing.T) {
	machine, err := lower.NewAdjoint(lower.Config{
		Graph: alone(ops.SelectivePower(0, 0.5), 4), Device: cpu.New(), Given: []string{"x"}, Outputs: []string{"y"},
	}, lower.Names{Data: []string{"x"}})
	modeltest.Check(t, err)
	defer machine.Free()
	call := lower.Call{Steps: 1, Batch: 1, Data: map[string][]float64{"x": {4, 0, 1, -9}}}
	grads, err := machine.Run(t.Context(), call, nil, func(lower.Arrays) (*lower.Arrays, error) {
		return &lower.Arrays{Data: map[string][]float64{"y": {1, 1, 1, 1}}}, nil
	})
	modeltest.Check(t, err)
	modeltest.Near(t, "the gradient", rowOf(grads.Data["x"]...), rowOf(0.25, 1, 0.5, 1), 1e-15)
}

// A line's increments are constant, and of quite another size than its values.
func TestSumsAndCopiesKeepTheCallersUnits(t *testing.T) {
	g := graph.New(graph.Washout(0))
	x := g.Input("x", 2)
	next := g.Add("next", ops.Add(), x, g.Add("step", readout.Ridge(2), x))
	g.Output(next, g.Add("second", ops.Select(1), next))
	line := func(from, rows int) *mat.Dense {
		m := mat.NewDense(rows, 2, nil)
		m.Apply(func(i, j int, _ float64) float64 { return 1000 + float64((from+i)*(3-5*j)) }, m)
		return m
	}
	model, err := compile.Graph(g)
	modeltest.Check(t, err)
	model, err = model.Fit(t.Context(), line(0, 20))
	modeltest.Check(t, err)
	got, err := model.ForecastBatch(t.Context(), 5, compile.Start{})
	modeltest.Check(t, err)
	modeltest.Near(t, "the sum", got[0]["next"], line(20, 5), 1e-12)
	modeltest.Near(t, "its copy", got[0]["second"], line(20, 5).ColView(1), 1e-12)
}

func TestRefusalsNameTheNodeAndTheSetting(t *testing.T) {
	inf, ones := math.Inf(1), ops.Std(1, 1, 1, 1)
	for want, kinds := range map[string][]node.Kind{
		"two or more sources": {ops.Add()},
		"columns must":        {ops.Select(), ops.Select(4), ops.Select(-1)},
		"parts must":          {ops.Partition(0, 0), ops.Partition(3, 0), ops.Partition(8, 0), ops.Partition(-2, 0)},
		"overlap must":        {ops.Partition(1, 1), ops.Partition(2, 2), ops.Partition(2, -1)},
		"value must":          {ops.Pad(inf)},
		"mask has":            {ops.SelectiveDropout(nil), ops.SelectiveDropout(make([]bool, 5))},
		"fraction must":       {ops.PartialSquare(0), ops.PartialSquare(1.01), ops.PartialSquare(math.NaN())},
		"count must":          {ops.PartialSquareCount(-1)},
		"exponent must":       {ops.Power(inf), ops.SelectivePower(1, math.NaN())},
		"mean has":            {ops.Standardize(ops.Mean()), ops.Unstandardize(ops.Mean(1), ones)},
		"mean must":           {ops.Standardize(ops.Mean(0, inf, 0, 0))},
		"std has":             {ops.Standardize(ops.Std(1))},
		"std must":            {ops.Standardize(ops.Std(1, 1, -1, 1)), ops.Standardize(ops.Std(1, 1, inf, 1))},
		"eps must":            {ops.Standardize(ops.Eps(-1)), ops.Standardize(ops.Eps(inf))},
		"raise eps":           {ops.Standardize(ops.Std(1, 0, 1, 1), ops.Eps(0))},
		"both be given":       {ops.Unstandardize(ones)},
	} {
		for _, kind := range kinds {
			if err := fmt.Sprint(alone(kind, 4).Err()); !strings.Contains(err, want) || !strings.Contains(err, `node "y"`) {
				t.Errorf("%s %+v: got %s, want %q", kind.Name(), kind, err, want)
			}
		}
	}
	for keys, want := range map[string]string{
		`"kind": "power"`:                                     "exponent must be given",
		`"kind": "selective_power", "index": 1`:               "exponent must be given",
		`"kind": "partial_square"`:                            "exactly one",
		`"kind": "partial_square", "count": 1, "fraction": 1`: "exactly one",
	} {
		file := `{"inputs": [{"name": "x", "width": 4}], "nodes": [{"name": "y", "in": ["x"], ` + keys + `}], "outputs": ["y"]}`
		if _, err := graph.Decode(strings.NewReader(file), ops.Kinds()); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %q", keys, err, want)
		}
	}
}

func TestColumnsAreDescribedInRuns(t *testing.T) {
	if got := ops.Select(3, 0, 1, 5, 6, 7, 8, 8).(node.Describer).Describe()[0].Value; got != "3, 0, 1, 5–8, 8" {
		t.Errorf("got %q", got)
	}
}
