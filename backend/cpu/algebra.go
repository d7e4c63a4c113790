package cpu

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/internal/ints"
	"github.com/echodag/echodag/internal/kernel"
	"github.com/echodag/echodag/internal/kernel/team"
	"github.com/echodag/echodag/internal/linalg"
)

var _ backend.Host = (*Device)(nil)

// Threads implements [backend.Host].
func (d *Device) Threads() int { return min(d.threads, maxThreads) }

// algebra calls work with an engine that suits its cost.
func algebra[T kernel.Float](d *Device, set *kernel.Set[T], cost float64, work func(linalg.Engine[T])) error {
	return d.share(cost, func(t *team.Team) { work(linalg.Engine[T]{Kernels: set, Team: t}) })
}

func isNarrow(b backend.Buffer) bool {
	_, narrow := b.(*buffer[float32])
	return narrow
}

// Gram implements [backend.Algebra].
func (d *Device) Gram(g backend.Buffer, design backend.Design) error {
	if isNarrow(g) {
		return gram(d, d.narrow, g, design)
	}
	return gram(d, d.wide, g, design)
}

func gram[T kernel.Float](d *Device, set *kernel.Set[T], g backend.Buffer, design backend.Design) error {
	first, roots, err := rootWeights(design)
	if err != nil {
		return err
	}
	sum, ok := open[T](g, design.Cols, design.Cols)
	if !ok {
		return errBuffer
	}
	x, rows, err := openDesign[T](design, first, roots)
	if err != nil || rows == 0 {
		return err
	}
	n := float64(design.Cols)
	return algebra(d, set, float64(rows)*n*n/4, func(e linalg.Engine[T]) { e.Gram(sum, 1, x) })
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
	x, rows, err := openDesign[float64](design, first, roots)
	if err != nil {
		return nil, err
	}
	n, k := design.Cols, targets.Cols
	cross := kernel.NewBlock(n, k, make([]float64, n*k))
	if rows > 0 {
		const packing = 6 // the cost of one value
		err = algebra(d, d.wide, float64(rows)*float64(n)*float64(k+packing), func(e linalg.Engine[float64]) {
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

// Multiply implements [backend.Algebra].
func (d *Device) Multiply(design backend.Design, m *mat.Dense) (*mat.Dense, error) {
	if err := design.Check(); err != nil {
		return nil, err
	}
	if right, err := openHost(m); err != nil || right.Rows != design.Cols {
		return nil, fmt.Errorf("cpu: a product with %d features needs a matrix of as many rows", design.Cols)
	}
	if isNarrow(design.X) {
		return product[float32](d, design, m)
	}
	return product[float64](d, design, m)
}

// product shifts a strip of rows at a time, which then is still in the cache.
func product[S kernel.Float](d *Device, design backend.Design, m *mat.Dense) (*mat.Dense, error) {
	const strip = 16
	x, ok := open[S](design.X, design.Rows, design.Cols)
	if !ok {
		return nil, errBuffer
	}
	n, k := m.Dims()
	right := d.wide.NewDense(k, n, mat.DenseCopyOf(m.T()).RawMatrix().Data)
	y := kernel.NewBlock(x.Rows, k, make([]float64, x.Rows*k))
	return mat.NewDense(y.Rows, k, y.Data), d.share(float64(x.Rows)*float64(n)*float64(k+2), func(t *team.Team) {
		strips := ints.CeilDiv(x.Rows, strip)
		scratch := kernel.Aligned[float64](min(t.Size(), strips) * strip * n)
		t.Each(strips, func(part, i int) {
			shifted := kernel.NewBlock(min(strip, x.Rows-i*strip), n, scratch[part*strip*n:])
			kernel.Convert(shifted.Data, x.Data[i*strip*n:][:len(shifted.Data)])
			for r := 0; design.Shift != nil && r < shifted.Rows; r++ {
				d.wide.Mix(shifted.Row(r), 1, shifted.Row(r), -1, design.Shift)
			}
			right.Mul(y.Sub(i*strip, 0, shifted.Rows, k), shifted, 0, k, nil)
		})
	})
}

// rounded returns x in another precision, and nil for nil.
func rounded[T, S kernel.Float](x []S) []T {
	if same, ok := any(x).([]T); ok || x == nil {
		return same
	}
	y := make([]T, len(x))
	kernel.Convert(y, x)
	return y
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
func openDesign[T kernel.Float](d backend.Design, first int, roots []float64) (x linalg.Factor[T], rows int, err error) {
	if rows = d.Rows; roots != nil {
		rows = len(roots)
	}
	if b, ok := open[float64](d.X, d.Rows, d.Cols); ok {
		return linalg.Weighted(b.Sub(first, 0, rows, d.Cols), rounded[T](d.Shift), rounded[T](roots)), rows, nil
	}
	if b, ok := open[float32](d.X, d.Rows, d.Cols); ok {
		return linalg.Weighted(b.Sub(first, 0, rows, d.Cols), rounded[T](d.Shift), rounded[T](roots)), rows, nil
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
