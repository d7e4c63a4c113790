package system_test

import (
	"fmt"
	"log"
	"math"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/echodag/echodag/series/system"
)

func lorenz(t *testing.T, rows int, opts ...system.Option) *mat.Dense {
	t.Helper()
	m, err := system.Lorenz(rows, opts...)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func TestLorenzConvergesAtFourthOrder(t *testing.T) {
	// The state at t = 1 by SciPy's DOP853 with a tolerance of 1e-13.
	want := []float64{-9.378570010925, -8.357033788427, 29.362325337364}
	miss := func(substeps int) float64 {
		m := lorenz(t, 1, system.Start(1, 1, 1), system.Substeps(substeps), system.Discard(49), system.Raw())
		return floats.Distance(m.RawRowView(0), want, 2)
	}
	coarse, fine := miss(50), miss(100)
	if order := math.Log2(coarse / fine); fine > 1e-9 || math.Abs(order-4) > 0.5 {
		t.Errorf("errors %g and %g, order %.2f", coarse, fine, order)
	}
}

// The exponent is the mean rate at which a neighbour, pulled back after every
// unit of time, moves away.
func TestLorenzLyapunov(t *testing.T) {
	const gap, spans = 1e-7, 3000
	advance := func(x []float64) []float64 {
		return lorenz(t, 1, system.Start(x...), system.Step(1), system.Substeps(100), system.Discard(0), system.Raw()).RawRowView(0)
	}
	x := lorenz(t, 1, system.Raw()).RawRowView(0)
	y := []float64{x[0] + gap, x[1], x[2]}
	var rate float64
	for range spans {
		x, y = advance(x), advance(y)
		growth := floats.Distance(x, y, 2) / gap
		rate += math.Log(growth) / spans
		floats.Sub(y, x)
		floats.AddScaledTo(y, x, 1/growth, y)
	}
	if math.Abs(rate-system.LorenzLyapunov) > 0.01 {
		t.Errorf("measured %v", rate)
	}
}

func TestDefaults(t *testing.T) {
	got := lorenz(t, 200)
	raw := lorenz(t, 1200, system.Start(1, 1, 1), system.Seed(0), system.Step(0.02), system.Substeps(1),
		system.Discard(0), system.Raw())
	for j := range 3 {
		want := mat.Col(nil, j, raw)[1000:]
		floats.AddConst(-stat.Mean(want, nil), want)
		floats.Scale(math.Sqrt(200)/floats.Norm(want, 2), want)
		if !floats.EqualApprox(mat.Col(nil, j, got), want, 1e-12) {
			t.Errorf("column %d is not the standardized tail of the raw series", j)
		}
	}
	if mat.Equal(got, lorenz(t, 200, system.Seed(1))) {
		t.Error("the seed has no effect")
	}
	if one := lorenz(t, 1); mat.Sum(one) != 0 {
		t.Errorf("a single row was standardized to %v", one.RawRowView(0))
	}
}

func TestBadSettings(t *testing.T) {
	for want, opt := range map[string]system.Option{
		"3 values":  system.Start(1),
		"finite":    system.Start(1, math.NaN(), 1),
		"step must": system.Step(0),
		"substeps":  system.Substeps(0),
		"discarded": system.Discard(-1),
		"diverged":  system.Step(1),
	} {
		if _, err := system.Lorenz(5, opt); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	for _, rows := range []int{0, math.MaxInt} {
		if _, err := system.Lorenz(rows); err == nil {
			t.Errorf("%d rows were accepted", rows)
		}
	}
}

func ExampleLorenz() {
	data, err := system.Lorenz(50, system.Start(1, 1, 1), system.Substeps(10), system.Discard(0), system.Raw())
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("t = 1: %.4f\n", data.RawRowView(49))
	// Output: t = 1: [-9.3786 -8.3570 29.3623]
}
