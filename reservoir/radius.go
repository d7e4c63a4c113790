package reservoir

import (
	"fmt"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/internal/safely"
	"github.com/echodag/echodag/reservoir/internal/spectral"
)

// SpectralRadius returns the largest modulus of an eigenvalue of w, such as a
// model's parameter "h.recurrent". It is right to 1e-6 up to 5000 units, and to
// 1e-2 beyond. A sparse matrix should be a [mat.RowNonZeroDoer], as those are.
func SpectralRadius(w mat.Matrix) (float64, error) {
	if rows, cols := safely.Dims(w); rows != cols || rows == 0 {
		return 0, fmt.Errorf("a %d×%d matrix has no eigenvalues", rows, cols)
	}
	m := backend.MatrixOf(w)
	if err := m.Check(); err != nil {
		return 0, err
	}
	return spectral.Radius(m)
}
