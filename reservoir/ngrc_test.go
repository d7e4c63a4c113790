package reservoir_test

import (
	"context"
	"fmt"
	"log"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/backend/backendtest"
	"github.com/echodag/echodag/backend/cpu"
	"github.com/echodag/echodag/compile"
	"github.com/echodag/echodag/graph"
	"github.com/echodag/echodag/internal/modeltest"
	"github.com/echodag/echodag/node/nodetest"
	"github.com/echodag/echodag/reservoir"
)

func ngrcGraph(width int, opts ...reservoir.NGRCOption) *graph.Graph {
	g := graph.New()
	g.Output(g.Add("h", reservoir.NGRC(opts...), g.Input("x", width)))
	return g
}

func ExampleNGRC() {
	g := graph.New()
	g.Output(g.Add("h", reservoir.NGRC(reservoir.Degree(3), reservoir.Cumulative(true)), g.Input("x", 1)))
	model, err := compile.Graph(g)
	if err != nil {
		log.Fatal(err)
	}
	out, err := model.Run(context.Background(), compile.Data{"x": mat.NewVecDense(2, []float64{3, 2})})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(out["h"].RawRowView(1))
	// Output: [1 2 3 4 6 9 8 12 18 27]
}

// monomials lists factor times each product of degree entries of z.
func monomials(z []float64, degree int, factor float64) (list []float64) {
	if degree == 0 {
		return []float64{factor}
	}
	for i, v := range z {
		list = append(list, monomials(z[i:], degree-1, factor*v)...)
	}
	return list
}

func TestNGRCMatchesItsDefinition(t *testing.T) {
	for seed := range uint64(60) {
		rng := rand.New(rand.NewPCG(seed, 3))
		rows, width, taps, spacing, degree := 1+rng.IntN(14), 1+rng.IntN(3), 1+rng.IntN(4), 1+rng.IntN(3), 1+rng.IntN(4)
		cumulative, constant, linear := rng.IntN(2) == 0, rng.IntN(2) == 0, rng.IntN(2) == 0
		x := modeltest.Noise(rng, rows, width)
		var want []float64
		for now := range rows {
			z := make([]float64, taps*width)
			for tap := 0; tap < taps && tap*spacing <= now; tap++ {
				copy(z[tap*width:], x.RawRowView(now-tap*spacing))
			}
			if constant {
				want = append(want, 1)
			}
			if linear {
				want = append(want, z...)
			}
			for g := 1; g <= degree; g++ {
				if (cumulative || g == degree) && (g > 1 || !linear) {
					want = append(want, monomials(z, g, 1)...)
				}
			}
		}
		g := ngrcGraph(width, reservoir.Taps(taps), reservoir.Spacing(spacing), reservoir.Degree(degree),
			reservoir.Cumulative(cumulative), reservoir.Constant(constant), reservoir.Linear(linear))
		run := func(dev backend.Device) *mat.Dense {
			model, err := compile.Graph(g, compile.Device(dev))
			modeltest.Check(t, err)
			out, err := model.Run(t.Context(), compile.Data{"x": x})
			modeltest.Check(t, err)
			return out["h"]
		}
		what, whole := fmt.Sprintf("%+v", g.Nodes()[0].Kind), run(cpu.New())
		modeltest.Near(t, what, whole, mat.NewDense(rows, len(want)/rows, want), 1e-15)
		modeltest.Near(t, what+" row by row", run(&backendtest.Reference{Chunk: 1}), whole, 0)
	}
}

func TestNGRCRemembersItsInputsOldestFirst(t *testing.T) {
	x := mat.NewVecDense(7, []float64{1, 2, 3, 4, 5, 6, 7})
	for shape, want := range map[[2]int][]float64{{1, 3}: nil, {2, 3}: {5, 6, 7}, {5, 1}: {4, 5, 6, 7}, {3, 3}: {2, 3, 4, 5, 6, 7}, {4, 2}: {2, 3, 4, 5, 6, 7}} {
		model, err := compile.Graph(ngrcGraph(1, reservoir.Taps(shape[0]), reservoir.Spacing(shape[1])))
		modeltest.Check(t, err)
		_, state, err := model.RunFrom(t.Context(), compile.State{}, compile.Data{"x": x})
		if err != nil || !slices.Equal(state.Memory["h"], want) {
			t.Errorf("taps and spacing %v leave %v and the error %v, want %v", shape, state.Memory["h"], err, want)
		}
	}
}

