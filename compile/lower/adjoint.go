package lower

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"gorgonia.org/gorgonia"

	"github.com/echodag/echodag/backend"
)

// Names lists given values, keys of states and parameters.
type Names struct{ Data, State, Params []string }

// Arrays holds numbers on the host, by name. Data is laid out as
// [Steps][Batch][width] and State as [Lag][Batch][width]. Params has a value for
// each stored one, so a sparse matrix has them for its links. An absent array
// is zero.
type Arrays struct{ Data, State, Params map[string][]float64 }

// Slopes is given the outputs and the final state of a run, which hold until
// the next. It returns the gradient of a loss of them, or nil if the run is
// not to go backwards.
//
// To carry gradients from one run into the one before, it makes the later
// run, on another machine, and returns the gradient of its first state.
type Slopes func(results Arrays) (*Arrays, error)

// An Adjoint is a machine that also runs backwards through time. All that goes
// in and out is on the host. It serves one goroutine at a time, and must be freed.
type Adjoint struct {
	machine *Machine
	ends    []array // the outputs and the final states
	grads   []array
	varying []string

	loss          Slopes
	slopes        *Arrays
	results, back Arrays // reused by each run
}

// An array is a buffer that crosses between the host and the device.
type array struct {
	ref
	name   string
	in     func(*Arrays) map[string][]float64
	size   func() int // in the run in progress
	varies bool
}

func dataOf(a *Arrays) map[string][]float64   { return a.Data }
func stateOf(a *Arrays) map[string][]float64  { return a.State }
func paramsOf(a *Arrays) map[string][]float64 { return a.Params }

func newArrays() Arrays {
	return Arrays{map[string][]float64{}, map[string][]float64{}, map[string][]float64{}}
}

// NewAdjoint lowers a graph and has gorgonia.Grad differentiate a loss of its
// outputs and its final state, with respect to the arrays in wrt. Those that
// reach neither get no gradient, and the rest of the graph costs no backward work.
func NewAdjoint(c Config, wrt Names) (*Adjoint, error) {
	var g *Adjoint
	_, err := build(c, func(m *Machine) error {
		g = &Adjoint{machine: m, results: newArrays(), back: newArrays()}
		return g.differentiate(wrt)
	})
	if err != nil {
		return nil, err
	}
	return g, nil
}

func (g *Adjoint) differentiate(wrt Names) error {
	m := g.machine
	varied, err := m.forward(wrt)
	if err != nil {
		return err
	}
	g.findEnds(varied)
	loss, err := g.addLoss()
	if err != nil {
		return err
	}
	m.sums = newSums(loss)
	leaves := g.findLeaves()
	if len(leaves) == 0 {
		return nil
	}
	grads, err := gorgonia.Grad(loss, leaves...)
	if err != nil {
		return err
	}
	for i, n := range grads {
		g.grads[i].node = n
	}
	for _, n := range m.graph.AllNodes() {
		if _, ours := n.Op().(*op); !ours && m.graph.From(n.ID()).Len() > 0 {
			return fmt.Errorf("gorgonia.Grad added the op %v, which cannot read a device", n.Op())
		}
	}
	return nil
}

func (m *Machine) dataArray(name string, width int) array {
	return array{name: name, in: dataOf, size: func() int { return m.steps * m.batch * width }}
}

func (m *Machine) stateArray(s Slot) array {
	return array{name: s.Key, in: stateOf, size: func() int { return s.Lag * m.batch * s.Width }}
}

// findEnds lists what the loss reads.
func (g *Adjoint) findEnds(varied []bool) {
	m := g.machine
	for i, v := range m.plan.Outputs {
		a := m.dataArray(m.config.Outputs[i], m.plan.Width(v))
		a.ref, a.varies = m.outputs[i], varied[v]
		g.ends = append(g.ends, a)
	}
	for _, v := range m.plan.live() {
		if op := m.plan.Ops[v]; op.Code == backend.Delay && varied[v] {
			g.varying = append(g.varying, m.plan.states[op.Index])
		}
	}
	for _, s := range m.carries {
		a := m.stateArray(s.Slot)
		a.ref, a.varies = s.next, slices.Contains(g.varying, s.Key)
		g.ends = append(g.ends, a)
	}
}

