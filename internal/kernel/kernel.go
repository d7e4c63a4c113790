// Package kernel holds the inner loops of the CPU back end.
//
// A [Set] is all of them for one precision and one instruction set. [Best]
// picks one for the processor:
//
//	k := kernel.Best[float64]()
//	w := k.NewSparse(rows, cols, rowStart, columns, values)
//	w.MulVec(y, x)
//
// Within a Set, a value has the same bits however the work is cut into calls,
// so callers may share it among threads and batches as they like. Different
// Sets agree to rounding.
//
// As in gonum, operands whose sizes disagree are the caller's bug, and panic.
package kernel

import "unsafe"

//go:generate go run -C gen .

// Float is the type of the values.
type Float interface{ float32 | float64 }

// A Set is the kernels of one instruction set. It is read-only.
type Set[T Float] struct {
	name  string
	lanes int

	// The routines trust their arguments: the methods check them. The Go
	// twins define what each computes.
	mix          func(dst, x, z []T, a, b T)
	mul          func(dst, x, z []T)
	scale        func(dst, x []T, a T)
	dot          func(x, z []T) T
	tanh         func(dst, x []T)
	sigmoid      func(dst, x []T)
	relu         func(dst, x []T)
	tanhSlope    func(dst, x []T)
	sigmoidSlope func(dst, x []T)
	positive     func(dst, x []T)
	transpose    func(dst []T, ldd int, src []T, lds, m, n int)
	pack         func(dst, src []T, lds, k, n int, shift, scale []T)
	tile         func(c []T, ldc, m, n int, a []T, rs, cs int, b []T, k int, alpha T, add bool)
	denseVec     func(y, panels, x []T)
	rotate       func(panel, turns []T)
	eliminate    func(a []T, lda int, u, w, v, sum []T, lead int, factor, overlap T)
	sparseVec    func(y, x, values []T, columns []uint16, heads []int32)
	sparseLanes  func(y, x, values []T, columns []uint16, heads []int32)
	windows      func(y, x, values []T, starts, edges []int32)
}

// Name identifies the instruction set: "go", "avx2", "avx512" or "neon".
func (s *Set[T]) Name() string { return s.name }

// Lanes returns the number of values that are computed side by side. Products
// are fastest on a multiple of this many rows.
func (s *Set[T]) Lanes() int { return s.lanes }

var (
	sets64 = append([]*Set[float64]{portable[float64]()}, native64()...)
	sets32 = append([]*Set[float32]{portable[float32]()}, native32()...)
)

// Sets returns the Sets that the processor can run, slowest first. The caller
// must not change the slice.
func Sets[T Float]() []*Set[T] {
	if sets, ok := any(&sets64).(*[]*Set[T]); ok {
		return *sets
	}
	return *any(&sets32).(*[]*Set[T])
}

// Best returns the widest Set that the processor can run.
func Best[T Float]() *Set[T] {
	sets := Sets[T]()
	return sets[len(sets)-1]
}

const cacheLine = 64

// Aligned returns n zeros that start on a cache line. The kernels accept any
// alignment, but a vector that straddles two lines takes two loads.
func Aligned[T Float](n int) []T {
	size := int(unsafe.Sizeof(T(0)))
	x := make([]T, n+cacheLine/size)
	skip := int(-uintptr(unsafe.Pointer(&x[0]))%cacheLine) / size
	return x[skip : skip+n : skip+n]
}

// Convert rounds src into dst, which has the same length.
func Convert[D, S Float](dst []D, src []S) {
	require(len(dst) == len(src))
	if same, ok := any(&dst).(*[]S); ok {
		copy(*same, src)
		return
	}
	for i, v := range src {
		dst[i] = D(v)
	}
}

func require(ok bool) {
	if !ok {
		panic("kernel: the sizes of the operands disagree")
	}
}
