package backendtest

import (
	"iter"
	"math"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/lapack/lapack64"
	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/backend"
)

type weightedRow struct {
	weight float64
	x      []float64
}

// shiftedRows yields the rows of d that have weight, less the shift.
func shiftedRows(d backend.Design) iter.Seq2[int, weightedRow] {
	return func(yield func(int, weightedRow) bool) {
		for r := range d.Rows {
			row := weightedRow{1, slices.Clone(open(d.X).data[r*d.Cols:][:d.Cols])}
			if d.Weights != nil {
				row.weight = d.Weights[r]
			}
			if d.Shift != nil {
				floats.Sub(row.x, d.Shift)
			}
			if row.weight != 0 && !yield(r, row) {
				return
			}
		}
	}
}

// Gram implements [backend.Algebra].
func (*Reference) Gram(g backend.Buffer, d backend.Design) error {
	if err := d.Check(); err != nil {
		return err
	}
	for _, row := range shiftedRows(d) {
		for i, v := range row.x {
			floats.AddScaled(open(g).data[i*d.Cols:][:i+1], row.weight*v, row.x[:i+1])
		}
	}
	return nil
}

// Cross implements [backend.Algebra].
func (*Reference) Cross(d backend.Design, y *mat.Dense) (*mat.Dense, error) {
	if err := d.Check(); err != nil {
		return nil, err
	}
	sum := mat.NewDense(d.Cols, y.RawMatrix().Cols, nil)
	for r, row := range shiftedRows(d) {
		for i, v := range row.x {
			floats.AddScaled(sum.RawRowView(i), row.weight*v, y.RawRowView(r))
		}
	}
	return sum, nil
}

// Multiply implements [backend.Algebra].
func (*Reference) Multiply(d backend.Design, m *mat.Dense) (*mat.Dense, error) {
	if err := d.Check(); err != nil {
		return nil, err
	}
	_, cols := m.Dims()
	// No caller may rely on the rows that have no weight.
	product := mat.NewDense(d.Rows, cols, slices.Repeat([]float64{math.NaN()}, d.Rows*cols))
	for r, row := range shiftedRows(d) {
		clear(product.RawRowView(r))
		for i, v := range row.x {
			floats.AddScaled(product.RawRowView(r), v, m.RawRowView(i))
		}
	}
	return product, nil
}

// Cholesky implements [backend.Algebra].
func (*Reference) Cholesky(g backend.Buffer, n int, alpha float64) (pivot float64, err error) {
	a := open(g).data
	pivot = 1
	for i := range n {
		for j := range i {
			a[i*n+j] = (a[i*n+j] - floats.Dot(a[i*n:][:j], a[j*n:][:j])) / a[j*n+j]
		}
		whole := a[i*n+i] + alpha
		rest := whole - floats.Dot(a[i*n:][:i], a[i*n:][:i])
		if !(rest > 0) || math.IsInf(rest, 0) {
			return 0, backend.ErrNotPositiveDefinite
		}
		a[i*n+i], pivot = math.Sqrt(rest), min(pivot, rest/whole)
	}
	return pivot, nil
}

// Solve implements [backend.Algebra].
func (*Reference) Solve(l backend.Buffer, b *mat.Dense) error {
	n, _ := b.Dims()
	lower := blas64.Triangular{Uplo: blas.Lower, Diag: blas.NonUnit, N: n, Stride: n, Data: open(l).data}
	lapack64.Potrs(lower, b.RawMatrix())
	return nil
}

// Invert implements [backend.Algebra].
func (*Reference) Invert(l backend.Buffer, n int) (*mat.Dense, error) {
	upper := mat.NewTriDense(n, mat.Upper, nil)
	upper.Copy(mat.NewDense(n, n, open(l).data[:n*n]).T())
	lapack64.Trtri(upper.RawTriangular())
	return mat.DenseCopyOf(upper), nil
}
