package reservoir_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/compile"
	"github.com/echodag/echodag/internal/modeltest"
	"github.com/echodag/echodag/reservoir"
)

// The oracle solves the differential equation in small midpoint steps.
func TestLegendreSolvesItsEquation(t *testing.T) {
	const order, channels, rows, theta, dt, substeps = 5, 3, 12, 4.0, 0.5, 4000
	model, err := lone(reservoir.Legendre(order, reservoir.Window(theta), reservoir.SampleTime(dt)), channels)
	modeltest.Check(t, err)
	x := modeltest.Noise(rand.New(rand.NewPCG(1, 0)), rows, channels)
	got, err := model.Run(t.Context(), compile.Data{"0": x})
	modeltest.Check(t, err)

	move := func(from, at [order]float64, x, by float64) [order]float64 {
		for i := range order {
			slope := float64(1-2*(i%2)) * x
			for j, m := range at {
				if i >= j && (i-j+1)%2 == 0 {
					slope += m
				} else {
					slope -= m
				}
			}
			from[i] += by * float64(2*i+1) / theta * slope
		}
		return from
	}
	want := mat.NewDense(rows, channels*order, nil)
	for c := range channels {
		var m [order]float64
		for step := range rows {
			for range substeps {
				m = move(m, move(m, m, x.At(step, c), dt/substeps/2), x.At(step, c), dt/substeps)
			}
			copy(want.RawRowView(step)[c*order:], m[:])
		}
	}
	modeltest.Near(t, "the memory", got["h"], want, 1e-7)
}

func TestLegendreReconstructsADelayedInput(t *testing.T) {
	const order, window, rows = 14, 100, 500
	signal := func(t int) float64 { return math.Sin(0.05*float64(t)) + 0.5*math.Cos(0.11*float64(t)) }
	x := mat.NewDense(rows, 1, nil)
	x.Apply(func(t, _ int, _ float64) float64 { return signal(t) }, x)
	model, err := lone(reservoir.Legendre(order), 1)
	modeltest.Check(t, err)
	out, err := model.Run(t.Context(), compile.Data{"0": x})
	modeltest.Check(t, err)
	for _, delay := range []int{10, 50, 99} {
		at := 2*(float64(delay)+0.5)/window - 1 // the middle of the time that the row was held
		for step := 3 * window; step < rows; step++ {
			got, p, before := 0.0, 1.0, 0.0
			for i, m := range out["h"].RawRowView(step) {
				got += m * p
				p, before = (float64(2*i+1)*at*p-float64(i)*before)/float64(i+1), p
			}
			// One step earlier or later would be off by up to 0.1.
			if want := signal(step - delay); !(math.Abs(got-want) < 0.01) {
				t.Fatalf("row %d recalls %v from %d rows before, want %v", step, got, delay, want)
			}
		}
	}
}
