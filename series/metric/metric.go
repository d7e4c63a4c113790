// Package metric scores forecasts against the truth.
//
// Both are matrices of the same shape, time by features. A forecast that is
// not finite gets the worst score. NaN in the truth is a missing value, which
// the mean errors and R² leave out and the valid prediction time refuses.
package metric

import (
	"errors"
	"fmt"
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/internal/safely"
)

// distance returns |a − b|, with +Inf for NaN so that scores can be ordered.
func distance(a, b float64) float64 {
	if math.IsNaN(a - b) {
		return math.Inf(1)
	}
	return math.Abs(a - b)
}

func checkPair(forecast, truth mat.Matrix) error {
	if err := checkFinite("truth", truth); err != nil {
		return err
	}
	return checkShape(forecast, truth)
}

func checkShape(forecast, truth mat.Matrix) error {
	if empty(forecast) {
		return errors.New("the forecast is empty")
	}
	rows, cols := truth.Dims()
	if r, c := forecast.Dims(); r != rows || c != cols {
		return fmt.Errorf("the forecast is %d×%d but the truth is %d×%d", r, c, rows, cols)
	}
	return nil
}

func checkFinite(name string, m mat.Matrix) error {
	if empty(m) {
		return fmt.Errorf("the %s is empty", name)
	}
	rows, cols := m.Dims()
	for i := range rows {
		for j := range cols {
			if v := m.At(i, j); math.IsNaN(v) || math.IsInf(v, 0) {
				return fmt.Errorf("the %s has %v in row %d, column %d", name, v, i+1, j+1)
			}
		}
	}
	return nil
}

func empty(m mat.Matrix) bool {
	rows, cols := safely.Dims(m)
	return rows == 0 || cols == 0
}
