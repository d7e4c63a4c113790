package compile

import (
	"fmt"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/node"
)

// A pick says what one column of a readout learns from a series.
type pick struct {
	column    int
	increment bool // the change to the next row, not that row
}

// Predicts returns, by readout, the columns of input 0 whose next values or
// increments [Model.Fit] teaches it, or else says why Fit cannot take the graph.
func (m *Model) Predicts() (map[string][]int, error) {
	if err := m.checkMade(); err != nil {
		return nil, err
	}
	all, err := m.picks()
	if err != nil {
		return nil, err
	}
	columns := map[string][]int{}
	for name, picks := range all {
		for _, p := range picks {
			columns[name] = append(columns[name], p.column)
		}
	}
	return columns, nil
}

// picks returns what each readout must learn so that output 0 is the next row of input 0.
func (m *Model) picks() (map[string][]pick, error) {
	if err := m.checkNextRow(); err != nil {
		return nil, err
	}
	input, output, readouts := m.inputNames()[0], m.graph.Outputs()[0], m.graph.Readouts()
	d := demands{m.units(), input, map[demand]bool{}, map[column][]pick{}}
	for j := range m.graph.Width(output) {
		if !d.pass(demand{column{output, j}, pick{column: j}}) {
			return nil, fmt.Errorf("output %q is not a readout, nor a rearrangement or an aggregate of readouts, "+
				"nor the sum of input %q and those, so it cannot learn the next row", output, input)
		}
	}
	all := map[string][]pick{}
	for _, name := range readouts {
		for j := range m.graph.Width(name) {
			picks := d.asked[column{name, j}]
			if len(picks) != 1 {
				return nil, fmt.Errorf("column %d of readout %q is in %d columns of output %q, not in one; "+
					"the graph has the readouts %q, and each needs targets of its own", j, name, len(picks), output, readouts)
			}
			all[name] = append(all[name], picks[0])
		}
	}
	return all, nil
}

// A demand asks that a column estimate a pick.
type demand struct {
	of   column
	pick pick
}

// demands passes those on output 0 back to the readouts.
type demands struct {
	units
	input string
	met   map[demand]bool
	asked map[column][]pick // of the readouts
}

// pass reports whether a demand reaches a readout.
func (d demands) pass(want demand) (met bool) {
	want.of = d.root(want.of)
	if met, seen := d.met[want]; seen {
		return met
	}
	n, isNode := d.nodes[want.of.value]
	switch terms, j := termsOf(n), want.of.index; {
	case !isNode:
	case node.IsReadout(n.Kind):
		d.asked[want.of], met = append(d.asked[want.of], want.pick), true
	case n.Step.Aggregates:
		for _, member := range n.In {
			met = d.pass(demand{column{member, j}, want.pick}) || met
		}
	case len(terms) == 2 && !want.pick.increment:
		base := slices.IndexFunc(terms, func(name string) bool { return d.root(column{name, j}) == column{d.input, want.pick.column} })
		met = base >= 0 && d.pass(demand{column{terms[1-base], j}, pick{want.pick.column, true}})
	}
	d.met[want] = met
	return met
}

// checkNextRow says why the next row of input 0 cannot be the target of output 0.
func (m *Model) checkNextRow() error {
	input, output := m.inputNames()[0], m.graph.Outputs()[0]
	if m.graph.Width(output) != m.graph.Width(input) {
		return fmt.Errorf("output %q has width %d, so it cannot learn the next row of input %q, of width %d; give it targets",
			output, m.graph.Width(output), input, m.graph.Width(input))
	}
	for _, e := range m.graph.Feedback() {
		if e.From == output && e.To == input && e.Delay > 1 {
			return fmt.Errorf("output %q feeds input %q after %d steps, so the next row is not its target; give it targets", e.From, e.To, e.Delay)
		}
	}
	return nil
}

// picked has, for each row of a series but the last, what a readout learns there.
type picked struct {
	series mat.Matrix
	picks  []pick
}

func (p picked) Dims() (rows, cols int) {
	rows, _ = p.series.Dims()
	return rows - 1, len(p.picks)
}

func (p picked) At(i, j int) float64 {
	next := p.series.At(i+1, p.picks[j].column)
	if p.picks[j].increment {
		return next - p.series.At(i, p.picks[j].column)
	}
	return next
}

func (p picked) T() mat.Matrix { return mat.Transpose{Matrix: p} }

// nextOf returns the column of input 0 whose next row is column j of a target, if it is one.
func (t track) nextOf(j int) (column int, ok bool) {
	if p, is := t.data.(picked); is {
		return p.picks[j].column, !p.picks[j].increment
	}
	return j, t.offset > 0
}
