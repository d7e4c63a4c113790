package auto

import (
	"bytes"
	"context"
	"errors"
	"math"
	"runtime"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/compile"
	"github.com/echodag/echodag/internal/modeltest"
	"github.com/echodag/echodag/series/metric"
	"github.com/echodag/echodag/series/system"
)

// Each series is a signal with noise of deviation 1, and the forecast is held
// against the signal.
func TestForecastsFindTheSignal(t *testing.T) {
	const horizon = 12
	for name, c := range map[string]struct {
		rows   int
		signal func(t float64) float64
		within float64
	}{
		"level":       {60, func(float64) float64 { return 5 }, 0.5},
		"line":        {30, func(t float64) float64 { return 3 * t }, 1.5},
		"season":      {96, func(t float64) float64 { return monthly(t, 0) }, 0.8},
		"growth":      {80, func(t float64) float64 { return 100 * math.Exp(t/50) }, 3},
		"level shift": {120, func(t float64) float64 { return 8*wave(t, 7) + 40*math.Floor(t/70) }, 1},
		"two cycles":  {150, func(t float64) float64 { return 20*wave(t, 9.3) + 20*wave(t, 4.1) }, 1.5},
	} {
		data := simulate(c.rows, 1, func(t, noise float64) float64 { return c.signal(t) + noise })
		signal := simulate(c.rows+horizon, 1, func(t, _ float64) float64 { return c.signal(t) })
		f := mustFit(t, data, horizon)
		if got := errorOn(t, mustForecast(t, f, horizon), signal, c.rows); !(got < c.within) {
			t.Errorf("%s: the error is %.3g, want under %v\n%v", name, got, c.within, f.Report())
		}
	}
}

func TestOutliersDoNotMoveTheForecast(t *testing.T) {
	data, signal := simulate(144, 3, monthly), simulate(156, 3, func(t, _ float64) float64 { return monthly(t, 0) })
	for _, row := range []int{20, 77, 118, 143} {
		data.Set(row, 0, 200)
	}
	f := mustFit(t, data, 12)
	if got := errorOn(t, mustForecast(t, f, 12), signal, 144); !(got < 2) {
		t.Errorf("the error is %.3g\n%v", got, f.Report())
	}
}

func TestExactSeries(t *testing.T) {
	for name, of := range map[string]func(t, noise float64) float64{
		"constant": func(_, _ float64) float64 { return 0.1 },
		"zero":     func(_, _ float64) float64 { return 0 },
		"periodic": func(t, _ float64) float64 { return []float64{3, -1, 4, 1, 5}[int(t)%5] },
		"line":     func(t, _ float64) float64 { return 7 - 2*t },
		"huge":     func(t, _ float64) float64 { return 1e140 * t },
	} {
		data := simulate(60, 1, of)
		got := mustForecast(t, mustFit(t, rowsOf(data, 0, 40), 5), 20)
		modeltest.Near(t, name, got.Values, rowsOf(data, 40, 60), 1e-9)
	}
}

func TestSteadyGrowthIsNotDivergence(t *testing.T) {
	for _, rate := range []float64{1.2, 2} {
		data := simulate(42, 1, func(t, _ float64) float64 { return math.Pow(rate, t) })
		got := mustForecast(t, mustFit(t, rowsOf(data, 0, 30), 12), 12).Values.At(11, 0)
		if want := data.At(41, 0); !(math.Abs(got/want-1) < 1e-6) {
			t.Errorf("at a rate of %v the last step is %v, want %v", rate, got, want)
		}
	}
}

func TestTwoExactCyclesAreASeason(t *testing.T) {
	data := simulate(36, 1, func(t, _ float64) float64 { return []float64{3, 9, 4, 1, 5, 9, 2, 6, 5, 3, 5, 8}[int(t)%12] })
	modeltest.Near(t, "the third", mustForecast(t, mustFit(t, rowsOf(data, 0, 24), 12), 12).Values, rowsOf(data, 24, 36), 1e-9)
}

func TestAKnownColumnThatDeterminesTheSeries(t *testing.T) {
	known := simulate(20, 4, func(_, noise float64) float64 { return noise })
	known.Set(18, 0, 40) // far from all that the fit sees
	data := simulate(20, 1, func(t, _ float64) float64 { return 20 + 3*known.At(int(t), 0) })
	f := mustFit(t, rowsOf(data, 0, 16), 4, Known(rowsOf(known, 0, 16)))
	modeltest.Near(t, "the forecast", mustForecast(t, f, 4, Future(rowsOf(known, 16, 20))).Values, rowsOf(data, 16, 20), 1e-9)
}

func TestTheUnitsDoNotMatter(t *testing.T) {
	data := simulate(60, 1, monthly)
	want := mustForecast(t, mustFit(t, data, 6), 6).Values
	for _, unit := range []float64{0x1p-300, 0x1p300} {
		var scaled mat.Dense
		scaled.Scale(unit, data)
		got := mustForecast(t, mustFit(t, &scaled, 6), 6).Values
		got.Scale(1/unit, got)
		modeltest.Near(t, "the forecast", got, want, 1e-6)
	}
}

