package linalg

import (
	"github.com/echodag/echodag/internal/ints"
	"github.com/echodag/echodag/internal/kernel"
)

// Gemm adds α·⟨a[i], b[j]⟩ to each c[i][j]. So Rows(A) and Columns(B) add α·A·B,
// Columns(A) and Columns(B) add α·Aᵀ·B, and Rows(A) and Rows(B) add α·A·Bᵀ. The
// factors must not overlap c. If one has few vectors, it is best given as a.
func (e Engine[T]) Gemm(c kernel.Block[T], alpha T, a, b Factor[T]) {
	m, n, length := a.vectors, b.vectors, a.length
	require(c.Rows == m && c.Cols == n && b.length == length)

	step := even(length, slab)
	shared, own := ints.CeilDiv(min(m, most), side)*side*step, side*min(step, depth)
	scratch, release := borrow[T](shared + e.Team.Size()*own)
	defer release()
	across, width := ints.CeilDiv(n, side), e.blockWidth(n)
	for top := 0; top < m; top += most {
		for p := 0; p < length; p += step {
			left := panels[T]{scratch, e.Kernels.Panel(), min(most, m-top), min(step, length-p)}
			e.packAll(left, a, top, p)
			e.Team.Each(ints.CeilDiv(left.vectors, tall)*across, func(part, task int) {
				i, j := task/across*tall, task%across*width
				block := c.Sub(top+i, j, min(tall, left.vectors-i), min(width, n-j))
				for q, k := 0, even(left.length, depth); q < left.length; q += k {
					right := panels[T]{scratch[shared+part*own:], left.width, block.Cols, min(k, left.length-q)}
					e.pack(right, b, j, p+q)
					for r := 0; r < block.Rows; r += left.width {
						strip := block.Sub(r, 0, min(left.width, block.Rows-r), block.Cols)
						e.addStrip(strip, alpha, left.piece(i+r, q, right.length), right, 0)
					}
				}
			})
		}
	}
}

// Gram adds α·⟨a[i], a[j]⟩ to c[i][j] for j ≤ i. It may also change the values
// above the diagonal.
func (e Engine[T]) Gram(c kernel.Block[T], alpha T, a Factor[T]) {
	n, length := a.vectors, a.length
	require(c.Rows == n && c.Cols == n)
	step := even(length, slab)
	scratch, release := borrow[T](ints.CeilDiv(n, side) * side * step)
	defer release()
	for p := 0; p < length; p += step {
		packed := panels[T]{scratch, e.Kernels.Panel(), n, min(step, length-p)}
		e.packAll(packed, a, 0, p)
		e.addTriangle(c, alpha, packed)
	}
}

// panels is a packed Factor: consecutive panels of width vectors each.
type panels[T kernel.Float] struct {
	data                   []T
	width, vectors, length int
}

// piece returns k rows, from the p-th on, of the panel that starts at vector j.
func (a panels[T]) piece(j, p, k int) []T { return a.data[j*a.length+p*a.width:][:k*a.width] }

// block returns at most n vectors, from the j-th on.
func (a panels[T]) block(j, n int) panels[T] {
	return panels[T]{a.data[j*a.length:], a.width, min(n, a.vectors-j), a.length}
}

// pack fills dst from f, starting at value p of vector j.
func (e Engine[T]) pack(dst panels[T], f Factor[T], j, p int) {
	for q := 0; q < dst.length; q += depth {
		k := min(depth, dst.length-q)
		for i := 0; i < dst.vectors; i += dst.width {
			f.pack(e.Kernels, dst.piece(i, q, k), j+i, min(dst.width, dst.vectors-i), p+q, k)
		}
	}
}

// packAll is pack on all threads.
func (e Engine[T]) packAll(dst panels[T], f Factor[T], j, p int) {
	width := e.blockWidth(dst.vectors)
	e.Team.Each(ints.CeilDiv(dst.vectors, width), func(_, i int) { e.pack(dst.block(i*width, width), f, j+i*width, p) })
}

// blockWidth cuts n vectors into as few blocks as side does, of whole panels and
// as equal as can be.
func (e Engine[T]) blockWidth(n int) int {
	return ints.CeilDiv(even(max(n, 1), side), e.Kernels.Panel()) * e.Kernels.Panel()
}

// addStrip adds α·aᵀ·b to c, for one panel a and as many rows of b from the
// p-th on.
func (e Engine[T]) addStrip(c kernel.Block[T], alpha T, a []T, b panels[T], p int) {
	k := len(a) / b.width
	for j := 0; j < c.Cols; j += b.width {
		e.Kernels.AddPanels(c.Sub(0, j, c.Rows, min(b.width, c.Cols-j)), alpha, a, b.piece(j, p, k))
	}
}

// addTriangle is Gram of a packed factor.
func (e Engine[T]) addTriangle(c kernel.Block[T], alpha T, a panels[T]) {
	n, height := ints.CeilDiv(a.vectors, side), side
	if n <= 4 { // so few blocks would share out unevenly
		height = a.width
	}
	down := ints.CeilDiv(a.vectors, height)
	e.Team.Each(down*n, func(_, task int) {
		top, j := (down-1-task/n)*height, task%n*side
		if j > top {
			return
		}
		right := a.block(j, side)
		for p, k := 0, even(a.length, depth); p < a.length; p += k {
			for i := top; i < min(top+height, a.vectors); i += a.width {
				rows := min(a.width, a.vectors-i)
				strip := c.Sub(i, j, rows, min(side, i+rows-j))
				e.addStrip(strip, alpha, a.piece(i, p, min(k, a.length-p)), right, p)
			}
		}
	})
}
