package spectral

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/internal/kernel"
)

// A product sets dst = Ax.
type product func(dst, x []float64)

// newProduct lays out the sparse matrix a in whichever way multiplies faster.
func newProduct(a *backend.Matrix) product {
	k, n := kernel.Best[float64](), a.Rows
	if k.SparseCost(n, len(a.Values))/n < n {
		return k.NewSparse(n, n, a.RowStart, a.Columns, a.Values).MulVec
	}
	values := make([]float64, n*n)
	for _, e := range a.Entries() {
		values[e.Row*n+e.Col] = e.Value
	}
	return k.NewDense(n, n, values).MulVec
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

// nearlyCycle reports whether a has so few paths of two links that a product with
// its square costs less than two with itself.
func nearlyCycle(a *backend.Matrix) bool {
	spare := 3 * len(a.Columns) / 2
	for _, j := range a.Columns {
		if spare -= int(a.RowStart[j+1] - a.RowStart[j]); spare < 0 {
			return false
		}
	}
	return true
}

// square returns A² for a sparse A.
func square(a *backend.Matrix) *backend.Matrix {
	s := &backend.Matrix{Rows: a.Rows, Cols: a.Cols, RowStart: make([]int32, a.Rows+1)}
	sums := make([]float64, a.Cols)
	var reached []int32
	for i := range a.Rows {
		reached = reached[:0]
		middle, first := row(a, i)
		for k, via := range middle {
			columns, second := row(a, int(via))
			reached = append(reached, columns...)
			for l, j := range columns {
				sums[j] += first[k] * second[l]
			}
		}
		slices.Sort(reached)
		for _, j := range slices.Compact(reached) {
			s.Values, s.Columns = append(s.Values, sums[j]), append(s.Columns, j)
			sums[j] = 0
		}
		s.RowStart[i+1] = int32(len(s.Values))
	}
	return s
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
