package node

import (
	"context"
	"iter"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/backend"
)

// A Learner is a Kind, of one source and one output, that fits parameters to
// data.
type Learner interface {
	Kind

	// Supervised reports whether the fit needs targets, as wide as the
	// output. A supervised Learner is called a readout.
	Supervised() bool

	// Fit learns from the rows of src, whose features lie on dev.
	Fit(ctx context.Context, dev backend.Device, src Source) (Fit, error)
}

// IsReadout reports whether k is a supervised [Learner].
func IsReadout(k Kind) bool {
	l, ok := k.(Learner)
	return ok && l.Supervised()
}

// A Source holds the rows of a fit. Washout and the boundaries of sequences
// are its business, not the Learner's.
type Source interface {
	// Dims returns the number of rows that have weight, at least 1, and the
	// widths of the features and the targets.
	Dims() (rows, features, targets int)

	// Chunks yields the rows, the same ones each time that it is called.
	// An error ends the sequence.
	Chunks(ctx context.Context) iter.Seq2[Chunk, error]
}

// A Chunk is a block of rows, at least one of which has weight. It is
// read-only, and valid until the next one is asked for.
type Chunk struct {
	Features backend.Design // with Weights, without a Shift
	Targets  *mat.Dense     // nil unless the Learner is supervised
}

// A Fit is what a Learner learned.
type Fit struct {
	// Params has the new parameters by name, among them all that have no Init.
	Params map[string]*backend.Matrix
	Report Report
}

// A Report says how a fit was computed.
type Report struct {
	Solver string  `json:"solver"`
	Alpha  float64 `json:"alpha"`

	Rows     int `json:"rows"`
	Features int `json:"features"`

	// Where and in which precision the features were computed, and the system solved.
	InputDevice    string            `json:"input_device"`
	InputPrecision backend.Precision `json:"input_precision"`
	SolveDevice    string            `json:"solve_device"`
	SolvePrecision backend.Precision `json:"solve_precision"`
}
