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

// layOut picks the fastest layout, whichever way m is stored.
func layOut[T kernel.Float](set *kernel.Set[T], m *backend.Matrix) kernel.Matrix[T] {
	nonzero := 0
	for _, v := range m.Values {
		if v != 0 {
			nonzero++
		}
	}
	// On a batch, an entry of any other layout takes as long as three dense ones.
	if 3*nonzero/m.Cols < m.Rows {
		s := withoutZeros(m, nonzero)
		if w, ok := set.NewDiagonals(s.Rows, s.Cols, s.RowStart, s.Columns, s.Values); ok {
			return w
		}
		if set.SparseCost(m.Rows, nonzero)/m.Cols < m.Rows {
			return set.NewSparse(s.Rows, s.Cols, s.RowStart, s.Columns, s.Values)
		}
	}
	return set.NewDense(m.Rows, m.Cols, denseValues(m))
}

// withoutZeros returns m in sparse rows that store only its nonzero values.
func withoutZeros(m *backend.Matrix, nonzero int) *backend.Matrix {
	if m.Sparse() && nonzero == len(m.Values) {
		return m
	}
	s := &backend.Matrix{
		Rows: m.Rows, Cols: m.Cols, RowStart: make([]int32, m.Rows+1),
		Columns: make([]int32, 0, nonzero), Values: make([]float64, 0, nonzero),
	}
	for i := range m.Rows {
		m.DoRowNonZero(i, func(_, j int, v float64) { s.Columns, s.Values = append(s.Columns, int32(j)), append(s.Values, v) })
		s.RowStart[i+1] = int32(len(s.Values))
	}
	return s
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
