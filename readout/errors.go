package readout

import (
	"errors"
	"fmt"

	"github.com/echodag/echodag/node"
)

var (
	// ErrNoBridge is the failure of a fit that needs the CPU, with [Bridge] off.
	ErrNoBridge = errors.New("cpu_bridge is off; turn it on, or fit on the CPU")

	// ErrNotFitted is the failure of a [Stream] that has no weights yet.
	ErrNotFitted = errors.New("the readout is not fitted")

	errNotFinite = errors.New("the features or targets are not finite, or overflow; scale the data")
	errUnderflow = errors.New("the products of the data underflow; scale the data")
	errWeights   = errors.New("the weights overflow; raise alpha or scale the data")
)

// A SingularError says that XᵀX + αI is singular to working precision.
type SingularError struct {
	Solver string
	Alpha  float64
}

func (e *SingularError) Error() string {
	return fmt.Sprintf("the features are too nearly dependent, or too large, for solver %q with alpha %v; "+
		`raise alpha, scale the data or use the readout "auto"`, e.Solver, e.Alpha)
}

// A RefusedError says that the solver which [Auto] was forced to use cannot be
// trusted with the data.
type RefusedError struct {
	Solver Method
	Reason string
}

func (e *RefusedError) Error() string {
	return fmt.Sprintf(`solver %q is refused: %s; set solver to "auto", raise alpha or scale the data`, e.Solver, e.Reason)
}

func refuse(m Method, format string, args ...any) error {
	return &RefusedError{m, fmt.Sprintf(format, args...)}
}

// A ConvergenceError says that an iterative solver did not converge within its
// default number of iterations.
type ConvergenceError struct {
	Solver     string
	Iterations int
	Remaining  node.Measure // the quantity that the tolerance bounds
}

func (e *ConvergenceError) Error() string {
	return fmt.Sprintf("solver %q has not converged after %d iterations, with an error of %v; raise alpha or tolerance, or set iterations",
		e.Solver, e.Iterations, e.Remaining)
}
