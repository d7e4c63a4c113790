package auto

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/compile"
)

func TestPoolsInAnyChunks(t *testing.T) {
	x := mat.NewDense(5, 1, []float64{1, 5, 2, 0, 7})
	for _, c := range []struct {
		pool
		want []float64
	}{
		{pool{Parts: 2, Ends: true}, []float64{(1 + 5 + 1) / 2.5, (1 + 0 + 7) / 2.5, 1, 7, math.Log(5)}},
		{pool{Lags: []int{0, 1, 5}}, []float64{math.Log(6.8 + 1e-6), (-4 - 2 + 3 - 12) / (34 + 5e-6), 0}},
		{pool{Parts: 10}, []float64{1, 1, 5, 5, 2, 2, 0, 0, 7, 7}},
		{pool{Cuts: 2, cuts: []float64{4, 9}}, []float64{0.4, (-0.2 + 0.4) / 5, (1 + 3) / 5.0, 0, 0, 0}},
		{pool{Cuts: 1, Skip: 3, cuts: []float64{4}}, []float64{0.5, 0.25 / 2, 3 / 2.0}},
		{pool{Cuts: 1, Skip: 9, cuts: []float64{4}}, []float64{1, 0, 3}},
	} {
		c.units = 1
		for steps := 1; steps <= 5; steps++ {
			got := make([]float64, c.width())
			for from := 0; from < 5; from += steps {
				to := min(from+steps, 5)
				c.add(got, chunk{x, compile.Results{"": x.Slice(from, to, 0, 1).(*mat.Dense)}, from, to, 5})
			}
			if !floats.EqualApprox(got, c.want, 1e-14) {
				t.Errorf("%+v in chunks of %d: got %v, want %v", c.pool, steps, got, c.want)
			}
		}
	}
}
