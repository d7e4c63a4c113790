package compile

import (
	"context"
	"errors"
	"maps"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/compile/lower"
)

// A start is a checked [Start]. Prediction 0 is the output on reading the last
// row of past from state or, if past has no rows, the outputs in state.
type start struct {
	state        State
	past, future sequence
}

// forecast returns the outputs from each start. Unless ends is nil, it puts the
// memory after the last step there.
func (m *Model) forecast(ctx context.Context, horizon int, starts []start, ends []State) ([]Results, error) {
	var results []Results
	var diverged []error
	names, bounds := m.watched(), m.limits()
	for from, to := range m.batches(len(starts), func(i, j int) bool { return starts[i].past.alike(starts[j].past) }) {
		r := &rollout{Model: m, horizon: horizon, names: names, bounds: bounds, state: lower.State{}, failures: make([]*DivergenceError, to-from)}
		if ends != nil {
			r.ends = ends[from:to]
		}
		if err := r.run(ctx, starts[from:to]); err != nil {
			return nil, err
		}
		for i, failure := range r.failures {
			maps.DeleteFunc(r.results[i], func(name string, _ *mat.Dense) bool { return !slices.Contains(m.graph.Outputs(), name) })
			if failure != nil {
				failure.Sequence = from + i
				r.results[i].truncate(failure.Step)
				if len(diverged) == 0 { // a trace costs a run of its own
					failure = m.forecastOrigin(ctx, failure, starts[from+i])
				}
				diverged = append(diverged, failure)
			}
		}
		results = append(results, r.results...)
	}
	return results, errors.Join(diverged...)
}

// forecastOrigin is [Model.origin] with the steps of a forecast. What began in
// the history counts as step 0.
func (m *Model) forecastOrigin(ctx context.Context, failure *DivergenceError, s start) *DivergenceError {
	var stretches []stretch
	last := s.past.rows - 1
	if last >= 0 {
		stretches = []stretch{{m.withTruth(s.past), 0, last}, {s.past, last, last + 1}}
	}
	found := m.origin(ctx, failure, s.state, append(stretches, stretch{s.future, 0, failure.Step})...)
	if found != failure {
		found.Step = max(0, found.Step-last)
	}
	return found
}

func (r Results) truncate(rows int) {
	for name, out := range r {
		n, width := out.Dims()
		if n <= rows {
			continue
		}
		if r[name] = new(mat.Dense); rows > 0 {
			r[name].CloneFrom(out.Slice(0, rows, 0, width))
		}
	}
}

// A rollout is the closed loop of one batch.
type rollout struct {
	*Model
	horizon  int
	names    []string        // that are watched
	bounds   map[string]span // of those
	state    lower.State
	ends     []State
	results  []Results
	failures []*DivergenceError
}

func (r *rollout) run(ctx context.Context, starts []start) error {
	defer r.state.Free()
	var states []State
	var pasts, futures []sequence
	for _, s := range starts {
		states, pasts, futures = append(states, s.state), append(pasts, s.past), append(futures, s.future)
		r.results = append(r.results, r.newResults(r.names, r.horizon))
	}
	err := r.upload(r.state, states)
	if err == nil {
		err = r.begin(ctx, states, pasts)
	}
	if err == nil {
		err = r.predict(ctx, futures, 0, r.horizon-1, 1)
	}
	if err != nil || r.ends == nil {
		return err
	}
	return r.download(r.ends, r.state)
}

// begin makes prediction 0. It replays all but the last row of each past, so
// that the last puts its prediction, not a true value, on the feedback edges.
func (r *rollout) begin(ctx context.Context, states []State, pasts []sequence) error {
	if last := pasts[0].rows - 1; last >= 0 {
		if err := r.replay(ctx, each(pasts, r.withTruth), last, r.state); err != nil {
			return err
		}
		return r.predict(ctx, pasts, last, last+1, 0)
	}
	for i, s := range states {
		for name, row := range s.Outputs {
			r.results[i][name].SetRow(0, row)
		}
		r.failures[i] = firstOutside(r.results[i], r.graph.Outputs(), r.bounds, 0, 1)
	}
	return nil
}

// predict runs the steps [from, to) of a batch into the results from the given
// row on, while any forecast is sound.
func (r *rollout) predict(ctx context.Context, batch []sequence, from, to, row int) error {
	if from == to || !slices.Contains(r.failures, nil) {
		return nil
	}
	config := lower.Config{Given: batch[0].names(), Outputs: r.names}
	if row+to-from < r.horizon || r.ends != nil {
		config.Keep = r.slotKeys(config.Given, true)
	}
	p, err := r.newPass(config, Status{Task: "forecast", Done: row * len(batch), Total: r.horizon * len(batch)})
	if err != nil {
		return err
	}
	defer p.free()
	for c, err := range p.chunks(ctx, batch, from, to, r.state) {
		if err == nil {
			err = p.collect(r.results, row, c)
		}
		if err != nil {
			return err
		}
		for i, results := range r.results {
			if r.failures[i] == nil {
				r.failures[i] = firstOutside(results, p.outputs, r.bounds, row, row+c.steps)
			}
		}
		if row += c.steps; !slices.Contains(r.failures, nil) {
			break
		}
	}
	return nil
}

// replay advances state through the first rows of a batch, and stores no output.
func (m *Model) replay(ctx context.Context, batch []sequence, rows int, state lower.State) error {
	given := batch[0].names()
	keep := m.slotKeys(given, false)
	if rows == 0 || len(keep) == 0 {
		return nil
	}
	p, err := m.newPass(lower.Config{Given: given, Keep: keep}, Status{Task: "replay", Total: rows * len(batch)})
	if err != nil {
		return err
	}
	defer p.free()
	for _, err := range p.chunks(ctx, batch, 0, rows, state) {
		if err != nil {
			return err
		}
	}
	return nil
}
