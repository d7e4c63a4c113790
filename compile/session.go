package compile

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/echodag/echodag/compile/lower"
	"github.com/echodag/echodag/node"
)

// A Session takes a batch of sequences through a model, and carries their state
// from call to call. A call that fails leaves the state as it was. A session
// serves one goroutine at a time; any number of them may share a model.
type Session struct {
	model *Model

	// states is empty until a call settles the size of the batch. Between
	// steps their memory stays on the device.
	states   []State
	device   lower.State
	onDevice bool

	steppers []*stepper // all for one size of batch
	taps     []string   // values that a step computes after those that it watches
}

// NewSession returns a session in the zero state. Its first call settles the
// number of sequences. To continue the training data, give it [Model.End].
func (m *Model) NewSession() *Session {
	if m.checkMade() != nil {
		return new(Session) // whose methods say so
	}
	return &Session{model: m, device: lower.State{}}
}

var errZeroSession = errors.New("the session has no model; make it with NewSession, of a model from compile.Graph or a file")

// Reset returns to the zero state, for a batch of any size.
func (s *Session) Reset() { s.set(nil) }

// Close releases what the session holds on the device. It is a Reset too, after
// which the session may be used, and closed, again.
func (s *Session) Close() {
	s.Reset()
	s.freeSteppers()
}

func (s *Session) freeSteppers() {
	for _, st := range s.steppers {
		st.Free()
	}
	s.steppers = nil
}

func (s *Session) set(states []State) {
	s.device.Free()
	s.states, s.onDevice = states, false
}

// State returns a copy of the state of each sequence.
func (s *Session) State() ([]State, error) {
	if s.model == nil {
		return nil, errZeroSession
	}
	states := make([]State, len(s.states))
	for i, state := range s.states {
		states[i] = state.clone()
	}
	if !s.onDevice {
		return states, nil
	}
	return states, s.model.download(states, s.device)
}

// SetState copies a state for each sequence, and so sets the size of the batch.
func (s *Session) SetState(states ...State) error {
	if s.model == nil {
		return errZeroSession
	}
	copies := make([]State, len(states))
	for i, state := range states {
		if err := s.model.checkState(state); err != nil {
			return numbered("state", i, len(states), err)
		}
		copies[i] = state.clone()
	}
	s.set(copies)
	return nil
}

// Randomize is a reset to a batch whose cells remember standard normal draws.
func (s *Session) Randomize(seed int64, batch int) error {
	if s.model == nil {
		return errZeroSession
	}
	sizes, total := s.model.memorySizes(), 1
	for _, size := range sizes {
		total += size
	}
	if batch < 1 || node.CheckSize(batch, total) != nil {
		return fmt.Errorf("the batch must be in [1, %d], not %d", node.MaxValues/total, batch)
	}
	states := make([]State, batch)
	for i := range states {
		states[i].Memory = map[string][]float64{}
	}
	for _, n := range s.model.graph.Nodes() {
		rng := node.Seed(seed).Stream(n.Name)
		for _, state := range states {
			for range sizes[n.Name] {
				state.Memory[n.Name] = append(state.Memory[n.Name], rng.NormFloat64())
			}
		}
	}
	s.set(states)
	return nil
}

// checkBatch refuses a size other than the one that is settled.
func (s *Session) checkBatch(n int) error {
	switch {
	case n == 0:
		return errors.New("the batch is empty")
	case len(s.states) != 0 && n != len(s.states):
		return fmt.Errorf("the session has a batch of %d, not %d; reset it first", len(s.states), n)
	}
	return nil
}

// Run is [Model.Run] for each sequence of the batch, from where it stands. The
// lengths may differ, and may be zero.
func (s *Session) Run(ctx context.Context, batch ...Data) ([]Results, error) {
	states, err := s.State()
	if err := cmp.Or(err, s.checkBatch(len(batch))); err != nil {
		return nil, err
	}
	if len(states) == 0 {
		states = make([]State, len(batch))
	}
	results, err := s.model.runBatch(ctx, states, batch)
	if err == nil {
		s.set(states)
	}
	return results, err
}

// Forecast continues each sequence by horizon samples, as [Model.ForecastBatch]
// would, and reads them as if they had been observed. So the next call goes on
// after them, and the drivers, if the graph has any, need a future of horizon
// rows for each sequence.
func (s *Session) Forecast(ctx context.Context, horizon int, futures ...Data) ([]Results, error) {
	states, err := s.State()
	if err != nil {
		return nil, err
	}
	if len(states) == 0 {
		return nil, errNothingRead
	}
	if len(futures) == 0 {
		futures = make([]Data, len(states))
	}
	if err := cmp.Or(s.checkBatch(len(futures)), s.model.checkForecast(horizon, len(states))); err != nil {
		return nil, err
	}
	starts := make([]start, len(states))
	for i, state := range states {
		if starts[i], err = startAfter(state); err == nil {
			starts[i].future, err = s.model.future(futures[i], horizon, horizon)
		}
		if err != nil {
			return nil, numbered("sequence", i, len(states), err)
		}
	}
	results, err := s.model.forecast(ctx, horizon+1, starts, states)
	for i, r := range results {
		if err == nil {
			states[i].Outputs, states[i].Steps = s.model.outputsAt(r, horizon), states[i].Steps+horizon
		}
		r.truncate(horizon)
	}
	if err == nil {
		s.set(states)
	}
	return results, err
}

// Model returns the session's model with the present state as its [Model.End].
// Its file holds that too, so another process can resume the stream.
func (s *Session) Model() (*Model, error) {
	states, err := s.State()
	if err != nil {
		return nil, err
	}
	if len(states) == 0 {
		states = make([]State, 1)
	}
	m := s.model.derive()
	m.end = &ending{stream: states}
	return m, nil
}