func TestEveryLengthGivesAFiniteForecast(t *testing.T) {
	data := simulate(31, 2, monthly, walk())
	for _, rows := range []int{MinRows, 9, 13, 24, 25, 31} {
		for _, horizon := range []int{1, 500} {
			got := mustForecast(t, mustFit(t, rowsOf(data, 0, rows), horizon, Seasons(12)), horizon).Values
			if size := mat.Norm(got, math.Inf(1)); !(size < 1e4) {
				t.Errorf("%d rows, horizon %d: the forecast reaches %v", rows, horizon, size)
			}
		}
	}
}

func TestNeverNegativeWhereTheSeriesNeverWas(t *testing.T) {
	falling := func(start float64) func(t, noise float64) float64 {
		return func(t, noise float64) float64 { return start - 2*t + noise/10 }
	}
	f := mustFit(t, simulate(50, 1, falling(100), falling(90)), 20)
	forecast := mustForecast(t, f, 20)
	band, err := forecast.Interval(0.9)
	modeltest.Check(t, err)
	if got := forecast.Values.RawRowView(19); got[0] != 0 || got[1] > -40 || band.Lower.At(19, 0) != 0 {
		t.Errorf("the last row is %v, with the lower bounds %v", got, band.Lower.RawRowView(19))
	}
	if got := mustForecast(t, f, 20, History(simulate(50, 1, falling(90), falling(90)), nil)); got.Values.At(0, 0) == 0 {
		t.Error("a history that is negative is held at zero")
	}
}

func TestKnownColumnsCountAtTheirOwnTime(t *testing.T) {
	const rows, horizon = 150, 10
	known := simulate(rows+horizon, 5,
		func(_, noise float64) float64 { return noise },
		func(_, noise float64) float64 { return math.Floor(math.Mod(1000*math.Abs(noise), 4)) },
		func(_, _ float64) float64 { return 7 })
	data := simulate(rows+horizon, 6, func(t, noise float64) float64 {
		return monthly(t, noise/4) + 5*known.At(int(t), 0) + []float64{0, 9, -6, 2}[int(known.At(int(t), 1))]
	})
	f := mustFit(t, rowsOf(data, 0, rows), horizon, Known(rowsOf(known, 0, rows)))
	if got := errorOn(t, mustForecast(t, f, horizon, Future(rowsOf(known, rows, rows+horizon))), data, rows); !(got < 0.6) {
		t.Errorf("the error is %.3g\n%v", got, f.Report())
	}
	_, err := f.Forecast(t.Context(), horizon, Future(rowsOf(known, rows, rows+horizon-1)))
	wantError(t, err, "needs 10 future rows")
	_, err = f.Forecast(t.Context(), horizon)
	wantError(t, err, "the future has 0 known columns")
}

func TestMissingValues(t *testing.T) {
	truth := simulate(192, 1, monthly)
	data, missing := mat.DenseCopyOf(rowsOf(truth, 0, 180)), 0
	for row := range 180 {
		if row%11 == 0 || row >= 60 && row < 100 || row > 176 {
			data.Set(row, 0, math.NaN())
			missing++
		}
	}
	f := mustFit(t, data, 12)
	forecast := mustForecast(t, f, 12)
	if want := (Missing{Values: missing, Gaps: 1}); f.Report().Missing != want || forecast.Missing != want {
		t.Errorf("the counts are %+v and %+v, want %+v", f.Report().Missing, forecast.Missing, want)
	}
	if got := errorOn(t, forecast, truth, 180); !(got < 1.3) {
		t.Errorf("the error is %.3g\n%v", got, f.Report())
	}
}

func TestPhasesThatAreNeverObserved(t *testing.T) {
	line := simulate(96, 1, func(t, noise float64) float64 { return t + noise })
	data := mat.DenseCopyOf(rowsOf(line, 0, 90))
	for row := range 90 {
		if row%3 != 0 {
			data.Set(row, 0, math.NaN())
		}
	}
	if got := errorOn(t, mustForecast(t, mustFit(t, data, 6, Seasons(3)), 6), line, 90); !(got < 2) {
		t.Errorf("the error is %.3g", got)
	}
}

func TestAJumpThatOverflowsTheScale(t *testing.T) {
	data := simulate(40, 1, func(t, noise float64) float64 { return 1e-200*noise + 1e140*math.Floor(t/36) })
	if got := mustForecast(t, mustFit(t, data, 1), 1).Values.At(0, 0); !(got > 1e139 && got < 1e141) {
		t.Errorf("the forecast is %v", got)
	}
}

func TestAColumnThatStartsLate(t *testing.T) {
	data := simulate(80, 1, monthly, func(t, noise float64) float64 {
		if t < 70 {
			return math.NaN()
		}
		return 500 + noise
	})
	got := mustForecast(t, mustFit(t, data, 4), 4).Values.RawRowView(3)
	if !(math.Abs(got[0]-monthly(83, 0)) < 3 && math.Abs(got[1]-500) < 3) {
		t.Errorf("the last row is %v", got)
	}
}

