package auto

import (
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/internal/modeltest"
	"github.com/echodag/echodag/series"
	"github.com/echodag/echodag/series/metric"
	"github.com/echodag/echodag/series/system"
)

// dataFolder skips a slow test unless the real series are at hand.
func dataFolder(t *testing.T) string {
	t.Helper()
	skipIfShort(t)
	dir := os.Getenv("ECHODAG_DATA")
	if dir == "" {
		t.Skip("ECHODAG_DATA does not name a folder with the real series")
	}
	return dir
}

func TestAccuracyOnRealSeries(t *testing.T) {
	dir, product := dataFolder(t), 1.0
	for _, c := range []struct {
		file                 string
		rows, horizon, folds int
		autoregression       float64 // its error, with the order picked knowing the season
	}{
		{"monthly-sunspots.csv", 2340, 24, 20, 26.32},
		{"santafe_laser.npy", 8093, 100, 20, 30.43},
		{"taylor.csv", 3360, 48, 14, 496.6},
		{"airline-passengers.csv", 120, 24, 1, 37.39},
	} {
		table, err := series.ReadFile(filepath.Join(dir, c.file))
		modeltest.Check(t, err)
		e := mustBacktest(t, rowsOf(table.Values, 0, c.rows+c.horizon*c.folds), c.horizon, c.folds)
		ratio := e.Forecaster.MAE / c.autoregression
		t.Logf("%s: MAE %.4g, %.3f of the autoregression's; naive %.4g; seasons %v", c.file, e.Forecaster.MAE, ratio, e.Naive.MAE, e.Report.Seasons)
		if product *= ratio; !(ratio <= 1) {
			t.Errorf("%s is worse than the autoregression\n%v", c.file, e.Report)
		}
	}
	mean := math.Pow(product, 0.25)
	if t.Logf("geometric mean: %.3f", mean); !(mean <= 0.78) {
		t.Error("want at most 0.78")
	}
}

func TestAccuracyWithKnownColumns(t *testing.T) {
	table, err := series.ReadFile(filepath.Join(dataFolder(t), "bike-hour-2011.csv"),
		series.Columns("cnt", "workingday", "weathersit", "temp", "hum", "windspeed"), series.RegularTimes())
	modeltest.Check(t, err)
	rows, cols := table.Values.Dims()
	e := mustBacktest(t, table.Values.ColView(0), 24, 28, Known(table.Values.Slice(0, rows, 1, cols)))
	t.Logf("MAE %.4g; seasonal naive of period %d %.4g; %+v", e.Forecaster.MAE, e.Report.Period, e.SeasonalNaive.MAE, e.Report.Missing)
	if !(e.Forecaster.MAE < e.SeasonalNaive.MAE) {
		t.Errorf("it is no better than seasonal naive\n%v", e.Report)
	}
}

func TestAccuracyOnLorenz(t *testing.T) {
	dataFolder(t)
	const rows, horizon, step = 5000, 2000, 0.02
	times := make([]float64, 10)
	for i := range times {
		data, err := system.Lorenz(rows+horizon, system.Start(1+float64(i), 1, 1), system.Step(step), system.Substeps(10), system.Discard(1000), system.Raw())
		modeltest.Check(t, err)
		training := mat.DenseCopyOf(rowsOf(data, 0, rows))
		forecast := mustForecast(t, mustFit(t, training, horizon), horizon)
		valid, err := metric.ValidSteps(forecast.Values, rowsOf(data, rows, rows+horizon), metric.Pooled(), metric.Reference(training), metric.Threshold(0.5))
		modeltest.Check(t, err)
		times[i] = metric.LyapunovTimes(valid, step, system.LorenzLyapunov)
	}
	slices.Sort(times)
	median := (times[4] + times[5]) / 2
	if t.Logf("Lyapunov times: %.1f, median %.1f", times, median); median < 20 {
		t.Error("want at least 20")
	}
}
