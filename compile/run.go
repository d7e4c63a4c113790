package compile

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/compile/lower"
	"github.com/echodag/echodag/internal/safely"
)

// A NotFittedError says that a result needs a node that is yet to be fitted.
type NotFittedError = lower.NotFittedError

// Run is a teacher-forced pass from the zero state. Each output has a row for
// each row of the inputs. Readouts, and nodes that only rearrange their columns,
// answer in the units of the targets; other nodes answer as they are.
//
// An input may be left out if a declared feedback edge feeds it. A result that
// is not finite is a [DivergenceError].
func (m *Model) Run(ctx context.Context, inputs Data) (Results, error) {
	if err := m.checkMade(); err != nil {
		return nil, err
	}
	s, err := m.inputs(inputs)
	if err != nil {
		return nil, err
	}
	if s.rows == 0 {
		return nil, errors.New("a run needs data for at least one input")
	}
	if err := cmp.Or(m.checkFitted(), m.checkRoom(m.graph.Outputs(), s.rows, 1)); err != nil {
		return nil, err
	}
	state, results := lower.State{}, m.newResults(m.graph.Outputs(), s.rows)
	defer state.Free()
	if err := m.runRows(ctx, []sequence{m.withNextRows(s)}, 0, s.rows, state, nil, []Results{results}); err != nil {
		return nil, m.explain(ctx, err, []State{{}}, []sequence{s})
	}
	return results, nil
}

// RunFrom is [Model.Run] from a state that the caller holds. It leaves that
// alone, and returns the state after the last row. Inputs with no rows give
// outputs with no rows, and the same state.
func (m *Model) RunFrom(ctx context.Context, from State, inputs Data) (Results, State, error) {
	if err := m.checkMade(); err != nil {
		return nil, State{}, err
	}
	if err := m.checkState(from); err != nil {
		return nil, State{}, err
	}
	states := []State{from.clone()}
	results, err := m.runBatch(ctx, states, []Data{inputs})
	if err != nil {
		return nil, State{}, err
	}
	return results[0], states[0], nil
}

// runBatch runs sequences of any lengths, and moves their states on.
func (m *Model) runBatch(ctx context.Context, states []State, batch []Data) ([]Results, error) {
	seqs, rows := make([]sequence, len(batch)), 0
	for i, data := range batch {
		var err error
		if !m.isEmpty(data) {
			seqs[i], err = m.inputs(data)
		}
		if err != nil {
			return nil, numbered("sequence", i, len(batch), err)
		}
		seqs[i].number, rows = i, rows+seqs[i].rows
	}
	if err := cmp.Or(m.checkFitted(), m.checkRoom(m.graph.Outputs(), rows, 1)); err != nil {
		return nil, err
	}
	results := make([]Results, len(seqs))
	for i, s := range seqs {
		results[i] = m.newResults(m.graph.Outputs(), s.rows)
	}
	for from, to := range m.batches(len(seqs), func(i, j int) bool { return seqs[i].alike(seqs[j]) }) {
		if seqs[from].rows == 0 {
			continue
		}
		if err := m.runAlike(ctx, states[from:to], seqs[from:to], results[from:to]); err != nil {
			return nil, err
		}
	}
	return results, nil
}

// isEmpty reports whether data has no rows, and no name but those of inputs.
func (m *Model) isEmpty(data Data) bool {
	for name, x := range data {
		if rows, _ := safely.Dims(x); rows > 0 || !slices.Contains(m.inputNames(), name) {
			return false
		}
	}
	return true
}

func (m *Model) runAlike(ctx context.Context, states []State, seqs []sequence, results []Results) error {
	rows, lessons := seqs[0].rows, m.lessons(seqs[0].names())
	for i, s := range seqs {
		for _, l := range lessons {
			if states[i].Steps > 0 {
				states[i].enqueue(l.edge, l.scaler, s.tracks[m.inputNames()[l.truth]].data, 1)
			}
		}
	}
	state := lower.State{}
	defer state.Free()
	if err := m.upload(state, states); err != nil {
		return err
	}
	// The truth about the last row is not known yet.
	known := 0
	if len(lessons) > 0 {
		known = rows - 1
	}
	all := m.slotKeys(nil, true)
	err := m.runRows(ctx, each(seqs, m.withNextRows), 0, known, state, all, results)
	if err == nil {
		err = m.runRows(ctx, seqs, known, rows, state, all, results)
	}
	if err != nil {
		return m.explain(ctx, err, states, seqs)
	}
	for i := range states {
		states[i].Outputs, states[i].Steps = m.outputsAt(results[i], rows-1), states[i].Steps+rows
	}
	return m.download(states, state)
}

// explain traces a divergence in a batch back to its origin.
func (m *Model) explain(ctx context.Context, err error, states []State, seqs []sequence) error {
	found, diverged := errors.AsType[*DivergenceError](err)
	if !diverged {
		return err
	}
	i := found.Sequence - seqs[0].number
	return m.origin(ctx, found, states[i], stretch{m.withNextRows(seqs[i]), 0, found.Step + 1})
}

// runRows runs the steps [from, to) of a batch into its results. It advances the
// states that the outputs need, and those to keep.
func (m *Model) runRows(ctx context.Context, batch []sequence, from, to int, state lower.State, keep []string, results []Results) error {
	if from == to {
		return nil
	}
	config := lower.Config{Given: batch[0].names(), Outputs: m.graph.Outputs(), Keep: keep}
	p, err := m.newPass(config, Status{Task: "run", Done: from * len(batch), Total: batch[0].rows * len(batch)})
	if err != nil {
		return err
	}
	defer p.free()
	return p.into(ctx, results, batch, from, to, state)
}

// into runs the steps [from, to) of a batch into its results, and stops at a
// value that is not finite.
func (p *pass) into(ctx context.Context, results []Results, batch []sequence, from, to int, state lower.State) error {
	for c, err := range p.chunks(ctx, batch, from, to, state) {
		if err == nil {
			err = p.collect(results, c.start, c)
		}
		if err != nil {
			return err
		}
		for i, r := range results {
			if found := firstOutside(r, p.outputs, nil, c.start, c.start+c.steps); found != nil {
				found.Sequence = batch[i].number
				return found
			}
		}
	}
	return nil
}

// outputsAt returns a copy of a row of the graph's outputs.
func (m *Model) outputsAt(r Results, row int) map[string][]float64 {
	outputs := map[string][]float64{}
	for _, name := range m.graph.Outputs() {
		outputs[name] = mat.Row(nil, row, r[name])
	}
	return outputs
}
