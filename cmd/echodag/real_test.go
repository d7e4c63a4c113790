package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/echodag/echodag/series/metric"
)

// realSeries returns the content of each CSV and NPY file in ECHODAG_DATA.
func realSeries(t *testing.T) map[string]string {
	t.Helper()
	dir := os.Getenv("ECHODAG_DATA")
	if dir == "" {
		t.Skip("ECHODAG_DATA does not name a folder with the real series")
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		t.Fatal(err)
	}
	files := map[string]string{}
	for _, e := range entries {
		if ext := filepath.Ext(e.Name()); ext == ".csv" || ext == ".npy" {
			files[e.Name()] = readFile(t, filepath.Join(dir, e.Name()))
		}
	}
	if len(files) == 0 {
		t.Fatalf("%s has no series", dir)
	}
	return files
}

func TestRealSeriesForecast(t *testing.T) {
	for name, content := range realSeries(t) {
		if o := try(t, "forecast - --horizon 24", content); o.code != exitSuccess || strings.Count(o.stdout, "\n") != 1+24 {
			t.Errorf("%s: exit %d: %s", name, o.code, o.stderr)
		}
	}
}

// One fit on the first months, and then forecasts from origins a horizon apart.
func TestSunspotsBeatTheNaiveForecast(t *testing.T) {
	const (
		training, horizon, origins = 2340, 24, 20
		naive                      = 37.8 // the error of repeating the last value
		memory                     = 200  // rows, after which the network has forgotten the rest
	)
	content := realSeries(t)["monthly-sunspots.csv"]
	truth, lines := parse(t, content).Values, strings.SplitAfter(content, "\n")
	months := func(from, to int) string { return lines[0] + strings.Join(lines[1+from:1+to], "") }
	inFolder(t, map[string]string{"training.csv": months(0, training)})
	scores := make([]float64, 10)
	for seed := range scores {
		succeed(t, fmt.Sprintf("fit training.csv -o m --seed %d", seed))
		for origin := training; origin < training+origins*horizon; origin += horizon {
			writeFile(t, "history.csv", months(origin-memory, origin))
			got := parse(t, succeed(t, fmt.Sprintf("forecast history.csv --model m --horizon %d", horizon)))
			mae, err := metric.MAE(got.Values, truth.Slice(origin, origin+horizon, 0, 1))
			if err != nil {
				t.Fatal(err)
			}
			scores[seed] += mae / origins
		}
	}
	t.Logf("mean absolute error by seed: %.1f", scores)
	if !(slices.Max(scores) < naive) {
		t.Errorf("want every error below %v", naive)
	}
}
