// Package kernel has the CUDA kernels and the Go side of their arguments.
//
// Each struct here mirrors one of the same name in the CUDA file that is named
// like the Go file, field for field. After a change to the CUDA files,
// `.ci/cuda ptx` writes the PTX anew.
package kernel

import (
	_ "embed" // for PTX
	"unsafe"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/backend/cuda/internal/driver"
	"github.com/echodag/echodag/internal/ints"
)

// PTX is the compiled form of kernels.cu.
//
//go:embed kernels.ptx
var PTX string

const (
	// Warp is the number of threads that run in lockstep.
	Warp = 32

	// MaxThreads is the size of the largest block of a Scan. A larger one would
	// leave a thread too few registers.
	MaxThreads = 512

	blockThreads = 256
	argWords     = 20
)

// Bytes returns the memory of s, as the GPU is to see it.
func Bytes[T any](s []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(s))), len(s)*int(unsafe.Sizeof(s[0])))
}

// launch passes args to the kernel of the given name and precision.
func launch[Args any](name string, p backend.Precision, blocks, threads int, args Args) driver.Launch {
	words := make([]uint64, argWords)
	copy(Bytes(words), Bytes([]Args{args}))
	return driver.Launch{Kernel: name + "_" + p.String(), Blocks: blocks, Threads: threads, Args: words}
}

// spread is launch for a kernel that needs n threads in blocks of any size.
func spread[Args any](name string, p backend.Precision, n int, args Args) driver.Launch {
	return launch(name, p, ints.CeilDiv(n, blockThreads), blockThreads, args)
}

// A Bool is a truth value in the arguments of a kernel: 0 or 1.
type Bool int

// BoolOf converts b.
func BoolOf(b bool) Bool {
	if b {
		return 1
	}
	return 0
}
