// Package lower turns a graph into a Gorgonia expression graph and runs it on
// the TapeMachine.
//
// The steps of all nodes are spliced into one program, which is cut where it
// cycles. What lies on no cycle becomes a "map" op, which sees all times at
// once; each cycle becomes a "scan" op. The ops pass device buffers that
// Gorgonia never reads, so one small graph serves every length, batch and
// device.
//
// Most programs want package compile, which adds scaling, chunking and fitting.
package lower

import (
	"fmt"
	"maps"
	"slices"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/graph"
	"github.com/echodag/echodag/internal/lists"
	"github.com/echodag/echodag/node"
)

// A Config says what a [Machine] computes, and where.
type Config struct {
	Graph     *graph.Graph
	Device    backend.Device
	Precision backend.Precision

	// Params has the parameters by [ParamName]. A node that lacks one is unfitted.
	Params map[string]*Param

	// Given names the values for which a run brings data. An input that is
	// not given reads its feedback edge. A readout's data are its true
	// values, which its feedback edges then carry. If no input that an edge
	// feeds is given, they pass through the nodes on the way to an edge too,
	// since the loop would otherwise run free.
	Given []string

	// StandIn lets all readers of an unfitted readout see its true values.
	StandIn bool

	// Convert has, by input, a map to apply to what its feedback edge carries.
	Convert map[string]Affine

	// Factors has, by node, a factor for each column of each of its sources.
	Factors map[string][][]float64

	// Within has, by node, the map for each of its step's conversions.
	Within map[string][]Affine

	// Noisy adds the nodes' training noise.
	Noisy bool

	// Outputs names the values to compute.
	Outputs []string

	// Joined makes them one output, side by side.
	Joined bool

	// Keep has the keys of the states to advance even if no output needs them.
	Keep []string
}

// An Affine is the map x ↦ Scale⊙x + Shift. The zero value is the identity.
type Affine struct{ Scale, Shift []float64 }

// A NotFittedError says that a result needs a node that is yet to be fitted.
type NotFittedError struct{ Node string }

func (e *NotFittedError) Error() string {
	return fmt.Sprintf("node %q is not fitted; fit the model first", e.Node)
}

// A plan is the step of the whole graph.
type plan struct {
	backend.Program
	owners []string // by op: the node or input that it belongs to

	data   []string // by slot of Input
	params []param  // by slot of Vector and Product
	states []string // by slot of Delay: the key

	noises   map[string]noise // by name among the data
	kept     []backend.Value
	unfitted map[backend.Value]bool // stand-ins for unfitted nodes
}

// A param is a model's parameter, or else a constant.
type param struct {
	name     string
	constant *backend.Matrix
}

func (p *plan) emit(owner string, op backend.Op, args ...backend.Value) backend.Value {
	p.owners, op.Args = append(p.owners, owner), args
	return p.Append(op)
}

func (p *plan) input(name string, width int) backend.Value {
	return p.emit(name, backend.Op{Code: backend.Input, Width: width, Index: lists.Intern(&p.data, name)})
}

func (p *plan) constant(owner string, values []float64) backend.Value {
	p.params = append(p.params, param{constant: backend.Column(values)})
	return p.emit(owner, backend.Op{Code: backend.Vector, Width: len(values), Index: len(p.params) - 1})
}

// combine emits the Add or Mul of x and z.
func (p *plan) combine(owner string, code backend.Code, x, z backend.Value) backend.Value {
	return p.emit(owner, backend.Op{Code: code, Width: p.Width(x)}, x, z)
}

// affine emits a of x, unless that is the identity.
func (p *plan) affine(owner string, a Affine, x backend.Value) backend.Value {
	if a.Scale == nil {
		return x
	}
	x = p.combine(owner, backend.Mul, x, p.constant(owner, a.Scale))
	return p.combine(owner, backend.Add, x, p.constant(owner, a.Shift))
}

// splice joins the steps of the nodes and the feedback edges.
func splice(c *Config) (*plan, error) {
	g, p := c.Graph, &plan{noises: map[string]noise{}, unfitted: map[backend.Value]bool{}}
	values := map[string]backend.Value{}
	queues := map[string]backend.Value{}
	for _, e := range g.Feedback() {
		op := backend.Op{Code: backend.Delay, Width: g.Width(e.To), Lag: e.Delay, Index: lists.Intern(&p.states, QueueKey(e.To))}
		queues[e.To] = p.emit(e.To, op)
	}
	for _, in := range g.Inputs() {
		v, fed := queues[in.Name]
		if !fed || slices.Contains(c.Given, in.Name) {
			v = p.input(in.Name, in.Width)
		}
		values[in.Name] = v
	}
	carried, err := p.nodes(c, values)
	if err != nil {
		return nil, err
	}
	for _, e := range g.Feedback() {
		v := p.affine(e.To, c.Convert[e.To], carried[e.From])
		p.Ops[queues[e.To]].Args = []backend.Value{v}
	}
	for _, name := range c.Outputs {
		v, ok := values[name]
		if !ok {
			return nil, fmt.Errorf("there is no value named %q", name)
		}
		if isLeaf(p.Ops[v]) { // some program has to write it
			v = p.emit(name, backend.Op{Code: backend.Concat, Width: p.Width(v)}, v)
		}
		p.Outputs = append(p.Outputs, v)
	}
	if c.Joined {
		all := backend.Op{Code: backend.Concat}
		for _, v := range p.Outputs {
			all.Width += p.Width(v)
		}
		p.Outputs = []backend.Value{p.emit(c.Outputs[0], all, p.Outputs...)}
	}
	for i, op := range p.Ops {
		if op.Code == backend.Delay && slices.Contains(c.Keep, p.states[op.Index]) {
			p.kept = append(p.kept, backend.Value(i))
		}
	}
	return p, p.Check()
}

