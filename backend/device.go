// Package backend defines the step program and the devices that run it.
//
// A [Program] says what one time step does, as a flat list of primitives. A
// [Device] compiles it and runs it over whole sequences, on buffers that only
// the device can read. It knows no kind of node. [Differentiate] writes the
// backward pass as another Program, so a device that runs programs also
// computes gradients.
package backend

import (
	"context"

	"github.com/echodag/echodag/internal/strictjson"
)

// Precision is the floating-point format of a computation.
type Precision uint8

// The precisions.
const (
	Float64 Precision = iota
	Float32
)

// Size returns the number of bytes in one value.
func (p Precision) Size() int {
	if p == Float32 {
		return 4
	}
	return 8
}

var precisions = strictjson.Enum[Precision]{What: "precision", Names: []string{"float64", "float32"}}

func (p Precision) String() string { return precisions.String(p) }

// MarshalText returns "float64" or "float32".
func (p Precision) MarshalText() ([]byte, error) { return precisions.Marshal(p) }

// UnmarshalText is the inverse of MarshalText.
func (p *Precision) UnmarshalText(text []byte) error { return precisions.Unmarshal(p, text) }

// A Device holds numbers and computes with them. Its methods may be called
// from many goroutines. The same calls give the same bits every time,
// whatever the number of threads.
type Device interface {
	// Name identifies the device in reports, as "cpu" or "cuda".
	Name() string

	// ChunkBytes is how much memory the sequences of one Call should take
	// together. Callers pass longer sequences in chunks.
	ChunkBytes() int

	// Alloc returns a buffer of n ≥ 1 zeros.
	Alloc(p Precision, n int) (Buffer, error)

	// Upload rounds src to the precision of dst and stores it at its start.
	Upload(dst Buffer, src []float64) error

	// Download fills dst from the start of src.
	Download(dst []float64, src Buffer) error

	// Weights lays out m, rounded to p, for products. The device may keep m.
	Weights(p Precision, m *Matrix) (Weights, error)

	// Compile prepares a program, or says why the device cannot run it. The
	// device may keep prog.
	Compile(p Precision, prog *Program) (Executable, error)

	// Outer sets dst[k] = Σ y[r][i]·x[r][j] over the first rows rows, where
	// (i, j) is the place of the k-th stored value of w. A nil x is a column
	// of ones. This is the gradient of a product with respect to its weights.
	Outer(dst Buffer, w Weights, y, x Buffer, rows int) error

	Algebra
}

// A Buffer is a flat array on a device. It may be longer than a call needs.
type Buffer interface {
	Len() int
	Precision() Precision
	// Free releases the memory. A second Free does nothing.
	Free()
}

// Weights is a read-only matrix on a device, in layouts of the device's
// choice. Any number of executables may use it at once.
type Weights interface {
	Dims() (rows, cols int)
	Precision() Precision
	// Free releases the memory. A second Free does nothing.
	Free()
}

// An Executable is a compiled program with its scratch memory. It serves one
// goroutine at a time.
type Executable interface {
	// Run performs c.Steps steps of the program. Once ctx is done it soon
	// returns ctx.Err(), and what it has written is undefined.
	Run(ctx context.Context, c Call) error
	// Free releases the scratch memory. A second Free does nothing.
	Free()
}

// A Call binds a program to its data. Slots that no op names may be nil.
//
// A sequence is laid out as [Steps][Batch][Width]. A state is laid out as
// [Lag][Batch][Width], earliest time first, whichever way the program runs.
// No buffer that is written may appear twice.
type Call struct {
	Steps, Batch int // both ≥ 1

	Weights []Weights // by Op.Index of Vector and Product
	Inputs  []Buffer  // sequences, by Op.Index of Input
	State   []Buffer  // states before the run, by Op.Index of Delay

	Outputs []Buffer // written: sequences, one for each of Program.Outputs
	Next    []Buffer // written: states after the run
}
