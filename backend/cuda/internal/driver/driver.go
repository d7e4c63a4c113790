// Package driver is the part of the CUDA driver that the back end uses.
//
// Importing gorgonia.org/cu takes cgo and a driver on the machine, so only
// this package does, and only under the build tag gpu.
package driver

import "errors"

// ErrOutOfMemory is the failure of an allocation that the GPU has no room for.
var ErrOutOfMemory = errors.New("out of device memory")

// A Pointer is an address on the GPU. Zero is no address.
type Pointer uint64

// Add returns the address that is the given number of bytes further on.
func (p Pointer) Add(bytes int) Pointer { return p + Pointer(bytes) }

// Properties describes a GPU.
type Properties struct {
	Name        string
	MemoryBytes int
	Processors  int  // streaming multiprocessors
	SharedBytes int  // the most shared memory that one block can have
	Cooperative bool // whether it can keep all blocks of a launch running at once
}

// A Launch is one run of a kernel on a grid of one dimension.
type Launch struct {
	Kernel          string
	Blocks, Threads int
	SharedBytes     int
	Cooperative     bool     // all blocks run at once, so they may wait for each other
	Args            []uint64 // one for each parameter
}

// A Driver is one GPU with a module of kernels. It serves one goroutine at a
// time. Its work happens in the order of the calls. Zero and Launch may return
// before theirs is done, and then a later call reports their failure.
type Driver interface {
	Properties() Properties
	Alloc(bytes int) (Pointer, error)
	Free(p Pointer) error
	Zero(p Pointer, bytes int) error
	Upload(dst Pointer, src []byte) error
	Download(dst []byte, src Pointer) error
	Launch(l Launch) error
	// Wait returns when all work is done.
	Wait() error
	// Close unloads the kernels. It does not free what Alloc returned.
	Close() error
}
