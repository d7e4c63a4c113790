package auto

import (
	"math"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/internal/modeltest"
)

func TestWhichFarValuesAreSetAside(t *testing.T) {
	noisy := func(_, noise float64) float64 { return 20 + noise }
	flag := newColumns(1, 40, 0)
	flag[0][30] = 1
	for name, c := range map[string]struct {
		of    func(t, noise float64) float64
		far   []int
		known columns
		want  int
	}{
		"none":               {noisy, nil, nil, 0},
		"scattered":          {noisy, []int{8, 21, 37}, nil, 3},
		"two":                {noisy, []int{20, 30}, nil, 2},
		"in a constant":      {func(_, _ float64) float64 { return 5 }, []int{30}, nil, 1},
		"among zeros":        {func(_, _ float64) float64 { return 0 }, []int{30}, nil, 0},
		"a new level":        {noisy, []int{8, 38, 39}, nil, 1},
		"a season":           {noisy, []int{8, 20, 32}, nil, 0},
		"too many":           {noisy, []int{3, 8, 21, 30}, nil, 0},
		"with a known cause": {noisy, []int{20, 30}, flag, 1},
	} {
		y := columnsOf(simulate(40, 1, c.of), 0, 40)[0]
		for _, row := range c.far {
			y[row] = 1e4
		}
		if got := setAside(y, nil, c.known); got != c.want || len(observed(y)) != 40-c.want {
			t.Errorf("%s: counted %d and left %d values, want %d set aside", name, got, len(observed(y)), c.want)
		}
	}
}

func TestHugeOutliersAreMissingValues(t *testing.T) {
	with := func(a, b float64) *mat.Dense {
		data := simulate(60, 1, monthly)
		data.Set(40, 0, a)
		data.Set(47, 0, b)
		return data
	}
	f := mustFit(t, with(1e9, 1e6), 6)
	want := mustForecast(t, mustFit(t, with(math.NaN(), math.NaN()), 6), 6).Values
	modeltest.Near(t, "the forecast", mustForecast(t, f, 6).Values, want, 0)
	later := mustForecast(t, f, 6, History(with(1e9, math.NaN()), nil))
	modeltest.Near(t, "the forecast from a history", later.Values, want, 0)
	if !strings.Contains(f.Report().String(), "2 outliers") || later.Missing != (Missing{Values: 1, Outliers: 1}) {
		t.Errorf("the history lacks %+v, and the report is %v", later.Missing, f.Report())
	}
}

func TestAPeakThatAShortHistoryHasOnceIsNoOutlier(t *testing.T) {
	data := simulate(74, 1, func(t, noise float64) float64 { return 20 + 1000*math.Floor(math.Mod(t, 12)/11) + noise })
	got := mustForecast(t, mustFit(t, rowsOf(data, 0, 48), 12), 12, History(rowsOf(data, 48, 62), nil))
	if miss := errorOn(t, got, data, 62); !(miss < 3) {
		t.Errorf("the error is %.3g, and the history lacks %+v", miss, got.Missing)
	}
}
