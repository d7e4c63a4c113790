package ops_test

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/compile"
	"github.com/echodag/echodag/graph"
	"github.com/echodag/echodag/internal/modeltest"
	"github.com/echodag/echodag/node"
	"github.com/echodag/echodag/node/nodetest"
	"github.com/echodag/echodag/ops"
	"github.com/echodag/echodag/readout"
	"github.com/echodag/echodag/reservoir"
	"github.com/echodag/echodag/series"
)

func quantile(x []float64, q float64) float64 {
	x = slices.Sorted(slices.Values(x))
	at := q * float64(len(x)-1)
	low, high := x[int(at)], x[int(math.Ceil(at))]
	return low + (at-math.Floor(at))*(high-low)
}

func lowerMedian(x []float64) float64 { return slices.Sorted(slices.Values(x))[(len(x)-1)/2] }

// byColumn applies f to each column of the members.
func byColumn(f func([]float64) float64) func([][]float64) []float64 {
	return func(members [][]float64) (y []float64) {
		for j := range members[0] {
			var column []float64
			for _, m := range members {
				column = append(column, m[j])
			}
			y = append(y, f(column))
		}
		return y
	}
}

var average = byColumn(func(x []float64) float64 { return stat.Mean(x, nil) })

func filtered(keep func(r float64, norms []float64) bool) func([][]float64) []float64 {
	return func(members [][]float64) []float64 {
		var norms []float64
		var kept [][]float64
		for _, m := range members {
			norms = append(norms, floats.Norm(m, 2))
		}
		for i, r := range norms {
			if keep(r, norms) {
				kept = append(kept, members[i])
			}
		}
		if kept == nil {
			kept = members
		}
		return average(kept)
	}
}

func zScores(threshold float64) func([][]float64) []float64 {
	return filtered(func(r float64, norms []float64) bool {
		middle, gaps := lowerMedian(norms), []float64{}
		for _, v := range norms {
			gaps = append(gaps, math.Abs(v-middle))
		}
		return r == middle || 0.6745*math.Abs(r-middle)/lowerMedian(gaps) < threshold
	})
}

func fences(threshold float64) func([][]float64) []float64 {
	return filtered(func(r float64, norms []float64) bool {
		q1, q3 := quantile(norms, 0.25), quantile(norms, 0.75)
		return q1-threshold*(q3-q1) <= r && r <= q3+threshold*(q3-q1)
	})
}

// greatest is the maximum of each column over the members.
func greatest(y, x []float64) error {
	copy(y, x)
	for i, v := range x {
		y[i%len(y)] = max(y[i%len(y)], v)
	}
	return nil
}

// Each member is an input with a scaling of its own, or else repeats an earlier
// one, so that there are ties.
func TestAggregatesMatchSortingInTheCallersUnits(t *testing.T) {
	oracles := []struct {
		kind node.Kind
		of   func([][]float64) []float64
	}{
		{ops.Average(), average},
		{ops.Median(), byColumn(func(x []float64) float64 { return quantile(x, 0.5) })},
		{ops.ZScoreMean(3.5), zScores(3.5)}, {ops.ZScoreMean(0.5), zScores(0.5)},
		{ops.IQRMean(1.5), fences(1.5)}, {ops.IQRMean(0.1), fences(0.1)},
		{ops.Aggregate("max", greatest), byColumn(floats.Max)},
		{ops.Spread(), byColumn(func(x []float64) float64 {
			return math.Sqrt(stat.PopVariance(x, nil) * float64(len(x)) / max(1, float64(len(x)-1)))
		})},
	}
	const rows = 30
	rng := rand.New(rand.NewPCG(4, 5))
	for trial := range 16 {
		count, width := 1+trial%8, 1+trial%3
		g, data := graph.New(graph.Washout(0), graph.Scale(series.Scaling(trial%5))), compile.Data{}
		var members []graph.Value
		for i := range count {
			if i > 0 && trial >= 8 && rng.IntN(3) > 0 {
				members = append(members, members[0])
				continue
			}
			x, scale := modeltest.Noise(rng, rows, width), math.Exp(rng.NormFloat64())
			x.Apply(func(_, j int, v float64) float64 { return float64(3*j+i) + scale*v*v*v }, x)
			members, data[fmt.Sprint(i)] = append(members, g.Input(fmt.Sprint(i), width)), x
		}
		for i, o := range oracles {
			g.Output(g.Add(fmt.Sprint("y", i), o.kind, members...))
		}
		model, err := compile.Graph(g)
		modeltest.Check(t, err)
		model, err = model.FitTargets(t.Context(), compile.Example{Inputs: data})
		modeltest.Check(t, err)
		got, err := model.Run(t.Context(), data)
		modeltest.Check(t, err)
		for i, o := range oracles {
			want := mat.NewDense(rows, width, nil)
			for r := range rows {
				var values [][]float64
				for _, m := range members {
					values = append(values, mat.Row(nil, r, data[m.Name()]))
				}
				want.SetRow(r, o.of(values))
			}
			modeltest.Near(t, fmt.Sprintf("trial %d: %s %v", trial, o.kind.Name(), o.kind), got[fmt.Sprint("y", i)], want, 1e-13)
		}
	}
}

