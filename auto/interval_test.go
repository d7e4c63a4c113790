package auto

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/echodag/echodag/internal/modeltest"
)

// Each of many series gives one forecast of rows that the fit never saw.
func TestIntervalsCover(t *testing.T) {
	skipIfShort(t)
	const series, horizon = 60, 6
	type process = func(t, noise float64) float64
	for name, c := range map[string]struct {
		rows int
		make func() process
	}{
		"noise":       {80, func() process { return func(_, noise float64) float64 { return noise } }},
		"random walk": {100, walk},
		"season":      {96, func() process { return monthly }},
		"growth":      {80, func() process { return func(t, noise float64) float64 { return math.Exp(t/25 + noise/10) } }},
		"short trend": {30, func() process { return func(t, noise float64) float64 { return t + 2*noise } }},
	} {
		levels := []float64{0.5, 0.9}
		covered := make([]float64, len(levels))
		for seed := range uint64(series) {
			data := simulate(c.rows+horizon, seed, c.make())
			forecast := mustForecast(t, mustFit(t, rowsOf(data, 0, c.rows), horizon), horizon)
			for i, level := range levels {
				band, err := forecast.Interval(level)
				modeltest.Check(t, err)
				for h := range horizon {
					if v := data.At(c.rows+h, 0); v >= band.Lower.At(h, 0) && v <= band.Upper.At(h, 0) {
						covered[i] += 1.0 / (series * horizon)
					}
				}
			}
		}
		t.Logf("%s: %.3f", name, covered)
		if covered[0] < 0.42 || covered[0] > 0.68 || covered[1] < 0.85 || covered[1] > 0.98 {
			t.Errorf("%s: intervals at %v cover %.3f", name, levels, covered)
		}
	}
}

func TestHalfWidthsAreConformalQuantiles(t *testing.T) {
	var misses columns
	for i := range 19 {
		misses = append(misses, []float64{float64(19 - i), 1, 100})
	}
	misses[0][2] = math.NaN()
	// Of 19 errors, 95% takes the greatest and 90% the next; 18 are too few for 95%.
	if got, supported := halfWidths(misses, 0.9, 12); !slices.Equal(got[:3], []float64{18, 18, 100}) || got[11] != 200 || supported != 3 {
		t.Errorf("at 90%%: %v, with %d steps supported", got, supported)
	}
	if got, supported := halfWidths(misses, 0.95, 3); got[0] != 19 || got[2] <= 100 || supported != 2 {
		t.Errorf("at 95%%: %v, with %d steps supported", got, supported)
	}
}

func TestAnIntervalSaysWhatItCannotSupport(t *testing.T) {
	forecast := mustForecast(t, mustFit(t, simulate(30, 1, walk()), 3), 3)
	for level, want := range map[float64]int{0.8: 3, 0.99: 0} {
		band, err := forecast.Interval(level)
		modeltest.Check(t, err)
		if band.Supported != want || strings.Contains(band.Warning(), "99% interval from step 1") != (want == 0) {
			t.Errorf("at %v, %d steps are supported: %q", level, band.Supported, band.Warning())
		}
	}
	for _, level := range []float64{0, 1, 90, math.NaN()} {
		_, err := forecast.Interval(level)
		wantError(t, err, "must be in (0, 1)")
	}
}
