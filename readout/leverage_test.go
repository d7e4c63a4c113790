package readout_test

import (
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/internal/modeltest"
	"github.com/echodag/echodag/readout"
)

func TestLeveragesGiveTheErrorOfAFitWithoutTheRow(t *testing.T) {
	const alpha = 0.3
	for seed, shape := range [][2]int{{12, 4}, {12, 4}, {6, 10}, {6, 10}} {
		rng, rows, bias := seeded(uint64(seed)), shape[0], seed%2 == 0
		x := plus(1, modeltest.Noise(rng, rows, shape[1]))
		y, weights := targetsOf(rng, x, 1, 0.5), make([]float64, rows)
		for i := range weights {
			weights[i] = 0.5 + rng.Float64()
		}
		path, err := readout.NewPath(t.Context(), x, y, readout.Bias(bias), readout.RowWeights(weights))
		modeltest.Check(t, err)
		own, err := path.Project(x)
		modeltest.Check(t, err)
		fitted, err := own.Predict(alpha)
		modeltest.Check(t, err)
		leverages, err := own.Leverages(alpha)
		modeltest.Check(t, err)
		got, want := mat.NewDense(rows, 1, nil), mat.NewDense(rows, 1, nil)
		for i, h := range leverages {
			others, without := slices.Clone(weights), new(readout.Solution)
			others[i] = 0
			without.Weights, without.Intercept = exactRidge(x, y, others, alpha, bias)
			got.Set(i, 0, (y.At(i, 0)-fitted.At(i, 0))/(1-weights[i]*h))
			want.Set(i, 0, y.At(i, 0)-predicted(t, without, x).At(i, 0))
		}
		modeltest.Near(t, "the errors", got, want, 1e-11)
		if _, err := own.Leverages(-1); err == nil {
			t.Error("a negative α was taken")
		}
	}
}
