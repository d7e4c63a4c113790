package echodag_test

import (
	"os"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag"
	"github.com/echodag/echodag/compile"
	"github.com/echodag/echodag/graph"
	"github.com/echodag/echodag/internal/modeltest"
	"github.com/echodag/echodag/series"
)

func open(t *testing.T, name string) *os.File {
	f, err := os.Open("testdata/format1/" + name)
	modeltest.Check(t, err)
	t.Cleanup(func() { modeltest.Check(t, f.Close()) })
	return f
}

func table(t *testing.T, name string) *mat.Dense {
	data, err := series.Read(open(t, name))
	modeltest.Check(t, err)
	return data.Values
}

// Files of format 1 must open, and mean the same, in every release. Never
// regenerate them. Machines differ in rounding, hence the tolerances.
func TestFormat1(t *testing.T) {
	data, want := table(t, "data.csv"), table(t, "forecast.csv")
	rows, _ := data.Dims()
	horizon, _ := want.Dims()
	future := compile.Future(compile.Data{"d": table(t, "future.csv")})

	stored, err := echodag.Load(open(t, "model.safetensors"))
	modeltest.Check(t, err)
	got, err := stored.Forecast(t.Context(), horizon, future)
	modeltest.Check(t, err)
	modeltest.Near(t, "the stored model's forecast", got, want, 1e-12)

	g, err := graph.Decode(open(t, "graph.json"), echodag.Kinds())
	modeltest.Check(t, err)
	model, err := compile.Graph(g)
	modeltest.Check(t, err)
	model, err = model.Fit(t.Context(), data.Slice(0, rows, 0, 2), data.Slice(0, rows, 2, 3))
	modeltest.Check(t, err)
	got, err = model.Forecast(t.Context(), horizon, future)
	modeltest.Check(t, err)
	modeltest.Near(t, "the stored graph's forecast", got, want, 1e-6)
}
