package kernel

import "github.com/echodag/echodag/backend/cuda/internal/driver"

// A Matrix is a [backend.Matrix] on the GPU. Starts is zero if it is dense.
type Matrix struct {
	Values, Starts, Columns driver.Pointer
	Cols                    int
}

// InFlight is the number of entries of a row that a lane loads at once.
const InFlight = 4

// LogLanes returns log₂ of the number of threads, at most a warp, that should
// share a row with the given number of entries. More read memory in longer
// runs, and take longer to add up their parts.
func LogLanes(entries int) int {
	log := 0
	for 1<<log < Warp && 2*InFlight<<log < entries {
		log++
	}
	return log
}
