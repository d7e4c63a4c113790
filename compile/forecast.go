package compile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/internal/safely"
)

// A Start is what one forecast knows. T is the last sample of its history.
type Start struct {
	// History has the inputs up to sample T, and is replayed from the zero
	// state. If it is nil, the forecast continues from [Model.End], or
	// from the last sequence of several. A generator, whose inputs are all fed
	// by declared edges, starts from the zero state if it has no end, or if the
	// History is empty but not nil.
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
// joins a [DivergenceError] for each. The first is traced to the node where it
// began; the others name the readout or output that showed it.
func (m *Model) ForecastBatch(ctx context.Context, horizon int, starts ...Start) ([]Results, error) {
	if err := m.checkForecast(horizon, len(starts)); err != nil {
		return nil, err
	}
	checked := make([]start, len(starts))
	for i, s := range starts {
		var err error
		if checked[i], err = m.startOf(s.History); err == nil {
			checked[i].future, err = m.future(s.Future, horizon, horizon-1)
		}
		if err != nil {
			return nil, numbered("start", i, len(starts), err)
		}
	}
	return m.forecast(ctx, horizon, checked, nil)
}

func (m *Model) checkForecast(horizon, starts int) error {
	if err := m.checkMade(); err != nil {
		return err
	}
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

// startOf returns the start after a history or, for none, at the model's end.
func (m *Model) startOf(history Data) (start, error) {
	switch generates := !slices.ContainsFunc(m.inputNames(), m.graph.NeedsData); {
	case generates && len(history) == 0 && (history != nil || m.end == nil):
		return start{past: sequence{rows: 1, tracks: map[string]track{}}}, nil
	case history != nil:
		s, err := m.inputs(history)
		if err != nil {
			return start{}, fmt.Errorf("history: %w", err)
		}
		return start{past: s}, nil
	case m.end == nil:
		return start{}, cmp.Or(m.unfittedNode(), errors.New("the model is not fitted, so it has no data to continue; give a history"))
	case m.end.stream != nil:
		return startAfter(m.end.stream[len(m.end.stream)-1])
	}
	return start{state: m.beforeEnd(), past: m.end.lastRow()}, nil
}

var errNothingRead = errors.New("no row has been read, so there is nothing to continue")

func startAfter(s State) (start, error) {
	if len(s.Outputs) == 0 {
		return start{}, errNothingRead
	}
	return start{state: s}, nil
}

// future checks that the drivers have as many rows as a horizon needs.
func (m *Model) future(data Data, horizon, rows int) (sequence, error) {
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
			return s, fmt.Errorf("input %q is a driver, and a horizon of %d needs %d future rows of it", name, horizon, rows)
		}
		n, err := checkMatrix(data[name], m.graph.Width(name), rows)
		if err == nil && n < rows {
			err = fmt.Errorf("a horizon of %d needs %d rows, not %d", horizon, rows, n)
		}
		if err != nil {
			return s, fmt.Errorf("future of input %q: %w", name, err)
		}
		s.tracks[name] = track{data: data[name]}
	}
	return s, nil
}
