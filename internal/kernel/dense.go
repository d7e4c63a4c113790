package kernel

import "github.com/echodag/echodag/internal/ints"

// Grain is the number of rows of a [Matrix] that are computed together. It is
// a whole number of cache lines, so threads that share a product by grains do
// not write to the same line of an aligned result.
const Grain = 48

// A Matrix is a read-only matrix W, laid out for products. A zero of W may or
// may not be multiplied, so a non-finite operand may turn any value of the
// result to NaN.
type Matrix[T Float] interface {
	// MulVec sets y = W·x. The two must not overlap.
	MulVec(y, x []T)

	// Mul sets columns lo to hi−1 of y to those of x·Wᵀ, with the bits that
	// MulVec gives for each row. Both bounds are multiples of Grain or the
	// width of y.
	Mul(y, x Block[T], lo, hi int, scratch []T)

	// Scratch returns the length of the scratch that Mul needs for more than
	// one row.
	Scratch() int

	// Cost estimates the time of MulVec, in dense multiplications.
	Cost() int
}

// shape is the size of a Matrix.
type shape struct{ rows, cols int }

func checkProduct[T Float](w shape, y, x Block[T], lo, hi int) {
	require(y.valid() && x.valid() && y.Rows == x.Rows && y.Cols == w.rows && x.Cols == w.cols)
	require(0 <= lo && lo < hi && hi <= w.rows && lo%Grain == 0 && (hi%Grain == 0 || hi == w.rows))
}

// NewDense lays out a copy of the matrix whose values are given row by row.
func (s *Set[T]) NewDense(rows, cols int, values []float64) Matrix[T] {
	require(rows > 0 && cols > 0 && len(values) == rows*cols)
	if rows < 2*s.lanes && cols >= 8*rows {
		w := &flat[T]{s, shape{rows, cols}, Aligned[T](len(values))}
		Convert(w.values, values)
		return w
	}
	width := s.Panel()
	w := &dense[T]{s, shape{rows, cols}, Aligned[T](ints.CeilDiv(rows, width) * width * cols)}
	strip := make([]T, min(width, rows)*cols)
	for i := 0; i < rows; i += width {
		src := NewBlock(min(width, rows-i), cols, strip)
		Convert(src.Data, values[i*cols:][:len(src.Data)])
		s.PackTransposed(w.panels[i*cols:], src)
	}
	return w
}

// dense holds Wᵀ as panels, so that no product sums across a vector.
type dense[T Float] struct {
	set *Set[T]
	shape
	panels []T
}

func (w *dense[T]) Scratch() int { return 0 }
func (w *dense[T]) Cost() int    { return len(w.panels) }

func (w *dense[T]) MulVec(y, x []T) {
	require(len(y) == w.rows && len(x) == w.cols)
	w.set.denseVec(y, w.panels, x)
}

func (w *dense[T]) Mul(y, x Block[T], lo, hi int, _ []T) {
	checkProduct(w.shape, y, x, lo, hi)
	if x.Rows == 1 {
		w.set.denseVec(y.Data[lo:hi], w.panels[lo*w.cols:], x.Row(0))
		return
	}
	for j, width := lo, w.set.Panel(); j < hi; j += width {
		w.set.tile(y.Data[j:], y.Stride, y.Rows, min(width, hi-j), x.Data, x.Stride, 1, w.panels[j*w.cols:], w.cols, 1, false)
	}
}

// flat holds a few long rows, which would leave a panel mostly empty.
type flat[T Float] struct {
	set *Set[T]
	shape
	values []T
}

func (w *flat[T]) Scratch() int { return 0 }
func (w *flat[T]) Cost() int    { return len(w.values) }

func (w *flat[T]) MulVec(y, x []T) {
	require(len(y) == w.rows && len(x) == w.cols)
	for i := range y {
		y[i] = w.set.dot(w.values[i*w.cols:][:w.cols], x)
	}
}

func (w *flat[T]) Mul(y, x Block[T], lo, hi int, _ []T) {
	checkProduct(w.shape, y, x, lo, hi) // there is less than one grain
	for r := range x.Rows {
		w.MulVec(y.Row(r), x.Row(r))
	}
}
