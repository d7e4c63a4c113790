package preset

import (
	"fmt"
	"slices"

	"github.com/echodag/echodag/graph"
	"github.com/echodag/echodag/node"
	"github.com/echodag/echodag/ops"
	"github.com/echodag/echodag/readout"
	"github.com/echodag/echodag/reservoir"
)

// A wiring is a premade graph in the making.
type wiring struct {
	settings
	g      *graph.Graph
	inputs []graph.Value // x, then any driver

	// owners has, by role, the nodes that later ones share. It is nil if none do.
	owners map[string]graph.Value
}

// begin starts the named graph, which has the given parts.
func (s settings) begin(name string, has part) wiring {
	w := wiring{settings: s, g: graph.New(s.graph...)}
	for _, u := range s.given {
		if u.needs&^has != 0 {
			w.refuse(fmt.Errorf("the graph %s does not take the option %s", name, u.option))
		}
	}
	return w
}

// start is begin with the usual inputs.
func (s settings) start(name string, has part) wiring {
	w := s.begin(name, has|inputPart)
	w.inputs = []graph.Value{w.g.Input("input", s.width)}
	if s.driver != 0 {
		w.inputs = append(w.inputs, w.g.Input("driver", s.driver))
	}
	return w
}

// driven returns x and any driver, as a cell reads them.
func (w wiring) driven(x graph.Value) []graph.Value { return append([]graph.Value{x}, w.inputs[1:]...) }

// shared adds a node that shares with the first of its role, if the graph's nodes do.
func (w wiring) shared(prefix, role string, kind node.Kind, in ...graph.Value) graph.Value {
	if owner, ok := w.owners[role]; ok {
		return w.g.Share(prefix+role, owner, in...)
	}
	v := w.g.Add(prefix+role, kind, in...)
	if w.owners != nil {
		w.owners[role] = v
	}
	return v
}

func (w wiring) cell(units int) graph.Value {
	return w.g.Add("reservoir", reservoir.ESN(units, w.reservoir...), w.inputs...)
}

// join returns the values side by side, with a node only if there are several.
func (w wiring) join(name string, values []graph.Value) graph.Value {
	if len(values) == 1 {
		return values[0]
	}
	return w.g.Add(name, ops.Concatenate(), values...)
}

// read ends the graph with a readout of the features.
func (w wiring) read(features ...graph.Value) *graph.Graph {
	w.end(w.head("", w.inputs[0], features...))
	return w.g
}

func (w wiring) headName() string {
	if w.increment {
		return "increment"
	}
	return "output"
}

// head adds a readout of the features and, if it sees the input, of x.
func (w wiring) head(prefix string, x graph.Value, features ...graph.Value) graph.Value {
	if w.withInput {
		features = slices.Insert(features, 0, x)
	}
	return w.shared(prefix, w.headName(), readout.Auto(w.outputs, w.readout...), w.join(prefix+"features", features))
}

// end makes the output from what the readouts give, and returns it.
func (w wiring) end(y graph.Value) graph.Value {
	if w.increment {
		y = w.g.Add("output", ops.Add(), w.inputs[0], y)
	}
	w.g.Output(y)
	return y
}

// refuse makes err the graph's mistake, unless it has one already.
func (w wiring) refuse(err error) { w.g.Add("preset", refusal{err}) }

// refused is refuse for a graph that goes no further.
func (w wiring) refused(err error) *graph.Graph {
	w.refuse(err)
	return w.g
}

type refusal struct{ err error }

func (refusal) Name() string { return "refusal" }

func (r refusal) Step(*node.Builder, []node.Value) ([]node.Value, error) { return nil, r.err }
