package compile

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/echodag/echodag/compile/lower"
	"github.com/echodag/echodag/internal/reals"
)

// A DivergenceError says that a value is not finite or, in a forecast, is past
// the [Bound].
type DivergenceError struct {
	Node     string
	Sequence int // among the examples or starts
	Step     int // the row of the data or forecast; for a single step, the rows before it
	Column   int
	Value    float64
}

func (e *DivergenceError) Error() string {
	cause := "is not finite: it overflowed, or is a power of a number outside its domain"
	if reals.Finite(e.Value) {
		cause = "is far outside the training range; try a larger alpha or, for a reservoir, a smaller spectral radius"
	}
	where := fmt.Sprintf("step %d", e.Step)
	if e.Sequence > 0 {
		where += fmt.Sprintf(" of sequence %d", e.Sequence)
	}
	return fmt.Sprintf("node %q diverged at %s: %.6g in column %d %s", e.Node, where, e.Value, e.Column, cause)
}

// limits returns the range that a forecast of each readout must keep to.
func (m *Model) limits() map[string]span {
	limits := map[string]span{}
	for name, r := range m.ranges {
		l := span{slices.Clone(r.low), slices.Clone(r.high)}
		for j := range l.low {
			width := r.high[j] - r.low[j]
			if width == 0 {
				width = max(math.Abs(r.low[j]), 1)
			}
			l.low[j], l.high[j] = r.low[j]-m.bound*width, r.high[j]+m.bound*width
		}
		limits[name] = l
	}
	return limits
}

// firstOutside returns the first column of a row that is not finite or is past
// the limits, if there are any, or else −1.
func (limit span) firstOutside(row []float64) int {
	for j, v := range row {
		if !reals.Finite(v) || limit.low != nil && (v < limit.low[j] || v > limit.high[j]) {
			return j
		}
	}
	return -1
}

// firstOutside returns the earliest value in the rows [from, to) that is not
// finite or is past its limits; among those of one row, the first by names.
func firstOutside(r Results, names []string, limits map[string]span, from, to int) (first *DivergenceError) {
	for _, name := range names {
		out, limit := r[name], limits[name]
		for t := from; t < to; t++ {
			if j := limit.firstOutside(out.RawRowView(t)); j >= 0 {
				first, to = &DivergenceError{Node: name, Step: t, Column: j, Value: out.At(t, j)}, t
			}
		}
	}
	return first
}

// behind returns the outputs of the nodes that the named values are computed
// from within one step, their own included, in dependency order.
func (m *Model) behind(names []string) (values []string) {
	needed := map[string]bool{}
	for _, name := range names {
		needed[name] = true
	}
	for _, n := range slices.Backward(m.graph.Sorted()) {
		if slices.ContainsFunc(n.Out, func(name string) bool { return needed[name] }) {
			values = slices.Concat(n.Out, values)
			for _, name := range n.In {
				needed[name] = true
			}
		}
	}
	return values
}

// roots returns the outputs and the sources of the feedback edges.
func (m *Model) roots() []string {
	roots := m.graph.Outputs()
	for _, e := range m.graph.Feedback() {
		roots = append(roots, e.From)
	}
	return roots
}

// watched returns what a forecast checks: the fitted readouts behind its
// roots, and then the other outputs.
func (m *Model) watched() []string {
	names := slices.DeleteFunc(m.behind(m.roots()), func(name string) bool { return m.ranges[name].low == nil })
	for _, name := range m.graph.Outputs() {
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// A stretch is the rows [from, to) of a sequence.
type stretch struct {
	sequence
	from, to int
}

// origin traces a value that is not finite back to the first node that had one,
// by running the stretches again from a state. Steps count from their start.
func (m *Model) origin(ctx context.Context, failure *DivergenceError, from State, stretches ...stretch) *DivergenceError {
	state := lower.State{}
	defer state.Free()
	if reals.Finite(failure.Value) || m.upload(state, []State{from}) != nil {
		return failure
	}
	steps := 0
	for _, s := range stretches {
		config := lower.Config{Given: s.names(), Outputs: m.roots(), Keep: m.slotKeys(nil, true)}
		if found := m.watchAll(ctx, config, s, state); found != nil {
			found.Sequence, found.Step = failure.Sequence, steps+found.Step-s.from
			return found
		}
		steps += s.to - s.from
	}
	return failure
}

// blame explains the failure of a fit: it returns the first value that is not
// finite, or else failure.
func (m *Model) blame(ctx context.Context, c lower.Config, seqs []sequence, failure error) error {
	state := lower.State{}
	defer state.Free()
	c.Keep = nil
	for i, s := range seqs {
		state.Free()
		if found := m.watchAll(ctx, c, stretch{s, 0, s.rows}, state); found != nil {
			found.Sequence = i
			return found
		}
	}
	return failure
}

// watchAll runs a stretch, and returns the first value that is not finite in
// any node behind the outputs of c. It is nil too if the run fails.
func (m *Model) watchAll(ctx context.Context, c lower.Config, s stretch, state lower.State) *DivergenceError {
	if c.Outputs = m.behind(c.Outputs); len(c.Outputs) == 0 {
		return nil
	}
	quiet := m.derive()
	quiet.progress = nil
	p, err := quiet.newPass(c, Status{})
	if err != nil {
		return nil
	}
	defer p.free()
	for c, err := range p.chunks(ctx, []sequence{s.sequence}, s.from, s.to, state) {
		r := m.newResults(p.outputs, c.steps)
		if err != nil || p.collect([]Results{r}, 0, c) != nil {
			return nil
		}
		if found := firstOutside(r, p.outputs, nil, 0, c.steps); found != nil {
			found.Step += c.start
			return found
		}
	}
	return nil
}
