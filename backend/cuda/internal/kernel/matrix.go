package kernel

import "github.com/echodag/echodag/backend/cuda/internal/driver"

// A Matrix is a [backend.Matrix] on the GPU. Starts is zero if it is dense.
type Matrix struct {
	Values, Starts, Columns driver.Pointer
	Cols                    int
}

// InFlight is the number of entries of a row that a lane loads at once.
const InFlight = 4
