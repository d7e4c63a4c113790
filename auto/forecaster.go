// Package auto chooses models and their settings from the data.
//
// [Fit] tries a fixed list of candidates on a series, by forecasting its later
// rows from the earlier ones, and returns a [Forecaster] that averages the best.
// [Backtest] measures it against the baselines.
//
// Data is a gonum matrix with a row for each time, in which NaN is a missing
// value. Rows and columns count from 0.
package auto

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/internal/safely"
)

// Limits of a fit and of a forecast.
const (
	MinRows    = 8
	MaxColumns = 256     // of the data, and of known columns
	MaxHorizon = 100_000 // for up to 20 columns, and less in proportion for more

	maxValues = 20 * MaxHorizon
)

// A Forecaster is a weighted mean of forecasting models. It comes from [Fit] or
// [Load], and never changes. Any number of goroutines may use it at once.
type Forecaster struct {
	report    Report
	members   []*member
	blend     blend
	fallback  int    // the period of the best baseline
	negative  []bool // whether each column ever was
	encodings []encoding
	y, known  columns // the recent rows of the training data
	misses    paths   // held-out absolute errors, in units of the spread at their origin
}

var errUnfitted = errors.New("the forecaster comes from neither Fit nor Load")

// Fit returns the forecaster that best predicts horizon rows of data. It uses
// the last 12,000 rows, or down to 4000 if there are many columns. The result
// depends on the data and the options alone, not on the number of cores.
func Fit(ctx context.Context, data mat.Matrix, horizon int, opts ...Option) (*Forecaster, error) {
	var o options
	safely.Apply(&o, opts)
	return o.fit(ctx, data, horizon)
}

func (o *options) fit(ctx context.Context, data mat.Matrix, horizon int) (*Forecaster, error) {
	if err := cmp.Or(o.check(data, horizon), ctx.Err()); err != nil {
		return nil, err
	}
	e, err := excerptOf("the data", data, o.known)
	if err != nil {
		return nil, err
	}
	for _, y := range e.y {
		e.Outliers += setAside(y, nil, e.known)
	}
	f := &Forecaster{y: e.y, known: e.known, negative: e.negative, encodings: encodingsOf(e.known)}
	f.report = Report{Columns: o.names, Known: o.knownNames, Rows: e.rows, Used: e.y.rows(), Missing: e.Missing, Horizon: horizon}
	all := f.frame(e.y, e.known)
	scales, err := scalesOf(ctx, all, e.y.rows(), compressed)
	if err != nil {
		return nil, err
	}
	z := all.scaled(scales).y
	if all.seasons = usableSeasons(o.seasons, e.y.rows()); !o.hinted {
		all.seasons = findSeasons(z)
	}
	all.seasons = o.withCalendar(all.seasons, e.y.rows())
	f.report.Seasons = all.seasons
	s, err := newSearch(ctx, all, horizon, o)
	if err != nil {
		return nil, err
	}
	compresses := slices.ContainsFunc(scales, func(s scale) bool { return s.Power != 1 })
	trials, err := s.run(ctx, shape{s.origins[0], e.cols, s.reach, s.frame.seasons, timescale(z), compresses})
	if err != nil {
		return nil, err
	}
	if err := f.choose(ctx, s, trials); err != nil {
		return nil, err
	}
	return f, nil
}

func (f *Forecaster) frame(y, known columns) frame {
	return frame{y, encode(f.encodings, known), f.report.Seasons}
}

// choose weighs the trials, and fits those with weight to all rows.
func (f *Forecaster) choose(ctx context.Context, s *search, trials []*trial) (err error) {
	b := s.blendOf(trials, nil)
	var chosen []int
	for m := range trials {
		if b.uses(m) {
			chosen = append(chosen, m)
		}
	}
	f.blend = b.only(chosen)
	f.members, err = each(ctx, "fit", chosen, s.progress, func(ctx context.Context, m int) (*member, error) {
		return s.fit(ctx, *trials[m], len(s.folds), s.y.rows())
	})
	if err != nil {
		return err
	}
	baselines := trials[:1+len(s.frame.seasons)]
	fallback := slices.MinFunc(baselines, s.compare)
	heldOut := s.heldOut(trials, fallback.paths)
	f.fallback, f.misses = fallback.period, s.misses(heldOut)
	f.summarise(s, trials, heldOut)
	return nil
}

func checkHorizon(horizon, cols int) error {
	if most := min(MaxHorizon, maxValues/max(cols, 1)); horizon < 1 || horizon > most {
		return fmt.Errorf("the horizon must be in [1, %d], not %d", most, horizon)
	}
	return nil
}

func (o *options) check(data mat.Matrix, horizon int) error {
	rows, cols := safely.Dims(data)
	_, known := safely.Dims(o.known)
	switch {
	case rows < MinRows:
		return fmt.Errorf("too few rows: the data has %d, and a forecaster needs %d", rows, MinRows)
	case max(cols, known) > MaxColumns:
		return fmt.Errorf("%d columns are more than the limit of %d", max(cols, known), MaxColumns)
	case o.names != nil && len(o.names) != cols:
		return fmt.Errorf("there are %d names for %d columns", len(o.names), cols)
	case o.knownNames != nil && len(o.knownNames) != known:
		return fmt.Errorf("there are %d names for %d known columns", len(o.knownNames), known)
	case len(o.seasons) > 0 && slices.Min(o.seasons) < 1:
		return fmt.Errorf("a season must be at least 1 row, not %d", slices.Min(o.seasons))
	}
	return checkHorizon(horizon, cols)
}
