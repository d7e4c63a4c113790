package main

import (
	"math"
	"strings"
	"testing"
)

func TestForecastStartsAtTheNextSample(t *testing.T) {
	inFolder(t, map[string]string{"sine.csv": csvOf("year,level", 300, 400, year, sine)})
	got := succeed(t, "forecast sine.csv --horizon 40")
	wantHeader(t, got, "year,level")
	wantRows(t, got, 400, 440, 0.02, sine) // a row early or late is wrong by 1
	if labels := parse(t, got).Time.Labels; labels[0] != "2200" || labels[39] != "2239" {
		t.Errorf("the times are %v", labels)
	}
}

func TestSavedModelForecastsTheSame(t *testing.T) {
	if testing.Short() {
		t.Skip("it fits four forecasters")
	}
	bent := func(row int) float64 { return math.Abs(sine(row)-9) + 0.1*noise(1)(row) }
	inFolder(t, map[string]string{"data.csv": csvOf("a", 0, 200, bent), "g.json": plainGraph})
	seen := map[string]bool{}
	for _, flags := range []string{"", "--seed 3", "--graph g.json", "--graph g.json --precision float32"} {
		succeed(t, "fit data.csv --horizon 9 -o m "+flags)
		direct := succeed(t, "forecast data.csv --horizon 9 "+flags)
		if saved := succeed(t, "forecast data.csv --horizon 9 --model m"); saved != direct {
			t.Errorf("%q: the saved model gives\n%s, want\n%s", flags, saved, direct)
		}
		if seen[direct] {
			t.Errorf("%q changes nothing", flags)
		}
		seen[direct] = true
	}
	if seen[succeed(t, "forecast data.csv --horizon 9 --model m --precision float64")] {
		t.Error("--precision does not overrule the model's")
	}
}

func TestForecastWithDrivers(t *testing.T) {
	inFolder(t, map[string]string{
		"g.json":       drivenGraph,
		"data.csv":     csvOf("sales,price,rain", 1, 60, driven, noise(1), noise(2)),
		"future.csv":   csvOf("price,rain", 60, 67, noise(1), noise(2)),
		"shuffled.csv": csvOf("Rain,other,price", 60, 90, noise(2), noise(3), noise(1)),
		"bare.csv":     csvOf("", 60, 67, noise(1), noise(2)),
	})
	succeed(t, "fit data.csv --graph g.json -o m")
	for _, source := range []string{"--graph g.json", "--model m"} {
		for _, future := range []string{"future.csv", "shuffled.csv", "bare.csv"} {
			got := succeed(t, "forecast data.csv --horizon 8 "+source+" --future "+future)
			wantHeader(t, got, "sales")
			wantRows(t, got, 60, 68, 1e-6, driven)
		}
		wantRows(t, succeed(t, "forecast data.csv --horizon 1 "+source), 60, 61, 1e-6, driven)
	}
}

func TestForecastPrintsAllOutputs(t *testing.T) {
	inFolder(t, map[string]string{
		"data.csv": csvOf("a", 0, 100, sine),
		"g.json":   strings.NewReplacer(`["y"]`, `["y", "h"]`, `"units": 30`, `"units": 3`).Replace(plainGraph),
	})
	wantHeader(t, succeed(t, "forecast data.csv --graph g.json --horizon 2"), "a,h_0,h_1,h_2")
}

func TestMessages(t *testing.T) {
	uneven := func(row int) float64 { return float64(row * row) }
	inFolder(t, map[string]string{
		"g.json":     plainGraph,
		"enough.csv": csvOf("a", 0, 20, sine),
		"short.csv":  csvOf("a", 0, 19, sine),
		"long.csv":   csvOf("a", 0, 100, sine),
		"text.csv":   strings.ReplaceAll(csvOf("a", 0, 30, sine), "\n", ",city\n"),
		"uneven.csv": csvOf("time,a", 0, 30, uneven, sine),
		"d.json":     drivenGraph,
		"dated.csv":  csvOf("time,s,p,r", 1, 60, year, driven, noise(1), noise(2)),
		"next.csv":   csvOf("time,p,r", 60, 70, year, noise(1), noise(2)),
	})
	succeed(t, "fit long.csv --graph g.json -o m")
	for args, want := range map[string]string{
		"enough.csv --model m":                       "",
		"short.csv --model m":                        "short.csv: warning: the history has 19 rows, fewer than the model's washout of 20",
		"text.csv --graph g.json":                    `text.csv: note: left out`,
		"uneven.csv --model m":                       "the forecast has no time column",
		"dated.csv --graph d.json --future next.csv": "",
	} {
		o := try(t, "forecast --horizon 2 "+args, "")
		if o.code != exitSuccess || !strings.Contains(o.stderr, want) || want == "" && strings.Contains(o.stderr, "warning") || strings.Count(o.stdout, "\n") != 3 {
			t.Errorf("%s: got %+v, want the message %q", args, o, want)
		}
	}
}

func TestRowsThatMayNotLineUpAreRefused(t *testing.T) {
	backwards := func(row int) float64 { return year(60 - row) }
	inFolder(t, map[string]string{
		"d.json":      drivenGraph,
		"dated.csv":   csvOf("time,s,p,r", 1, 60, year, driven, noise(1), noise(2)),
		"newest.csv":  csvOf("time,s,p,r", 1, 60, backwards, driven, noise(1), noise(2)),
		"late.csv":    csvOf("time,p,r", 61, 70, year, noise(1), noise(2)),
		"undated.csv": csvOf("p,r", 1, 60, noise(1), noise(2)),
	})
	for line, want := range map[string]string{
		"forecast dated.csv --horizon 3 --graph d.json --future late.csv":     "it runs from 1861 to 1869, and lacks 1860, the row after the data",
		"forecast newest.csv --horizon 3 --graph d.json --future undated.csv": "undated.csv has no times",
		"fit newest.csv --targets undated.csv -o m":                           "undated.csv has no times",
		"fit undated.csv --targets newest.csv -o m":                           "undated.csv has no times",
	} {
		if o := try(t, line, ""); o.code != exitFailure || !strings.Contains(o.stderr, want) {
			t.Errorf("%s: got %+v, want the error %q", line, o, want)
		}
	}
}

func TestDivergedForecast(t *testing.T) {
	growth := func(row int) float64 { return math.Pow(1.5, float64(row)) }
	inFolder(t, map[string]string{"data.csv": csvOf("year,a", 0, 10, year, growth), "g.json": linearGraph, "old.csv": "old"})
	for _, flags := range []string{"", "-o old.csv"} {
		o := try(t, "forecast data.csv --graph g.json --horizon 50 "+flags, "")
		if o.code != exitFailure {
			t.Errorf("%q: exit %d", flags, o.code)
		}
		wantParts(t, o.stderr, "data.csv", `node "y" diverged at step 11`)
		wantRows(t, o.stdout, 10, 21, 0.1, growth)
	}
	if readFile(t, "old.csv") != "old" {
		t.Error("a partial result replaced the file")
	}
}
