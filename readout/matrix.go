package readout

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/internal/kernel"
	"github.com/echodag/echodag/readout/internal/host"
)

var kernels = kernel.Best[float64]()

// length returns the Euclidean norm, without overflow or underflow on the way.
func length(x []float64) float64 {
	if squares := kernels.Dot(x, x); squares > 0x1p-900 && squares < 0x1p900 {
		return math.Sqrt(squares)
	}
	return floats.Norm(x, 2)
}

// norm returns the Frobenius norm.
func norm(m *mat.Dense) (sum float64) {
	raw := m.RawMatrix()
	if raw.Stride == raw.Cols {
		return length(raw.Data[:raw.Rows*raw.Cols])
	}
	for i := range raw.Rows {
		sum = math.Hypot(sum, length(m.RawRowView(i)))
	}
	return sum
}

// part returns a view of the rows [i, k) and the columns [j, l) of m.
func part(m *mat.Dense, i, k, j, l int) *mat.Dense { return m.Slice(i, k, j, l).(*mat.Dense) }

// values returns all of a matrix that is no view.
func values(m *mat.Dense) []float64 { return m.RawMatrix().Data }

// shifted returns a copy of m with shift taken from each row.
func shifted(m mat.Matrix, shift []float64) *mat.Dense {
	d := mat.DenseCopyOf(m)
	for i := range d.RawMatrix().Rows {
		floats.Sub(d.RawRowView(i), shift)
	}
	return d
}

// scaledIdentity returns v·I of order n.
func scaledIdentity(n int, v float64) *mat.Dense {
	m := mat.NewDense(n, n, nil)
	for i := range n {
		m.Set(i, i, v)
	}
	return m
}

// mirror copies the lower triangle of a square matrix to the upper.
func mirror(m *mat.Dense) {
	n, a := m.RawMatrix().Rows, values(m)
	for i := range n {
		for j := range i {
			a[j*n+i] = a[i*n+j]
		}
	}
}

// pivotRatio returns the greatest magnitude on the diagonal of a triangle over
// the least. Its condition number is no smaller.
func pivotRatio(r *mat.Dense) float64 {
	least, greatest := math.Inf(1), 0.0
	for i := range r.RawMatrix().Rows {
		v := math.Abs(r.At(i, i))
		least, greatest = min(least, v), max(greatest, v)
	}
	if least == 0 {
		return math.Inf(1)
	}
	return greatest / least
}

// transposed returns a copy of mᵀ.
func transposed(m *mat.Dense) *mat.Dense {
	rows, cols := m.Dims()
	t := mat.NewDense(cols, rows, nil)
	kernels.Transpose(host.Block(t), host.Block(m))
	return t
}

func columnNorms(m *mat.Dense) []float64 {
	columns := transposed(m)
	sizes := make([]float64, columns.RawMatrix().Rows)
	for j := range sizes {
		sizes[j] = length(columns.RawRowView(j))
	}
	return sizes
}
