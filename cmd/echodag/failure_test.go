package main

import (
	"io"
	"maps"
	"os"
	"strings"
	"testing"

	"github.com/echodag/echodag"
	"github.com/echodag/echodag/compile"
	"github.com/echodag/echodag/graph"
)

// folder returns the content of every file in the working directory.
func folder(t *testing.T) map[string]string {
	t.Helper()
	entries, err := os.ReadDir(".")
	if err != nil {
		t.Fatal(err)
	}
	files := map[string]string{}
	for _, e := range entries {
		files[e.Name()] = readFile(t, e.Name())
	}
	return files
}

func badFiles(t *testing.T) {
	t.Helper()
	edit := func(old, with string) string { return strings.Replace(plainGraph, old, with, 1) }
	inFolder(t, map[string]string{
		"old":        "old",
		"empty":      "",
		"a.csv":      csvOf("a", 0, 50, sine),
		"b.csv":      csvOf("b", 0, 49, sine),
		"ab.csv":     csvOf("a,b", 0, 50, sine, noise(1)),
		"abc.csv":    csvOf("a,b,c", 0, 50, sine, noise(1), noise(2)),
		"bc.csv":     csvOf("b,c", 0, 3, noise(1), noise(2)),
		"7.csv":      csvOf("a", 0, 7, sine),
		"21.csv":     csvOf("a", 0, 21, sine),
		"word.csv":   csvOf("a", 0, 40, sine) + "oops\n1\n",
		"g.json":     plainGraph,
		"cell.json":  cellGraph,
		"d.json":     drivenGraph,
		"wide.json":  edit(`["h"], "width": 1`, `["h"], "width": 2`),
		"cycle.json": edit(`["u"]`, `["y"]`),
		"twice.json": edit(`"name": "y"`, `"name": "h"`),
		"key.json":   edit(`"units"`, `"unitz"`),
		"range.json": edit(`"units": 30`, `"units": 30, "leak": 2`),
		"two.json":   edit(`"nodes": [`, `"nodes": [{"name": "z", "kind": "ridge", "in": ["h"], "width": 1}, `),
	})
	succeed(t, "fit a.csv --graph g.json -o m")
	model := readFile(t, "m")
	writeFile(t, "cut", model[:len(model)/2])
	if err := os.Link("a.csv", "link.csv"); err != nil {
		t.Fatal(err)
	}
}

// wantRefusals checks that each command fails with one line that has the given
// parts, prints no result and changes no file.
func wantRefusals(t *testing.T, code int, cases map[string][]string) {
	t.Helper()
	before := folder(t)
	for line, parts := range cases {
		o := try(t, line, "")
		if o.code != code || o.stdout != "" || strings.Count(o.stderr, "\n") != 1 {
			t.Errorf("%s: got %+v, want exit %d and one line", line, o, code)
		}
		wantParts(t, o.stderr, parts...)
		if !maps.Equal(folder(t), before) {
			t.Fatalf("%s: the files changed", line)
		}
	}
}

func TestBadInput(t *testing.T) {
	badFiles(t)
	const fit, forecast = "fit -o old ", "forecast --horizon 5 -o old "
	wantRefusals(t, exitFailure, map[string][]string{
		fit + "ab.csv --graph g.json":                 {"ab.csv", `2 columns ("a", "b")`, `"u" of width 1`},
		fit + "a.csv --graph wide.json":               {"wide.json", `"y" has width 2`},
		fit + "a.csv --graph cycle.json":              {"cycle.json", "cycle", `"h"`},
		fit + "a.csv --graph twice.json":              {"twice.json", `"h" is used twice`},
		fit + "a.csv --graph key.json":                {"key.json", `"h"`, "unitz"},
		fit + "a.csv --graph range.json":              {"range.json", `"h"`, "leak"},
		fit + "a.csv --graph cell.json":               {"cell.json", "no readout"},
		fit + "a.csv --graph two.json":                {"two.json", "--targets"},
		fit + "a.csv --graph m":                       {"m: it is a model file"},
		fit + "a.csv --targets b.csv":                 {"b.csv", "49 rows", "a.csv has 50"},
		fit + "a.csv --graph g.json --targets ab.csv": {"ab.csv", `"y" of width 1`},
		fit + "word.csv":                              {"word.csv", "row 42"},
		fit + "7.csv":                                 {"7.csv", "too few rows", "8"},
		fit + "21.csv --graph g.json":                 {"21.csv", "too few rows", "washout of 20"},
		fit + "empty":                                 {"empty"},
		fit + "absent.csv":                            {"absent.csv"},
		fit + "-":                                     {"standard input"},
		"fit a.csv -o absent/m":                       {"absent/m", "no folder"},
		"fit a.csv -o .":                              {"it is a folder"},

		forecast + "b.csv --model m":                        {"b.csv", `no column "a"`},
		forecast + "a.csv --model cut":                      {"cut", "truncated"},
		forecast + "a.csv --model g.json":                   {"g.json", "--graph"},
		forecast + "abc.csv --graph d.json":                 {"d.json", `next 4 rows of "d"`, "--future"},
		forecast + "abc.csv --graph d.json --future bc.csv": {"bc.csv", "it has 3", "needs 4"},
		forecast + "abc.csv --graph d.json --future b.csv":  {"b.csv", `no column "c"`},
		forecast + "a.csv --model m --future b.csv":         {"m: ", "--future"},

		forecast + "a.csv --model m --interval 0.9": {"it is a model file", "--interval"},
		"backtest a.csv --horizon 10 --folds 5":     {"a.csv", "4 folds"},

		"run a.csv --graph g.json -o old": {"g.json", `"y"`, "fitted"},
		"draw cycle.json -o old":          {"cycle.json", "cycle"},
		"inspect a.csv":                   {"a.csv", "neither a model file nor a graph"},
		"inspect g.json --lowered":        {"g.json", "fitted"},
	})
}

