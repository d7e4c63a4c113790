package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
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

func TestRealSeriesBeatTheSeasonalNaiveForecast(t *testing.T) {
	inFolder(t, realSeries(t))
	for _, args := range []string{
		"monthly-sunspots.csv --horizon 24 --folds 20",
		"airline-passengers.csv --horizon 24 --folds 1",
		"bike-hour-2011.csv --horizon 24 --folds 14 --columns cnt --known workingday,weathersit,temp,hum",
	} {
		e := backtestJSON(t, args)
		t.Logf("%s: mean absolute error %.4g, seasonal naive %.4g", args, e.Forecaster.MAE, e.SeasonalNaive.MAE)
		if !(e.Forecaster.MAE < e.SeasonalNaive.MAE) {
			t.Errorf("%s: the forecaster is no better", args)
		}
	}
}
