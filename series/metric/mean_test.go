package metric_test

import (
	"errors"
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/series/metric"
)

func TestMeanErrors(t *testing.T) {
	nan := math.NaN()
	truth := mat.NewDense(3, 2, []float64{0, 10, nan, nan, 2, 20})
	forecast := mat.NewDense(3, 2, []float64{1, 10, 99, nan, 0, 25})
	history := mat.NewDense(5, 2, []float64{0, 0, 1, 5, 4, 10, nan, 15, 6, 20})
	for name, c := range map[string]struct {
		score func(forecast, truth mat.Matrix) (float64, error)
		want  float64
	}{
		"MAE":        {metric.MAE, 2},
		"RMSE":       {metric.RMSE, math.Sqrt(7.5)},
		"NRMSE":      {metric.NRMSE, math.Sqrt(1.5)},
		"RangeNRMSE": {metric.RangeNRMSE, math.Sqrt(7.5) / 20},
		"R2":         {metric.R2, 1 - 30.0/248},
		"MASE":       {func(f, y mat.Matrix) (float64, error) { return metric.MASE(f, y, history, 2) }, 1.5 / 4},
	} {
		if got, err := c.score(forecast, truth); !(math.Abs(got-c.want) < 1e-14) {
			t.Errorf("%s: got %v, %v; want %v", name, got, err, c.want)
		}
		lost := mat.NewDense(3, 2, []float64{nan, nan, 0, 0, nan, 0})
		if got, _ := c.score(lost, truth); !math.IsInf(got, 0) {
			t.Errorf("%s: a forecast of NaN scores %v", name, got)
		}
		for _, bad := range []mat.Matrix{nil, history, mat.NewDense(3, 2, []float64{nan, nan, nan, nan, nan, nan})} {
			if _, err := c.score(forecast, bad); err == nil {
				t.Errorf("%s accepts the truth %v", name, bad)
			}
		}
	}
	if got, err := metric.ColumnR2(forecast, truth); !floats.EqualApprox(got, []float64{-1.5, 0.5}, 1e-14) {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestConstantTruth(t *testing.T) {
	flat := mat.NewDense(3, 2, []float64{0.1, 0.1, 0.1, 0.1, 0.1, 0.1})
	forecast := mat.NewDense(3, 2, []float64{0.1, 1, 0.1, 1, 0.1, 1})
	if got, err := metric.ColumnR2(forecast, flat); !floats.Equal(got, []float64{1, 0}) {
		t.Errorf("got %v, %v", got, err)
	}
	if _, err := metric.MASE(forecast, flat, flat, 1); !errors.Is(err, metric.ErrNoScale) {
		t.Errorf("got %v", err)
	}
	if _, err := metric.MASE(forecast, flat, forecast, 3); err == nil {
		t.Error("a period as long as the history was accepted")
	}
}
