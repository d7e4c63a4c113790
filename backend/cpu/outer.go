package cpu

import (
	"slices"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/internal/ints"
	"github.com/echodag/echodag/internal/kernel"
	"github.com/echodag/echodag/internal/kernel/team"
	"github.com/echodag/echodag/internal/linalg"
)

// Outer implements [backend.Device].
func (d *Device) Outer(dst backend.Buffer, w backend.Weights, y, x backend.Buffer, rows int) error {
	if w, ok := openWeights[float64](w); ok {
		return outer(d, d.wide, dst, w.matrix, y, x, rows)
	}
	if w, ok := openWeights[float32](w); ok {
		return outer(d, d.narrow, dst, w.matrix, y, x, rows)
	}
	return errWeights
}

func outer[T kernel.Float](d *Device, set *kernel.Set[T], dst backend.Buffer, m *backend.Matrix, y, x backend.Buffer, rows int) error {
	if len(m.Values) == 0 {
		return nil
	}
	sums, ok1 := open[T](dst, 1, len(m.Values))
	ys, ok2 := open[T](y, rows, m.Rows)
	xs, ok3 := open[T](x, rows, m.Cols)
	if x == nil {
		xs, ok3 = kernel.Block[T]{Data: slices.Repeat([]T{1}, m.Cols), Rows: rows, Cols: m.Cols}, true
	}
	if !ok1 || !ok2 || !ok3 {
		return errBuffer
	}
	return d.share(float64(rows)*float64(len(m.Values)), func(t *team.Team) {
		e := linalg.Engine[T]{Kernels: set, Team: t}
		clear(sums.Data)
		switch {
		case m.Sparse():
			sparseOuter(e, sums.Data, m, ys, xs)
		case m.Cols == 1: // the same memory as its transpose, which fills the panels
			e.Gemm(sums, 1, linalg.Columns(xs), linalg.Columns(ys))
		default:
			e.Gemm(kernel.NewBlock(m.Rows, m.Cols, sums.Data), 1, linalg.Columns(ys), linalg.Columns(xs))
		}
	})
}

// sparseOuter adds a dot product of two columns to the sum of each entry of m.
func sparseOuter[T kernel.Float](e linalg.Engine[T], sums []T, m *backend.Matrix, y, x kernel.Block[T]) {
	const depth = 128 // rows that are transposed at once
	left, right := kernel.Aligned[T](m.Rows*min(depth, y.Rows)), kernel.Aligned[T](m.Cols*min(depth, y.Rows))
	for top := 0; top < y.Rows; top += depth {
		k := min(depth, y.Rows-top)
		yt, xt := kernel.NewBlock(m.Rows, k, left), kernel.NewBlock(m.Cols, k, right)
		e.Kernels.Transpose(yt, y.Sub(top, 0, k, m.Rows))
		e.Kernels.Transpose(xt, x.Sub(top, 0, k, m.Cols))
		e.Team.Each(ints.CeilDiv(m.Rows, kernel.Grain), func(_, task int) {
			for i := task * kernel.Grain; i < min(m.Rows, (task+1)*kernel.Grain); i++ {
				for p := m.RowStart[i]; p < m.RowStart[i+1]; p++ {
					sums[p] += e.Kernels.Dot(yt.Row(i), xt.Row(int(m.Columns[p])))
				}
			}
		})
	}
}
