package compile

import (
	"slices"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/compile/lower"
	"github.com/echodag/echodag/graph"
	"github.com/echodag/echodag/node"
	"github.com/echodag/echodag/series"
)

// units says in which measure each column of a model's values is. A fit learns
// those of its data and targets. A column that only copies one of theirs, through
// nodes or feedback edges, has the same, and a sum of such columns has one that
// makes it their sum in the caller's units. A step may say which its results
// have. Any other computed column has none.
type units struct {
	*Model
	nodes  map[string]graph.Node // by output
	feeds  map[string]string     // by input: the source of its edge
	traced map[column]lineage
}

type column struct {
	value string
	index int
}

// A lineage is what is known of a column.
type lineage struct {
	series.Measure
	measured bool
	answers  bool // it comes from a readout
}

var computed = lineage{Measure: series.Measure{Unit: 1}}

func (m *Model) units() units {
	u := units{m, map[string]graph.Node{}, map[string]string{}, map[column]lineage{}}
	for _, n := range m.graph.Nodes() {
		for _, out := range n.Out {
			u.nodes[out] = n
		}
	}
	for _, e := range m.graph.Feedback() {
		u.feeds[e.To] = e.From
	}
	return u
}

func (u units) trace(c column) lineage {
	n, isNode := u.nodes[c.value]
	if s, learned := u.scalers[c.value]; learned {
		return lineage{s[c.index], true, isNode}
	}
	switch source, conversion := copied(n, c); {
	case conversion != nil:
		l := u.inUnits(n, conversion.To, source.index)
		l.answers = l.measured
		return l
	case source != c:
		return u.trace(source)
	}
	sources := termsOf(n)
	if from, fed := u.feeds[c.value]; fed {
		sources = []string{from}
	}
	if sources == nil {
		return computed
	}
	if _, seen := u.traced[c]; !seen {
		u.traced[c] = computed // for a cycle to find
		u.traced[c] = u.sum(sources, c.index)
	}
	return u.traced[c]
}

// sum returns the lineage of the sum of column j of the given values, each
// multiplied by its unit over the greatest of their units.
func (u units) sum(terms []string, j int) (sum lineage) {
	var parts []series.Measure
	for _, name := range terms {
		l := u.trace(column{name, j})
		if !l.measured {
			return computed
		}
		parts = append(parts, l.Measure)
		sum.Unit, sum.measured, sum.answers = max(sum.Unit, l.Unit), true, sum.answers || l.answers
	}
	for _, m := range parts {
		sum.Centre, sum.Origin = sum.Centre+m.Centre, sum.Origin+m.Origin*(m.Unit/sum.Unit)
	}
	return sum
}

// inUnits returns the lineage of column j of a value of n that is in the given units.
func (u units) inUnits(n graph.Node, in node.Units, j int) lineage {
	if in.Source == backend.None {
		return lineage{Measure: computed.Measure, measured: true}
	}
	l := u.trace(column{n.In[in.Source], j})
	if in.Differences {
		l.Measure = series.Measure{Unit: l.Unit}
	}
	return l
}

// root returns the first column in the line of copies that ends in c.
func (u units) root(c column) column {
	if source, conversion := copied(u.nodes[c.value], c); conversion == nil && source != c {
		return u.root(source)
	}
	return c
}

// measuredBy is root, but also follows a step that answers in the units of a source.
func (u units) measuredBy(c column) column {
	c = u.root(c)
	n := u.nodes[c.value]
	if source, conversion := copied(n, c); conversion != nil && conversion.To.Source != backend.None {
		return u.measuredBy(column{n.In[conversion.To.Source], source.index})
	}
	return c
}

