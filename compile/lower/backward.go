package lower

import (
	"slices"

	"gorgonia.org/gorgonia"

	"github.com/echodag/echodag/backend"
)

// A term says that the buffer at grad adds to the gradient of the one at of.
type term struct{ of, grad ref }

func (o *op) markVarying(r ref) { o.varies[slices.Index(o.children, r.node)] = true }

// addBackward adds the one op that runs a stage's adjoints backwards through
// time. self is the stage's node and grad its gradient.
func (m *Machine) addBackward(st stage, d *backend.Derivative, self, grad *gorgonia.Node) ([]term, error) {
	run, out, err := m.runner(d.Backward, len(st.states), len(d.Terms))
	if err != nil {
		return nil, err
	}
	firstTerm := len(out.buffers) - len(d.Terms)
	tape := slices.Clone(st.inputs)
	for i := range d.Forward.Outputs {
		tape = append(tape, ref{self, i})
	}
	var zeros backend.Buffer // the gradient of whatever the loss does not read
	o := &op{label: "reverse " + st.label, result: out, run: func(in operands) error {
		grads, saved := in.bundle(ref{node: grad}).buffers, in.buffers(tape)
		inputs, states := make([]backend.Buffer, len(d.Seeds)), make([]backend.Buffer, len(st.states))
		for i, output := range d.Seeds {
			if output < len(grads) {
				inputs[i] = grads[output]
			}
		}
		copy(states, grads[min(len(grads), len(d.Forward.Outputs)):])
		for _, i := range d.Saved {
			inputs = append(inputs, saved[i])
		}
		if err := m.fillZeros(&zeros, d.Backward, inputs, states); err != nil {
			return err
		}
		if err := run(in.weights(st.weights), inputs, states); err != nil {
			return err
		}
		for i, t := range d.Terms {
			if err := m.outer(&out.buffers[firstTerm+i], in.bundle(st.weights[t.Index]).param, t, out.buffers[t.Grad], saved); err != nil {
				return err
			}
		}
		return nil
	}}
	n, err := m.apply(o, slices.Concat([]ref{{node: grad}}, tape, st.weights)...)
	var terms []term
	for i, output := range d.Inputs {
		if output != backend.None {
			terms = append(terms, term{st.inputs[i], ref{n, output}})
		}
	}
	for _, op := range d.Backward.Ops {
		if op.Code == backend.Delay {
			terms = append(terms, term{st.states[op.Index], ref{n, len(d.Backward.Outputs) + op.Index}})
		}
	}
	for i, t := range d.Terms {
		terms = append(terms, term{st.weights[t.Index], ref{n, firstTerm + i}})
	}
	return terms, err
}

// fillZeros gives the empty slots that prog reads the buffer *zeros, grown to suit them all.
func (m *Machine) fillZeros(zeros *backend.Buffer, prog *backend.Program, inputs, states []backend.Buffer) error {
	var empty []*backend.Buffer
	need := 0
	for _, op := range prog.Ops {
		switch {
		case op.Code == backend.Input && inputs[op.Index] == nil:
			empty, need = append(empty, &inputs[op.Index]), max(need, m.steps*op.Width)
		case op.Code == backend.Delay && states[op.Index] == nil:
			empty, need = append(empty, &states[op.Index]), max(need, op.Lag*op.Width)
		}
	}
	err := m.reserve(zeros, need*m.batch)
	for _, slot := range empty {
		*slot = *zeros
	}
	return err
}

// outer computes a term of the gradient of p into *dst.
func (m *Machine) outer(dst *backend.Buffer, p *Param, t backend.Term, y backend.Buffer, tape []backend.Buffer) error {
	var x backend.Buffer
	if t.Saved != backend.None {
		x = tape[t.Saved]
	}
	if t.Transposed {
		y, x = x, y
	}
	if err := m.reserve(dst, len(p.Matrix.Values)); err != nil {
		return err
	}
	return m.config.Device.Outer(*dst, p.weights, y, x, m.steps*m.batch)
}

