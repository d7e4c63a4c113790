package cpu

import (
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/internal/kernel"
	"github.com/echodag/echodag/internal/linalg"
)

// costOfTriangle is that of factoring or inverting a triangle of order n.
func costOfTriangle(n int) float64 { return math.Pow(float64(n), 3) / 12 }

// Cholesky implements [backend.Algebra].
func (d *Device) Cholesky(g backend.Buffer, n int, alpha float64) (pivot float64, err error) {
	if isNarrow(g) {
		return cholesky(d, d.narrow, g, n, float32(alpha))
	}
	return cholesky(d, d.wide, g, n, alpha)
}

func cholesky[T kernel.Float](d *Device, set *kernel.Set[T], g backend.Buffer, n int, alpha T) (pivot float64, err error) {
	a, ok := open[T](g, n, n)
	if !ok {
		return 0, errBuffer
	}
	diagonal := make([]T, n)
	for j := range diagonal {
		a.Row(j)[j] += alpha
		diagonal[j] = a.Row(j)[j]
	}
	if err := algebra(d, set, costOfTriangle(n), func(e linalg.Engine[T]) { ok = e.Cholesky(a) }); err != nil {
		return 0, err
	}
	if !ok {
		return 0, backend.ErrNotPositiveDefinite
	}
	pivot = 1
	for j, whole := range diagonal {
		root := a.Row(j)[j]
		pivot = min(pivot, float64(root*root/whole))
	}
	return pivot, nil
}

// Solve implements [backend.Algebra].
func (d *Device) Solve(l backend.Buffer, b *mat.Dense) error {
	if _, err := openHost(b); err != nil {
		return err
	}
	if isNarrow(l) {
		return solve(d, d.narrow, l, b)
	}
	return solve(d, d.wide, l, b)
}

func solve[T kernel.Float](d *Device, set *kernel.Set[T], l backend.Buffer, b *mat.Dense) error {
	n, k := b.Dims()
	factor, ok := open[T](l, n, n)
	if !ok {
		return errBuffer
	}
	x := kernel.NewBlock(n, k, rounded[T](mat.DenseCopyOf(b).RawMatrix().Data))
	err := algebra(d, set, float64(n*n)*float64(k), func(e linalg.Engine[T]) { e.Solve(factor, x) })
	b.Copy(mat.NewDense(n, k, rounded[float64](x.Data)))
	return err
}

// Invert implements [backend.Algebra].
func (d *Device) Invert(l backend.Buffer, n int) (*mat.Dense, error) {
	if isNarrow(l) {
		return invert(d, d.narrow, l, n)
	}
	return invert(d, d.wide, l, n)
}

func invert[T kernel.Float](d *Device, set *kernel.Set[T], l backend.Buffer, n int) (*mat.Dense, error) {
	factor, ok := open[T](l, n, n)
	if !ok {
		return nil, errBuffer
	}
	upper := kernel.NewBlock(n, n, make([]T, n*n))
	set.Transpose(upper, factor)
	for i := range n {
		clear(upper.Row(i)[:i])
	}
	if err := algebra(d, set, costOfTriangle(n), func(e linalg.Engine[T]) { e.InvertUpper(upper) }); err != nil {
		return nil, err
	}
	return mat.NewDense(n, n, rounded[float64](upper.Data)), nil
}
