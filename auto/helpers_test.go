package auto

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/internal/modeltest"
	"github.com/echodag/echodag/series/metric"
)

// simulate returns a column for each function of time and of a standard normal draw.
func simulate(rows int, seed uint64, of ...func(t, noise float64) float64) *mat.Dense {
	rng, m := rand.New(rand.NewPCG(seed, 1)), mat.NewDense(rows, len(of), nil)
	for t := range rows {
		for j, f := range of {
			m.Set(t, j, f(float64(t), rng.NormFloat64()))
		}
	}
	return m
}

func wave(t, period float64) float64 { return math.Sin(2 * math.Pi * t / period) }

func monthly(t, noise float64) float64 { return 50 + t/5 + 10*wave(t, 12) + noise }

// walk returns a random walk, for one use.
func walk() func(t, noise float64) float64 {
	sum := 0.0
	return func(_, noise float64) float64 {
		sum += noise
		return sum
	}
}

func mustFit(t *testing.T, data mat.Matrix, horizon int, opts ...Option) *Forecaster {
	t.Helper()
	f, err := Fit(t.Context(), data, horizon, opts...)
	modeltest.Check(t, err)
	return f
}

func mustForecast(t *testing.T, f *Forecaster, horizon int, opts ...ForecastOption) *Forecast {
	t.Helper()
	forecast, err := f.Forecast(t.Context(), horizon, opts...)
	modeltest.Check(t, err)
	return forecast
}

// errorOn returns the mean absolute error of a forecast of the rows of data from
// an origin on.
func errorOn(t *testing.T, forecast *Forecast, data mat.Matrix, origin int) float64 {
	t.Helper()
	steps, _ := forecast.Values.Dims()
	mae, err := metric.MAE(forecast.Values, rowsOf(data, origin, origin+steps))
	modeltest.Check(t, err)
	return mae
}

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("got the error %v, want one with %q", err, part)
	}
}

func skipIfShort(t *testing.T) {
	t.Helper()
	if testing.Short() {
		t.Skip("it fits many models")
	}
}
