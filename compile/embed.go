package compile

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/compile/lower"
	"github.com/echodag/echodag/internal/safely"
)

// An Embedding is a model as a part of the caller's own Gorgonia graph, for a
// TapeMachine to run. It serves one goroutine at a time, and must be freed.
//
// All its nodes hold tensors on the host, in the model's precision. A sequence
// is a matrix with a row for each step of each member of the batch: row
// t·batch + b is step t of member b.
type Embedding struct {
	model *Model
	graph *gorgonia.ExprGraph
	batch int
	dtype tensor.Dtype

	names  []string // of the trainable parameters
	params gorgonia.Nodes
	runs   []*embeddedRun
	freed  bool
}

var (
	errZeroEmbedding = errors.New("the embedding has no model; make it with Model.Embed")
	errFreed         = errors.New("the embedding is freed")
)

// Nodes holds nodes of a Gorgonia graph by name.
type Nodes map[string]*gorgonia.Node

// Embed adds the model's trainable parameters to g, for batches of the given
// size. The model must be able to run; it does not change.
func (m *Model) Embed(g *gorgonia.ExprGraph, batch int) (*Embedding, error) {
	if err := m.checkMade(); err != nil {
		return nil, err
	}
	switch {
	case g == nil:
		return nil, errors.New("the Gorgonia graph is nil")
	case batch < 1:
		return nil, fmt.Errorf("the batch must be at least 1, not %d", batch)
	case !m.Fitted():
		if err := cmp.Or(m.unfittedNode(), m.checkFitted()); err != nil {
			return nil, err
		}
	}
	e := &Embedding{model: m, graph: g, batch: batch, dtype: tensor.Float64}
	if m.precision == backend.Float32 {
		e.dtype = tensor.Float32
	}
	for _, name := range m.trainable(m.upstream(m.graph.Outputs(), nil)) {
		w := m.params[name].Matrix
		shape := tensor.Shape{w.Rows, w.Cols}
		if w.Sparse() || w.Cols == 1 {
			shape = tensor.Shape{len(w.Values)}
		}
		if len(w.Values) > 0 {
			// Gorgonia would merge the parameters of two embeddings if their names agreed.
			label := gorgonia.WithName(fmt.Sprintf("%s #%d", name, len(g.AllNodes())))
			n := gorgonia.NewTensor(g, e.dtype, len(shape), gorgonia.WithShape(shape...), label, gorgonia.WithValue(newTensor(e.dtype, shape, w.Values)))
			e.names, e.params = append(e.names, name), append(e.params, n)
		}
	}
	return e, nil
}

// Learnables returns the nodes of the trainable parameters, for gorgonia.Grad
// and a solver. A sparse matrix is the vector of its links.
func (e *Embedding) Learnables() gorgonia.Nodes { return slices.Clone(e.params) }

