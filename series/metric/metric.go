// Package metric scores forecasts against the truth.
//
// Both are matrices of the same shape, time by features.
package metric

import (
	"errors"
	"fmt"
	"math"
	"reflect"

	"gonum.org/v1/gonum/mat"
)

// MAE returns the mean absolute error over all rows and columns. A forecast
// that is not finite scores +Inf.
func MAE(forecast, truth mat.Matrix) (float64, error) {
	if err := checkPair(forecast, truth); err != nil {
		return 0, fmt.Errorf("mean absolute error: %w", err)
	}
	rows, cols := truth.Dims()
	var sum float64
	for i := range rows {
		for j := range cols {
			sum += distance(forecast.At(i, j), truth.At(i, j))
		}
	}
	return sum / float64(rows*cols), nil
}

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

// empty also catches a nil pointer inside the interface, as a failed call returns.
func empty(m mat.Matrix) bool {
	if v := reflect.ValueOf(m); m == nil || v.Kind() == reflect.Pointer && v.IsNil() {
		return true
	}
	rows, cols := m.Dims()
	return rows == 0 || cols == 0
}
