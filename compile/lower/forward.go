package lower

import (
	"fmt"
	"slices"

	"gorgonia.org/gorgonia"

	"github.com/echodag/echodag/backend"
)

// A stage is a segment as a Gorgonia op. Its bundle has the program's outputs,
// then its next states.
type stage struct {
	*segment
	inputs, weights, states []ref
}

// forward adds the nodes that compute the outputs. The ops that vary with the
// arrays named in wrt are marked, and get a derivative.
func (m *Machine) forward(wrt Names) (varied []bool, err error) {
	p := m.plan
	live := p.live()
	if err := p.checkData(&m.config, live); err != nil {
		return nil, err
	}
	varied = p.Varied(func(op backend.Op) bool { return p.reads(op, wrt) })
	values := map[backend.Value]ref{}
	for _, s := range p.cut(live) {
		st, err := m.gather(s, values)
		if err != nil {
			return nil, err
		}
		n, err := m.addStage(st, func(op backend.Op) bool {
			switch op.Code {
			case backend.Input:
				return varied[s.inputs[op.Index]]
			case backend.Delay:
				op.Index = s.states[op.Index]
			default:
				op.Index = s.params[op.Index]
			}
			return p.reads(op, wrt)
		})
		if err != nil {
			return nil, err
		}
		for i, v := range s.outputs {
			values[v] = ref{n, i}
		}
	}
	for _, v := range p.Outputs {
		m.outputs = append(m.outputs, values[v])
	}
	return varied, nil
}

// reads reports whether op, which has a slot, reads one of the named arrays.
func (p *plan) reads(op backend.Op, names Names) bool {
	switch op.Code {
	case backend.Input:
		return slices.Contains(names.Data, p.data[op.Index])
	case backend.Delay:
		return slices.Contains(names.State, p.states[op.Index])
	default:
		return slices.Contains(names.Params, p.params[op.Index].name)
	}
}

// gather finds the places that a segment reads, and adds the leaves among them.
func (m *Machine) gather(s *segment, values map[backend.Value]ref) (stage, error) {
	st := stage{segment: s}
	for _, v := range s.inputs {
		r, err := values[v], error(nil)
		if op := m.plan.Ops[v]; op.Code == backend.Input {
			r, err = m.dataLeaf(m.plan.data[op.Index], op.Width)
		}
		if err != nil {
			return st, err
		}
		st.inputs = append(st.inputs, r)
	}
	for _, slot := range s.params {
		r, err := m.weightsLeaf(slot)
		if err != nil {
			return st, err
		}
		st.weights = append(st.weights, r)
	}
	for _, slot := range s.states {
		r, err := m.leaf(stateLabel(m.plan.states[slot]), func(*bundle) error { return nil })
		if err != nil {
			return st, err
		}
		st.states = append(st.states, r)
	}
	return st, nil
}

func dataLabel(name string) string  { return "data " + name }
func stateLabel(key string) string  { return "state " + key }
func paramLabel(name string) string { return "weights " + name }

func (m *Machine) dataLeaf(name string, width int) (ref, error) {
	return m.leaf(dataLabel(name), func(b *bundle) error {
		m.feeds, m.rowValues = append(m.feeds, feed{name, width, b}), m.rowValues+width
		return nil
	})
}

func (m *Machine) weightsLeaf(slot int) (ref, error) {
	p := m.plan.params[slot]
	if p.constant == nil {
		return m.leaf(paramLabel(p.name), func(b *bundle) error {
			b.param = m.config.Params[p.name]
			return nil
		})
	}
	return m.leaf(fmt.Sprint("constant ", slot), func(b *bundle) (err error) {
		if b.param, err = NewParam(m.config.Device, m.config.Precision, p.constant); err == nil {
			m.owned[b.param.weights] = true
		}
		return err
	})
}

// addStage adds the op of a stage, with its derivative for the slots that wrt selects.
func (m *Machine) addStage(st stage, wrt func(backend.Op) bool) (*gorgonia.Node, error) {
	d, err := backend.Differentiate(&st.prog, wrt)
	if err != nil {
		return nil, err
	}
	run, out, err := m.runner(d.Forward, len(st.states), 0)
	if err != nil {
		return nil, err
	}
	o := &op{label: st.label, result: out, run: func(in operands) error {
		return run(in.weights(st.weights), in.buffers(st.inputs), in.buffers(st.states))
	}}
	o.adjoint = func(self, grad *gorgonia.Node) ([]term, error) { return m.addBackward(st, d, self, grad) }
	n, err := m.apply(o, slices.Concat(st.inputs, st.weights, st.states)...)
	for _, op := range st.prog.Ops {
		if op.Code != backend.Delay {
			continue
		}
		m.carries = append(m.carries, carry{
			Slot: Slot{m.plan.states[st.segment.states[op.Index]], op.Lag, op.Width},
			leaf: st.states[op.Index].node.Value().(*bundle),
			next: ref{n, len(d.Forward.Outputs) + op.Index},
		})
		if wrt(op) {
			o.markVarying(st.states[op.Index])
		}
	}
	for i, output := range d.Inputs {
		if output != backend.None {
			o.markVarying(st.inputs[i])
		}
	}
	for _, t := range d.Terms {
		o.markVarying(st.weights[t.Index])
	}
	return n, err
}

// A runFunc runs a program over the machine's current steps and batch.
type runFunc func(weights []backend.Weights, inputs, states []backend.Buffer) error

// runner compiles prog. The bundle has its outputs, then its next states in as
// many slots as given, then spare buffers for the caller.
func (m *Machine) runner(prog *backend.Program, states, spare int) (runFunc, *bundle, error) {
	exe, err := m.compile(prog)
	if err != nil {
		return nil, nil, err
	}
	out := m.newBundle(len(prog.Outputs) + states + spare)
	outputs, next := out.buffers[:len(prog.Outputs)], out.buffers[len(prog.Outputs):][:states]
	for _, v := range prog.Outputs {
		m.rowValues += prog.Width(v)
	}
	return func(weights []backend.Weights, inputs, states []backend.Buffer) error {
		for i, v := range prog.Outputs {
			if err := m.reserve(&outputs[i], m.steps*m.batch*prog.Width(v)); err != nil {
				return err
			}
		}
		for _, op := range prog.Ops {
			if op.Code == backend.Delay {
				if err := m.reserve(&next[op.Index], op.Lag*m.batch*op.Width); err != nil {
					return err
				}
			}
		}
		return exe.Run(m.ctx, backend.Call{
			Steps: m.steps, Batch: m.batch, Weights: weights, Inputs: inputs, State: states, Outputs: outputs, Next: next,
		})
	}, out, nil
}
