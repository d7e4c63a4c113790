package auto

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/internal/safely"
)

// A ForecastOption is a setting of [Forecaster.Forecast].
type ForecastOption func(*start)

type start struct {
	history, known, future mat.Matrix
	replaced               bool
}

// History gives the rows to continue, in place of the training data, and their
// known columns, which are nil if the forecaster has none.
func History(data, known mat.Matrix) ForecastOption {
	return func(s *start) { s.history, s.known, s.replaced = data, known, true }
}

// Future gives the known columns for the rows to forecast: at least as many as
// the horizon.
func Future(known mat.Matrix) ForecastOption { return func(s *start) { s.future = known } }

// A Forecast is the rows that follow a history.
type Forecast struct {
	// Values has a row for each step. A column that was never negative is not.
	Values *mat.Dense

	// Dropped lists the members that were left out. Their weight went to the
	// others or, if there were none, to the better baseline.
	Dropped []Drop

	// Missing counts what the history and the future lacked.
	Missing Missing

	misses  paths
	spreads []float64 // by column
	floors  []float64
}

// A Drop says why a member was left out of a forecast.
type Drop struct {
	Member string `json:"member"`
	From   int    `json:"from"` // the first row without it
	Reason string `json:"reason"`
}

func (d Drop) String() string {
	return fmt.Sprintf("%q is left out from step %d on: %s", d.Member, d.From+1, d.Reason)
}

// Forecast returns the horizon rows after the training data, or after the
// [History]. The horizon may differ from that of the fit.
func (f *Forecaster) Forecast(ctx context.Context, horizon int, opts ...ForecastOption) (*Forecast, error) {
	var s start
	safely.Apply(&s, opts)
	if err := cmp.Or(checkHorizon(horizon, len(f.y)), ctx.Err()); err != nil {
		return nil, err
	}
	e, err := f.excerpt(s, horizon)
	if err != nil {
		return nil, err
	}
	out, past := &Forecast{Missing: e.Missing, misses: f.misses}, f.frame(e.y, e.known)
	forecasts := make([]paths, len(f.members))
	for m, member := range f.members {
		steps := f.blend.reach(m, horizon)
		if steps == 0 {
			continue
		}
		if reason := member.objection(past); reason != "" {
			out.Dropped = append(out.Dropped, Drop{member.Name, 0, reason})
			continue
		}
		if forecasts[m], err = member.forecast(ctx, past, []int{e.y.rows()}, steps); err != nil {
			return nil, fmt.Errorf("member %q: %w", member.Name, err)
		}
		if lost := forecasts[m].firstLost(); lost < steps {
			// It strayed for a while before it left the bounds.
			for _, column := range forecasts[m] {
				column[0] = column[0][:lost/2]
			}
			out.Dropped = append(out.Dropped, Drop{member.Name, lost / 2, fmt.Sprintf("it diverges at step %d", lost+1)})
		}
	}
	out.Values = mat.NewDense(horizon, len(e.y), nil)
	for j, y := range e.y {
		floor := 0.0
		if f.negative[j] || e.negative[j] {
			floor = math.Inf(-1)
		}
		for h, v := range f.blend.mix(forecasts, j, 0, repeat(y, f.fallback, horizon)) {
			out.Values.Set(h, j, max(v, floor))
		}
		out.floors, out.spreads = append(out.floors, floor), append(out.spreads, spread(y, movement(f.y[j]), past.window(f.y.rows())))
	}
	return out, nil
}

// excerpt returns the history, with known columns that go on over the horizon.
func (f *Forecaster) excerpt(s start, horizon int) (e excerpt, err error) {
	if len(f.members) == 0 {
		return e, errUnfitted
	}
	e = excerpt{survey: survey{negative: f.negative}, y: f.y, known: f.known, Missing: f.report.Missing}
	if s.replaced {
		if _, cols := safely.Dims(s.history); cols != len(f.y) {
			return e, fmt.Errorf("the history has %s, but the forecaster has %d", plural(cols, "column"), len(f.y))
		}
		if _, cols := safely.Dims(s.known); cols != len(f.known) {
			return e, fmt.Errorf("the history has %s, but the forecaster has %d", plural(cols, "known column"), len(f.known))
		}
		if e, err = excerptOf("the history", s.history, s.known); err != nil {
			return e, err
		}
		for j, y := range e.y {
			e.Outliers += setAside(y, f.y[j], e.known)
		}
	}
	switch rows, cols := safely.Dims(s.future); {
	case cols != len(f.known):
		return e, fmt.Errorf("the future has %s, but the forecaster has %d", plural(cols, "known column"), len(f.known))
	case cols == 0:
		return e, nil
	case rows < horizon:
		return e, fmt.Errorf("a horizon of %d needs %d future rows of the known columns, not %d", horizon, horizon, rows)
	}
	future := columnsOf(s.future, 0, horizon)
	found, err := surveyOf("the future", future.dense())
	for j, x := range future {
		future[j] = slices.Concat(e.known[j], x)
	}
	e.known, e.Known = future, e.Known+found.missing
	return e, err
}

// objection says why the member cannot continue a history, if it cannot.
func (m *member) objection(f frame) string {
	if rows := m.needs(f.seasons); f.y.rows() < rows {
		return fmt.Sprintf("it needs %d rows of history", rows)
	}
	for j, s := range m.Scales {
		if !s.admits(f.y[j]) {
			return fmt.Sprintf("column %d of the history has a value that its scale cannot take, such as 0 for a logarithm", j)
		}
	}
	return ""
}

// needs returns the fewest rows that the member can continue.
func (m *member) needs(seasons []int) int {
	switch {
	case m.Wiring != nil:
		return m.Wiring.Span
	case m.Period == 0 && len(m.Smoothers[0].Seasons) > 0:
		return 2 * seasons[0]
	}
	return 1
}
