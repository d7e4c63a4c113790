// Package cuda runs programs on an NVIDIA GPU.
//
// The package builds everywhere, but [Open] succeeds only in a build with the
// tag gpu. The kernels are embedded, so such a build needs nothing at run time
// but the NVIDIA driver. docs/gpu.md is the manual.
package cuda

import (
	"errors"
	"fmt"
	"sync"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/backend/cuda/internal/driver"
	"github.com/echodag/echodag/backend/cuda/internal/kernel"
	"github.com/echodag/echodag/backend/cuda/internal/plan"
)

var (
	// ErrClosed is the failure of any use of a device after its Close.
	ErrClosed = errors.New("the device is closed")

	// ErrOutOfMemory is the failure of a call that the GPU has no room for.
	// The device remains usable.
	ErrOutOfMemory = driver.ErrOutOfMemory
)

// A Device is one GPU, and a [backend.Device]. Calls from several goroutines
// take turns on it.
type Device struct {
	gpu driver.Properties

	// A run goes in pieces, between which it can be cancelled and other calls
	// have their turn. These bound a piece of a scan, and of other programs.
	pieceCycles float64
	pieceBytes  int

	// choose returns the scan for a job, or nil for a launch of each node at each step.
	choose func(plan.Job) *plan.Scan

	mu     sync.Mutex
	driver driver.Driver // nil once closed
	pool   pool
}

var _ backend.Device = (*Device)(nil)

// Open returns the GPU with the given index, counted from 0. It fails in a
// build without the tag gpu.
func Open(index int) (*Device, error) {
	drv, err := driver.Open(index, kernel.PTX)
	if err != nil {
		return nil, wrap(err)
	}
	return newDevice(drv), nil
}

func newDevice(drv driver.Driver) *Device {
	gpu := drv.Properties()
	return &Device{
		gpu:         gpu,
		pieceCycles: 4e7, // some 20 ms
		pieceBytes:  gpu.MemoryBytes / 64,
		choose:      plan.Job.Best,
		driver:      drv,
		pool:        newPool(drv, gpu.MemoryBytes/8),
	}
}

// Close frees all that the device has allocated. Its buffers, weights and
// executables can no longer be used, and need no Free. A second Close does nothing.
func (d *Device) Close() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.driver == nil {
		return nil
	}
	err := errors.Join(d.pool.close(), d.driver.Close())
	d.driver = nil
	return wrap(err)
}

// Name returns "cuda".
func (*Device) Name() string { return "cuda" }

// Product returns the maker's name for the GPU.
func (d *Device) Product() string { return d.gpu.Name }

// ChunkBytes returns a 32nd of the GPU's memory, and at most 1 GiB.
func (d *Device) ChunkBytes() int { return min(d.gpu.MemoryBytes/32, 1<<30) }

func wrap(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cuda: %w", err)
}
