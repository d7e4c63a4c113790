package compile

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
)

// A course is the checked data of a training.
type course struct {
	*trainOptions
	inputs  []string // that have data
	given   []string // those, and the readouts whose true values are known
	targets []string // that are scored

	train, validate []sequence

	// Where the data ends, held out or not: a sequence and its last row.
	final sequence
	last  int
}

func (m *Model) newCourse(examples []Example, o *trainOptions) (*course, error) {
	if err := m.checkMade(); err != nil {
		return nil, err
	}
	if len(examples) == 0 {
		return nil, errors.New("training needs at least one example")
	}
	c := &course{trainOptions: o, targets: slices.Sorted(maps.Keys(examples[0].Targets))}
	read := func(e Example) (sequence, error) { return m.example(e, c.targets) }
	if c.targets == nil {
		if err := m.checkNextRow(); err != nil {
			return nil, err
		}
		c.targets, c.last, read = m.graph.Outputs()[:1], 1, m.shifted
	}
	if err := m.checkTargets(c); err != nil {
		return nil, err
	}
	checked := func(e Example) (s sequence, err error) {
		if s, err = read(e); err == nil {
			err = m.checkLabels(c, s)
		}
		return s, err
	}
	var err error
	if c.train, err = m.examples(examples, checked); err != nil {
		return nil, err
	}
	c.final = c.train[len(c.train)-1]
	c.last += m.lastOf(c.final)
	c.inputs = c.final.only(m.inputNames()).names()
	c.given = c.final.only(slices.Concat(c.inputs, m.graph.Readouts())).names()

	switch {
	case o.holdout > 0:
		err = m.holdOut(c)
	case o.validation != nil:
		if c.validate, err = m.examples(o.validation, checked); err == nil && !slices.Equal(c.validate[0].names(), c.final.names()) {
			err = fmt.Errorf("it gives %q, but the training data gives %q", c.validate[0].names(), c.final.names())
		}
	}
	if err != nil {
		return nil, fmt.Errorf("validation: %w", err)
	}
	return c, nil
}

func (m *Model) checkTargets(c *course) error {
	allowed := slices.Compact(slices.Sorted(slices.Values(slices.Concat(m.graph.Readouts(), m.graph.Outputs()))))
	allowed = slices.DeleteFunc(allowed, func(name string) bool { return slices.Contains(m.inputNames(), name) })
	for _, name := range c.targets {
		if !slices.Contains(allowed, name) {
			return fmt.Errorf("targets: %q is not a readout or a node among the outputs; the graph has %q", name, allowed)
		}
		if _, err := c.lossOf(name).MarshalText(); err != nil {
			return err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(c.losses)) {
		if !slices.Contains(c.targets, name) {
			return fmt.Errorf("a loss is set for %q, but the targets are for %q", name, c.targets)
		}
	}
	if c.horizon != nil && len(m.graph.Feedback()) == 0 {
		return m.checkForecast(1, 1)
	}
	return nil
}

// checkLabels reports a target with weight that its loss cannot take.
func (m *Model) checkLabels(c *course, s sequence) error {
	var row []float64
	for _, name := range c.targets {
		for i, t, loss := 0, s.tracks[name], c.lossOf(name); i < s.rows; i++ {
			if s.weight(i, m.graph.Washout()) == 0 {
				continue
			}
			row = readRow(row, i+t.offset, t.data)
			if err := loss.Check(row); err != nil {
				return fmt.Errorf("row %d of the targets of %q: %w", i, name, err)
			}
		}
	}
	return nil
}

// holdOut moves a share of the training data to the validation.
func (m *Model) holdOut(c *course) error {
	washout, all := m.graph.Washout(), c.train
	held := func(n int) int { return max(1, min(n-1, int(math.Round(c.holdout*float64(n))))) }
	if s := all[0]; len(all) == 1 {
		cut := s.rows - held(s.rows-washout)
		c.train, c.validate = []sequence{s.slice(0, cut)}, []sequence{s.slice(cut-washout, s.rows)}
	} else {
		c.train = nil
		for i, rank := range m.graph.Seed().Stream("holdout").Perm(len(all)) {
			if rank < held(len(all)) {
				c.validate = append(c.validate, all[i])
			} else {
				c.train = append(c.train, all[i])
			}
		}
	}
	weighs := func(s sequence) bool { return s.weighted(washout) > 0 }
	if !slices.ContainsFunc(c.train, weighs) || !slices.ContainsFunc(c.validate, weighs) {
		return fmt.Errorf("holding out %v leaves one side no row with weight after the washout; give more data", c.holdout)
	}
	return nil
}

// slice returns the rows [from, to) as a sequence.
func (s sequence) slice(from, to int) sequence {
	tracks := make(map[string]track, len(s.tracks))
	for name, t := range s.tracks {
		tracks[name] = track{t.data, t.offset + from}
	}
	if s.rows, s.tracks = to-from, tracks; s.weights != nil {
		s.weights = s.weights[from:to]
	}
	return s
}

// A piece is the rows [from, to) of a sequence, to be run from the zero state
// with a washout of their own.
type piece struct {
	of       *sequence
	from, to int
}

// pieces returns the sequences or, with a horizon, their forecasts with the
// histories. Those without weight are left out.
func (c *course) pieces(seqs []sequence, washout int) (pieces []piece) {
	for i, s := range seqs {
		horizon := min(s.rows, *cmp.Or(c.horizon, &s.rows))
		stride := min(s.rows, *cmp.Or(c.stride, &horizon))
		for origin := washout; origin < s.rows; origin += stride {
			p := piece{&seqs[i], origin - washout, min(origin+horizon, s.rows)}
			if s.weights == nil || slices.Max(s.weights[origin:p.to]) > 0 {
				pieces = append(pieces, p)
			}
		}
	}
	return pieces
}

// batchOf returns the pieces as sequences, longest first.
func batchOf(pieces []piece) []sequence {
	batch := make([]sequence, len(pieces))
	for i, p := range pieces {
		batch[i] = p.of.slice(p.from, p.to)
	}
	slices.SortStableFunc(batch, func(a, b sequence) int { return b.rows - a.rows })
	return batch
}

// A window is the rows [from, to) of a batch, with their number and weight
// over all its sequences.
type window struct {
	from, to, rows int
	weight         float64
}

// windowsOf cuts a batch so that only the first window, which has the washout,
// may be short.
func windowsOf(pieces []piece, size, washout int) (windows []window) {
	longest := 0
	for _, p := range pieces {
		longest = max(longest, p.to-p.from)
	}
	for to := longest; to > 0; to -= size {
		w := window{from: max(0, to-size), to: to}
		for _, p := range pieces {
			w.rows += max(0, min(to, p.to-p.from)-w.from)
			for i := p.from + max(w.from, washout); i < min(p.to, p.from+to); i++ {
				w.weight += p.of.weight(i, 0)
			}
		}
		windows = append(windows, w)
	}
	slices.Reverse(windows)
	return windows
}
