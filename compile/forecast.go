package compile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/compile/lower"
	"github.com/echodag/echodag/internal/safely"
)

// A Start is what one forecast knows. T is the last sample of its history.
type Start struct {
	// History has the inputs up to sample T, and is replayed from the zero
	// state. If it is nil, the forecast continues the training data.
	History Data

	// Future has the inputs that no feedback edge feeds, from sample T+1 on.
	// A horizon of H reads H−1 rows of each.
	Future Data
}

// A ForecastOption fills in the [Start] of a forecast.
type ForecastOption func(*Start)

// History sets [Start.History].
func History(inputs Data) ForecastOption { return func(s *Start) { s.History = inputs } }

// Future sets [Start.Future].
func Future(drivers Data) ForecastOption { return func(s *Start) { s.Future = drivers } }

// Forecast closes the feedback edges and returns output 0 over a horizon of at
// least one step. Row i estimates sample T+1+i, where T is the last sample of
// the training data, or of the [History] if there is one.
//
// If the forecast diverges, it returns the rows before that with a
// [DivergenceError].
func (m *Model) Forecast(ctx context.Context, horizon int, opts ...ForecastOption) (*mat.Dense, error) {
	var start Start
	safely.Apply(&start, opts)
	results, err := m.ForecastBatch(ctx, horizon, start)
	if results == nil {
		return nil, err
	}
	return results[0][m.graph.Outputs()[0]], err
}

// ForecastBatch is [Model.Forecast] from any number of starts, with all the
// outputs of each. Neighbours whose histories are equally long run as one
// batch. A forecast that diverges is cut short and the others go on; the error
// joins a [DivergenceError] for each.
func (m *Model) ForecastBatch(ctx context.Context, horizon int, starts ...Start) ([]Results, error) {
	if err := m.checkForecast(horizon, len(starts)); err != nil {
		return nil, err
	}
	pasts, futures := make([]sequence, len(starts)), make([]sequence, len(starts))
	for i, s := range starts {
		var err error
		if pasts[i], err = m.past(s.History); err == nil {
			futures[i], err = m.future(s.Future, horizon-1)
		}
		if err != nil {
			return nil, numbered("start", i, len(starts), err)
		}
	}
	var results []Results
	var diverged []error
	for from, to := range m.batches(len(starts), func(i, j int) bool {
		return pasts[i].rows == pasts[j].rows && slices.Equal(pasts[i].names(), pasts[j].names()) &&
			(starts[i].History == nil) == (starts[j].History == nil)
	}) {
		f := &forecast{Model: m, horizon: horizon, state: lower.State{}, failures: make([]*DivergenceError, to-from)}
		if err := f.run(ctx, pasts[from:to], futures[from:to], starts[from].History == nil); err != nil {
			return nil, err
		}
		for i, failure := range f.failures {
			maps.DeleteFunc(f.results[i], func(name string, _ *mat.Dense) bool { return !slices.Contains(m.graph.Outputs(), name) })
			if failure != nil {
				failure.Sequence = from + i
				f.results[i].truncate(failure.Step)
				diverged = append(diverged, failure)
			}
		}
		results = append(results, f.results...)
	}
	return results, errors.Join(diverged...)
}

func (r Results) truncate(rows int) {
	for name, out := range r {
		if r[name] = new(mat.Dense); rows > 0 {
			r[name].CloneFrom(out.Slice(0, rows, 0, out.RawMatrix().Cols))
		}
	}
}

func (m *Model) checkForecast(horizon, starts int) error {
	in, out := m.graph.Inputs()[0], m.graph.Outputs()[0]
	switch {
	case horizon < 1:
		return fmt.Errorf("the horizon must be at least 1, not %d", horizon)
	case starts == 0:
		return errors.New("there is no start to forecast from")
	case len(m.graph.Feedback()) == 0:
		return fmt.Errorf("a forecast feeds output %q, of width %d, into input %q, of width %d; make them equal or declare a feedback edge",
			out, m.graph.Width(out), in.Name, in.Width)
	}
	return cmp.Or(m.checkRoom(m.watched(), horizon, starts), m.checkFitted())
}

// past returns the history or, for none, the last row of the training data.
func (m *Model) past(history Data) (sequence, error) {
	if history != nil {
		s, err := m.inputs(history)
		if err == nil && s.rows == 0 {
			err = errors.New("it has no data")
		}
		if err != nil {
			return s, fmt.Errorf("history: %w", err)
		}
		return s, nil
	}
	if !m.Fitted() {
		return sequence{}, cmp.Or(m.unfittedNode(), errors.New("the model is not fitted, so it has no data to continue; give a history"))
	}
	s := sequence{rows: 1, tracks: map[string]track{}}
	for name, row := range m.end.row {
		s.tracks[name] = track{data: mat.NewDense(1, len(row), row)}
	}
	return s, nil
}

func (m *Model) future(data Data, rows int) (sequence, error) {
	s, drivers := sequence{rows: rows, tracks: map[string]track{}}, m.graph.Drivers()
	for name := range data {
		if !slices.Contains(drivers, name) {
			return s, fmt.Errorf("future: %q is not a driver; the inputs that no edge feeds are %q", name, drivers)
		}
	}
	for _, name := range drivers {
		if rows == 0 {
			break
		}
		if data[name] == nil {
			return s, fmt.Errorf("input %q is a driver, and a horizon of %d needs %d future rows of it", name, rows+1, rows)
		}
		n, err := checkMatrix(data[name], m.graph.Width(name), rows)
		if err == nil && n < rows {
			err = fmt.Errorf("a horizon of %d needs %d rows, not %d", rows+1, rows, n)
		}
		if err != nil {
			return s, fmt.Errorf("future of input %q: %w", name, err)
		}
		s.tracks[name] = track{data: data[name]}
	}
	return s, nil
}