func TestForecastBeforeFitting(t *testing.T) {
	inFolder(t, map[string]string{"a.csv": csvOf("a", 0, 50, sine)})
	model, err := compile.Graph(echodag.ESN(echodag.Units(5), echodag.Graph(graph.Washout(0))).Graph(1, 1))
	if err == nil {
		err = model.Save("m")
	}
	if err != nil {
		t.Fatal(err)
	}
	wantParts(t, succeed(t, "inspect m"), "Unfitted model")
	wantRefusals(t, exitFailure, map[string][]string{"forecast a.csv --model m --horizon 1": {"with m", `"output"`, "fitted"}})
}

func TestWrongUsage(t *testing.T) {
	badFiles(t)
	const forecast = "forecast a.csv --horizon 5 "
	wantRefusals(t, exitUsage, map[string][]string{
		"":                                           {"forecast", "inspect"},
		"predict":                                    {"predict"},
		"forecast a.csv":                             {"--horizon"},
		"forecast a.csv --horizon":                   {"--horizon", "want a number"},
		"forecast a.csv --horizon 0":                 {"at least 1"},
		"forecast a.csv --horizon -3":                {"at least 1"},
		"forecast a.csv --horizon 1.5":               {"whole number"},
		forecast + "--model m --graph g.json":        {"--model", "--graph"},
		forecast + "--graph g.json --seed 1":         {"--seed"},
		forecast + "--model=":                        {"empty"},
		forecast + "--output=":                       {"empty"},
		forecast + "--colour":                        {"--colour"},
		forecast + "--device tpu":                    {"tpu", "cuda"},
		forecast + "--precision half":                {"half", "float32"},
		forecast + "--time t --no-time":              {"--no-time"},
		forecast + "--future b.csv":                  {"--future", "--graph"},
		forecast + "--interval 90":                   {"0.9"},
		forecast + "--plot x.pdf":                    {".svg or .png"},
		forecast + "--missing -200,0":                {"one value or two"},
		forecast + "--missing --no-time":             {"want a value"},
		forecast + "--graph g.json --known b":        {"--known", "--graph"},
		forecast + "--graph g.json --interval 0.9":   {"--interval", "--graph"},
		"fit a.csv -o new --targets b.csv --known b": {"--known"},
		forecast + "-o x.xlsx":                       {".xlsx"},
		"run a.csv":                                  {"--model or --graph"},
		"run a.csv --model m --graph g.json":         {"--model", "--graph"},
		"fit a.csv":                                  {"--output"},
		"fit - --targets - -o old":                   {"standard input"},
		"generate lorenz":                            {"--steps"},
		"generate chua --steps 5":                    {"chua", "lorenz"},
		"generate lorenz --steps 5 -o x.pdf":         {".pdf"},
		"draw m -o x.png":                            {".png"},
		"inspect m --json --lowered":                 {"--json"},
	})
}

func TestOutputIsNoInput(t *testing.T) {
	badFiles(t)
	cases := map[string][]string{}
	for _, line := range []string{
		"fit a.csv -o ./a.csv",
		"fit a.csv -o link.csv",
		"fit a.csv --targets ab.csv -o ab.csv",
		"fit a.csv --graph g.json -o g.json",
		"run a.csv --model m -o a.csv",
		"run a.csv --model m -o m",
		"run a.csv --graph old -o old",
		"forecast a.csv --horizon 2 -o a.csv",
		"forecast a.csv --horizon 2 --model m -o m",
		"forecast a.csv --horizon 2 --graph old -o old",
		"forecast abc.csv --horizon 2 --graph d.json --future bc.csv -o bc.csv",
		"draw m -o m",
	} {
		cases[line] = []string{"would overwrite an input"}
	}
	wantRefusals(t, exitUsage, cases)

	redirected, err := os.Open("a.csv")
	if err != nil {
		t.Fatal(err)
	}
	code := run(t.Context(), strings.Fields("fit - -o a.csv"), redirected, io.Discard, io.Discard)
	if err := redirected.Close(); err != nil || code != exitUsage {
		t.Errorf("writing over standard input: exit %d, %v", code, err)
	}
}