func TestAggregatesRefuseWhatTheyCannotCombine(t *testing.T) {
	for _, c := range []struct {
		kind   node.Kind
		widths []int
		want   string
	}{
		{ops.Average(), nil, "at least one source"},
		{ops.Spread(), []int{2, 3}, "one width, not 2 and 3"},
		{ops.ZScoreMean(0), []int{1}, "threshold must be above 0"},
		{ops.IQRMean(math.NaN()), []int{1}, "threshold must be finite"},
		{ops.Median(), slices.Repeat([]int{1000}, 200), "comparisons"},
		{ops.Aggregate("max", greatest), []int{2, 3}, "as wide as each of its sources"},
		{ops.Function("", greatest), []int{1}, "no name"},
		{ops.Function("f", nil), []int{1}, "the Go function is nil"},
		{ops.Function("f", greatest, ops.Width(0)), []int{1}, "a width of 0"},
	} {
		if _, err := node.Trace(c.kind, c.widths); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got the error %v, want %s", c.kind.Name(), err, c.want)
		}
	}
}

func TestAFunctionWithAnAdjointIsAKindLikeAnyOther(t *testing.T) {
	kind := ops.Function("product", func(y, x []float64) error {
		y[0], y[1] = x[0]*x[2], math.Sin(x[1])
		return nil
	}, ops.Adjoint(func(dx, x, dy []float64) error {
		dx[0], dx[1], dx[2] = dy[0]*x[2], dy[1]*math.Cos(x[1]), dy[0]*x[0]
		return nil
	}))
	modeltest.Check(t, nodetest.Check(t.Context(), kind, []int{2, 1}, nodetest.Defaults(kind)))
}

func TestAFunctionOfAnotherWidthFeedsBackInTheCallersUnits(t *testing.T) {
	g := graph.New(graph.Washout(0), graph.Scale(series.Standard))
	a, b := g.Input("a", 1), g.Input("b", 1)
	sum := g.Add("sum", ops.Function("sum", func(y, x []float64) error { y[0] = x[0] + x[1]; return nil }, ops.Width(1)), a, b)
	g.Output(sum)
	g.Feed(sum, b, 1)
	g.Feed(b, a, 1)
	model, err := compile.Graph(g)
	modeltest.Check(t, err)
	model, err = model.FitTargets(t.Context(), compile.Example{Inputs: compile.Data{"a": rowOf(1, 1, 2).T(), "b": rowOf(1, 2, 3).T()}})
	modeltest.Check(t, err)
	got, err := model.Forecast(t.Context(), 4)
	modeltest.Check(t, err)
	modeltest.Near(t, "the Fibonacci numbers", got.T(), rowOf(5, 8, 13, 21), 1e-14)
}

func TestAFunctionsFailuresNameItsNode(t *testing.T) {
	refusal := errors.New("too cold")
	g := graph.New()
	k := g.Add("k", ops.Function("moody", func(y, x []float64) error {
		if y[0] = 1 / x[0]; x[0] < 0 {
			return refusal
		}
		y[0] += x[int(x[0])/10]
		return nil
	}), g.Input("x", 1))
	g.Output(g.Add("y", ops.Dense(1, reservoir.Tanh), k)) // whose tanh would hide an infinity
	model, err := compile.Graph(g)
	modeltest.Check(t, err)
	run := func(x float64) error {
		_, err := model.Run(t.Context(), compile.Data{"x": rowOf(1, x, 2).T()})
		return err
	}
	if err := run(-1); !errors.Is(err, refusal) || !strings.Contains(err.Error(), `node "k": the function "moody": too cold`) {
		t.Errorf("an error came out as %v", err)
	}
	if err := run(50); err == nil || !strings.Contains(err.Error(), `node "k": the function "moody": panic`) {
		t.Errorf("a panic came out as %v", err)
	}
	if d, ok := errors.AsType[*compile.DivergenceError](run(0)); !ok || d.Node != "k" || d.Step != 1 {
		t.Errorf("an infinity came out as %v", run(0))
	}
	modeltest.Check(t, run(3))
}

func TestGradientsNeedAnAdjointOnlyWhereTheyPass(t *testing.T) {
	g := graph.New(graph.Washout(0))
	g.Output(g.Add("y", readout.Ridge(1, readout.Trainable(true)), g.Add("k", ops.Function("max", greatest), g.Input("x", 1))))
	model, err := compile.Graph(g)
	modeltest.Check(t, err)
	examples := []compile.Example{{Inputs: compile.Data{"x": rowOf(1, 2, 4, 3, 5, 1).T()}}}
	_, _, err = model.Train(t.Context(), examples, compile.Epochs(1))
	modeltest.Check(t, err)
	_, _, err = model.Train(t.Context(), examples, compile.Epochs(1), compile.Horizon(3))
	if err == nil || !strings.Contains(err.Error(), `node "k": the function "max" has no adjoint`) {
		t.Errorf("got the error %v", err)
	}
}

