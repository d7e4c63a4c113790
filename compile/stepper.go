package compile

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/echodag/echodag/compile/lower"
	"github.com/echodag/echodag/internal/lists"
	"github.com/echodag/echodag/series"
)

// A stepper is a [lower.Stepper] for one choice of inputs, in the caller's units.
type stepper struct {
	*lower.Stepper
	batch   int
	present []bool // by input of the graph
	inputs  []port // those that are present
	outputs []port
	width   int    // of all outputs
	watched []port // the outputs and, in a closed loop, the readouts behind them

	lessons []queueLesson
}

// A queueLesson is a lesson with room for its queue.
type queueLesson struct {
	lesson
	key           string
	before, after []float64
}

type port struct {
	name   string
	index  int // among the graph's inputs, or in Out
	width  int
	scaler series.Scaler
	limit  span
}

func (st *stepper) output(p port, sequence int) []float64 {
	return st.Out[p.index][sequence*p.width:][:p.width]
}

func (st *stepper) suits(inputs [][]float64) bool {
	for i, present := range st.present {
		if present != (i < len(inputs) && inputs[i] != nil) {
			return false
		}
	}
	return len(inputs) <= len(st.present)
}

// stepperFor finds or makes the stepper for a call, and checks the call.
func (s *Session) stepperFor(room int, inputs [][]float64) (st *stepper, err error) {
	for _, known := range s.steppers {
		if known.suits(inputs) && known.batch*known.width == room {
			st = known
		}
	}
	if st == nil {
		if st, err = s.newStepper(room, inputs); err != nil {
			return nil, err
		}
	}
	for _, p := range st.inputs {
		x := inputs[p.index]
		if len(x) != st.batch*p.width {
			return nil, fmt.Errorf("input %q has %d values, want %d: width %d for a batch of %d", p.name, len(x), st.batch*p.width, p.width, st.batch)
		}
		if j := firstNonFinite(x); j >= 0 {
			return nil, numbered("sequence", j/p.width, st.batch, fmt.Errorf("input %q: column %d is %v", p.name, j%p.width, x[j]))
		}
	}
	return st, s.checkBatch(st.batch)
}

func (s *Session) newStepper(room int, inputs [][]float64) (*stepper, error) {
	if s.model == nil {
		return nil, errZeroSession
	}
	m := s.model
	st := &stepper{width: m.widthOf(m.graph.Outputs())}
	if n := len(m.inputNames()); len(inputs) > n {
		return nil, fmt.Errorf("%d inputs are given, but the graph has %d", len(inputs), n)
	}
	c := lower.Config{Outputs: m.graph.Outputs(), Keep: m.slotKeys(nil, true)}
	for i, name := range m.inputNames() {
		present := i < len(inputs) && inputs[i] != nil
		if st.present = append(st.present, present); present {
			c.Given = append(c.Given, name)
		}
	}
	watched, limits := m.graph.Outputs(), map[string]span{}
	if !st.present[0] {
		watched, limits = m.watched(), m.limits()
	}
	for _, name := range watched {
		lists.Intern(&c.Outputs, name)
	}
	c.Outputs = append(c.Outputs, s.taps...)
	c, scalers := m.configure(c)
	for _, name := range c.Given {
		st.inputs = append(st.inputs, port{name: name, index: slices.Index(m.inputNames(), name), width: m.graph.Width(name), scaler: scalers[name]})
	}
	out := func(name string) port {
		return port{name, slices.Index(c.Outputs, name), m.graph.Width(name), scalers[name], limits[name]}
	}
	for _, name := range watched {
		st.watched = append(st.watched, out(name))
	}
	for _, name := range m.graph.Outputs() {
		st.outputs = append(st.outputs, out(name))
	}
	if st.batch = room / st.width; room == 0 || room%st.width != 0 {
		return nil, fmt.Errorf("dst has %d values, but the outputs take %d for each sequence", room, st.width)
	}
	err := cmp.Or(s.checkBatch(st.batch), m.checkFitted())
	if err == nil {
		st.Stepper, err = lower.NewStepper(c, st.batch)
	}
	if err != nil {
		return nil, err
	}
	for _, l := range m.lessons(c.Given) {
		n := l.edge.Delay * st.batch * m.graph.Width(l.edge.To)
		st.lessons = append(st.lessons, queueLesson{l, lower.QueueKey(l.edge.To), make([]float64, n), make([]float64, n)})
	}
	if len(s.steppers) > 0 && s.steppers[0].batch != st.batch {
		s.freeSteppers()
	}
	s.steppers = append(s.steppers, st)
	return st, nil
}
