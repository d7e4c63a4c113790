package linalg

import "github.com/echodag/echodag/internal/kernel"

// A Factor is an operand of a product: a list of vectors of one length.
type Factor[T kernel.Float] interface {
	dims() (vectors, length int)

	// pack makes a panel of n vectors from the j-th on, with k values of
	// each from the p-th on.
	pack(set *kernel.Set[T], dst []T, j, n, p, k int)
}

// Rows returns the rows of b as a Factor.
func Rows[T kernel.Float](b kernel.Block[T]) Factor[T] { return rows[T]{b} }

type rows[T kernel.Float] struct{ kernel.Block[T] }

func (f rows[T]) dims() (vectors, length int) { return f.Rows, f.Cols }

func (f rows[T]) pack(set *kernel.Set[T], dst []T, j, n, p, k int) {
	set.PackTransposed(dst, f.Sub(j, p, n, k))
}

// Columns returns the columns of b as a Factor.
func Columns[T kernel.Float](b kernel.Block[T]) Factor[T] { return Weighted[T](b, nil, nil) }

// Weighted returns the columns of (b[p][j] − shift[j])·scale[p], computed in
// precision T, as a Factor. A nil shift or scale is left out. A row whose scale
// is zero becomes zero whatever it holds.
func Weighted[T, S kernel.Float](b kernel.Block[S], shift, scale []T) Factor[T] {
	return &columns[T, S]{b, shift, scale}
}

type columns[T, S kernel.Float] struct {
	kernel.Block[S]
	shift, scale []T
}

func (f *columns[T, S]) dims() (vectors, length int) { return f.Cols, f.Rows }

func (f *columns[T, S]) pack(set *kernel.Set[T], dst []T, j, n, p, k int) {
	part, panel := f.Sub(p, j, k, n), kernel.NewBlock(k, set.Panel(), dst)
	src, same := any(part).(kernel.Block[T])
	if !same {
		src = panel.Sub(0, 0, k, n)
		for i := range k {
			kernel.Convert(src.Row(i), part.Row(i))
		}
	}
	scale := window(f.scale, p, k)
	set.Pack(dst, src, window(f.shift, j, n), scale)
	for i, s := range scale {
		if s == 0 {
			clear(panel.Row(i))
		}
	}
}

func window[T kernel.Float](x []T, start, n int) []T {
	if x == nil {
		return nil
	}
	return x[start : start+n]
}
