package main

import (
	"math"
	"testing"
)

func TestInspectShowsWhatTheSolverMeasured(t *testing.T) {
	graph := func(readout string) string {
		return `{"format": 1, "washout": 0, "inputs": [{"name": "u", "width": 2}], "outputs": ["y"],
			"nodes": [{"name": "y", "in": ["u"], "width": 2, ` + readout + `}]}`
	}
	inFolder(t, map[string]string{
		"exact.json": graph(`"kind": "auto", "alpha": 0`), "search.json": graph(`"kind": "svd", "search": {"by": "gcv"}`),
		"capped.json": graph(`"kind": "fista", "iterations": 1`), "data.csv": csvOf("a,b", 0, 50, sine, func(int) float64 { return 3 }),
	})
	succeed(t, "fit data.csv --graph exact.json -o m")
	wantParts(t, succeed(t, "inspect m"), "svd (by auto)", "CONDITION", "+Inf", "fallback: primal: the Cholesky", "fallback: qr: ")
	if r := inspectJSON(t, "m").Reports["y"]; r.Solver != "svd" || r.RequestedSolver != "auto" || !math.IsInf(float64(*r.Condition), 1) {
		t.Errorf("the report is %+v", r)
	}
	succeed(t, "fit data.csv --graph search.json -o m")
	wantParts(t, succeed(t, "inspect m"), "(by gcv)")
	try(t, "fit data.csv --graph capped.json -o m", "")
	wantParts(t, succeed(t, "inspect m"), "warning: the cap of 1 iterations")
}
