package preset_test

import (
	"context"
	"fmt"
	"log"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/compile"
	"github.com/echodag/echodag/graph"
	"github.com/echodag/echodag/graph/preset"
	"github.com/echodag/echodag/internal/modeltest"
	"github.com/echodag/echodag/ops"
	"github.com/echodag/echodag/readout"
	"github.com/echodag/echodag/reservoir"
	"github.com/echodag/echodag/series"
)

func ExampleNGRC() {
	// The logistic map is a polynomial of degree 2 in its last value.
	series := mat.NewVecDense(33, nil)
	for t, x := 0, 0.3; t < series.Len(); t, x = t+1, 3.9*x*(1-x) {
		series.SetVec(t, x)
	}

	ctx := context.Background()
	model, err := compile.Graph(preset.NGRC(1, preset.Features(reservoir.Taps(1)), preset.Readout(readout.Alpha(1e-10))))
	if err != nil {
		log.Fatal(err)
	}
	if model, err = model.Fit(ctx, series.SliceVec(0, 30)); err != nil {
		log.Fatal(err)
	}
	future, err := model.Forecast(ctx, 3)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(mat.EqualApprox(future, series.SliceVec(30, 33), 1e-8))
	// Output: true
}

// outline lists the nodes of g as NAME=KIND(SOURCES)WIDTH.
func outline(g *graph.Graph) string {
	var nodes []string
	for _, n := range g.Nodes() {
		nodes = append(nodes, fmt.Sprintf("%s=%s(%s)%d", n.Name, n.Kind.Name(), strings.Join(n.In, ","), g.Width(n.Name)))
	}
	return strings.Join(nodes, " ")
}

func TestWiring(t *testing.T) {
	for want, g := range map[string]*graph.Graph{
		"reservoir=esn(input,driver)9 features=concatenate(input,reservoir)11 output=auto(features)2": preset.Classic(2, 9, preset.Driver(1), nil),

		"reservoir=esn(input)9 output=auto(reservoir)5": preset.Classic(2, 9, preset.InputToReadout(false), preset.Outputs(5)),

		"reservoir=esn(input)9": preset.Headless(2, 9, preset.Driver(0)),

		"reservoir=ngrc(input)28 output=auto(reservoir)3": preset.NGRC(3),

		"inputs=concatenate(input,driver)3 reservoir=ngrc(inputs)28 increment=auto(reservoir)2 output=add(input,increment)2": preset.NGRC(2,
			preset.Driver(1), preset.Increment(true)),

		"layer0=esn(input,driver)4 layer1=esn(layer0)5 features=concatenate(layer0,layer1)9 output=auto(features)2": preset.Deep(2,
			[]int{4, 5}, preset.Driver(1)),

		"layer0=esn(input)4 layer1=esn(layer0)5 output=auto(layer1)2": preset.Deep(2, []int{4, 5}, preset.LastLayer(true)),
	} {
		modeltest.Check(t, g.Err())
		if last := g.Nodes()[len(g.Nodes())-1]; outline(g) != want || g.Outputs()[0] != last.Name {
			t.Errorf("got %s with the output %s, want %s", outline(g), g.Outputs(), want)
		}
	}
}

func run(t *testing.T, g *graph.Graph, x mat.Matrix) *mat.Dense {
	model, err := compile.Graph(g)
	modeltest.Check(t, err)
	out, err := model.Run(t.Context(), compile.Data{"input": x})
	modeltest.Check(t, err)
	return out[g.Outputs()[0]]
}

