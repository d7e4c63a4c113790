package compile

import (
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/graph"
	"github.com/echodag/echodag/node"
	"github.com/echodag/echodag/series"
)

// A pool is the nodes that share the parameters of the first.
type pool []graph.Node

func (p pool) sources() (names []string) {
	for _, n := range p {
		names = append(names, n.In...)
	}
	return names
}

// learners returns the pools of the nodes that learn, each after those that any
// of its nodes reads.
func (m *Model) learners() (sorted []pool) {
	waiting, owners := map[string]pool{}, map[string]string{}
	var names []string
	for _, n := range m.graph.Sorted() {
		if _, learns := n.Kind.(node.Learner); learns {
			waiting[n.Owner], owners[n.Name], names = append(waiting[n.Owner], n), n.Owner, append(names, n.Name)
		}
	}
	var visit func(values []string)
	visit = func(values []string) {
		for _, name := range values {
			if p, ok := waiting[owners[name]]; ok {
				delete(waiting, owners[name])
				visit(m.behind(p.sources()))
				sorted = append(sorted, p)
			}
		}
	}
	visit(names)
	return sorted
}

// twins returns the readouts that have the parameters of the named one.
func (m *Model) twins(readout string) (names []string) {
	nodes := m.graph.Nodes()
	i := slices.IndexFunc(nodes, func(n graph.Node) bool { return n.Name == readout && node.IsReadout(n.Kind) })
	for _, n := range nodes {
		if i >= 0 && n.Owner == nodes[i].Owner {
			names = append(names, n.Name)
		}
	}
	return names
}

// A tie is the columns of data that sharing nodes read, or answer with, at the
// same place. Weights can serve them all only if they have one measure.
type tie struct {
	columns []column
	measure *series.Measure // once it is learned
}

// ties returns the tie of each column of the given tracks that has one.
func (m *Model) ties(tracks map[string]track) map[column]*tie {
	u, ties, first := m.units(), map[column]*tie{}, map[string]graph.Node{}
	of := func(c column) *tie {
		if ties[c] == nil {
			ties[c] = &tie{columns: []column{c}}
		}
		return ties[c]
	}
	join := func(a, b string) {
		for j := range m.graph.Width(a) {
			x, y := u.measuredBy(column{a, j}), u.measuredBy(column{b, j})
			if tracks[x.value].data == nil || tracks[y.value].data == nil || of(x) == of(y) {
				continue
			}
			for _, c := range ties[y].columns {
				ties[x].columns, ties[c] = append(ties[x].columns, c), ties[x]
			}
		}
	}
	for _, n := range m.graph.Sorted() {
		if !n.Shares() {
			first[n.Name] = n
			continue
		}
		for i, name := range n.In {
			join(first[n.Owner].In[i], name)
		}
		if node.IsReadout(n.Kind) {
			join(n.Owner, n.Name)
		}
	}
	return ties
}

// pooled returns the measure of the values in all the columns of a tie.
func (m *Model) pooled(t *tie, seqs []sequence) series.Measure {
	if t.measure == nil {
		var parts []sequence
		for _, c := range t.columns {
			for _, s := range seqs {
				whole := s.tracks[c.value]
				s.tracks = map[string]track{"": {oneColumn{whole.data, c.index}, whole.offset}}
				if slices.Contains(m.inputNames(), c.value) {
					s.weights = nil // which only targets have
				}
				parts = append(parts, s)
			}
		}
		t.measure = &m.graph.Scaling().Learn(rowsAfter(m.graph.Washout(), "", true, parts))[0]
	}
	return *t.measure
}

type oneColumn struct {
	of    mat.Matrix
	index int
}

func (c oneColumn) Dims() (rows, cols int) {
	rows, _ = c.of.Dims()
	return rows, 1
}

func (c oneColumn) At(i, _ int) float64 { return c.of.At(i, c.index) }
func (c oneColumn) T() mat.Matrix       { return mat.Transpose{Matrix: c} }