func TestChaoticMapFromOneCoordinate(t *testing.T) {
	skipIfShort(t)
	henon, err := system.Henon(560, system.Raw())
	modeltest.Check(t, err)
	x := henon.ColView(0)
	f := mustFit(t, rowsOf(x, 0, 500), 60)
	valid, err := metric.ValidSteps(mustForecast(t, f, 60).Values, rowsOf(x, 500, 560))
	modeltest.Check(t, err)
	if valid < 50 {
		t.Errorf("the forecast holds for %d steps\n%v", valid, f.Report())
	}
}

// A million rows that are never stored.
type endless struct{ mat.Matrix }

func (endless) Dims() (rows, cols int) { return 1_000_000, 1 }
func (endless) At(i, _ int) float64    { return float64(i%7 - 1/(1+i)) }

func TestOnlyRecentRowsAreKept(t *testing.T) {
	e, err := excerptOf("the data", endless{}, nil)
	modeltest.Check(t, err)
	if e.rows != 1_000_000 || e.y.rows() != 12_000 || e.y[0][11_999] != 999_999%7 || !e.negative[0] {
		t.Errorf("kept %d of %d rows; negative: %v", e.y.rows(), e.rows, e.negative)
	}
}

func encoded(t *testing.T, f *Forecaster) []byte {
	t.Helper()
	var b bytes.Buffer
	modeltest.Check(t, f.Encode(&b))
	return b.Bytes()
}

func logistic(rows int) *mat.Dense {
	x := 0.3
	return simulate(rows, 1, func(_, noise float64) float64 {
		x = 3.8 * x * (1 - x)
		return x + noise/100
	})
}

func TestTheSeedMattersAndTheCoresDoNot(t *testing.T) {
	skipIfShort(t)
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	var got []*mat.Dense
	for _, c := range []struct{ cores, seed int }{{1, 1}, {4, 1}, {4, 2}} {
		runtime.GOMAXPROCS(c.cores)
		got = append(got, mustForecast(t, mustFit(t, logistic(240), 8, Seed(int64(c.seed))), 8).Values)
	}
	if !mat.Equal(got[0], got[1]) || mat.Equal(got[1], got[2]) {
		t.Errorf("the forecasts are %v", got)
	}
}

func TestCompileOptionsReachTheModels(t *testing.T) {
	data := simulate(90, 1, func(t, noise float64) float64 { return wave(t, 9.3) + wave(t, 4.1) + noise/100 })
	models := mustFit(t, data, 4, Compile(compile.Precision(backend.Float32))).Models()
	for name, m := range models {
		if m.Precision() != backend.Float32 || !m.Fitted() {
			t.Errorf("%s is in %v", name, m.Precision())
		}
	}
	if len(models) == 0 {
		t.Error("no member has a model")
	}
}

func TestReport(t *testing.T) {
	var last compile.Status
	f := mustFit(t, simulate(96, 1, monthly), 6, Names([]string{"sales"}, nil), Progress(func(s compile.Status) { last = s }))
	r, sum := f.Report(), 0.0
	for _, m := range r.Members {
		sum += m.Weight
	}
	if math.Abs(sum-1) > 1e-12 || !slices.Equal(r.Columns, []string{"sales"}) || r.Period != 12 || r.Steps != 6 {
		t.Errorf("the report is %+v", r)
	}
	// The season's error is the trend over a year.
	if !(r.Error < 1.2 && math.Abs(r.SeasonalNaive-2.4) < 0.4 && r.Naive > 5) || !strings.Contains(r.String(), r.Members[0].Name) {
		t.Errorf("the report is %v", r)
	}
	if want := (compile.Status{Task: "fit", Done: len(r.Members), Total: len(r.Members)}); last != want {
		t.Errorf("the last status is %v, want %v", last, want)
	}
}

func TestCancel(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	_, err := Fit(ctx, simulate(96, 1, monthly), 6, Progress(func(compile.Status) { cancel() }))
	if !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled fit gave %v", err)
	}
}

func TestFitRefusals(t *testing.T) {
	data := simulate(20, 1, monthly)
	with := func(v float64) mat.Matrix { return simulate(20, 1, monthly, func(_, _ float64) float64 { return v }) }
	for want, c := range map[string]struct {
		data    mat.Matrix
		horizon int
		option  Option
	}{
		"the data has 0":           {nil, 1, nil},
		"needs 8":                  {rowsOf(data, 0, 7), 1, nil},
		"not 0":                    {data, 0, nil},
		"not 100001":               {data, MaxHorizon + 1, nil},
		"+Inf in row 0, column 1":  {with(math.Inf(1)), 1, nil},
		"column 1 of the data has": {with(math.NaN()), 1, nil},
		"257 columns":              {mat.NewDense(20, 257, nil), 1, nil},
		"have 19 rows":             {data, 1, Known(rowsOf(data, 0, 19))},
		"2 names for 1":            {data, 1, Names([]string{"a", "b"}, nil)},
		"at least 1 row, not -3":   {data, 1, Seasons(-3)},
	} {
		_, err := Fit(t.Context(), c.data, c.horizon, c.option)
		wantError(t, err, want)
	}
	_, err := new(Forecaster).Forecast(t.Context(), 1)
	wantError(t, err, "neither Fit nor Load")
}
