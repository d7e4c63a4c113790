package backend

import (
	"errors"
	"fmt"

	"gonum.org/v1/gonum/mat"
)

// Algebra is what solvers need of a device. All of it is computed in float64,
// whatever the precision of the data. An n×n matrix is a row-major Float64
// buffer of which only the lower triangle has a meaning.
type Algebra interface {
	// Gram adds Σ w·(x−s)(x−s)ᵀ, over the rows of d, to g.
	Gram(g Buffer, d Design) error

	// Cross returns Σ w·(x−s)·yᵀ over the rows of d and y: a matrix with a
	// row for each column of d.
	Cross(d Design, y *mat.Dense) (*mat.Dense, error)

	// Multiply returns (x−s)·m for each row of d, without its weight. A row of
	// weight zero may come out as anything. The error is at most that of
	// x·m − s·m.
	Multiply(d Design, m *mat.Dense) (*mat.Dense, error)

	// Cholesky overwrites the n×n matrix g with L, where L·Lᵀ = g + αI. It
	// returns the smallest L[j][j]²/(g[j][j]+α), the share of a column that
	// the columns before it leave unexplained. A pivot that is not positive
	// and finite gives ErrNotPositiveDefinite.
	Cholesky(g Buffer, n int, alpha float64) (pivot float64, err error)

	// Solve overwrites b with (L·Lᵀ)⁻¹·b, for l from Cholesky.
	Solve(l Buffer, b *mat.Dense) error

	// Invert returns the upper triangle L⁻ᵀ, for l of order n from Cholesky.
	Invert(l Buffer, n int) (*mat.Dense, error)
}

// A Host is a device that computes on the processor, so a solver that runs Go
// code on its data moves nothing off it. Its [Algebra] also takes an n×n matrix
// in a Float32 buffer, and then computes in float32.
type Host interface {
	Device

	// Threads returns the most threads that one call may use.
	Threads() int
}

// ErrNotPositiveDefinite is the failure of a Cholesky factorisation.
var ErrNotPositiveDefinite = errors.New("the matrix is not positive definite")

// A Design is a block of rows x on a device, each with a weight w, all moved
// by a shift s.
type Design struct {
	X          Buffer // row-major
	Rows, Cols int

	// Weights has a value ≥ 0 for each row; nil means ones. A row of weight
	// zero is left out whatever it holds, NaN included, and so is its y.
	Weights []float64

	// Shift has a value for each column; nil means zeros.
	Shift []float64
}

// Check reports a Design whose parts disagree in size.
func (d Design) Check() error {
	switch {
	case d.Rows < 1 || d.Cols < 1 || d.X == nil || d.X.Len()/d.Cols < d.Rows:
		return fmt.Errorf("backend: the buffer does not hold %d×%d values", d.Rows, d.Cols)
	case d.Weights != nil && len(d.Weights) != d.Rows:
		return fmt.Errorf("backend: %d weights for %d rows", len(d.Weights), d.Rows)
	case d.Shift != nil && len(d.Shift) != d.Cols:
		return fmt.Errorf("backend: %d shifts for %d columns", len(d.Shift), d.Cols)
	}
	return nil
}
