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

	// Report is kept for a readout. Of another Learner, only the warnings are logged.
	Report Report

	// Memory is what an [Online] readout needs, beside Params, to go on
	// learning. The matrices are dense, and are named as parameters are. A
	// model keeps them, in its file too.
	Memory map[string]*backend.Matrix
}

// An Online is a readout that can go on learning after a fit.
type Online interface {
	Learner

	// Resume returns an Updater, for features of the given width, that
	// continues a fit. Without Memory it has seen no rows. The fit may come
	// from a file, so its Memory must be checked; it must not be changed.
	Resume(dev backend.Device, features int, from Fit) (Updater, error)
}

// An Updater learns from rows as they come. It serves one goroutine at a time.
type Updater interface {
	// Update learns from the rows that have weight, in order. If it fails,
	// it has learned none of them.
	Update(ctx context.Context, c Chunk) error

	// Params returns the parameters for the rows so far, which later updates
	// leave alone. It may be called after every row.
	Params(ctx context.Context) (map[string]*backend.Matrix, error)

	// Fit is Params with a report and a copy of the memory.
	Fit(ctx context.Context) (Fit, error)

	// Free releases what the Updater holds on the device.
	Free()
}