// sums adds up the gradients of nodes that have several consumers.
//
// Gorgonia would do it with its stock +, which cannot read a device. So each
// consumer but the last keeps its terms back, and the last hands over one node
// that sums them all.
type sums struct {
	waiting map[*gorgonia.Node]int // consumers yet to be differentiated
	terms   map[*gorgonia.Node][]term
}

// newSums counts the consumers through which the loss varies with each node.
func newSums(loss *gorgonia.Node) *sums {
	s := &sums{waiting: map[*gorgonia.Node]int{}, terms: map[*gorgonia.Node][]term{}}
	for queue := []*gorgonia.Node{loss}; len(queue) > 0; queue = queue[1:] {
		o, ok := queue[0].Op().(*op)
		if !ok {
			continue
		}
		for i, child := range o.children {
			if o.varies[i] {
				if s.waiting[child]++; s.waiting[child] == 1 {
					queue = append(queue, child)
				}
			}
		}
	}
	return s
}

// handBack is the SymDiff of every op.
func (s *sums) handBack(o *op, self, grad *gorgonia.Node) (gorgonia.Nodes, error) {
	terms, err := o.adjoint(self, grad)
	if err != nil {
		return nil, err
	}
	for _, t := range terms {
		s.terms[t.of.node] = append(s.terms[t.of.node], t)
	}
	grads := make(gorgonia.Nodes, len(o.children))
	for i, child := range o.children {
		if !o.varies[i] {
			continue
		}
		// Gorgonia asks DiffWRT again after SymDiff, and skips a child that it denies.
		if s.waiting[child]--; s.waiting[child] > 0 {
			o.varies[i] = false
		} else if grads[i], err = o.machine.addSum(s.terms[child]); err != nil {
			return nil, err
		}
	}
	return grads, nil
}

// addSum adds the node whose bundle is the gradient of the bundle that the
// terms belong to. It has no buffer where there is no term.
func (m *Machine) addSum(terms []term) (*gorgonia.Node, error) {
	var addends [][]ref
	for _, t := range terms {
		addends = append(addends, make([][]ref, max(0, t.of.index+1-len(addends)))...)
		addends[t.of.index] = append(addends[t.of.index], t.grad)
	}
	adders := make([]backend.Executable, len(addends))
	for i, refs := range addends {
		if len(refs) > 1 {
			var err error
			if adders[i], err = m.compile(sumProgram(len(refs))); err != nil {
				return nil, err
			}
		}
	}
	out := m.newBundle(len(addends))
	return m.apply(&op{label: "sum", result: out, run: func(in operands) error {
		for i, refs := range addends {
			switch parts := in.buffers(refs); {
			case len(parts) == 1:
				out.buffers[i] = parts[0]
			case len(parts) > 1:
				n := slices.MinFunc(parts, func(a, b backend.Buffer) int { return a.Len() - b.Len() }).Len()
				if err := m.reserve(&out.buffers[i], n); err != nil {
					return err
				}
				if err := adders[i].Run(m.ctx, backend.Call{Steps: n, Batch: 1, Inputs: parts, Outputs: out.buffers[i : i+1]}); err != nil {
					return err
				}
			}
		}
		return nil
	}}, slices.Concat(addends...)...)
}

// sumProgram adds n inputs of width 1.
func sumProgram(n int) *backend.Program {
	p := new(backend.Program)
	sum := p.Append(backend.Op{Code: backend.Input, Width: 1})
	for i := 1; i < n; i++ {
		x := p.Append(backend.Op{Code: backend.Input, Width: 1, Index: i})
		sum = p.Append(backend.Op{Code: backend.Add, Width: 1, Args: []backend.Value{sum, x}})
	}
	p.Outputs = []backend.Value{sum}
	return p
}
