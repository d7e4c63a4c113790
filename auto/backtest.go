package auto

import (
	"context"
	"errors"
	"fmt"
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/compile"
	"github.com/echodag/echodag/internal/safely"
	"github.com/echodag/echodag/series/metric"
)

// Errors are those of one method, over all columns. Missing values are left out.
type Errors struct {
	MAE  float64 `json:"mae"`
	RMSE float64 `json:"rmse"`

	// MASE is relative to the seasonal-naive error on the training rows. It is
	// nil if that is zero in some column.
	MASE *float64 `json:"mase"`
}

// A Comparison has the errors of a forecaster beside those of the baselines.
// Without a season, seasonal naive is naive.
type Comparison struct {
	Forecaster    Errors `json:"forecaster"`
	Naive         Errors `json:"naive"`
	SeasonalNaive Errors `json:"seasonal_naive"`
}

// A Fold is one forecast of a backtest.
type Fold struct {
	Origin int `json:"origin"` // the first row that it predicts
	Comparison
	Dropped []Drop `json:"dropped,omitempty"`
}

// An Evaluation is the result of [Backtest].
type Evaluation struct {
	Comparison        // over all folds
	Folds      []Fold `json:"folds"`  // but for those with no observed value
	Report     Report `json:"report"` // of the fit; its Period is that of seasonal naive and MASE

	// Forecasts has the forecasts of the last rows of the data, fold after fold.
	Forecasts *mat.Dense `json:"-"`
}

// Backtest holds back the last folds × horizon rows of data, and fits a
// forecaster once, to the rows before them. It then forecasts each horizon in
// turn from the rows before it, and the known columns of its own rows.
func Backtest(ctx context.Context, data mat.Matrix, horizon, folds int, opts ...Option) (*Evaluation, error) {
	var o options
	safely.Apply(&o, opts)
	if err := o.check(data, horizon); err != nil {
		return nil, err
	}
	rows, cols := data.Dims()
	if most := (rows - MinRows) / horizon; folds < 1 || folds > most {
		return nil, fmt.Errorf("%d rows leave room for %s of %d after the %d that a fit needs, not for %d", rows, plural(most, "fold"), horizon, MinRows, folds)
	}
	if _, err := excerptOf("the data", data, o.known); err != nil {
		return nil, err
	}
	known, first := o.known, rows-folds*horizon
	o.known = rowsOf(known, 0, first)
	f, err := o.fit(ctx, rowsOf(data, 0, first), horizon)
	if err != nil {
		return nil, err
	}
	e, training := &Evaluation{Report: f.Report()}, rowsOf(data, first-f.y.rows(), first)
	var all [3]*mat.Dense // in the order of a Comparison
	for i := range all {
		all[i] = mat.NewDense(folds*horizon, cols, nil)
	}
	compare := func(from, to int) (c Comparison, err error) {
		for i, errs := range []*Errors{&c.Forecaster, &c.Naive, &c.SeasonalNaive} {
			if *errs, err = errorsOf(rowsOf(all[i], from-first, to-first), rowsOf(data, from, to), training, e.Report.Period); err != nil {
				return c, err
			}
		}
		return c, nil
	}
	for k := range folds {
		origin := first + k*horizon
		from := max(0, origin-recentRows(cols))
		forecast, err := f.Forecast(ctx, horizon, History(rowsOf(data, from, origin), rowsOf(known, from, origin)), Future(rowsOf(known, origin, origin+horizon)))
		if err != nil {
			return nil, fmt.Errorf("fold %d: %w", k, err)
		}
		for j, y := range columnsOf(data, from, origin) {
			for i, x := range (columns{mat.Col(nil, j, forecast.Values), repeat(y, 1, horizon), repeat(y, e.Report.Period, horizon)}) {
				all[i].Slice(k*horizon, (k+1)*horizon, 0, cols).(*mat.Dense).SetCol(j, x)
			}
		}
		if truth, _ := surveyOf("the data", rowsOf(data, origin, origin+horizon)); truth.missing < horizon*cols {
			c, err := compare(origin, origin+horizon)
			if err != nil {
				return nil, fmt.Errorf("fold %d: %w", k, err)
			}
			e.Folds = append(e.Folds, Fold{origin, c, forecast.Dropped})
		}
		if o.progress != nil {
			o.progress(compile.Status{Task: "backtest", Done: k + 1, Total: folds})
		}
	}
	if e.Comparison, err = compare(first, rows); err != nil {
		return nil, err
	}
	e.Forecasts = all[0]
	return e, nil
}

func errorsOf(forecast, truth, history mat.Matrix, period int) (e Errors, err error) {
	if e.MAE, err = metric.MAE(forecast, truth); err != nil {
		return e, err
	}
	if e.RMSE, err = metric.RMSE(forecast, truth); err != nil {
		return e, err
	}
	mase, err := metric.MASE(forecast, truth, history, period)
	if errors.Is(err, metric.ErrNoScale) || math.IsInf(mase, 0) {
		return e, nil
	}
	e.MASE = &mase
	return e, err
}

// rowsOf returns a view of the rows [from, to) of m, or nil for nil.
func rowsOf(m mat.Matrix, from, to int) mat.Matrix {
	if m == nil {
		return nil
	}
	return rowView{m, from, to}
}

type rowView struct {
	m        mat.Matrix
	from, to int
}

func (v rowView) Dims() (rows, cols int) {
	_, cols = v.m.Dims()
	return v.to - v.from, cols
}

func (v rowView) At(i, j int) float64 { return v.m.At(v.from+i, j) }
func (v rowView) T() mat.Matrix       { return mat.Transpose{Matrix: v} }