// Run adds a pass of so many steps to the graph, without noise. It returns the
// outputs and the state after the last step. Inputs and outputs are in the
// caller's units, as for [Model.Run].
//
// An input that is left out reads its feedback edge, which carries what the
// model computes; so a run without input 0 is a closed loop.
//
// A nil state is zero. Gradients flow through the state that an earlier run
// returned. To cut them there, pass input nodes of the same shapes, and
// gorgonia.Let them have the values.
func (e *Embedding) Run(steps int, inputs, state Nodes) (outputs, next Nodes, err error) {
	switch {
	case e.model == nil:
		return nil, nil, errZeroEmbedding
	case e.freed:
		return nil, nil, errFreed
	case steps < 1:
		return nil, nil, fmt.Errorf("a run needs at least 1 step, not %d", steps)
	}
	m := e.model
	if err := m.checkRoom(m.behind(m.graph.Outputs()), steps, e.batch); err != nil {
		return nil, nil, err
	}
	r := &embeddedRun{Embedding: e, steps: steps}
	sequences := func(names []string) (list []terminal) {
		for _, name := range names {
			list = append(list, terminal{dataTerminal, name, tensor.Shape{steps * e.batch, m.graph.Width(name)}})
		}
		return list
	}
	var slots []terminal
	for _, s := range lower.Slots(m.graph) {
		slots = append(slots, terminal{stateTerminal, s.Key, tensor.Shape{s.Lag * e.batch, s.Width}})
	}
	if err := cmp.Or(r.connect("input", inputs, sequences(m.inputNames())), r.connect("state", state, slots)); err != nil {
		return nil, nil, err
	}
	for i, n := range e.params {
		r.in, r.children = append(r.in, terminal{paramTerminal, e.names[i], n.Shape()}), append(r.children, n)
	}
	if len(r.children) == 0 {
		return nil, nil, errors.New("a run needs an input, a state or a trainable parameter")
	}
	r.out = append(sequences(m.graph.Outputs()), slots...)
	r.config, r.scalers = m.configure(lower.Config{
		Given: slices.Sorted(maps.Keys(inputs)), Outputs: m.graph.Outputs(), Keep: m.slotKeys(nil, true),
	})
	if r.machine, err = lower.NewAdjoint(r.config, lower.Names{}); err != nil {
		return nil, nil, err
	}
	e.runs = append(e.runs, r)

	var results gorgonia.Nodes
	err = safely.Do(func() (err error) {
		results, err = r.addNodes()
		return err
	})
	if err != nil {
		return nil, nil, err
	}
	outputs, next = Nodes{}, Nodes{}
	for i, t := range r.out {
		if t.role == dataTerminal {
			outputs[t.name] = results[i]
		} else {
			next[t.name] = results[i]
		}
	}
	return outputs, next, nil
}

// connect checks the caller's nodes against the terminals that they may feed.
func (r *embeddedRun) connect(role string, nodes Nodes, allowed []terminal) error {
	var names []string
	for _, t := range allowed {
		names = append(names, t.name)
	}
	for _, name := range slices.Sorted(maps.Keys(nodes)) {
		i, n := slices.Index(names, name), nodes[name]
		switch {
		case i < 0:
			return fmt.Errorf("there is no %s named %q; the model has %q", role, name, names)
		case n == nil || n.Graph() != r.graph:
			return fmt.Errorf("%s %q is not a node of the embedding's graph", role, name)
		case n.Dtype() != r.dtype:
			return fmt.Errorf("%s %q is %v, but the model's precision is %v", role, name, n.Dtype(), r.dtype)
		case !slices.Equal(n.Shape(), allowed[i].shape):
			return fmt.Errorf("%s %q has shape %v, want %v for %d steps of a batch of %d", role, name, n.Shape(), allowed[i].shape, r.steps, r.batch)
		}
		r.in, r.children = append(r.in, allowed[i]), append(r.children, n)
	}
	return nil
}

// Model returns the model with the present values of the [Embedding.Learnables].
// It has read no row with them, so its forecasts need a history.
func (e *Embedding) Model() (*Model, error) {
	if e.model == nil {
		return nil, errZeroEmbedding
	}
	weights := map[string]*backend.Matrix{}
	for i, name := range e.names {
		w := *e.model.params[name].Matrix
		err := safely.Do(func() (err error) {
			w.Values, err = valuesOf(e.params[i].Value(), len(w.Values))
			return err
		})
		if err != nil {
			return nil, fmt.Errorf("parameter %q: %w", name, err)
		}
		weights[name] = &w
	}
	m, err := e.model.retrained(weights, e.model.inputNames()[:1])
	if err == nil && m.end != nil {
		m.end = &ending{stream: make([]State, 1)}
	}
	return m, err
}

// Free releases what the runs hold on the device. The graph cannot run afterwards.
func (e *Embedding) Free() {
	for _, r := range e.runs {
		r.machine.Free()
		r.freeWeights()
	}
	e.freed = true
}
