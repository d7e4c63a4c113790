package main

import (
	"cmp"
	"encoding/csv"
	"slices"
	"strconv"
	"strings"
	"testing"
)

func TestTuneWritesAGraphThatForecasts(t *testing.T) {
	t.Setenv("ECHODAG_DATABASE_URL", "")
	inFolder(t, map[string]string{"data.csv": csvOf("x", 0, 300, sine), "graph.json": plainGraph})
	const line = "tune data.csv --graph graph.json --horizon 20 --seeds 1 --origins 2 --loss standard --population 4 " +
		"-s h.leak=0.1:1 -s h.units=50,60 -s y.alpha=1e-9,1 --trials "
	whole := try(t, line+"6 --workers 3 --table whole.csv", "")
	wantParts(t, whole.stderr, "leads with", "6 trials, 0 failed", "y.alpha=1e-9")

	succeed(t, line+"3 --workers 1 --journal journal")
	succeed(t, line+"6 --workers 1 --journal journal -o best.json --table resumed.csv")
	if readFile(t, "best.json") != whole.stdout || readFile(t, "resumed.csv") != readFile(t, "whole.csv") {
		t.Errorf("the resumed study has\n%s, want\n%s", readFile(t, "resumed.csv"), readFile(t, "whole.csv"))
	}
	wantHeader(t, readFile(t, "whole.csv"), "trial,score,h.leak,h.units,y.alpha,failure")
	rows, err := csv.NewReader(strings.NewReader(readFile(t, "whole.csv"))).ReadAll()
	if err != nil || len(rows) != 7 {
		t.Fatal(rows, err)
	}
	best := slices.MinFunc(rows[1:], func(a, b []string) int {
		x, _ := strconv.ParseFloat(a[1], 64)
		y, _ := strconv.ParseFloat(b[1], 64)
		return cmp.Compare(x, y)
	})
	wantParts(t, whole.stdout, `"leak": `+best[2], `"units": `+best[3])
	wantRows(t, succeed(t, "forecast data.csv --graph best.json --horizon 20"), 300, 320, 1e-3, sine)
}

// Only the true future of the drivers can give so small an error.
func TestTuneReadsDrivers(t *testing.T) {
	t.Setenv("ECHODAG_DATABASE_URL", "")
	inFolder(t, map[string]string{"data.csv": csvOf("x,a,b", 1, 100, driven, noise(1), noise(2)), "graph.json": drivenGraph})
	o := try(t, "tune data.csv --graph graph.json --horizon 9 --loss forecast_horizon --threshold 1e-6", "")
	wantParts(t, o.stderr, "1 trial, 0 failed", "forecast_horizon -9:")
}

func TestTuneAndWorkerRefuseMistakes(t *testing.T) {
	t.Setenv("ECHODAG_DATABASE_URL", "")
	inFolder(t, map[string]string{"data.csv": csvOf("x", 0, 300, sine), "graph.json": plainGraph, "notes": "mine\n"})
	const tune, url = "tune data.csv --graph graph.json --horizon 20 ", "postgres://ann:swordfish@127.0.0.1:port/db"
	for _, c := range []struct {
		line string
		code int
		want string
	}{
		{tune + "-s h.leak=1 --trials 2", exitSuccess, "h.leak=1"},
		{tune + "-s h.leak", exitUsage, "PATH=LOW:HIGH"},
		{tune + "--loss best", exitUsage, "soft_horizon"},
		{tune + "-o same --journal ./same", exitUsage, "of their own"},
		{tune + "--table -", exitUsage, "of their own"},
		{tune + "--journal data.csv", exitUsage, "overwrite"},
		{tune + "--trial-timeout 1m", exitUsage, "needs --database"},
		{tune + "--journal notes", exitFailure, "not a journal"},
		{tune + "-s h.leek=0:1", exitFailure, `unknown key "leek"`},
		{tune + "--holdout 0", exitFailure, "holdout"},
		{tune + "--database " + url, exitFailure, "malformed"},
		{tune + url, exitUsage, "behind --database"},
		{"worker", exitUsage, "ECHODAG_DATABASE_URL"},
		{"worker --database " + url, exitFailure, "percent-encoded"},
		{"worker --databse=" + url, exitUsage, "--database"},
		{"worker " + url, exitUsage, "behind --database"},
		{"worker --database port=none password=swordfish", exitUsage, "in quotes"},
	} {
		if o := try(t, c.line, ""); o.code != c.code || !strings.Contains(o.stderr, c.want) || strings.Contains(o.stderr, "swordfish") {
			t.Errorf("%s: exit %d: %s", c.line, o.code, o.stderr)
		}
	}
	t.Setenv("ECHODAG_DATABASE_URL", url)
	wantParts(t, try(t, "worker", "").stderr, "malformed")
	if help := succeed(t, "worker --help"); strings.Contains(help, "swordfish") || strings.Contains(help, "stray") {
		t.Errorf("the help is\n%s", help)
	}
}

// A URL takes the place of each word in turn, and is the value of each flag.
func TestNoMessageShowsAMisplacedPassword(t *testing.T) {
	t.Setenv("ECHODAG_DATABASE_URL", "")
	inFolder(t, map[string]string{"data.csv": csvOf("x", 0, 30, sine)})
	for _, url := range []string{
		"postgres://ann:swordfish@127.0.0.1:port/db",
		`PostgreSQL://ann:sword,"=/ fish.png@127.0.0.1:port/db`,
		"pg://ann:swordfish@127.0.0.1:port/db",
		"postgres://127.0.0.1:port/db?password=swordfish",
		"port=none password = 'sword/ fish'",
	} {
		for _, line := range []string{
			"URL", "-- --database=URL", "worker URL", "worker --workers --database=URL", "worker --workers URL",
			"tune URL --horizon 1", "tune data.csv --horizon 1 -s URL", "tune data.csv --horizon 1 --journal URL",
			"tune data.csv --horizon 1 --loss URL", "tune data.csv --horizon 1 --graph --database=URL",
			"forecast URL --horizon 1", "forecast data.csv URL --horizon 1", "forecast data.csv --horizon 1 --database=URL",
			"forecast data.csv --horizon 1 --columns URL", "forecast data.csv --horizon 1 --time URL",
			"forecast data.csv --horizon 1 --model URL", "forecast data.csv --horizon 1 --plot URL", "fit data.csv -o URL",
			"inspect URL", "draw URL -o a.svg", "generate URL --steps 1", "classify --train URL --test data.csv",
		} {
			args := strings.Fields(line)
			for i := range args {
				args[i] = strings.Replace(args[i], "URL", url, 1)
			}
			var out strings.Builder
			code := run(t.Context(), args, nil, &out, &out)
			if said := strings.ReplaceAll(out.String(), "password", ""); code == exitSuccess || strings.Contains(said, "sword") || strings.Contains(said, "fish") {
				t.Errorf("%q: exit %d: %s", args, code, said)
			}
		}
	}
}

func TestTuneTakesMissingValuesAndSteps(t *testing.T) {
	t.Setenv("ECHODAG_DATABASE_URL", "")
	gaps := csvOf("year,x", 0, 50, year, sine) + "1850,\n" + csvOf("", 51, 290, year, sine) + csvOf("", 292, 300, year, sine)
	inFolder(t, map[string]string{"data.csv": gaps, "graph.json": plainGraph})
	o := try(t, "tune data.csv --graph graph.json --horizon 20 --origins 1 --seeds 1 --loss forecast_horizon --threshold 0.05 -s y.alpha=1e-6,1", "")
	wantParts(t, o.stderr, "1 missing value and 2 missing rows", "forecast_horizon -20:")
}
