package linalg

import (
	"context"

	"github.com/echodag/echodag/internal/ints"
	"github.com/echodag/echodag/internal/kernel"
)

// Fold updates the upper triangle r so that rᵀ·r gains aᵀ·a: it becomes the
// triangle of a Householder QR factorisation of r stacked on a. Its diagonal may
// have either sign, and the values below that are neither read nor written.
// Fold leaves a as it is. It fails only if ctx ends, which spoils r.
func (e Engine[T]) Fold(ctx context.Context, r, a kernel.Block[T]) error {
	n := r.Rows
	require(r.Cols == n && a.Cols == n)
	if a.Rows == 0 {
		return nil
	}
	step := even(a.Rows, slab)
	data, size := ints.CeilDiv(n, bundle)*bundle*step, reflectionsSize(step)
	scratch, release := borrow[T](data + 2*size + e.Team.Size()*workSize)
	defer release()
	work := func(part int) []T { return scratch[data+2*size+part*workSize:] }
	for top := 0; top < a.Rows; top += step {
		x := panels[T]{scratch, e.Kernels.Panel(), n, min(step, a.Rows-top)}
		e.packAll(x, Columns(a), 0, top)
		var h, next reflections[T]
		for j := 0; j < n; j += bundle {
			if err := ctx.Err(); err != nil {
				return err
			}
			// The first task factors the next columns while the others
			// still apply the reflections before.
			h, next = next, newReflections(x.length, scratch[data+j/bundle%2*size:])
			tasks := ints.CeilDiv(n-j, bundle)
			if j == 0 {
				tasks = 1
			}
			e.Team.Each(tasks, func(part, task int) {
				from := j + task*bundle
				for i := from; i < min(from+bundle, n); i += x.width {
					if j > 0 {
						e.reflect(&h, r.Sub(j-bundle, i, bundle, min(x.width, n-i)), x.piece(i, 0, x.length), work(part))
					}
					if task == 0 {
						e.foldPanel(&next, r, i, x.piece(i, 0, x.length), work(part))
					}
				}
			})
		}
	}
	return nil
}

// foldPanel applies h to the panel that lies under r from column i on, and
// extends h by the reflections that then turn the panel to zero.
func (e Engine[T]) foldPanel(h *reflections[T], r kernel.Block[T], i int, panel, work []T) {
	length, k := h.v.Rows, min(e.Kernels.Panel(), r.Cols-i)
	if h.count > 0 {
		e.reflect(h, r.Sub(i-h.count, i, h.count, k), panel, work)
	}
	columns, taus := h.vt.Sub(h.count, 0, k, length), work[:k]
	e.Kernels.Transpose(columns, kernel.NewBlock(length, e.Kernels.Panel(), panel).Sub(0, 0, length, k))
	for j := range k {
		head, v := r.Row(i + j)[i:], columns.Row(j)
		head[j], taus[j] = e.householder(head[j], v)
		for l := j + 1; l < k; l++ {
			x := columns.Row(l)
			w := taus[j] * (head[l] + e.Kernels.Dot(v, x))
			head[l] -= w
			e.Kernels.Mix(x, -w, v, 1, x)
		}
	}
	if i+k < r.Cols {
		e.extend(h, taus, panel, work[kernel.Grain:])
	}
}
