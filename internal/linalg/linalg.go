// Package linalg has blocked matrix products and factorisations.
//
// Each value of a result is computed by one thread, in an order that depends
// on the sizes alone, so the number of threads never changes a bit. Operands
// whose sizes disagree panic.
package linalg

import (
	"sync"

	"github.com/echodag/echodag/internal/ints"
	"github.com/echodag/echodag/internal/kernel"
	"github.com/echodag/echodag/internal/kernel/team"
)

// An Engine computes with a set of kernels on a team of threads.
type Engine[T kernel.Float] struct {
	Kernels *kernel.Set[T]
	Team    *team.Team
}

// The block sizes.
const (
	// depth is the most rows of a panel used at once: two such pieces fit
	// the first-level cache.
	depth = 128

	// side is the width of a block of the result. Its panels stay in the
	// second-level cache.
	side = 2 * kernel.Grain

	// slab is the most values of each vector that are packed at once.
	slab = 4 * depth

	tall = 8 * side // rows of a product that share one packing of its right factor
	most = 4 * tall // vectors of its left factor that are packed at once
)

// Fresh memory costs a page fault for every 4 KiB, which is more than packing
// does, so the products of a chunked fit reuse theirs.
var pool64, pool32 sync.Pool

// borrow returns n aligned values of scratch, and the function that returns them.
func borrow[T kernel.Float](n int) (scratch []T, release func()) {
	pool := &pool32
	if _, ok := any(T(0)).(float64); ok {
		pool = &pool64
	}
	held, _ := pool.Get().(*[]T)
	if held == nil || len(*held) < n {
		held = new(kernel.Aligned[T](n))
	}
	return (*held)[:n], func() { pool.Put(held) }
}

// epsilon returns the gap between 1 and the next number of type T.
func epsilon[T kernel.Float]() float64 {
	if _, ok := any(T(0)).(float64); ok {
		return 0x1p-52
	}
	return 0x1p-23
}

// even returns the size of equal pieces, at most limit, that cover n.
func even(n, limit int) int { return ints.CeilDiv(n, ints.CeilDiv(n, limit)) }

func require(ok bool) {
	if !ok {
		panic("linalg: the sizes of the operands disagree")
	}
}