// findLeaves lists the arrays that the loss varies with, and returns their nodes.
func (g *Adjoint) findLeaves() (leaves gorgonia.Nodes) {
	m := g.machine
	add := func(label string, a array) {
		if n := m.leaves[label]; m.sums.waiting[n] > 0 && !slices.Contains(leaves, n) {
			leaves, g.grads = append(leaves, n), append(g.grads, a)
		}
	}
	for _, f := range m.feeds {
		add(dataLabel(f.name), m.dataArray(f.name, f.width))
	}
	for _, s := range m.carries {
		add(stateLabel(s.Key), m.stateArray(s.Slot))
	}
	for _, p := range m.plan.params {
		if stored := m.config.Params[p.name]; stored != nil {
			n := len(stored.Matrix.Values)
			add(paramLabel(p.name), array{name: p.name, in: paramsOf, size: func() int { return n }})
		}
	}
	return leaves
}

// errForwardOnly stops the TapeMachine between the forward and the backward ops.
var errForwardOnly = errors.New("no gradient is wanted")

// addLoss adds the op that brings the results to the host for the Slopes. Its
// adjoint takes the slopes back to the device. Its own value is of no use.
func (g *Adjoint) addLoss() (*gorgonia.Node, error) {
	m := g.machine
	o := &op{label: "loss", result: new(gorgonia.F64), run: func(operands) (err error) {
		if err = m.download(&g.results, g.ends); err != nil {
			return err
		}
		if g.slopes, err = g.loss(g.results); err == nil && g.slopes == nil {
			return errForwardOnly
		}
		return err
	}}
	o.adjoint = func(self, one *gorgonia.Node) (terms []term, err error) {
		out := m.newBundle(len(g.ends))
		n, err := m.apply(&op{label: "reverse loss", result: out, run: func(operands) error {
			for i, a := range g.ends {
				if !a.varies {
					continue
				}
				if err := m.upload(&out.buffers[i], a.in(g.slopes)[a.name], a.size()); err != nil {
					return fmt.Errorf("the gradient of %q: %w", a.name, err)
				}
			}
			return nil
		}}, ref{node: self}, ref{node: one})
		for i, a := range g.ends {
			if a.varies {
				terms = append(terms, term{a.ref, ref{n, i}})
			}
		}
		return terms, err
	}
	reads := make([]ref, len(g.ends))
	for i, a := range g.ends {
		reads[i] = a.ref
	}
	n, err := m.apply(o, reads...)
	for _, a := range g.ends {
		if a.varies {
			o.markVarying(a.ref)
		}
	}
	return n, err
}

func (m *Machine) download(dst *Arrays, arrays []array) error {
	for _, a := range arrays {
		all, n := a.in(dst), a.size()
		all[a.name] = slices.Grow(all[a.name][:0], n)[:n]
		if err := m.config.Device.Download(all[a.name], *a.buffer()); err != nil {
			return err
		}
	}
	return nil
}

// Run goes forwards from the state start, in place of that of c, asks loss, and
// goes backwards. It returns the gradients, which hold until the next run, or
// nil if loss does.
func (g *Adjoint) Run(ctx context.Context, c Call, start map[string][]float64, loss Slopes) (*Arrays, error) {
	m := g.machine
	if err := m.begin(ctx, c); err != nil {
		return nil, err
	}
	for _, s := range m.carries {
		if err := m.upload(&s.leaf.buffers[0], start[s.Key], s.Lag*c.Batch*s.Width); err != nil {
			return nil, fmt.Errorf("the state %q: %w", s.Key, err)
		}
	}
	g.loss = loss
	switch err := m.runTape(); {
	case errors.Is(err, errForwardOnly):
		return nil, nil
	case err != nil:
		return nil, err
	}
	return &g.back, m.download(&g.back, g.grads)
}

// Varying returns the keys of the final states that change with the arrays in wrt.
func (g *Adjoint) Varying() []string { return slices.Clone(g.varying) }

// Bind is [Machine.Bind].
func (g *Adjoint) Bind(params map[string]*Param) { g.machine.Bind(params) }

// Free releases what the machine holds on the device.
func (g *Adjoint) Free() { g.machine.Free() }

// String lists the ops, forward and backward.
func (g *Adjoint) String() string { return g.machine.String() }
