// Package cuda runs programs on an NVIDIA GPU.
package cuda

import (
	"fmt"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/backend/cuda/internal/driver"
)

// A Device is one GPU.
type Device struct {
	backend.Device
	driver driver.Driver
}

// Open returns the GPU with the given index, counted from 0. It fails in a
// build without the tag gpu.
func Open(index int) (*Device, error) {
	drv, err := driver.Open(index, "")
	if err != nil {
		return nil, fmt.Errorf("cuda: %w", err)
	}
	return &Device{driver: drv}, nil
}

// Close frees all memory on the device.
func (d *Device) Close() error { return d.driver.Close() }
