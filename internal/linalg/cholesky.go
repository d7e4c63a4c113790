package linalg

import (
	"math"

	"github.com/echodag/echodag/internal/ints"
	"github.com/echodag/echodag/internal/kernel"
)

// Cholesky overwrites the lower triangle of the symmetric matrix a with L,
// where L·Lᵀ = a. The values above the diagonal have no effect, and may change.
// It reports false, and stops, at a pivot that is not positive and finite.
func (e Engine[T]) Cholesky(a kernel.Block[T]) (ok bool) {
	n := a.Rows
	require(a.Cols == n)
	scratch, release := borrow[T](n / side * side * side)
	defer release()
	for j := 0; ; j += side {
		k := min(side, n-j)
		corner, rest := a.Sub(j, j, k, k), n-j-k
		if !e.factorCorner(corner) {
			return false
		}
		if rest == 0 {
			return true
		}
		// L₂₁ = A₂₁·L₁₁⁻ᵀ is solved as panels, which A₂₂ − L₂₁·L₂₁ᵀ needs too.
		below := panels[T]{scratch, e.Kernels.Panel(), rest, k}
		e.Team.Each(ints.CeilDiv(rest, below.width), func(_, task int) {
			i := task * below.width
			strip, panel := a.Sub(j+k+i, j, min(below.width, rest-i), k), below.piece(i, 0, k)
			e.Kernels.PackTransposed(panel, strip)
			e.solvePanel(corner, panel)
			e.Kernels.Transpose(strip, kernel.NewBlock(k, below.width, panel).Sub(0, 0, k, strip.Rows))
		})
		e.addTriangle(a.Sub(j+k, j+k, rest, rest), -1, below)
	}
}

// factorCorner is Cholesky without blocks.
func (e Engine[T]) factorCorner(a kernel.Block[T]) (ok bool) {
	for j := range a.Rows {
		known := a.Row(j)[:j]
		pivot := float64(a.Row(j)[j] - e.Kernels.Dot(known, known))
		if math.IsNaN(pivot) || pivot <= 0 || math.IsInf(pivot, 1) {
			return false
		}
		root := T(math.Sqrt(pivot))
		a.Row(j)[j] = root
		for i := j + 1; i < a.Rows; i++ {
			row := a.Row(i)
			row[j] = (row[j] - e.Kernels.Dot(row[:j], known)) / root
		}
	}
	return true
}

// solvePanel overwrites a panel b with L⁻¹·b.
func (e Engine[T]) solvePanel(l kernel.Block[T], b []T) {
	const group = 8 // rows that take the rows before them in one product
	x := kernel.NewBlock(l.Rows, e.Kernels.Panel(), b)
	for top := 0; top < l.Rows; top += group {
		rows := min(group, l.Rows-top)
		if top > 0 {
			e.Kernels.AddProduct(x.Sub(top, 0, rows, x.Cols), -1, l.Sub(top, 0, rows, top), b)
		}
		for i := top; i < top+rows; i++ {
			if i > top {
				e.Kernels.AddProduct(x.Sub(i, 0, 1, x.Cols), -1, l.Sub(i, top, 1, i-top), b[top*x.Cols:])
			}
			e.Kernels.Scale(x.Row(i), 1/l.Row(i)[i], x.Row(i))
		}
	}
}

// Solve overwrites b with (L·Lᵀ)⁻¹·b, for l from Cholesky.
func (e Engine[T]) Solve(l, b kernel.Block[T]) {
	n := l.Rows
	require(l.Cols == n && b.Rows == n)
	e.byColumns(b, func(xs kernel.Block[T]) {
		for i := range n {
			for r := range xs.Rows {
				x, row := xs.Row(r), l.Row(i)
				x[i] = (x[i] - e.Kernels.Dot(row[:i], x[:i])) / row[i]
			}
		}
		for i := n - 1; i >= 0; i-- {
			for r := range xs.Rows {
				x, row := xs.Row(r), l.Row(i)
				x[i] /= row[i]
				e.Kernels.Mix(x[:i], -x[i], row[:i], 1, x[:i])
			}
		}
	})
}