// nodes adds the outputs of all nodes to values, and returns them as feedback
// edges carry them. A node between true values and an edge is spliced a second
// time, on those. If it has memory, of which there is only one, it reads them alone.
func (p *plan) nodes(c *Config, values map[string]backend.Value) (map[string]backend.Value, error) {
	carried, forced := maps.Clone(values), forcedNodes(c)
	taught := func(name string) bool { return carried[name] != values[name] }
	for _, n := range c.Graph.Sorted() {
		force, from := forced[n.Name] && slices.ContainsFunc(n.In, taught), values
		if force && n.Step.Program.Stateful() {
			force, from = false, carried
		}
		if err := p.node(c, n, from); err != nil {
			return nil, err
		}
		for _, out := range n.Out {
			values[out], carried[out] = from[out], from[out]
		}
		if slices.Contains(c.Given, n.Name) {
			carried[n.Name] = p.input(n.Name, c.Graph.Width(n.Name))
		} else if force {
			if err := p.node(c, n, carried); err != nil {
				return nil, err
			}
		}
	}
	return carried, nil
}

// forcedNodes returns the nodes on the way from the given values to the feedback
// edges, unless an input that an edge feeds is given.
func forcedNodes(c *Config) map[string]bool {
	read, forced := map[string]bool{}, map[string]bool{}
	for _, e := range c.Graph.Feedback() {
		if slices.Contains(c.Given, e.To) {
			return nil
		}
		read[e.From] = true
	}
	for _, n := range slices.Backward(c.Graph.Sorted()) {
		if slices.ContainsFunc(n.Out, func(out string) bool { return read[out] }) && !slices.Contains(c.Given, n.Name) {
			forced[n.Name] = true
			for _, name := range n.In {
				read[name] = true
			}
		}
	}
	return forced
}

// node copies the step of n into the plan, and records its outputs in values.
func (p *plan) node(c *Config, n graph.Node, values map[string]backend.Value) (err error) {
	params := make([]param, len(n.Step.Params))
	for i, declared := range n.Step.Params {
		if declared.Name == "" {
			if params[i].constant, err = declared.Init(0); err != nil {
				return err
			}
		} else if params[i].name = ParamName(n.Owner, declared.Name); c.Params[params[i].name] == nil {
			for _, out := range n.Out {
				values[out] = p.input(out, c.Graph.Width(out))
				p.unfitted[values[out]] = true
			}
			return nil
		}
	}
	step, first := &n.Step.Program, len(p.params)
	p.params = append(p.params, params...)
	place := make([]backend.Value, len(step.Ops))
	copies := map[int]backend.Value{} // the ops whose arguments are yet to be set
	for i, op := range step.Ops {
		if k := slices.IndexFunc(n.Step.Noises, func(s node.Noise) bool { return int(s.At) == i }); k >= 0 {
			if place[i] = place[op.Args[0]]; c.Noisy {
				place[i] = p.combine(n.Name, backend.Add, place[i], p.noise(c.Graph, n, k))
			}
			continue
		}
		if k := n.Step.ConversionAt(backend.Value(i)); k >= 0 {
			if place[i] = place[op.Args[0]]; c.Within[n.Name] != nil {
				place[i] = p.affine(n.Name, c.Within[n.Name][k], place[i])
			}
			continue
		}
		switch op.Code {
		case backend.Invoke:
			op.Function = new(*op.Function)
			op.Function.Label = fmt.Sprintf("node %q: %s", n.Name, op.Function.Label)
		case backend.Input:
			place[i] = values[n.In[op.Index]]
			if factors := c.Factors[n.Name]; factors != nil {
				place[i] = p.combine(n.Name, backend.Mul, place[i], p.constant(n.Name, factors[op.Index]))
			}
			continue
		case backend.Vector, backend.Product:
			op.Index += first
		case backend.Delay:
			op.Index = lists.Intern(&p.states, stateKey(n.Name, op.Index))
		default:
		}
		place[i] = p.emit(n.Name, op)
		copies[i] = place[i]
	}
	for i, v := range copies { // a second pass, since a Delay reads ahead
		for _, arg := range step.Ops[i].Args {
			p.Ops[v].Args = append(p.Ops[v].Args, place[arg])
		}
	}
	for i, v := range step.Outputs {
		values[n.Out[i]] = place[v]
	}
	return nil
}

// isLeaf reports whether op only reads a slot, so that each program that needs
// it can have a copy.
func isLeaf(op backend.Op) bool { return op.Code == backend.Input || op.Code == backend.Vector }

// checkData reports an op among those given that reads data which no run brings.
func (p *plan) checkData(c *Config, ops []backend.Value) error {
	for _, v := range ops {
		name := p.owners[v]
		_, drawn := p.noises[name]
		given := drawn || slices.Contains(c.Given, name)
		switch {
		case p.unfitted[v] && (!given || !c.StandIn):
			return &NotFittedError{name}
		case p.Ops[v].Code == backend.Input && !given:
			return fmt.Errorf("input %q has no data and no feedback edge", name)
		}
	}
	return nil
}