// Squares of these members overflow, or vanish, in the model's precision.
func TestFiltersAndSpreadHoldAtAnySize(t *testing.T) {
	for precision, sizes := range map[backend.Precision][]float64{backend.Float64: {1, 1e200, 1e-200}, backend.Float32: {1e25, 1e-25}} {
		g := graph.New()
		u := g.Add("u", ops.Partition(5, 0), g.Input("x", 10))
		members := []graph.Value{u.Part(0), u.Part(1), u.Part(2), u.Part(3), u.Part(4)}
		g.Output(g.Add("z", ops.ZScoreMean(3.5), members...), g.Add("q", ops.IQRMean(1.5), members...), g.Add("s", ops.Spread(), members...))
		model, err := compile.Graph(g, compile.Precision(precision))
		modeltest.Check(t, err)
		for _, size := range sizes {
			x := rowOf(1, 0, 2, 0, 3, 0, 4, 0, 90, 0)
			x.Scale(size, x)
			got, err := model.Run(t.Context(), compile.Data{"x": x})
			modeltest.Check(t, err)
			for name, want := range map[string]float64{"z": 2.5, "q": 2.5, "s": math.Sqrt(1532.5)} {
				got[name].Scale(1/size, got[name])
				modeltest.Near(t, fmt.Sprint(name, " at ", size), got[name], rowOf(want, 0), 1e-6)
			}
		}
	}
}

func TestFiltersAtTheirBordersByHand(t *testing.T) {
	for _, c := range []struct {
		kind    node.Kind
		members []float64
		want    float64
	}{
		{ops.ZScoreMean(3.5), []float64{2, -2, 2, 2.1}, 2.0 / 3},  // MAD = 0
		{ops.ZScoreMean(3.5), []float64{1, 2, 3, 9}, 2},           // lower medians: 2, and MAD = 1
		{ops.ZScoreMean(0.6745), []float64{1, 2, 4}, 2},           // a score at the threshold is out
		{ops.IQRMean(1.5), []float64{1, 2, 3, 4, 7}, 3.4},         // a norm on the fence is in
		{ops.IQRMean(0), []float64{1, 4}, 2.5},                    // none is kept
		{ops.ZScoreMean(3.5), []float64{1, 2, 3, 4, -1e300}, 2.5}, // one is far out
		{ops.IQRMean(1.5), []float64{1e300, 1, 2, 3, 4}, 2.5},
		{ops.Median(), []float64{1e300, 1, 2, -1e300}, 1.5},
	} {
		g := graph.New()
		u := g.Add("u", ops.Partition(len(c.members), 0), g.Input("x", len(c.members)))
		var members []graph.Value
		for i := range c.members {
			members = append(members, u.Part(i))
		}
		g.Output(g.Add("y", c.kind, members...))
		model, err := compile.Graph(g)
		modeltest.Check(t, err)
		got, err := model.Run(t.Context(), compile.Data{"x": rowOf(c.members...)})
		modeltest.Check(t, err)
		modeltest.Near(t, fmt.Sprint(c.kind.Name(), c.members), got["y"], rowOf(c.want), 1e-15)
	}
}

func TestTwoFunctionsCannotHaveOneName(t *testing.T) {
	g, f := graph.New(), ops.Function("f", greatest)
	y := g.Add("b", f, g.Add("a", f, g.Input("x", 1)))
	g.Output(y)
	modeltest.Check(t, g.Err())
	g.Add("c", ops.Function("f", func(_, _ []float64) error { return nil }), y)
	if err := g.Err(); err == nil || !strings.Contains(err.Error(), `node "c": node "a" has another Go function`) {
		t.Errorf("got the error %v", err)
	}
}

func TestGradientsPassASpreadOfZero(t *testing.T) {
	g := graph.New(graph.Washout(0), graph.Scale(series.Unscaled))
	x, head := g.Input("x", 1), readout.Ridge(1, readout.Trainable(true))
	g.Output(g.Add("s", ops.Spread(), g.Add("a", head, x), g.Add("b", head, x))) // both start at zero
	model, err := compile.Graph(g)
	modeltest.Check(t, err)
	data := rowOf(1, 2).T()
	examples := []compile.Example{{Inputs: compile.Data{"x": data}, Targets: compile.Data{"a": data, "b": data, "s": data}}}
	_, record, err := model.Train(t.Context(), examples, compile.Epochs(2))
	if modeltest.Check(t, err); record.Epochs[1].Loss >= record.Epochs[0].Loss {
		t.Errorf("the losses are %v", record.Epochs)
	}
}
