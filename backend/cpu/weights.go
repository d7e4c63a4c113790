package cpu

import (
	"errors"
	"fmt"
	"sync"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/internal/kernel"
)

// weights builds each layout on first use, since most matrices need only one.
type weights[T kernel.Float] struct {
	rows, cols int
	matrix     *backend.Matrix // nil once freed

	plain, transposed func() kernel.Matrix[T]
	values            func() []T // dense, row by row
}

func (w *weights[T]) Dims() (rows, cols int)     { return w.rows, w.cols }
func (*weights[T]) Precision() backend.Precision { return precisionOf[T]() }
func (w *weights[T]) Free()                      { *w = weights[T]{rows: w.rows, cols: w.cols} }

// openWeights returns w if it is ours and not freed.
func openWeights[T kernel.Float](w backend.Weights) (*weights[T], bool) {
	own, ok := w.(*weights[T])
	return own, ok && own.matrix != nil
}

// Weights implements [backend.Device]. It refuses a matrix that fails
// [backend.Matrix.Check].
func (d *Device) Weights(p backend.Precision, m *backend.Matrix) (backend.Weights, error) {
	if m == nil {
		return nil, errors.New("cpu: the matrix is nil")
	}
	if err := m.Check(); err != nil {
		return nil, fmt.Errorf("cpu: %w", err)
	}
	switch p {
	case backend.Float64:
		return newWeights(d.wide, m), nil
	case backend.Float32:
		return newWeights(d.narrow, m), nil
	}
	return nil, errPrecision
}

func newWeights[T kernel.Float](set *kernel.Set[T], m *backend.Matrix) *weights[T] {
	return &weights[T]{
		rows: m.Rows, cols: m.Cols, matrix: m,
		plain:      sync.OnceValue(func() kernel.Matrix[T] { return layOut(set, m) }),
		transposed: sync.OnceValue(func() kernel.Matrix[T] { return layOut(set, m.Transposed()) }),
		values: sync.OnceValue(func() []T {
			values := kernel.Aligned[T](m.Rows * m.Cols)
			kernel.Convert(values, denseValues(m))
			return values
		}),
	}
}

// layOut picks the faster layout, whichever way m is stored.
func layOut[T kernel.Float](set *kernel.Set[T], m *backend.Matrix) kernel.Matrix[T] {
	nonzero := 0
	for _, v := range m.Values {
		if v != 0 {
			nonzero++
		}
	}
	if set.SparseCost(m.Rows, nonzero)/m.Cols >= m.Rows {
		return set.NewDense(m.Rows, m.Cols, denseValues(m))
	}
	if m.Sparse() && nonzero == len(m.Values) {
		return set.NewSparse(m.Rows, m.Cols, m.RowStart, m.Columns, m.Values)
	}
	rowStart, columns, values := make([]int32, m.Rows+1), make([]int32, 0, nonzero), make([]float64, 0, nonzero)
	for _, e := range m.Entries() {
		if e.Value != 0 {
			rowStart[e.Row+1]++
			columns, values = append(columns, int32(e.Col)), append(values, e.Value)
		}
	}
	for i := range m.Rows {
		rowStart[i+1] += rowStart[i]
	}
	return set.NewSparse(m.Rows, m.Cols, rowStart, columns, values)
}

func denseValues(m *backend.Matrix) []float64 {
	if !m.Sparse() {
		return m.Values
	}
	values := make([]float64, m.Rows*m.Cols)
	for _, e := range m.Entries() {
		values[e.Row*m.Cols+e.Col] = e.Value
	}
	return values
}
