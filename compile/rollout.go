package compile

import (
	"context"
	"slices"

	"github.com/echodag/echodag/compile/lower"
)

// A forecast is the closed loop of one batch.
type forecast struct {
	*Model
	horizon  int
	state    lower.State
	results  []Results
	failures []*DivergenceError
}

// run replays all but the last row of each past, unless it resumes from the
// ending. The last row gives prediction 0 and puts it, not a true value, on
// the feedback edges. The loop then closes.
func (f *forecast) run(ctx context.Context, pasts, futures []sequence, resume bool) (err error) {
	defer f.state.Free()
	last := pasts[0].rows - 1
	if resume {
		err = f.restoreEnd(len(pasts))
	} else {
		taught := make([]sequence, len(pasts))
		for i, s := range pasts {
			taught[i] = f.withTruth(s)
		}
		err = f.replay(ctx, taught, last, f.state)
	}
	if err != nil {
		return err
	}
	for range pasts {
		f.results = append(f.results, f.newResults(f.watched(), f.horizon))
	}
	if err := f.predict(ctx, pasts, last, last+1, 0); err != nil {
		return err
	}
	return f.predict(ctx, futures, 0, f.horizon-1, 1)
}

// predict runs the steps [from, to) of a batch into the results from the given
// row on, while any forecast is sound.
func (f *forecast) predict(ctx context.Context, batch []sequence, from, to, row int) error {
	if from == to || !slices.Contains(f.failures, nil) {
		return nil
	}
	config := lower.Config{Given: batch[0].names(), Outputs: f.watched()}
	if row+to-from < f.horizon {
		config.Keep = f.slotKeys(config.Given, true)
	}
	p, err := f.newPass(config, Status{Task: "forecast", Done: row * len(batch), Total: f.horizon * len(batch)})
	if err != nil {
		return err
	}
	defer p.free()
	limits := f.limits()
	for c, err := range p.chunks(ctx, batch, from, to, f.state) {
		if err == nil {
			err = p.collect(f.results, row, c)
		}
		if err != nil {
			return err
		}
		for i, r := range f.results {
			if f.failures[i] == nil {
				f.failures[i] = firstOutside(r, p.outputs, limits, row, row+c.steps)
			}
		}
		if row += c.steps; !slices.Contains(f.failures, nil) {
			break
		}
	}
	return nil
}

// restoreEnd gives each sequence of the batch the state of the ending.
func (f *forecast) restoreEnd(batch int) error {
	for _, slot := range lower.Slots(f.graph) {
		var all []float64
		for step := range slices.Chunk(f.end.state[slot.Key], slot.Width) {
			all = append(all, slices.Repeat(step, batch)...)
		}
		b, err := f.device.Alloc(f.precision, len(all))
		if err != nil {
			return err
		}
		f.state[slot.Key] = b
		if err := f.device.Upload(b, all); err != nil {
			return err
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
