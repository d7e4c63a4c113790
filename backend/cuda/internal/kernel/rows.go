package kernel

import (
	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/backend/cuda/internal/driver"
)

// A View is rows that lie Stride elements apart. With a Stride of zero they
// are all the same row, and the zero View is none.
type View struct {
	Data   driver.Pointer
	Stride int
}

// From returns the view that starts at row i and column j.
func (v View) From(p backend.Precision, i, j int) View {
	return View{v.Data.Add((i*v.Stride + j) * p.Size()), v.Stride}
}

// MapRows applies an elementwise opcode to each row.
type MapRows struct {
	Y, X, Z     View
	Rows, Width int
	Code        int64 // an Opcode
	A, B        float64
}

// Launch returns the launch that does it.
func (a MapRows) Launch(p backend.Precision) driver.Launch {
	return spread("map_rows", p, a.Rows*a.Width, a)
}

// ProductRows sets y = W·x + z in each row, where z may be absent.
type ProductRows struct {
	Y, X, Z     View
	W           Matrix
	Rows, Width int
	LogLanes    int // log₂ of the threads, at most a warp, on each row of W
}

// Launch returns the launch that does it.
func (a ProductRows) Launch(p backend.Precision) driver.Launch {
	return spread("product_rows", p, a.Rows*a.Width<<a.LogLanes, a)
}

// LogLanes returns a good LogLanes for rows with the given number of entries.
// More lanes read memory in longer runs, and take longer to add up their parts.
func LogLanes(entries int) int {
	log := 0
	for 1<<log < Warp && 2*InFlight<<log < entries {
		log++
	}
	return log
}

// SparseOuter is [backend.Device.Outer] for a sparse W with Width rows.
type SparseOuter struct {
	Dst                  driver.Pointer
	Y, X                 View
	W                    Matrix
	Rows, Width, Entries int
}

// Launch returns the launch that does it.
func (a SparseOuter) Launch(p backend.Precision) driver.Launch {
	return spread("sparse_outer", p, a.Entries, a)
}
