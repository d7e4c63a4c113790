package linalg

import "github.com/echodag/echodag/internal/kernel"

// A Factor is an operand of a product: a list of vectors of one length.
type Factor[T kernel.Float] struct {
	vectors, length int

	// pack makes a panel of n vectors from the j-th on, with k values of
	// each from the p-th on.
	pack func(set *kernel.Set[T], dst []T, j, n, p, k int)
}

// Rows returns the rows of b as a Factor.
func Rows[T kernel.Float](b kernel.Block[T]) Factor[T] {
	return Factor[T]{b.Rows, b.Cols, func(set *kernel.Set[T], dst []T, j, n, p, k int) {
		set.PackTransposed(dst, b.Sub(j, p, n, k))
	}}
}

// Columns returns the columns of b as a Factor.
func Columns[T kernel.Float](b kernel.Block[T]) Factor[T] { return Weighted[T](b, nil, nil) }

// Weighted returns the columns of (b[p][j] − shift[j])·scale[p], computed in
// precision T, as a Factor. A nil shift or scale is left out. A row whose scale
// is zero becomes zero whatever it holds.
func Weighted[T, S kernel.Float](b kernel.Block[S], shift, scale []T) Factor[T] {
	same, ready := any(b).(kernel.Block[T])
	return Factor[T]{b.Cols, b.Rows, func(set *kernel.Set[T], dst []T, j, n, p, k int) {
		panel := kernel.NewBlock(k, set.Panel(), dst)
		src := panel.Sub(0, 0, k, n)
		if ready {
			src = same.Sub(p, j, k, n)
		} else {
			for i := range k {
				kernel.Convert(src.Row(i), b.Row(p + i)[j:j+n])
			}
		}
		factors := window(scale, p, k)
		set.Pack(dst, src, window(shift, j, n), factors)
		for i, f := range factors {
			if f == 0 {
				clear(panel.Row(i))
			}
		}
	}}
}

func window[T kernel.Float](x []T, start, n int) []T {
	if x == nil {
		return nil
	}
	return x[start : start+n]
}
