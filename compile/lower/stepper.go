package lower

import (
	"context"
	"slices"

	"github.com/echodag/echodag/backend"
)

// A Stepper takes single steps of a batch. It calls one program directly,
// because starting the TapeMachine costs more than a small step. It serves one
// goroutine at a time, and must be freed.
type Stepper struct {
	// In has the given values of the next step and Out the outputs of the last,
	// in the order of the Config, each laid out as [batch][width].
	In, Out [][]float64

	device  backend.Device
	exe     backend.Executable
	call    backend.Call
	given   []int    // by slot of Input: the place in In
	outputs []int    // by place in Out: the program's output
	names   []string // by slot of the weights
	params  []*Param // held, so that their weights are not freed
	keys    []string // by slot of Delay
}

// NewStepper lowers a graph without noise.
func NewStepper(c Config, batch int) (_ *Stepper, err error) {
	c.Noisy = false
	p, err := splice(&c)
	if err != nil {
		return nil, err
	}
	live := p.live()
	if err := p.checkData(&c, live); err != nil {
		return nil, err
	}
	stored := map[backend.Value]bool{}
	for _, v := range p.Outputs {
		stored[v] = true
	}
	whole := p.extract(slices.DeleteFunc(live, func(v backend.Value) bool { return isLeaf(p.Ops[v]) }), stored)

	s := &Stepper{device: c.Device, call: backend.Call{Steps: 1, Batch: batch}}
	if s.exe, err = c.Device.Compile(c.Precision, &whole.prog); err != nil {
		return nil, err
	}
	alloc := func(n int) (b backend.Buffer) {
		if err == nil {
			b, err = c.Device.Alloc(c.Precision, batch*n)
		}
		return b
	}
	for _, name := range c.Given {
		s.In = append(s.In, make([]float64, batch*c.Graph.Width(name)))
	}
	for _, v := range p.Outputs {
		s.Out, s.outputs = append(s.Out, make([]float64, batch*p.Width(v))), append(s.outputs, slices.Index(whole.outputs, v))
	}
	for _, v := range whole.inputs {
		s.given, s.call.Inputs = append(s.given, slices.Index(c.Given, p.data[p.Ops[v].Index])), append(s.call.Inputs, alloc(p.Width(v)))
	}
	for _, v := range whole.outputs {
		s.call.Outputs = append(s.call.Outputs, alloc(p.Width(v)))
	}
	for _, op := range whole.prog.Ops {
		if op.Code == backend.Delay { // they come in the order of their slots
			s.keys, s.call.Next = append(s.keys, p.states[whole.states[op.Index]]), append(s.call.Next, alloc(op.Lag*op.Width))
		}
	}
	for _, slot := range whole.params {
		var constant *Param
		if m := p.params[slot].constant; m != nil && err == nil {
			constant, err = NewParam(c.Device, c.Precision, m)
		}
		s.names, s.params = append(s.names, p.params[slot].name), append(s.params, constant)
	}
	if err != nil {
		s.Free()
		return nil, err
	}
	s.call.State, s.call.Weights = make([]backend.Buffer, len(s.keys)), make([]backend.Weights, len(s.params))
	s.Bind(c.Params)
	return s, nil
}

// Bind takes other values for the parameters.
func (s *Stepper) Bind(params map[string]*Param) {
	for i, name := range s.names {
		if name != "" {
			s.params[i] = params[name]
		}
		s.call.Weights[i] = s.params[i].weights
	}
}

// Step computes Out from In and a state with all its slots, which it leaves as it is.
func (s *Stepper) Step(state State) error {
	for i, b := range s.call.Inputs {
		if err := s.device.Upload(b, s.In[s.given[i]]); err != nil {
			return err
		}
	}
	for i, key := range s.keys {
		s.call.State[i] = state[key]
	}
	if err := s.exe.Run(context.Background(), s.call); err != nil {
		return err
	}
	for i, out := range s.Out {
		if err := s.device.Download(out, s.call.Outputs[s.outputs[i]]); err != nil {
			return err
		}
	}
	return nil
}

// Advance moves state on by the step just taken.
func (s *Stepper) Advance(state State) {
	for i, key := range s.keys {
		state[key], s.call.Next[i] = s.call.Next[i], state[key]
	}
}

// Free releases what the stepper holds on the device.
func (s *Stepper) Free() {
	s.exe.Free()
	for i, p := range s.params {
		if s.names[i] == "" && p != nil {
			p.Free()
		}
	}
	for _, b := range slices.Concat(s.call.Inputs, s.call.Outputs, s.call.Next) {
		if b != nil {
			b.Free()
		}
	}
}
