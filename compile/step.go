package compile

import (
	"context"
	"errors"
	"slices"

	"gonum.org/v1/gonum/mat"
)

// Step reads one row of each sequence, and puts the outputs in dst.
//
// There is a slice for each input, in the graph's order, with the rows of the
// sequences one after another. An input that is nil or absent reads its
// feedback edge, so a step with no inputs is a step of a forecast. dst gets,
// for each sequence, the outputs side by side.
//
// On the CPU, Step allocates nothing after its first call with the same inputs present.
func (s *Session) Step(dst []float64, inputs ...[]float64) error {
	st, err := s.step(len(dst), inputs)
	if err != nil {
		return err
	}
	for b := range s.states {
		for _, p := range st.outputs {
			dst = dst[copy(dst, st.output(p, b)):]
		}
	}
	return nil
}

// StepFrom is [Session.Step] for one sequence whose state the caller holds. It
// leaves that alone, and returns the next. A session is many times as quick.
func (m *Model) StepFrom(dst []float64, from State, inputs ...[]float64) (State, error) {
	s := m.NewSession()
	defer s.Close()
	err := s.SetState(from)
	if err == nil {
		err = s.Step(dst, inputs...)
	}
	if err != nil {
		return State{}, err
	}
	states, err := s.State()
	return states[0], err
}

// step moves the batch on, and leaves the outputs in the stepper.
func (s *Session) step(room int, inputs [][]float64) (*stepper, error) {
	st, err := s.stepperFor(room, inputs)
	if err != nil {
		return nil, err
	}
	fresh := len(s.states) == 0
	if fresh {
		s.states = make([]State, st.batch)
	}
	if err = s.attempt(st, inputs); err != nil {
		if fresh {
			s.Reset()
		}
		return nil, err
	}
	st.Advance(s.device)
	for b := range s.states {
		state := &s.states[b]
		if state.Steps++; len(state.Outputs) == 0 {
			state.Outputs = map[string][]float64{}
		}
		for _, p := range st.outputs {
			state.Outputs[p.name] = append(state.Outputs[p.name][:0], st.output(p, b)...)
		}
	}
	return st, nil
}

// attempt computes and checks the outputs of a step.
func (s *Session) attempt(st *stepper, inputs [][]float64) (err error) {
	if !s.onDevice {
		if err := s.model.upload(s.device, s.states); err != nil {
			return err
		}
		s.onDevice = true
	}
	for i, p := range st.inputs {
		copy(st.In[i], inputs[p.index])
		for row := range slices.Chunk(st.In[i], p.width) {
			p.scaler.Scale(row)
		}
	}
	for i := range st.lessons {
		if err := s.teach(&st.lessons[i], inputs); err != nil {
			return err
		}
	}
	if err = st.Step(s.device); err == nil {
		err = s.checkOutputs(st, inputs)
	}
	if err != nil {
		for _, l := range st.lessons {
			err = errors.Join(err, s.model.device.Upload(s.device[l.key], l.before))
		}
	}
	return err
}

// teach replaces the newest values on an edge.
func (s *Session) teach(l *queueLesson, inputs [][]float64) error {
	if err := s.model.device.Download(l.before, s.device[l.key]); err != nil {
		return err
	}
	copy(l.after, l.before)
	truth := inputs[l.truth]
	newest, width := l.after[len(l.after)-len(truth):], len(truth)/len(s.states)
	for b, state := range s.states {
		if row := newest[b*width:][:width]; state.Steps > 0 {
			copy(row, truth[b*width:])
			l.scaler.Scale(row)
		}
	}
	return s.model.device.Upload(s.device[l.key], l.after)
}

// checkOutputs brings the outputs to the caller's units, and looks for divergence.
func (s *Session) checkOutputs(st *stepper, inputs [][]float64) error {
	for _, p := range st.watched {
		for b := range s.states {
			row := st.output(p, b)
			p.scaler.Unscale(row)
			if j := p.limit.firstOutside(row); j >= 0 {
				return s.blame(st, inputs, &DivergenceError{Node: p.name, Sequence: b, Column: j, Value: row[j]})
			}
		}
	}
	return nil
}

func (s *Session) blame(st *stepper, inputs [][]float64, failure *DivergenceError) error {
	states, err := s.State()
	if err != nil {
		return failure
	}
	row := sequence{rows: 1, tracks: map[string]track{}}
	for _, p := range st.inputs {
		row.tracks[p.name] = track{data: mat.NewDense(1, p.width, slices.Clone(inputs[p.index][failure.Sequence*p.width:][:p.width]))}
	}
	failure = s.model.origin(context.Background(), failure, states[failure.Sequence], stretch{row, 0, 1})
	failure.Step = states[failure.Sequence].Steps
	return failure
}
