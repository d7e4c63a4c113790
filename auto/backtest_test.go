package auto

import (
	"encoding/json"
	"math"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/internal/modeltest"
)

func mustBacktest(t *testing.T, data mat.Matrix, horizon, folds int, opts ...Option) *Evaluation {
	t.Helper()
	e, err := Backtest(t.Context(), data, horizon, folds, opts...)
	modeltest.Check(t, err)
	return e
}

func TestBacktestOfALine(t *testing.T) {
	e := mustBacktest(t, simulate(50, 1, func(t, _ float64) float64 { return 2 * t }), 3, 4, Seasons(5))
	// Naive misses by 2, 4 and 6; seasonal naive by 10, as it does on the training rows.
	for _, c := range []Comparison{e.Comparison, e.Folds[3].Comparison} {
		got := mat.NewVecDense(6, []float64{c.Forecaster.MAE, c.Naive.MAE, c.Naive.RMSE, *c.Naive.MASE, c.SeasonalNaive.MAE, *c.SeasonalNaive.MASE})
		modeltest.Near(t, "the errors", got, mat.NewVecDense(6, []float64{0, 4, math.Sqrt(56.0 / 3), 0.4, 10, 1}), 1e-9)
	}
	if e.Folds[0].Origin != 38 || e.Folds[3].Origin != 47 || e.Report.Rows != 38 {
		t.Errorf("the folds are %+v, after %d rows", e.Folds, e.Report.Rows)
	}
}

func TestBacktestDoesNotSeeTheFuture(t *testing.T) {
	data, known := simulate(90, 1, monthly), simulate(90, 2, walk())
	data.Set(77, 0, math.NaN())
	before := mustBacktest(t, data, 6, 3, Known(known))
	data.Set(78, 0, -1000)
	known.Set(84, 0, 1000)
	after := mustBacktest(t, data, 6, 3, Known(known))
	if a, b := *before.Folds[0].Naive.MASE, *after.Folds[0].Naive.MASE; a != b {
		t.Errorf("later rows change the MASE of the first fold from %v to %v", a, b)
	}
	if a, b := before.Forecasts, after.Forecasts; !mat.Equal(rowsOf(a, 0, 12), rowsOf(b, 0, 12)) || mat.Equal(a, b) {
		t.Error("the first row of the second fold should change the third fold alone")
	}
}

func TestBacktestOfAConstantWithAnEmptyFold(t *testing.T) {
	data := mat.NewDense(30, 1, nil)
	data.Set(28, 0, math.NaN())
	e := mustBacktest(t, data, 1, 3)
	text, err := json.Marshal(e)
	modeltest.Check(t, err)
	if len(e.Folds) != 2 || !strings.HasPrefix(string(text), `{"forecaster":{"mae":0,"rmse":0,"mase":null}`) {
		t.Errorf("the result is %s", text)
	}
	for _, folds := range []int{0, 5, math.MaxInt} {
		_, err = Backtest(t.Context(), data, 5, folds)
		wantError(t, err, "leave room for 4 folds")
	}
}
