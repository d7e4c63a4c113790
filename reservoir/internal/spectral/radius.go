// Package spectral finds the spectral radius of a reservoir's matrix.
//
// The matrix is split into strongly connected blocks. Cycles, circulants and
// multiples of orthogonal matrices, whose leading eigenvalues no iteration can
// tell apart, have closed forms. Any other block is rescaled by a diagonal
// similarity and goes to Arnoldi's method on a power of it, or to the QR
// algorithm if that is cheaper.
package spectral

import (
	"errors"
	"fmt"
	"math"
	"math/cmplx"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/backend"
)

const (
	// Up to exactUnits the relative tolerance is tight, and the QR algorithm is
	// there as a last resort.
	exactUnits = 5000
	tight      = 1e-6
	loose      = 1e-2

	// Up to smallUnits the QR algorithm is the fastest method.
	smallUnits = 32
)

// ErrNoConvergence means that no method could vouch for a radius.
var ErrNoConvergence = errors.New("the eigenvalues did not converge")

// Radius returns the largest modulus of an eigenvalue of the square matrix m, to
// a relative 1e-6 up to 5000 rows and to 1e-2 beyond. It is exactly 0 if the
// nonzero entries form no cycle. On one kind of processor the same matrix always
// gives the same bits.
//
// Rounding limits it as it does any eigenvalue solver: a leading eigenvalue with
// a Jordan block of size k inside one strongly connected component is only known
// to about ε^(1/k) of the entries' size.
func Radius(m *backend.Matrix) (float64, error) {
	if m == nil {
		return 0, errors.New("spectral radius: no matrix")
	}
	if err := m.Check(); err != nil {
		return 0, fmt.Errorf("spectral radius: %w", err)
	}
	if m.Rows != m.Cols {
		return 0, fmt.Errorf("spectral radius: a %d×%d matrix is not square", m.Rows, m.Cols)
	}
	tol := tight
	if m.Rows > exactUnits {
		tol = loose
	}
	radius, err := radiusWithin(m, tol)
	if err != nil {
		return 0, fmt.Errorf("spectral radius: %w", err)
	}
	if math.IsInf(radius, 0) {
		return 0, errors.New("spectral radius: too large for a float64")
	}
	return radius, nil
}

// Acyclic reports whether the nonzero entries of the square matrix m form no cycle.
func Acyclic(m *backend.Matrix) bool {
	for range blocks(nonzeros(m)) {
		return false
	}
	return true
}

// radiusWithin returns the radius of m to the relative tolerance tol.
func radiusWithin(m *backend.Matrix, tol float64) (float64, error) {
	var radius float64
	for b := range blocks(nonzeros(m)) {
		r, err := blockRadius(b, tol)
		if err != nil {
			return 0, err
		}
		radius = max(radius, r)
	}
	return radius, nil
}

// blockRadius returns the radius of a strongly connected block, which it
// overwrites.
func blockRadius(a *backend.Matrix, tol float64) (float64, error) {
	if len(a.Values) == a.Rows {
		return cycleRadius(a.Values), nil
	}
	if r, ok := circulantRadius(a); ok {
		return r, nil
	}
	if r, ok := orthogonalRadius(a, tol); ok {
		return r, nil
	}
	whole := !slices.ContainsFunc(a.Values, func(v float64) bool { return v != math.Trunc(v) })
	exponent, ok := balance(a)
	if !ok {
		return 0, ErrNoConvergence
	}
	r, err := balancedRadius(a, tol)
	if r = math.Ldexp(r, exponent); whole && r < 0.9 {
		// The nonzero eigenvalues of such a matrix have a whole product, so there are
		// none. Small graphs of ±1 often cancel like this, and r is rounding error.
		r = 0
	}
	return r, err
}

// balancedRadius returns the radius of a balanced block.
func balancedRadius(a *backend.Matrix, tol float64) (float64, error) {
	if a.Rows > smallUnits {
		// A ring with a few shortcuts needs a power in the millions, but its first
		// dozen squares are as sparse as itself.
		if tol < loose && nearlyCycle(a) {
			r, err := radiusWithin(square(a), 2*tol)
			return math.Sqrt(r), err
		}
		if !flatten(a, tol) {
			return 0, ErrNoConvergence
		}
		if r, ok := arnoldiRadius(a, tol); ok {
			return r, nil
		}
	}
	var eigen mat.Eigen
	if a.Rows > exactUnits || !eigen.Factorize(a, mat.EigenNone) {
		return 0, ErrNoConvergence
	}
	values := eigen.Values(nil)
	return cmplx.Abs(values[leading(values)]), nil
}

// leading returns the index of a value of the largest modulus.
func leading(values []complex128) int {
	k := 0
	for i, z := range values {
		if cmplx.Abs(z) > cmplx.Abs(values[k]) {
			k = i
		}
	}
	return k
}
