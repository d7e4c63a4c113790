package cpu

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/internal/kernel"
	"github.com/echodag/echodag/internal/kernel/team"
	"github.com/echodag/echodag/internal/linalg"
)

// algebra calls work with an engine that suits its cost.
func (d *Device) algebra(cost float64, work func(linalg.Engine[float64])) error {
	return d.share(cost, func(t *team.Team) { work(linalg.Engine[float64]{Kernels: d.wide, Team: t}) })
}

// Gram implements [backend.Algebra].
func (d *Device) Gram(g backend.Buffer, design backend.Design) error {
	first, roots, err := rootWeights(design)
	if err != nil {
		return err
	}
	sum, ok := open[float64](g, design.Cols, design.Cols)
	if !ok {
		return errBuffer
	}
	x, rows, err := openDesign(design, first, roots)
	if err != nil || rows == 0 {
		return err
	}
	n := float64(design.Cols)
	return d.algebra(float64(rows)*n*n/4, func(e linalg.Engine[float64]) { e.Gram(sum, 1, x) })
}

// Cross implements [backend.Algebra].
func (d *Device) Cross(design backend.Design, y *mat.Dense) (*mat.Dense, error) {
	first, roots, err := rootWeights(design)
	if err != nil {
		return nil, err
	}
	targets, err := openHost(y)
	if err != nil {
		return nil, err
	}
	if targets.Rows != design.Rows {
		return nil, fmt.Errorf("cpu: %d rows of targets for %d rows of features", targets.Rows, design.Rows)
	}
	x, rows, err := openDesign(design, first, roots)
	if err != nil {
		return nil, err
	}
	n, k := design.Cols, targets.Cols
	cross := kernel.NewBlock(n, k, make([]float64, n*k))
	if rows > 0 {
		const packing = 6 // the cost of one value
		err = d.algebra(float64(rows)*float64(n)*float64(k+packing), func(e linalg.Engine[float64]) {
			// Targets are few, so the transpose is what fills the panels.
			sum := kernel.NewBlock(k, n, make([]float64, k*n))
			e.Gemm(sum, 1, linalg.Weighted(targets.Sub(first, 0, rows, k), nil, roots), x)
			e.Kernels.Transpose(cross, sum)
		})
	}
	if err != nil {
		return nil, err
	}
	return mat.NewDense(n, k, cross.Data), nil
}

// rootWeights checks a design and returns the square roots of its weights, if
// it has any, from the first row that counts to the last.
func rootWeights(d backend.Design) (first int, roots []float64, err error) {
	if err := d.Check(); err != nil || d.Weights == nil {
		return 0, nil, err
	}
	roots = make([]float64, d.Rows)
	end := 0
	for i, w := range d.Weights {
		if w < 0 || math.IsNaN(w) {
			return 0, nil, fmt.Errorf("cpu: row %d has the weight %v", i, w)
		}
		if w > 0 {
			roots[i], end = math.Sqrt(w), i+1
		}
	}
	first = max(0, slices.IndexFunc(roots, func(root float64) bool { return root > 0 }))
	return first, roots[first:end], nil
}

// openDesign returns the columns of √w·(x−s), over the rows that rootWeights kept.
func openDesign(d backend.Design, first int, roots []float64) (x linalg.Factor[float64], rows int, err error) {
	if rows = d.Rows; roots != nil {
		rows = len(roots)
	}
	if b, ok := open[float64](d.X, d.Rows, d.Cols); ok {
		return linalg.Weighted(b.Sub(first, 0, rows, d.Cols), d.Shift, roots), rows, nil
	}
	if b, ok := open[float32](d.X, d.Rows, d.Cols); ok {
		return linalg.Weighted(b.Sub(first, 0, rows, d.Cols), d.Shift, roots), rows, nil
	}
	return x, 0, errBuffer
}

func openHost(m *mat.Dense) (kernel.Block[float64], error) {
	if m == nil || m.IsEmpty() {
		return kernel.Block[float64]{}, errors.New("cpu: the matrix is empty")
	}
	raw := m.RawMatrix()
	return kernel.Block[float64]{Data: raw.Data, Rows: raw.Rows, Cols: raw.Cols, Stride: raw.Stride}, nil
}

// Cholesky implements [backend.Algebra].
func (d *Device) Cholesky(g backend.Buffer, n int, alpha float64) (pivot float64, err error) {
	a, ok := open[float64](g, n, n)
	if !ok {
		return 0, errBuffer
	}
	diagonal := make([]float64, n)
	for j := range diagonal {
		a.Row(j)[j] += alpha
		diagonal[j] = a.Row(j)[j]
	}
	if err := d.algebra(math.Pow(float64(n), 3)/12, func(e linalg.Engine[float64]) { ok = e.Cholesky(a) }); err != nil {
		return 0, err
	}
	if !ok {
		return 0, backend.ErrNotPositiveDefinite
	}
	pivot = 1
	for j, whole := range diagonal {
		root := a.Row(j)[j]
		pivot = min(pivot, root*root/whole)
	}
	return pivot, nil
}

// Solve implements [backend.Algebra].
func (d *Device) Solve(l backend.Buffer, b *mat.Dense) error {
	rhs, err := openHost(b)
	if err != nil {
		return err
	}
	factor, ok := open[float64](l, rhs.Rows, rhs.Rows)
	if !ok {
		return errBuffer
	}
	return d.algebra(float64(len(factor.Data))*float64(rhs.Cols), func(e linalg.Engine[float64]) { e.Solve(factor, rhs) })
}