func TestBothFormsOfTheWindowPassTheChecksOfAKind(t *testing.T) {
	for _, spacing := range []int{2, 3} {
		kind := reservoir.NGRC(reservoir.Taps(4), reservoir.Spacing(spacing))
		modeltest.Check(t, nodetest.Check(t.Context(), kind, []int{2}))
	}
}

func TestManyTapsLowerToOneScan(t *testing.T) {
	for _, spacing := range []int{3, 300} {
		model, err := compile.Graph(ngrcGraph(2, reservoir.Taps(100), reservoir.Spacing(spacing), reservoir.Degree(1)))
		modeltest.Check(t, err)
		run, _, err := model.Lowered()
		if err != nil || strings.Count(run, "scan[") != 1 {
			t.Errorf("got %v and\n%s", err, run)
		}
	}
}

func TestNGRCWarnsAboveTenThousandFeatures(t *testing.T) {
	for taps, want := range map[int]int{9999: 0, 10000: 1} { // and the constant
		if got := ngrcGraph(1, reservoir.Taps(taps), reservoir.Degree(1)).Nodes()[0].Step.Warnings; len(got) != want {
			t.Errorf("%d taps draw the warnings %q", taps, got)
		}
	}
}

func TestNGRCRefusals(t *testing.T) {
	for _, c := range []struct {
		want string
		opts []reservoir.NGRCOption
	}{
		{"taps must", []reservoir.NGRCOption{reservoir.Taps(0)}},
		{"spacing must", []reservoir.NGRCOption{reservoir.Spacing(0)}},
		{"degree must", []reservoir.NGRCOption{reservoir.Degree(0)}},
		{"degree must", []reservoir.NGRCOption{reservoir.Degree(math.MaxInt)}},
		{"lower taps or spacing", []reservoir.NGRCOption{reservoir.Taps(math.MaxInt)}},
		{"lower taps or spacing", []reservoir.NGRCOption{reservoir.Taps(5), reservoir.Spacing(math.MaxInt/2 + 1)}},
		{"lower taps or degree", []reservoir.NGRCOption{reservoir.Taps(1000)}},
		{"lower taps or degree", []reservoir.NGRCOption{reservoir.Taps(100), reservoir.Degree(1000)}},
	} {
		var err error
		allocations := testing.AllocsPerRun(1, func() { err = ngrcGraph(3, c.opts...).Err() })
		if !strings.Contains(fmt.Sprint(err), c.want) || allocations > 60 {
			t.Errorf("got %v after %v allocations, want %q at once", err, allocations, c.want)
		}
	}
}

func BenchmarkNGRC(b *testing.B) {
	for _, c := range []struct{ width, taps, spacing, degree int }{{3, 2, 1, 2}, {1, 500, 1, 1}, {3, 200, 4, 1}, {3, 4, 50, 2}, {3, 1, 1, 7}} {
		x := modeltest.Noise(rand.New(rand.NewPCG(1, 2)), 5000, c.width)
		for _, rows := range []int{1, 5000} {
			b.Run(fmt.Sprintf("width=%d/taps=%d/spacing=%d/degree=%d/rows=%d", c.width, c.taps, c.spacing, c.degree, rows), func(b *testing.B) {
				for b.Loop() {
					model, err := compile.Graph(ngrcGraph(c.width,
						reservoir.Taps(c.taps), reservoir.Spacing(c.spacing), reservoir.Degree(c.degree), reservoir.Cumulative(true)))
					modeltest.Check(b, err)
					_, err = model.Run(b.Context(), compile.Data{"x": x.Slice(0, rows, 0, c.width)})
					modeltest.Check(b, err)
				}
			})
		}
	}
}
