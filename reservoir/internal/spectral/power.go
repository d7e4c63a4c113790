package spectral

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/internal/kernel"
)

// pack lays out the sparse matrix a in whichever way multiplies faster.
func pack(a *backend.Matrix) kernel.Matrix[float64] {
	k := kernel.Best[float64]()
	if k.SparseCost(a.Rows, len(a.Values))/a.Rows < a.Cols {
		return k.NewSparse(a.Rows, a.Cols, a.RowStart, a.Columns, a.Values)
	}
	values := a.Values
	if len(values) < a.Rows*a.Cols {
		values = make([]float64, a.Rows*a.Cols)
		for _, e := range a.Entries() {
			values[e.Row*a.Cols+e.Col] = e.Value
		}
	}
	return k.NewDense(a.Rows, a.Cols, values)
}

// stride is a number of products that cannot leave the range of a float64.
const stride = 8

// A product stands for Aᵈ. It has either the single factor A, or the d cyclic
// factors of A and then acts on one class of units.
type product struct {
	factors []kernel.Matrix[float64]
	rows    []int // of each factor
	scratch [2][]float64
}

func newProduct(factors ...*backend.Matrix) *product {
	c := new(product)
	for _, f := range factors {
		c.factors, c.rows = append(c.factors, pack(f)), append(c.rows, f.Rows)
	}
	for i := range c.scratch {
		c.scratch[i] = kernel.Aligned[float64](slices.Max(c.rows))
	}
	return c
}

// power overwrites x with the direction of Aᵖx and returns log ‖Aᵖx‖. p is a
// multiple of d, and the entries of A and x are not much above 1.
func (c *product) power(x []float64, p int) (growth float64) {
	from := x
	for k := p - 1; k >= 0; k-- {
		f := k % len(c.factors)
		to := c.scratch[k%2][:c.rows[f]]
		c.factors[f].MulVec(to, from)
		if k%stride == 0 {
			growth += math.Log(normalize(to))
		}
		from = to
	}
	copy(x, from)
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
