//go:build !gpu

package driver

import "errors"

// Open fails, because this build has no binding to the driver.
func Open(int, string) (Driver, error) {
	return nil, errors.New("this build has no GPU support: " +
		"build with `go build -tags gpu`, which needs cgo and the CUDA 12 headers (see docs/gpu.md)")
}
