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
}

// start declares the inputs of the named graph, which has the given parts.
func (s settings) start(name string, has part) wiring {
	w := wiring{settings: s, g: graph.New(s.graph...)}
	for _, u := range s.given {
		if u.needs&^has != 0 {
			w.refuse(fmt.Errorf("the graph %s does not take the option %s", name, u.option))
		}
	}
	w.inputs = []graph.Value{w.g.Input("input", s.width)}
	if s.driver != 0 {
		w.inputs = append(w.inputs, w.g.Input("driver", s.driver))
	}
	return w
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
	x := w.inputs[0]
	if w.withInput {
		features = slices.Insert(features, 0, x)
	}
	head, all := readout.Auto(w.outputs, w.readout...), w.join("features", features)
	if w.increment {
		w.g.Output(w.g.Add("output", ops.Add(), x, w.g.Add("increment", head, all)))
	} else {
		w.g.Output(w.g.Add("output", head, all))
	}
	return w.g
}

// refuse makes err the graph's mistake, unless it has one already.
func (w wiring) refuse(err error) { w.g.Add("preset", refusal{err}) }

type refusal struct{ err error }

func (refusal) Name() string { return "refusal" }

func (r refusal) Step(*node.Builder, []node.Value) ([]node.Value, error) { return nil, r.err }
