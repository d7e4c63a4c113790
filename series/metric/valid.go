package metric

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/echodag/echodag/internal/safely"
)

// An Option changes how the valid prediction time is measured.
type Option func(*settings)

type settings struct {
	threshold float64
	reference []mat.Matrix
	pooled    bool
}

// Threshold sets the error at which a forecast stops being valid. The default
// is 0.3.
func Threshold(limit float64) Option {
	return func(s *settings) { s.threshold = limit }
}

// Reference takes the variances from data, usually the training rows, instead
// of the truth.
func Reference(data mat.Matrix) Option {
	return func(s *settings) { s.reference = []mat.Matrix{data} }
}

// Pooled scales all features alike, so that the error of a step is
// ‖ŷ − y‖ / √(Σⱼ σⱼ²).
func Pooled() Option {
	return func(s *settings) { s.pooled = true }
}

// ValidSteps returns the valid prediction time in steps: the number of leading
// rows whose error
//
//	√(meanⱼ (ŷⱼ − yⱼ)² / σⱼ²)
//
// is below the [Threshold]. σⱼ² is the population variance of column j of the
// truth, or 1 if that is 0. A row that is not finite ends the count.
func ValidSteps(forecast, truth mat.Matrix, opts ...Option) (int, error) {
	return BatchValidSteps([]mat.Matrix{forecast}, []mat.Matrix{truth}, opts...)
}

// BatchValidSteps is [ValidSteps] for several forecasts of one shape. The error
// of a step is the median over the batch, in which a row that is not finite
// counts as +Inf. The variances are those of all truths together.
func BatchValidSteps(forecasts, truths []mat.Matrix, opts ...Option) (int, error) {
	s := settings{threshold: 0.3, reference: truths}
	safely.Apply(&s, opts)
	if err := s.check(forecasts, truths); err != nil {
		return 0, fmt.Errorf("valid prediction time: %w", err)
	}

	variances := s.variances()
	rows, _ := truths[0].Dims()
	n := len(truths)
	errs := make([]float64, n)
	for i := range rows {
		for k, truth := range truths {
			var sum float64
			for j, v := range variances {
				d := distance(forecasts[k].At(i, j), truth.At(i, j))
				sum += d * d / v
			}
			errs[k] = math.Sqrt(sum / float64(len(variances)))
		}
		slices.Sort(errs)
		if median := (errs[(n-1)/2] + errs[n/2]) / 2; !(median < s.threshold) {
			return i, nil
		}
	}
	return rows, nil
}

// LyapunovTimes converts steps of length dt to Lyapunov times, given the
// system's largest Lyapunov exponent.
func LyapunovTimes(steps int, dt, exponent float64) float64 {
	return float64(steps) * dt * exponent
}

func (s *settings) check(forecasts, truths []mat.Matrix) error {
	if len(truths) == 0 || len(forecasts) != len(truths) {
		return fmt.Errorf("the batch has %d forecasts and %d truths", len(forecasts), len(truths))
	}
	if !(s.threshold > 0) {
		return fmt.Errorf("the threshold must be positive, not %v", s.threshold)
	}
	for k, truth := range truths {
		if err := checkPair(forecasts[k], truth); err != nil {
			return err
		}
		rows, cols := truths[0].Dims()
		if r, c := truth.Dims(); r != rows || c != cols {
			return fmt.Errorf("truth %d is %d×%d but the first is %d×%d", k+1, r, c, rows, cols)
		}
	}
	if err := checkFinite("reference", s.reference[0]); err != nil {
		return err
	}
	_, cols := truths[0].Dims()
	if _, c := s.reference[0].Dims(); c != cols {
		return fmt.Errorf("the reference has %d columns but the truth has %d", c, cols)
	}
	return nil
}

// variances returns what each column's squared error is divided by.
func (s *settings) variances() []float64 {
	_, cols := s.reference[0].Dims()
	variances := make([]float64, cols)
	for j := range variances {
		var column []float64
		for _, m := range s.reference {
			column = append(column, mat.Col(nil, j, m)...)
		}
		variances[j] = variance(column)
	}
	mean := stat.Mean(variances, nil)
	for j := range variances {
		if s.pooled {
			variances[j] = mean
		}
		if !(variances[j] > 0) {
			variances[j] = 1
		}
	}
	return variances
}
