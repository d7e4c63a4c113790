package auto_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/auto"
	"github.com/echodag/echodag/internal/modeltest"
)

func TestRunGivesTheFirstRowOfEachForecast(t *testing.T) {
	const rows = 120
	rng := rand.New(rand.NewPCG(5, 5))
	data, known := mat.NewDense(rows, 2, nil), modeltest.Noise(rng, rows, 1)
	for i := range rows {
		x := float64(i)
		data.SetRow(i, []float64{9 + 3*math.Sin(x/1.7) + known.At(i, 0) + 0.05*rng.NormFloat64(), math.Cos(x/2.3) + 0.02*rng.NormFloat64()})
	}
	f, err := auto.Fit(t.Context(), data, 3, auto.Known(known), auto.Seasons())
	modeltest.Check(t, err)
	data.Set(100, 0, math.NaN())
	got, err := f.Run(t.Context(), data, known)
	modeltest.Check(t, err)
	for _, end := range []int{90, 101, rows - 1} {
		want, err := f.Forecast(t.Context(), 1, auto.History(data.Slice(0, end, 0, 2), known.Slice(0, end, 0, 1)), auto.Future(known.Slice(end, rows, 0, 1)))
		modeltest.Check(t, err)
		modeltest.Near(t, "the run", got.Slice(end-1, end, 0, 2), want.Values, 1e-6)
	}
	if math.IsNaN(mat.Sum(got)) {
		t.Error("the first rows have no forecast")
	}
	if _, err := f.Run(t.Context(), data, nil); err == nil {
		t.Error("a run took no known columns")
	}
}
