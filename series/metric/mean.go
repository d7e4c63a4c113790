package metric

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/echodag/echodag/internal/safely"
)

// ErrNoScale is the error of [MASE] for a history whose seasonal-naive error is
// zero or unknown.
var ErrNoScale = errors.New("the history never changes over one period")

// MAE returns the mean absolute error over all rows and columns.
func MAE(forecast, truth mat.Matrix) (float64, error) {
	return score("MAE", forecast, truth, func(columns []sample) float64 { return stat.Mean(pool(columns).errors, nil) })
}

// RMSE returns the root mean squared error over all rows and columns.
func RMSE(forecast, truth mat.Matrix) (float64, error) {
	return score("RMSE", forecast, truth, func(columns []sample) float64 { return pool(columns).rmse() })
}

// NRMSE returns √mean(((ŷ − y)/σⱼ)²). σⱼ is the population standard deviation of
// column j of the truth, or 1 if that is 0.
func NRMSE(forecast, truth mat.Matrix) (float64, error) {
	return score("NRMSE", forecast, truth, func(columns []sample) float64 {
		for _, c := range columns {
			floats.Scale(1/cmp.Or(math.Sqrt(variance(c.truth)), 1), c.errors)
		}
		return pool(columns).rmse()
	})
}

// RangeNRMSE returns RMSE/(max − min), with the range of the whole truth, or 1
// if that is 0.
func RangeNRMSE(forecast, truth mat.Matrix) (float64, error) {
	return score("NRMSE", forecast, truth, func(columns []sample) float64 {
		all := pool(columns)
		return all.rmse() / cmp.Or(floats.Max(all.truth)-floats.Min(all.truth), 1)
	})
}

// R2 returns 1 − Σ(ŷ − y)²/Σ(y − ȳ)², where ȳ is the mean of the whole truth. A
// constant truth scores 1 if the forecast is exact, and otherwise 0.
func R2(forecast, truth mat.Matrix) (float64, error) {
	return score("R²", forecast, truth, func(columns []sample) float64 { return pool(columns).r2() })
}

// ColumnR2 returns the [R2] of each column, about its own mean. It is NaN for a
// column whose truth is all missing.
func ColumnR2(forecast, truth mat.Matrix) ([]float64, error) {
	return score("R²", forecast, truth, func(columns []sample) (scores []float64) {
		for _, c := range columns {
			scores = append(scores, c.r2())
		}
		return scores
	})
}

// MASE returns the mean absolute scaled error, mean(|ŷ − y|/sⱼ). sⱼ is the mean
// of |x[t] − x[t−period]| over column j of the history: the error there of the
// seasonal-naive forecast, or with a period of 1 the naive one. Pairs with a
// missing value are left out, and [ErrNoScale] reports an sⱼ of 0.
func MASE(forecast, truth, history mat.Matrix, period int) (float64, error) {
	columns, err := compare(forecast, truth)
	if err == nil {
		err = scaleByHistory(columns, history, period)
	}
	if err != nil {
		return 0, fmt.Errorf("MASE: %w", err)
	}
	return stat.Mean(pool(columns).errors, nil), nil
}

func scaleByHistory(columns []sample, history mat.Matrix, period int) error {
	rows, cols := safely.Dims(history)
	if cols != len(columns) {
		return fmt.Errorf("the history has %d columns but the truth has %d", cols, len(columns))
	}
	if period < 1 || period >= rows {
		return fmt.Errorf("the period must be at least 1 and less than the history's %d rows, not %d", rows, period)
	}
	for j, c := range columns {
		var sum, n float64
		for i := period; i < rows; i++ {
			if d := math.Abs(history.At(i, j) - history.At(i-period, j)); !math.IsNaN(d) {
				sum, n = sum+d, n+1
			}
		}
		if math.IsInf(sum, 0) {
			return fmt.Errorf("column %d of the history is not finite", j+1)
		}
		if sum == 0 {
			return fmt.Errorf("column %d: %w", j+1, ErrNoScale)
		}
		floats.Scale(n/sum, c.errors)
	}
	return nil
}

// A sample has the true values that are not missing, and the absolute error of each.
type sample struct{ truth, errors []float64 }

func score[T float64 | []float64](name string, forecast, truth mat.Matrix, of func([]sample) T) (result T, err error) {
	columns, err := compare(forecast, truth)
	if err != nil {
		return result, fmt.Errorf("%s: %w", name, err)
	}
	return of(columns), nil
}

// compare returns the sample of each column.
func compare(forecast, truth mat.Matrix) ([]sample, error) {
	if empty(truth) {
		return nil, errors.New("the truth is empty")
	}
	if err := checkShape(forecast, truth); err != nil {
		return nil, err
	}
	rows, cols := truth.Dims()
	columns := make([]sample, cols)
	for i := range rows {
		for j := range columns {
			switch c, v := &columns[j], truth.At(i, j); {
			case math.IsInf(v, 0):
				return nil, fmt.Errorf("the truth has %v in row %d, column %d", v, i+1, j+1)
			case !math.IsNaN(v):
				c.truth, c.errors = append(c.truth, v), append(c.errors, distance(forecast.At(i, j), v))
			}
		}
	}
	if !slices.ContainsFunc(columns, func(c sample) bool { return c.truth != nil }) {
		return nil, errors.New("every value of the truth is missing")
	}
	return columns, nil
}

func pool(columns []sample) (all sample) {
	for _, c := range columns {
		all.truth, all.errors = append(all.truth, c.truth...), append(all.errors, c.errors...)
	}
	return all
}

func (s sample) rmse() float64 { return floats.Norm(s.errors, 2) / math.Sqrt(float64(len(s.errors))) }

func (s sample) r2() float64 {
	switch rmse, v := s.rmse(), variance(s.truth); {
	case v != 0:
		return 1 - rmse*rmse/v
	case rmse == 0:
		return 1
	}
	return 0
}

// variance returns the population variance, or NaN for no values.
func variance(values []float64) float64 {
	if len(values) == 0 {
		return math.NaN()
	}
	// Without the shift, rounding can give a constant column a tiny variance.
	shifted := slices.Clone(values)
	floats.AddConst(-values[0], shifted)
	return stat.PopVariance(shifted, nil)
}
