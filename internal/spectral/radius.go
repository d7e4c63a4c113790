// Package spectral finds the spectral radius of a reservoir's matrix.
package spectral

import (
	"errors"
	"fmt"
	"math"
	"math/cmplx"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/backend"
)

// Radius returns the largest modulus of an eigenvalue of the square matrix m.
func Radius(m *backend.Matrix) (float64, error) {
	if err := m.Check(); err != nil {
		return 0, fmt.Errorf("spectral radius: %w", err)
	}
	if m.Rows != m.Cols {
		return 0, fmt.Errorf("spectral radius: a %d×%d matrix is not square", m.Rows, m.Cols)
	}
	var radius float64
	for b := range blocks(nonzeros(m)) {
		if len(b.Values) == b.Rows {
			var sum float64
			for _, v := range b.Values {
				sum += math.Log(math.Abs(v))
			}
			radius = max(radius, math.Exp(sum/float64(b.Rows)))
			continue
		}
		var eigen mat.Eigen
		if !eigen.Factorize(b, mat.EigenNone) {
			return 0, errors.New("spectral radius: no convergence")
		}
		for _, z := range eigen.Values(nil) {
			radius = max(radius, cmplx.Abs(z))
		}
	}
	return radius, nil
}
