package main

import (
	"encoding/json"
	"fmt"
	"image/png"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/echodag/echodag/auto"
)

// monthly dates the rows of a table from January 2000, which is row 0.
func monthly(from int, table string) string {
	lines := strings.SplitAfter(table, "\n")
	lines[0] = "month," + lines[0]
	for i := 1; i < len(lines)-1; i++ {
		lines[i] = time.Date(2000, time.Month(from+i), 1, 0, 0, 0, 0, time.UTC).Format("2006-01,") + lines[i]
	}
	return strings.Join(lines, "")
}

// without drops the lines that start with any of the prefixes.
func without(table string, prefixes ...string) string {
	for _, prefix := range prefixes {
		before, after, _ := strings.Cut(table, "\n"+prefix)
		_, after, _ = strings.Cut(after, "\n")
		table = before + "\n" + after
	}
	return table
}

func seasonal(row int) float64 { return 20 + 5*math.Cos(2*math.Pi*float64(row)/12) + 0.1*noise(7)(row) }

// sales follows the price of its own row.
func sales(row int) float64 { return 50 - 4*noise(1)(row) }

func absent(int) float64 { return math.NaN() }

func TestForecastWithGapsIntervalsAndAPlot(t *testing.T) {
	marked := func(row int) float64 {
		if row == 30 {
			return -200
		}
		return seasonal(row)
	}
	inFolder(t, map[string]string{"data.csv": without(monthly(0, csvOf("=a<b", 0, 72, marked)), "2003-05", "2003-06")})
	o := try(t, "forecast data.csv --horizon 6 --missing -200 --interval 0.8 --plot p.svg", "")
	wantParts(t, o.stderr, "1 missing value and 2 missing rows", "chose", "seasonal naive (period 12)")
	wantHeader(t, o.stdout, "month,'=a<b,'=a<b_lower,'=a<b_upper")
	wantRows(t, o.stdout, 72, 78, 1, seasonal, seasonal, seasonal)
	got := parse(t, o.stdout)
	if row := got.Values.RawRowView(5); !(row[1] < row[0] && row[0] < row[2]) || got.Time.Labels[5] != "2006-06" {
		t.Errorf("the last row is %v at %s", row, got.Time.Labels[5])
	}
	wantParts(t, readFile(t, "p.svg"), "<svg", "=a&lt;b", "80% interval")
}

func TestKnownColumns(t *testing.T) {
	price, past := noise(1), monthly(0, csvOf("price,sales", 0, 48, noise(1), sales))
	_, rest, _ := strings.Cut(monthly(48, csvOf("price,sales", 48, 53, price, absent)), "\n")
	inFolder(t, map[string]string{
		"data.csv":   past,
		"both.csv":   past + strings.ReplaceAll(rest, "NaN", ""),
		"future.csv": csvOf("other,PRICE", 48, 52, noise(2), price),
		"whole.csv":  monthly(0, csvOf("price", 0, 60, price)),
		"skips.csv":  without(monthly(48, csvOf("price", 48, 52, price)), "2004-03"),
		"bare.csv":   csvOf("", 0, 48, price, sales),
		"wide.csv":   csvOf("", 48, 52, price, price),
	})
	succeed(t, "fit both.csv --known price --horizon 4 -o m")
	const line = "forecast --horizon 4 "
	want := succeed(t, line+"data.csv --known price --future future.csv")
	wantHeader(t, want, "month,sales")
	wantRows(t, want, 48, 52, 0.1, sales)
	for _, args := range []string{"both.csv", "data.csv --future future.csv", "data.csv --future whole.csv --known Price"} {
		if got := succeed(t, line+"--model m "+args); got != want {
			t.Errorf("%s gives\n%swant\n%s", args, got, want)
		}
	}
	wantRows(t, succeed(t, line+"bare.csv --model m --known 1 --future future.csv"), 48, 52, 0.1, sales)
	wantParts(t, try(t, line+"data.csv --model m --future skips.csv", "").stderr, "skips.csv: note: 1 missing row")
	wantParts(t, succeed(t, "inspect m"), `of "sales", knowing "price"`, "horizon of 4")
	wantRefusals(t, exitFailure, map[string][]string{
		line + "data.csv --model m":                                   {"next 4 rows", "--future"},
		line + "data.csv --model m --future wide.csv":                 {"wide.csv", "1 known column"},
		line + "data.csv --known cost":                                {`no column "cost"`},
		line + "data.csv --known price,sales":                         {"no column of numbers is left"},
		"forecast data.csv --horizon 5 --model m --future future.csv": {"it has 4", "needs 5"},
	})
	wantParts(t, try(t, "forecast both.csv --horizon 6 --model m", "").stderr, "5 rows of known columns alone", "needs 6")
}

