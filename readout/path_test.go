package readout_test

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/internal/modeltest"
	"github.com/echodag/echodag/readout"
)

func meanSquare(got, want mat.Matrix) float64 {
	rows, cols := want.Dims()
	return math.Pow(distance(got, want)*mat.Norm(want, 2), 2) / float64(rows*cols)
}

func TestPathAgreesWithAFitForEachAlpha(t *testing.T) {
	for seed, shape := range [][2]int{{40, 6}, {8, 6}, {7, 12}, {30, 1}} {
		rng, rows, bias := seeded(uint64(seed)), shape[0], seed%2 == 0
		all := plus(1, modeltest.Noise(rng, rows+9, shape[1]))
		targets := targetsOf(rng, all, 3, 0.5)
		x, y, newX, newY := rowsOf(all, 0, rows), rowsOf(targets, 0, rows), rowsOf(all, rows, rows+9), rowsOf(targets, rows, rows+9)
		path, err := readout.NewPath(t.Context(), x, y, readout.Bias(bias))
		modeltest.Check(t, err)
		projection, err := path.Project(newX)
		modeltest.Check(t, err)
		alphas := []float64{1e-3, 1, 50}
		misses, err := projection.Errors(t.Context(), newY, alphas)
		modeltest.Check(t, err)
		for i, alpha := range alphas {
			want := new(readout.Solution)
			want.Weights, want.Intercept = exactRidge(x, y, nil, alpha, bias)
			s, err := path.Solution(alpha)
			modeltest.Check(t, err)
			modeltest.Near(t, "the solution", predicted(t, s, newX), predicted(t, want, newX), 1e-12)
			guess, err := projection.Predict(alpha)
			modeltest.Check(t, err)
			modeltest.Near(t, "the projection", guess, predicted(t, want, newX), 1e-12)
			if got, want := misses.At(i, 1), meanSquare(guess.ColView(1), newY.ColView(1)); math.Abs(got/want-1) > 1e-12 {
				t.Errorf("%v: the held-out error is %v, want %v", shape, got, want)
			}

			// A fit to the identity gives the matrix that maps targets to predictions.
			hat := new(readout.Solution)
			hat.Weights, hat.Intercept = exactRidge(x, mat.NewDiagDense(rows, slices.Repeat([]float64{1}, rows)), nil, alpha, bias)
			gcv := meanSquare(predicted(t, want, x), y) / math.Pow(1-mat.Trace(predicted(t, hat, x))/float64(rows), 2)
			if got := path.GCV(alpha); math.Abs(got/gcv-1) > 1e-8 {
				t.Errorf("%v: GCV(%v) = %v, want %v", shape, alpha, got, gcv)
			}
		}
		wantError(t, second(path.Solution(-1)), "alpha must be")
		wantError(t, second(path.Project(newY)), "3 columns")
		wantError(t, second(projection.Errors(t.Context(), rowsOf(newY, 0, 2), alphas)), "2 rows")
	}
}

func TestSearchChoosesTheBestAlphaAndFitsAllRows(t *testing.T) {
	alphas := make([]float64, 40)
	floats.LogSpan(alphas, 1e-6, 1e3)
	for seed, rows := range []int{30, 80, 1400, 1400} {
		rng, bias := seeded(uint64(seed)), readout.Bias(seed != 2)
		x, y := states(rng, rows, 24)
		y.Apply(func(i, _ int, v float64) float64 { return v + rng.NormFloat64() + float64(i)/float64(rows) }, y)
		weights := slices.Repeat([]float64{1, 3}, rows/2)
		cut := rows - (rows+1)/2
		path, err := readout.NewPath(t.Context(), x, y, bias, readout.RowWeights(weights))
		modeltest.Check(t, err)
		scores := map[readout.Criterion][]float64{}
		for _, alpha := range alphas {
			early := solved(t, readout.Ridge(2, bias, readout.Alpha(alpha)), rowsOf(x, 0, cut), rowsOf(y, 0, cut), readout.RowWeights(weights[:cut]))
			miss := predicted(t, early, rowsOf(x, cut, rows))
			miss.Apply(func(i, j int, v float64) float64 { return (v - y.At(cut+i, j)) * math.Sqrt(weights[cut+i]) }, miss)
			scores[readout.HeldOut] = append(scores[readout.HeldOut], mat.Norm(miss, 2))
			scores[readout.GCV] = append(scores[readout.GCV], path.GCV(alpha))
		}
		for _, search := range []readout.Search{{By: readout.GCV, Alphas: alphas}, {By: readout.HeldOut, Fraction: 0.5, Alphas: alphas}} {
			s, best := solved(t, readout.SVD(2, bias, search), x, y, readout.RowWeights(weights)), alphas[floats.MinIdx(scores[search.By])]
			want, err := path.Solution(best)
			modeltest.Check(t, err)
			if r := s.Report; r.Alpha != best || r.AlphaBy != search.By.String() || math.Abs(float64(*r.Residual-*want.Report.Residual)) > 1e-12 {
				t.Errorf("%d rows: the best α is %v, but the report is %+v", rows, best, r)
			}
			modeltest.Near(t, "the fit", predicted(t, s, x), predicted(t, want, x), 1e-10)
		}
		chosen := solved(t, readout.SVD(2, bias, readout.Search{}), x, y, readout.RowWeights(weights)).Report.Alpha
		if least := floats.Min(scores[readout.GCV]); path.GCV(chosen) > 1.01*least {
			t.Errorf("%d rows: the default grid gave α = %v, whose score of %v is far from %v", rows, chosen, path.GCV(chosen), least)
		}
	}
}