func TestWhatTheReadoutSees(t *testing.T) {
	const width, units = 2, 5
	x, seed := modeltest.Noise(rand.New(rand.NewPCG(1, 2)), 6, width), preset.Graph(graph.Seed(3), graph.Scale(series.Unscaled))
	h := run(t, preset.Headless(width, units, seed), x)
	identity := mat.NewDiagDense(width+units, []float64{1, 1, 1, 1, 1, 1, 1})
	opts := []preset.Option{seed, preset.Outputs(width + units), preset.Readout(readout.Weights(identity, nil))}
	for name, c := range map[string]struct {
		g *graph.Graph
		f func(j int, h float64) float64
	}{
		"classic": {preset.Classic(width, units, opts...), func(_ int, h float64) float64 { return h }},
		"ott":     {preset.Ott(width, units, opts...), func(j int, h float64) float64 { return math.Pow(h, float64(2-j%2)) }},
		"cubed":   {preset.PowerAugmented(width, units, opts...), func(_ int, h float64) float64 { return h * h * h }},
		"signed": {
			preset.PowerAugmented(width, units, append(opts, preset.Exponent(2, ops.Signed(true)))...),
			func(_ int, h float64) float64 { return h * math.Abs(h) },
		},
	} {
		var states, want mat.Dense
		states.Apply(func(_, j int, h float64) float64 { return c.f(j, h) }, h)
		want.Augment(x, &states)
		modeltest.Near(t, name, run(t, c.g, x), &want, 1e-14)
	}
}

func TestLinearIsLinear(t *testing.T) {
	g := preset.Linear(2, 5, preset.Reservoir(reservoir.Bias(false), reservoir.Activate(reservoir.Identity)))
	x := modeltest.Noise(rand.New(rand.NewPCG(1, 2)), 6, 2)
	want := run(t, g, x)
	x.Scale(-7, x)
	want.Scale(-7, want)
	modeltest.Near(t, "the states", run(t, g, x), want, 1e-14)
}

func TestLayersTakeTheirOwnOptions(t *testing.T) {
	g := preset.Deep(20, []int{20, 20}, preset.Layer(1, reservoir.BiasScale(0)), preset.Reservoir(reservoir.BiasScale(3)))
	model, err := compile.Graph(g)
	modeltest.Check(t, err)
	for name, bound := range map[string]float64{"layer0.feedback": 1, "layer1.feedback": 0.5, "layer0.bias": 3, "layer1.bias": 0} {
		if got := max(mat.Max(model.Param(name)), -mat.Min(model.Param(name))); got > bound || got < 0.7*bound {
			t.Errorf("%s reaches %v, want nearly %v", name, got, bound)
		}
	}
}

func TestNGRCWashesOutItsMemory(t *testing.T) {
	long := preset.Features(reservoir.Taps(30), reservoir.Spacing(7))
	for want, g := range map[int]*graph.Graph{1: preset.NGRC(3), 203: preset.NGRC(2, long), 0: preset.NGRC(2, preset.Graph(graph.Washout(0)), long)} {
		if g.Washout() != want {
			t.Errorf("the washout is %d, want %d", g.Washout(), want)
		}
	}
}

func TestRefusals(t *testing.T) {
	for want, g := range map[string]*graph.Graph{
		"Classic does not take the option Exponent":    preset.Classic(1, 5, preset.Exponent(2)),
		"Ott does not take the option Layer":           preset.Ott(1, 5, preset.Layer(0)),
		"Headless does not take the option Readout":    preset.Headless(1, 5, preset.Readout()),
		"NGRC does not take the option Reservoir":      preset.NGRC(1, preset.Reservoir()),
		"NGRC does not take the option InputToReadout": preset.NGRC(1, preset.InputToReadout(true)),
		"Deep does not take the option Features":       preset.Deep(1, []int{5}, preset.Features()),
		"no activation but the identity":               preset.Linear(1, 5, preset.Reservoir(reservoir.Activate(reservoir.Tanh))),
		"leak has 0 values":                            preset.Linear(1, 5, preset.Reservoir(reservoir.Leak())),
		"at least one layer":                           preset.Deep(1, nil),
		"for layer 1":                                  preset.Deep(1, []int{5}, preset.Layer(1)),
		"taps must":                                    preset.NGRC(1, preset.Features(reservoir.Taps(0))),
		`input "driver"`:                               preset.Classic(1, 5, preset.Driver(-1)),
		"cannot add widths 1 and 2":                    preset.Classic(1, 5, preset.Outputs(2), preset.Increment(true)),
	} {
		if err := g.Err(); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
