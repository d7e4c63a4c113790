package cuda

import (
	"fmt"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/backend/cuda/internal/driver"
	"github.com/echodag/echodag/backend/cuda/internal/kernel"
)

// A matrix is stored row by row, on the GPU for kernels and on the host for planning.
type matrix struct {
	host *backend.Matrix
	gpu  kernel.Matrix
}

// place copies m to memory that belongs to r.
func (t *task) place(r *resource, m *backend.Matrix) matrix {
	gpu := kernel.Matrix{Cols: m.Cols}
	t.keep(r, func() {
		gpu.Values = t.stage(encode(r.precision, m.Values))
		gpu.Starts, gpu.Columns = t.stage(kernel.Bytes(m.RowStart)), t.stage(kernel.Bytes(m.Columns))
	})
	if !t.ok() {
		return matrix{}
	}
	return matrix{m, gpu}
}

type weights struct {
	resource
	straight   matrix
	transposed matrix // made when a program first needs it
}

func (w *weights) Dims() (rows, cols int) { return w.straight.host.Dims() }

// Weights implements [backend.Device].
func (d *Device) Weights(p backend.Precision, m *backend.Matrix) (backend.Weights, error) {
	// A kernel that follows a bad index ends all GPU work of the process.
	if err := m.Check(); err != nil {
		return nil, wrap(err)
	}
	w := &weights{resource: resource{device: d, precision: p}}
	if err := d.do(func(t *task) { w.straight = t.place(&w.resource, m) }); err != nil {
		return nil, err
	}
	return w, nil
}

// matrix returns w or its transpose.
func (t *task) matrix(w backend.Weights, transposed bool) matrix {
	own, ok := w.(*weights)
	if !ok {
		t.fail(errForeign)
	}
	if !ok || !t.use(&own.resource) {
		return matrix{}
	}
	if !transposed {
		return own.straight
	}
	if own.transposed.host == nil {
		own.transposed = t.place(&own.resource, own.straight.host.Transposed())
	}
	return own.transposed
}

// vector returns all values of a column, even if it is stored without its zeros.
func (t *task) vector(w backend.Weights) driver.Pointer {
	m := t.matrix(w, false)
	if t.ok() && m.host.Sparse() {
		return t.stage(encode(w.Precision(), backend.Dense(m.host).Values))
	}
	return m.gpu.Values
}

// Outer implements [backend.Device].
func (d *Device) Outer(dst backend.Buffer, w backend.Weights, y, x backend.Buffer, rows int) error {
	return d.do(func(t *task) {
		m := t.matrix(w, false)
		if !t.ok() {
			return
		}
		p, host := w.Precision(), m.host
		out, left := t.view(dst, p, len(host.Values), 1), t.view(y, p, rows, host.Rows)
		var right kernel.View
		switch {
		case x != nil:
			right = t.view(x, p, rows, host.Cols)
		case host.Cols == 1:
			right.Data = t.stage(encode(p, []float64{1}))
		default:
			t.fail(fmt.Errorf("a column of ones is too narrow for weights with %d columns", host.Cols))
		}
		if host.Sparse() {
			t.launch(kernel.SparseOuter{
				Dst: out.Data, Y: left, X: right, W: m.gpu, Rows: rows, Width: host.Rows, Entries: len(host.Values),
			}.Launch(p))
			return
		}
		out.Stride = host.Cols
		t.multiply(kernel.Multiply{
			A: left.ByColumns(), B: right.ByColumns(), Depth: rows,
			Sum: kernel.Sum{Out: out, M: host.Rows, N: host.Cols, Scale: 1},
		}, p, p, p)
	})
}
