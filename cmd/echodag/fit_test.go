package main

import (
	"fmt"
	"strings"
	"testing"
)

func TestTargetsFillReadoutsInFileOrder(t *testing.T) {
	first := func(row int) float64 { return 3*noise(1)(row) + 1 }
	second := func(row int) float64 { return noise(1)(row) - noise(2)(row) }
	sum := func(row int) float64 { return first(row) + 5*second(row) }
	inFolder(t, map[string]string{
		"g.json": `{"washout": 0, "inputs": [{"name": "u", "width": 2}],
			"nodes": [{"name": "outer", "kind": "ridge", "in": ["inner"], "width": 1, "alpha": 1e-10},
			          {"name": "inner", "kind": "ridge", "in": ["u"], "width": 2, "alpha": 1e-10}],
			"outputs": ["inner", "outer"]}`,
		"train.csv":   csvOf("a,b", 0, 50, noise(1), noise(2)),
		"targets.csv": csvOf("sum,p,q", 0, 50, sum, first, second),
		"bare.csv":    csvOf("", 0, 50, sum, first, second),
		"test.csv":    csvOf("year,a,b", 50, 60, year, noise(1), noise(2)),
	})
	for targets, header := range map[string]string{"targets.csv": "year,p,q,sum", "bare.csv": "year,inner_0,inner_1,outer"} {
		succeed(t, "fit train.csv --graph g.json -o m --targets "+targets)
		got := succeed(t, "run test.csv --model m")
		wantHeader(t, got, header)
		wantRows(t, got, 50, 60, 1e-6, first, second, sum)
	}
}

func TestDefaultNetworkTakesTargetsOfAnyWidth(t *testing.T) {
	difference := func(row int) float64 { return noise(1)(row) - noise(2)(row) }
	inFolder(t, map[string]string{
		"data.csv":    csvOf("a,b", 0, 800, noise(1), noise(2)),
		"targets.csv": csvOf("gap", 0, 800, difference),
	})
	succeed(t, "fit data.csv --targets targets.csv -o m")
	got := succeed(t, "run data.csv --model m")
	wantHeader(t, got, "gap")
	wantRows(t, got, 0, 800, 0.2, difference)
}

func TestDefaultNetwork(t *testing.T) {
	inFolder(t, nil)
	for rows, washout := range map[int]int{30: 7, 200: 50, 500: 100} {
		writeFile(t, "data.csv", csvOf("a", 0, rows, sine))
		succeed(t, "fit data.csv --targets data.csv -o m --seed 4")
		s := inspectJSON(t, "m")
		if r := s.Reports["output"]; s.Graph.Washout != washout || s.Graph.Seed != 4 || r.Alpha != 1e-2 || r.Rows != rows-washout {
			t.Errorf("%d rows: got %+v", rows, s)
		}
	}
}

func TestFedInputsMayBeLeftOut(t *testing.T) {
	inFolder(t, map[string]string{
		"g.json": `{"washout": 5, "inputs": [{"name": "back", "width": 1}, {"name": "echo", "width": 1}, {"name": "d", "width": 1}],
			"nodes": [{"name": "f", "kind": "concatenate", "in": ["back", "echo", "d"]},
			          {"name": "y", "kind": "ridge", "in": ["f"], "width": 1}],
			"outputs": ["y"],
			"feedback": [{"from": "y", "to": "back"}, {"from": "y", "to": "echo", "delay": 2}]}`,
		"three.csv":   csvOf("a,b,c", 0, 50, noise(1), noise(2), noise(3)),
		"two.csv":     csvOf("a,c", 0, 50, noise(1), noise(3)),
		"one.csv":     csvOf("c", 0, 50, noise(3)),
		"targets.csv": csvOf("goal", 0, 50, noise(4)),
	})
	for args, want := range map[string]string{
		"three.csv":                     "map[back:[a] d:[c] echo:[b] y:[a]]",
		"two.csv":                       "map[back:[a] d:[c] y:[a]]",
		"one.csv --targets targets.csv": "map[d:[c] y:[goal]]",
	} {
		succeed(t, "fit --graph g.json -o m "+args)
		if got := fmt.Sprint(inspectJSON(t, "m").Columns); got != want {
			t.Errorf("%s: the columns are %s, want %s", args, got, want)
		}
		if succeed(t, "run --model m three.csv") != succeed(t, "run --model m "+strings.Fields(args)[0]) {
			t.Errorf("%s: columns that the fit did not have change the result", args)
		}
	}
	wantParts(t, try(t, "fit one.csv --graph g.json -o m", "").stderr, `1 column ("c")`, `or 2 ("back" of width 1, "d" of width 1)`)
}
