package main

import (
	"strings"
	"testing"
)

func TestModelFindsColumnsByName(t *testing.T) {
	a, b := noise(1), noise(2)
	inFolder(t, map[string]string{
		"g.json":      strings.ReplaceAll(plainGraph, `"width": 1`, `"width": 2`),
		"data.csv":    csvOf("a,b", 0, 80, a, b),
		"swapped.csv": csvOf("b,extra,a", 0, 80, b, noise(3), a),
		"renamed.csv": csvOf("q,p", 0, 80, b, a),
		"bare.csv":    csvOf("", 0, 80, a, b),
	})
	succeed(t, "fit data.csv --graph g.json -o named")
	succeed(t, "fit bare.csv --graph g.json -o nameless")
	for command, guess := range map[string]string{"run ": "y_0,y_1", "forecast --horizon 3 ": "a,b"} {
		_, want, _ := strings.Cut(succeed(t, command+"data.csv --model named"), "\n")
		for args, header := range map[string]string{
			"swapped.csv --model named":               "a,b",
			"swapped.csv --model named --columns b,a": "a,b",
			"renamed.csv --model named --columns p,q": "p,q",
			"bare.csv --model named":                  "a,b",
			"bare.csv --model nameless":               "y_0,y_1",
			"data.csv --model nameless":               guess,
		} {
			if got := succeed(t, command+args); got != header+"\n"+want {
				t.Errorf("%s%s gives\n%.80s\nwant\n%s\n%.80s", command, args, got, header, want)
			}
		}
	}
}

func TestResultNamesDiffer(t *testing.T) {
	inFolder(t, map[string]string{
		"g.json":    strings.ReplaceAll(plainGraph, `"width": 1`, `"width": 3`),
		"data.csv":  csvOf("a,a,a_2", 0, 80, noise(1), noise(2), noise(3)),
		"cell.json": strings.NewReplacer(`"h"`, `"year"`, `"units": 2`, `"units": 1`).Replace(cellGraph),
		"dated.csv": csvOf("year,a", 0, 5, year, sine),
	})
	succeed(t, "fit data.csv --graph g.json -o m")
	wantHeader(t, succeed(t, "run data.csv --model m"), "a,a_3,a_2")
	wantHeader(t, succeed(t, "run dated.csv --graph cell.json"), "year,year_2")
}

func TestReadingFlags(t *testing.T) {
	inFolder(t, map[string]string{"g.json": `{"inputs": [{"name": "u", "width": 1}],
		"nodes": [{"name": "y", "kind": "ridge", "in": ["u"], "width": 1, "weights": [[1]]}],
		"outputs": ["y"], "scaling": "off"}`})
	for _, c := range []struct{ flags, data, want string }{
		{"--columns b", "a,b\n1,2\n3,4\n", "y\n2\n4\n"},
		{"--columns 2", "1,2\n3,4\n", "y\n2\n4\n"},
		{"--header-row 1", "7\n1\n5\n", "y\n1\n5\n"},
		{"--header-row 0", "7\n1\n5\n", "y\n7\n1\n5\n"},
		{"--time k", "a,k\n5,10\n7,20\n", "k,y\n10,5\n20,7\n"},
		{"--no-time", "date,a\n2024-01-02,5\n2024-01-01,7\n", "y\n5\n7\n"},
		{"--decimal comma", "a\n\"1,234\"\n", "y\n1.234\n"},
		{"--decimal point", "a\n\"1,234\"\n", "y\n1234\n"},
		{"--dates day-first", "date,a\n01/02/2024,5\n02/01/2024,7\n", "date,y\n02/01/2024,7\n01/02/2024,5\n"},
		{"--dates month-first", "date,a\n01/02/2024,5\n02/01/2024,7\n", "date,y\n01/02/2024,5\n02/01/2024,7\n"},
	} {
		if o := try(t, "run - --graph g.json "+c.flags, c.data); o.code != exitSuccess || o.stdout != c.want {
			t.Errorf("%s: got %+v, want %q", c.flags, o, c.want)
		}
	}
}

func TestASumOrAnEnsembleIsNamedAfterTheData(t *testing.T) {
	const readout = `"kind": "ridge", "in": ["h"], "width": 1}, `
	for _, end := range []string{
		`{"name": "out", "kind": "add", "in": ["u", "a"]}`,
		`{"name": "b", ` + readout + `{"name": "out", "kind": "mean", "in": ["a", "b"]}`,
	} {
		inFolder(t, map[string]string{
			"data.csv": csvOf("x", 0, 300, sine), "bare.csv": csvOf("", 0, 300, sine),
			"graph.json": `{"washout": 20, "inputs": [{"name": "u", "width": 1}], "outputs": ["out"],
				"nodes": [{"name": "h", "kind": "esn", "in": ["u"], "units": 30}, {"name": "a", ` + readout + end + `]}`,
		})
		forecast := succeed(t, "forecast data.csv --graph graph.json --horizon 5")
		wantHeader(t, forecast, "x")
		wantRows(t, forecast, 300, 305, 1e-2, sine)
		succeed(t, "fit data.csv --graph graph.json -o named")
		wantHeader(t, succeed(t, "run bare.csv --model named"), "x")
		succeed(t, "fit bare.csv --graph graph.json -o bare")
		wantHeader(t, succeed(t, "forecast data.csv --model bare --horizon 5"), "x")
	}
}

func TestTheHeaderRowReachesTheFilesThatHaveIt(t *testing.T) {
	const line = "forecast data.csv --graph graph.json --horizon 4 --future future.csv --header-row "
	for _, c := range []struct{ row, data, future string }{
		{"2", "Plant 7\nx,a,b\nkg,m,s", "Plant 7\na,b\nm,s"},
		{"2", "Plant 7\nx,a,b\nkg,m,s", "a,b"},
		{"1", "x,a,b\nkg,m,s", ""},
		{"1", "0,1,2", "1,2"},
		{"0", "", "a,b"},
	} {
		inFolder(t, map[string]string{
			"data.csv":   csvOf(c.data, 1, 100, driven, noise(1), noise(2)),
			"future.csv": csvOf(c.future, 100, 104, noise(1), noise(2)), "graph.json": drivenGraph,
		})
		_, rows, _ := strings.Cut(succeed(t, line+c.row), "\n")
		wantRows(t, rows, 100, 104, 1e-6, driven)
	}
}
