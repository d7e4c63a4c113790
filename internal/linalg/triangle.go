package linalg

import (
	"github.com/echodag/echodag/internal/ints"
	"github.com/echodag/echodag/internal/kernel"
)

// few is the number of right-hand sides that share a pass over a triangle.
const few = 8

// SolveUpper overwrites b with R⁻¹·b, or with R⁻ᵀ·b if transposed, where R is
// the upper triangle of r. A zero on its diagonal gives non-finite values.
func (e Engine[T]) SolveUpper(r, b kernel.Block[T], transposed bool) {
	n := r.Rows
	require(r.Cols == n && b.Rows == n)
	if n <= bundle || b.Cols <= few {
		e.substituteUpper(r, b, transposed)
		return
	}
	k := ints.CeilDiv(n/2, bundle) * bundle
	r1, corner, r2 := r.Sub(0, 0, k, k), r.Sub(0, k, k, n-k), r.Sub(k, k, n-k, n-k)
	b1, b2, coupling := b.Sub(0, 0, k, b.Cols), b.Sub(k, 0, n-k, b.Cols), Columns(corner)
	if !transposed {
		r1, r2, b1, b2, coupling = r2, r1, b2, b1, Rows(corner)
	}
	e.SolveUpper(r1, b1, transposed)
	e.Gemm(b2, -1, coupling, Columns(b1))
	e.SolveUpper(r2, b2, transposed)
}

// substituteUpper is SolveUpper without blocks.
func (e Engine[T]) substituteUpper(r, b kernel.Block[T], transposed bool) {
	e.byColumns(b, func(xs kernel.Block[T]) {
		for step := range r.Rows {
			i := step
			if !transposed {
				i = r.Rows - 1 - step
			}
			pivot, row := r.Row(i)[i], r.Row(i)[i+1:]
			for j := range xs.Rows {
				if x := xs.Row(j); transposed {
					x[i] /= pivot
					e.Kernels.Mix(x[i+1:], -x[i], row, 1, x[i+1:])
				} else {
					x[i] = (x[i] - e.Kernels.Dot(row, x[i+1:])) / pivot
				}
			}
		}
	})
}

// byColumns has update change the columns of b, a few at a time, as the rows
// of xs.
func (e Engine[T]) byColumns(b kernel.Block[T], update func(xs kernel.Block[T])) {
	n := b.Rows
	scratch, release := borrow[T](e.Team.Size() * few * n)
	defer release()
	e.Team.Each(ints.CeilDiv(b.Cols, few), func(part, task int) {
		strip := b.Sub(0, task*few, n, min(few, b.Cols-task*few))
		xs := kernel.NewBlock(strip.Cols, n, scratch[part*few*n:])
		e.Kernels.Transpose(xs, strip)
		update(xs)
		e.Kernels.Transpose(strip, xs)
	})
}

// InvertUpper overwrites the upper triangle of r with its inverse. The values
// below the diagonal are neither read nor written.
func (e Engine[T]) InvertUpper(r kernel.Block[T]) {
	require(r.Cols == r.Rows)
	scratch, release := borrow[T](r.Rows * side)
	defer release()
	// A column of the inverse needs none of the columns to its right.
	for n := r.Rows; n > 0; n -= side {
		j := max(0, n-side)
		x := kernel.NewBlock(n, n-j, scratch)
		clear(x.Data)
		for i := j; i < n; i++ {
			x.Row(i)[i-j] = 1
		}
		e.SolveUpper(r.Sub(0, 0, n, n), x, false)
		for i := range n {
			copy(r.Row(i)[max(i, j):], x.Row(i)[max(i-j, 0):])
		}
	}
}