func TestAFutureWithTimesGoesByThem(t *testing.T) {
	hours := func(header string, from, to int, columns ...column) string {
		day, hour := func(row int) float64 { return float64(10 + row/24) }, func(row int) float64 { return float64(row % 24) }
		rows := strings.TrimSpace(csvOf("date,"+header, from, to, append([]column{day, hour}, columns...)...))
		return strings.ReplaceAll(rows, "\n", "\n2024-01-") + "\n"
	}
	inFolder(t, map[string]string{
		"g.json":    drivenGraph,
		"data.csv":  hours("hour,s,p,r", 1, 60, driven, noise(1), noise(2)),
		"early.csv": hours("hour,p,r", 50, 70, noise(1), noise(2)),
		"days.csv":  hours("other,p,r", 60, 70, noise(1), noise(2)),
	})
	for _, future := range []string{"early.csv", "days.csv"} {
		wantRows(t, succeed(t, "forecast data.csv --graph g.json --horizon 5 --future "+future), 60, 65, 1e-6, driven)
	}
}

func TestEveryCommandTakesAForecaster(t *testing.T) {
	inFolder(t, map[string]string{"data.csv": csvOf("a", 0, 100, sine), "gap.csv": without(monthly(0, csvOf("a", 0, 9, sine)), "2000-04")})
	succeed(t, "fit data.csv -o m")
	lines := strings.SplitAfter(succeed(t, "run data.csv --model m"), "\n")
	wantRows(t, strings.Join(lines[60:], ""), 60, 101, 1e-3, sine)
	if got := parse(t, succeed(t, "run gap.csv --model m")).Time.Labels; len(got) != 8 || got[3] != "2000-05" {
		t.Errorf("a run has the times %v", got)
	}
	wantParts(t, succeed(t, "draw m -o -"), "weighted mean")
	wantParts(t, succeed(t, "inspect m --lowered"), "Run\n")
	if s := inspectJSON(t, "m"); s.Reports["1 readout"].Solver == "" {
		t.Errorf("the reports are %+v", s.Reports)
	}
	wantRefusals(t, exitFailure, map[string][]string{
		"train data.csv --model m -o new":                          {"it is an automatic forecaster", "single graph"},
		"classify --model m --test data.csv":                       {"it is an automatic forecaster", "--save"},
		"fit data.csv --graph m -o new":                            {"it is an automatic forecaster", "graph file"},
		"forecast data.csv --horizon 2 --model m --future gap.csv": {"no known columns"},
	})
}

func backtestJSON(t *testing.T, args string) (e auto.Evaluation) {
	t.Helper()
	if err := json.Unmarshal([]byte(succeed(t, "backtest --json "+args)), &e); err != nil {
		t.Fatal(err)
	}
	return e
}

func TestBacktest(t *testing.T) {
	inFolder(t, map[string]string{"data.csv": monthly(0, csvOf("a", 0, 60, seasonal))})
	e := backtestJSON(t, "data.csv --horizon 4 --folds 3")
	var naive, yearAgo float64
	for row := 48; row < 60; row++ {
		naive += math.Abs(seasonal(row)-seasonal(row/4*4-1)) / 12
		yearAgo += math.Abs(seasonal(row)-seasonal(row-12)) / 12
	}
	if len(e.Folds) != 3 || math.Abs(e.Naive.MAE-naive)+math.Abs(e.SeasonalNaive.MAE-yearAgo) > 1e-12 || e.Forecaster.MAE > 0.3 {
		t.Errorf("got %+v, want the baselines %v and %v", e, naive, yearAgo)
	}
	wantParts(t, succeed(t, "backtest data.csv --horizon 4 --folds 3 --plot p.png"), "3 forecasts of 4 rows", "MASE", fmt.Sprintf("%.4g", naive))
	if _, err := png.DecodeConfig(strings.NewReader(readFile(t, "p.png"))); err != nil {
		t.Error(err)
	}
	succeed(t, "backtest data.csv --horizon 4 --folds 3 -o errors.csv")
	wantParts(t, readFile(t, "errors.csv"), "method,mae,rmse,mase\n", fmt.Sprint("\nnaive,", e.Naive.MAE, ","))
}