// copied returns the column of a source of n that a column of its outputs copies,
// or else c. If it copies the result of a conversion, the index is of that.
func copied(n graph.Node, c column) (column, *node.Conversion) {
	if n.Step == nil {
		return c, nil
	}
	p, j := &n.Step.Program, c.index
	for v := p.Outputs[slices.Index(n.Out, c.value)]; ; {
		if k := n.Step.ConversionAt(v); k >= 0 {
			return column{index: j}, &n.Step.Conversions[k]
		}
		switch op := p.Ops[v]; op.Code {
		case backend.Input:
			return column{n.In[op.Index], j}, nil
		case backend.Gather:
			v, j = op.Args[0], op.Columns[j]
		case backend.Concat:
			args := op.Args
			for ; j >= p.Width(args[0]); args = args[1:] {
				j -= p.Width(args[0])
			}
			v = args[0]
		default:
			return c, nil
		}
	}
}

// termsOf returns the sources of n if all that it does is add them up in order.
func termsOf(n graph.Node) []string {
	if len(n.In) < 2 || len(n.Out) != 1 {
		return nil
	}
	p := &n.Step.Program
	v := p.Outputs[0] // source i is value i
	for i := len(n.In) - 1; i > 0; i-- {
		op := p.Ops[v]
		if op.Code != backend.Add || int(op.Args[1]) != i {
			return nil
		}
		v = op.Args[0]
	}
	if v != 0 {
		return nil
	}
	return n.In
}

// scaler returns the map between the caller's units and a value, which is the
// identity for a node unless all its columns come from readouts.
func (u units) scaler(name string) series.Scaler {
	if len(u.scalers) == 0 {
		return nil
	}
	_, isNode := u.nodes[name]
	s := make(series.Scaler, u.graph.Width(name))
	for j := range s {
		l := u.trace(column{name, j})
		if isNode && !l.answers {
			return nil
		}
		s[j] = l.Measure
	}
	return s
}

// conversions returns, by input, the map from the measures of its edge's source
// to its own, if that changes anything. Computed columns pass as they are.
func (u units) conversions() map[string]lower.Affine {
	all := map[string]lower.Affine{}
	for _, e := range u.graph.Feedback() {
		a := affine(u.graph.Width(e.To), func(j int) (from, to series.Measure) {
			if l := u.trace(column{e.From, j}); l.measured {
				return l.Measure, u.trace(column{e.To, j}).Measure
			}
			return computed.Measure, computed.Measure
		})
		if a.Scale != nil {
			all[e.To] = a
		}
	}
	return all
}

// within returns, by node, the maps of the conversions in its step.
func (u units) within() map[string][]lower.Affine {
	all := map[string][]lower.Affine{}
	for _, n := range u.graph.Nodes() {
		for _, c := range n.Step.Conversions {
			all[n.Name] = append(all[n.Name], affine(n.Step.Program.Width(c.At), func(j int) (from, to series.Measure) {
				return u.inUnits(n, c.From, j).Measure, u.inUnits(n, c.To, j).Measure
			}))
		}
	}
	return all
}

// affine returns the map between two measures of each column, or the zero value
// if they are all the same.
func affine(width int, measures func(j int) (from, to series.Measure)) (a lower.Affine) {
	needed := false
	for j := range width {
		scale, shift := 1.0, 0.0
		if from, to := measures(j); from != to {
			scale, shift, needed = from.Unit/to.Unit, to.Scale(from.Unscale(0)), true
		}
		a.Scale, a.Shift = append(a.Scale, scale), append(a.Shift, shift)
	}
	if !needed {
		return lower.Affine{}
	}
	return a
}

// factors returns, by node, what brings the terms of a sum to one unit, if they differ.
func (u units) factors() map[string][][]float64 {
	all := map[string][][]float64{}
	for _, n := range u.graph.Nodes() {
		factors := make([][]float64, len(n.In))
		for i, name := range termsOf(n) {
			factors[i] = slices.Repeat([]float64{1}, u.graph.Width(name))
			for j := range factors[i] {
				if sum, term := u.trace(column{n.Name, j}), u.trace(column{name, j}); sum.measured && term.Unit != sum.Unit {
					factors[i][j], all[n.Name] = term.Unit/sum.Unit, factors
				}
			}
		}
	}
	return all
}
