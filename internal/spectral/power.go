package spectral

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"

	"github.com/echodag/echodag/backend"
)

// A product sets dst = Ax.
type product func(dst, x []float64)

func newProduct(a *backend.Matrix) product {
	return func(dst, x []float64) {
		for i := range dst {
			var s float64
			columns, values := row(a, i)
			for k, j := range columns {
				s += values[k] * x[j]
			}
			dst[i] = s
		}
	}
}

// power overwrites x with the direction of Aᵖx and returns log ‖Aᵖx‖. The entries
// of A and x must not be much above 1.
func (mul product) power(x, scratch []float64, p int) (growth float64) {
	const stride = 8 // products that cannot leave the range of a float64
	for ; p > 0; p -= stride {
		from, to := x, scratch
		for range min(p, stride) {
			mul(to, from)
			from, to = to, from
		}
		copy(x, from)
		growth += math.Log(normalize(x))
	}
	return growth
}

// start returns the same random unit vector on every call.
func start(n int) []float64 {
	rng := rand.New(rand.NewPCG(0x9e3779b97f4a7c15, 0xbf58476d1ce4e5b9))
	x := make([]float64, n)
	for i := range x {
		x[i] = rng.NormFloat64()
	}
	normalize(x)
	return x
}

// normalize scales x to unit length, unless it is zero, and returns its old length.
func normalize(x []float64) float64 {
	length := math.Sqrt(floats.Dot(x, x))
	if length == 0 {
		return 0
	}
	scale := 1 / length
	for i, v := range x {
		// The tails of a localised eigenvector would become subnormal, which is slow.
		if v *= scale; math.Abs(v) < 1e-100 {
			v = 0
		}
		x[i] = v
	}
	return length
}
