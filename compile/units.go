package compile

import (
	"slices"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/compile/lower"
	"github.com/echodag/echodag/graph"
)

// units says in which measure each column of a model's values is. A fit learns
// those of its data and targets. A column that only copies one of theirs, through
// nodes or feedback edges, has the same. A computed column has none.
type units struct {
	*Model
	nodes map[string]graph.Node // by output
	feeds map[string]string     // by input: the source of its edge
}

func (m *Model) units() units {
	u := units{m, map[string]graph.Node{}, map[string]string{}}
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

// trace returns the value with a learned scaler that column j of a value copies,
// and the measure of that column.
func (u units) trace(name string, j int) (source string, m measure, ok bool) {
	for edges := 0; len(u.scalers) > 0 && edges <= len(u.feeds); { // more edges would be a cycle
		if s, learned := u.scalers[name]; learned {
			return name, s[j], true
		}
		if from, fed := u.feeds[name]; fed {
			name, edges = from, edges+1
		} else if name, j, ok = copied(u.nodes[name], name, j); !ok {
			break
		}
	}
	return "", measure{unit: 1}, false
}

// copied returns the column of a source that column j of an output of n copies.
func copied(n graph.Node, output string, j int) (source string, column int, ok bool) {
	if n.Step == nil {
		return "", 0, false
	}
	p := &n.Step.Program
	for v := p.Outputs[slices.Index(n.Out, output)]; ; {
		switch op := p.Ops[v]; op.Code {
		case backend.Input:
			return n.In[op.Index], j, true
		case backend.Gather:
			v, j = op.Args[0], op.Columns[j]
		case backend.Concat:
			args := op.Args
			for ; j >= p.Width(args[0]); args = args[1:] {
				j -= p.Width(args[0])
			}
			v = args[0]
		default:
			return "", 0, false
		}
	}
}

// scaler returns the map between the caller's units and a value, which is the
// identity for a node unless it is a readout or only copies readouts.
func (u units) scaler(name string) scaler {
	if len(u.scalers) == 0 {
		return nil
	}
	_, isNode := u.nodes[name]
	s := make(scaler, u.graph.Width(name))
	for j := range s {
		source, m, _ := u.trace(name, j)
		if _, isReadout := u.nodes[source]; isNode && !isReadout {
			return nil
		}
		s[j] = m
	}
	return s
}

// conversion returns the map from the measures of an edge's source to those of
// its input, and whether that changes anything. Computed columns pass as they are.
func (u units) conversion(e graph.Edge) (a lower.Affine, needed bool) {
	for j := range u.graph.Width(e.To) {
		scale, shift := 1.0, 0.0
		_, to, _ := u.trace(e.To, j)
		if _, from, ok := u.trace(e.From, j); ok && from != to {
			scale, shift, needed = from.unit/to.unit, to.scale(from.unscale(0)), true
		}
		a.Scale, a.Shift = append(a.Scale, scale), append(a.Shift, shift)
	}
	return a, needed
}
