package main

import (
	"math"
	"strings"
	"testing"

	"github.com/echodag/echodag/graph/preset"
	"github.com/echodag/echodag/readout"
)

func TestAnEnsembleOfLocalReservoirsForecastsItsColumns(t *testing.T) {
	wave := func(place float64) column {
		return func(row int) float64 { return 10 + 3*math.Sin(0.4*float64(row)+2*math.Pi*place/3) }
	}
	g, err := preset.Ensemble(preset.Local(3, 1, 1, 8, preset.Readout(readout.Alpha(1e-8))), 2, preset.Spread(true)).MarshalJSON()
	if err != nil {
		t.Fatal(err)
	}
	inFolder(t, map[string]string{"g.json": string(g), "data.csv": csvOf("a,b,c", 0, 200, wave(0), wave(1), wave(2))})
	got := succeed(t, "forecast data.csv --graph g.json --horizon 5")
	wantHeader(t, got, "a,b,c,spread_0,spread_1,spread_2")
	zero := func(int) float64 { return 0 }
	wantRows(t, got, 200, 205, 1e-3, wave(0), wave(1), wave(2), zero, zero, zero)

	succeed(t, "fit data.csv --graph g.json -o m")
	text := succeed(t, "inspect m")
	if wantParts(t, text, "shares member0/patch0/reservoir"); strings.Contains(text, "patch1/output.weights") {
		t.Errorf("shared weights are listed twice:\n%s", text)
	}
}
