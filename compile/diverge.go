package compile

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/echodag/echodag/compile/lower"
)

// A DivergenceError says that a value is not finite or, in a forecast, is past
// the [Bound].
type DivergenceError struct {
	Node     string
	Sequence int // among the examples or starts
	Step     int // the row of the data, or of the forecast
	Column   int
	Value    float64
}

func (e *DivergenceError) Error() string {
	cause := "is not finite"
	if finite(e.Value) {
		cause = "is far outside the training range; try a larger alpha or a smaller spectral radius"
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

// firstOutside returns the earliest value in the rows [from, to) that is not
// finite or is past its limits; among those of one row, the first by names.
func firstOutside(r Results, names []string, limits map[string]span, from, to int) (first *DivergenceError) {
	for _, name := range names {
		out, limit := r[name], limits[name]
		for t := from; t < to; t++ {
			for j, v := range out.RawRowView(t) {
				if !finite(v) || limit.low != nil && (v < limit.low[j] || v > limit.high[j]) {
					first, to = &DivergenceError{Node: name, Step: t, Column: j, Value: v}, t
					break
				}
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

// watched returns what a forecast checks: the fitted readouts behind its
// outputs and its feedback, and then the other outputs.
func (m *Model) watched() []string {
	roots := m.graph.Outputs()
	for _, e := range m.graph.Feedback() {
		roots = append(roots, e.From)
	}
	names := slices.DeleteFunc(m.behind(roots), func(name string) bool { return m.ranges[name].low == nil })
	for _, name := range m.graph.Outputs() {
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// blame explains the failure of a teacher-forced pass. It runs the pass again,
// watching every node behind the outputs, and returns the first value that is
// not finite, or else failure.
func (m *Model) blame(ctx context.Context, c lower.Config, seqs []sequence, failure error) error {
	c.Outputs, c.Keep = m.behind(c.Outputs), nil
	if len(c.Outputs) == 0 {
		return failure
	}
	quiet := m.derive()
	quiet.progress = nil
	p, err := quiet.newPass(c, Status{})
	if err != nil {
		return failure
	}
	defer p.free()
	state := lower.State{}
	defer state.Free()
	for i, s := range seqs {
		state.Free()
		for c, err := range p.chunks(ctx, seqs[i:i+1], 0, s.rows, state) {
			if err != nil {
				return failure
			}
			r := m.newResults(p.outputs, c.steps)
			if p.collect([]Results{r}, 0, c) != nil {
				return failure
			}
			if found := firstOutside(r, p.outputs, nil, 0, c.steps); found != nil {
				found.Sequence, found.Step = i, c.start+found.Step
				return found
			}
		}
	}
	return failure
}