// The calendar has the season 12, but the data another.
func TestTheCalendarIsOnlyAHint(t *testing.T) {
	cycle := func(row int) float64 { return noise(1)(row%7) + 0.1*noise(2)(row) }
	inFolder(t, map[string]string{"data.csv": monthly(0, csvOf("a", 0, 90, cycle))})
	if e := backtestJSON(t, "data.csv --horizon 7 --folds 1"); e.Report.Period != 7 {
		t.Errorf("the seasons are %v", e.Report.Seasons)
	}
}

func TestGraphsLearnNothingFromGaps(t *testing.T) {
	holed := func(c column) column {
		return func(row int) float64 {
			if row%10 == 4 {
				return math.NaN()
			}
			return c(row)
		}
	}
	inFolder(t, map[string]string{
		"g.json":      drivenGraph,
		"data.csv":    without(monthly(1, csvOf("s,p,r", 1, 60, holed(driven), noise(1), noise(2))), "2001-09"),
		"inputs.csv":  csvOf("s,p,r", 1, 60, driven, holed(noise(1)), noise(2)),
		"targets.csv": csvOf("goal", 2, 61, holed(driven)),
		"future.csv":  csvOf("p,r", 60, 64, noise(1), noise(2)),
	})
	o := try(t, "forecast data.csv --graph g.json --future future.csv --horizon 5 --plot p.svg", "")
	wantParts(t, o.stderr, "6 missing values and 1 missing row")
	wantRows(t, o.stdout, 60, 65, 1e-6, driven)
	wantParts(t, readFile(t, "p.svg"), "<svg")
	succeed(t, "fit inputs.csv --targets targets.csv --graph g.json -o m")
	wantRows(t, succeed(t, "forecast inputs.csv --model m --future future.csv --horizon 5"), 60, 65, 1e-6, driven)
	if rows := inspectJSON(t, "m").Reports["y"].Rows; rows != 59-12 {
		t.Errorf("the fit had %d rows", rows)
	}
	if rows := strings.Count(succeed(t, "run data.csv --model m"), "\n"); rows != 1+58 {
		t.Errorf("a run has %d lines", rows)
	}
}

func TestAdviceNamesOnlyFlagsThatReachTheFile(t *testing.T) {
	inFolder(t, map[string]string{"good.csv": csvOf("a", 0, 40, sine), "bad.csv": csvOf("a", 0, 39, sine) + "oops\n1\n"})
	for args, reaches := range map[string]bool{"bad.csv --targets good.csv": true, "good.csv --targets bad.csv": false} {
		if got := try(t, "fit -o m "+args, "").stderr; strings.Contains(got, "--columns") != reaches || !strings.Contains(got, "--missing") {
			t.Errorf("%s: %s", args, got)
		}
	}
}

func TestLibraryWarningsAreShown(t *testing.T) {
	inFolder(t, map[string]string{"a.csv": "1\n", "g.json": strings.Replace(cellGraph, `"esn", "in": ["u"], "units": 2`, `"ngrc", "in": ["u"], "taps": 150`, 1)})
	wantParts(t, try(t, "run a.csv --graph g.json", "").stderr, `echodag: warning: node "h": `)
}

func TestAnOutlierIsNotDroppedSilently(t *testing.T) {
	spiked := func(row int) float64 {
		if row == 30 {
			return 1e9
		}
		return seasonal(row)
	}
	inFolder(t, map[string]string{"data.csv": csvOf("a", 0, 72, spiked)})
	for _, line := range []string{
		"forecast data.csv --horizon 6", "backtest data.csv --horizon 6 --folds 1",
		"fit data.csv --horizon 6 -o m", "forecast data.csv --horizon 6 --model m",
	} {
		if o := try(t, line, ""); strings.Count(o.stderr, "1 outlier,") != 1 {
			t.Errorf("%s says:\n%s", line, o.stderr)
		}
	}
}
