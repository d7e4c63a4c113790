package compile

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/compile/lower"
	"github.com/echodag/echodag/internal/container"
	"github.com/echodag/echodag/internal/strictjson"
)

// An ending is where a model's data stopped, and so where a forecast starts by
// default. A fit leaves a state and a row; a session or learner leaves a stream.
type ending struct {
	state map[string][]float64 // before the last row, by lower.Slot key
	row   map[string][]float64 // the last row, by input

	stream []State
}

func (e *ending) lastRow() sequence {
	s := sequence{rows: 1, tracks: map[string]track{}}
	for name, row := range e.row {
		s.tracks[name] = track{data: mat.NewDense(1, len(row), row)}
	}
	return s
}

// End returns the state in which the model's data ended: that after the last
// row of its fit, counted as one more than the washout, or those of the session
// or learner that the model came from.
func (m *Model) End(ctx context.Context) ([]State, error) {
	if err := m.checkMade(); err != nil {
		return nil, err
	}
	if m.end == nil {
		return nil, errors.New("the model is not fitted, so it has no data to continue")
	}
	var states []State
	for _, s := range m.end.stream {
		states = append(states, s.clone())
	}
	if states != nil {
		return states, nil
	}
	last, results := m.end.lastRow(), m.newResults(m.graph.Outputs(), 1)
	states = []State{m.beforeEnd()}
	state := lower.State{}
	defer state.Free()
	err := m.upload(state, states)
	if err == nil {
		err = m.runRows(ctx, []sequence{last}, 0, 1, state, m.slotKeys(nil, true), []Results{results})
	}
	if err != nil {
		return nil, fmt.Errorf("the last row of the fit: %w", err)
	}
	states[0].Outputs, states[0].Steps = m.outputsAt(results, 0), m.graph.Washout()+1
	return states, m.download(states, state)
}

// beforeEnd returns the state before the last row of the fit.
func (m *Model) beforeEnd() State {
	s := State{Memory: map[string][]float64{}}
	for _, slot := range lower.Slots(m.graph) {
		s.Memory[slot.Owner()] = append(s.Memory[slot.Owner()], m.end.state[slot.Key]...)
	}
	return s
}

// Names for an ending in a model file, beside the keys of the slots.
const (
	lastPart   = ":last"
	streamPart = ":stream"
	outputPart = ":output"
	streamKey  = "stream" // of the metadata
)

// A position is what the metadata says of one sequence of a stream.
type position struct {
	Steps   int  `json:"steps"`
	Outputs bool `json:"outputs"`
}

func (m *Model) putEnd(c *container.File) {
	switch {
	case m.end == nil:
	case m.end.stream == nil:
		for _, slot := range lower.Slots(m.graph) {
			container.Put(c, slot.Key, m.end.state[slot.Key], slot.Lag, slot.Width)
		}
		for name, row := range m.end.row {
			container.Put(c, name+lastPart, row, len(row))
		}
	default:
		var positions []position
		for _, s := range m.end.stream {
			positions = append(positions, position{s.Steps, len(s.Outputs) > 0})
		}
		text, err := json.Marshal(positions)
		c.Fail(err)
		c.Meta[streamKey] = string(text)
		putRows := func(part string, sizes map[string]int, of func(State) map[string][]float64) {
			for name, size := range sizes {
				values := make([]float64, len(positions)*size)
				for i, s := range m.end.stream {
					copy(values[i*size:], of(s)[name])
				}
				container.Put(c, name+part, values, len(positions), size)
			}
		}
		putRows(streamPart, m.memorySizes(), func(s State) map[string][]float64 { return s.Memory })
		putRows(outputPart, m.outputSizes(), func(s State) map[string][]float64 { return s.Outputs })
	}
}

func (m *Model) takeEnd(c *container.File) {
	if text, ok := c.Meta[streamKey]; ok {
		m.end = &ending{stream: m.takeStream(c, text)}
		return
	}
	if !m.Fitted() {
		return
	}
	m.end = &ending{state: map[string][]float64{}, row: map[string][]float64{}}
	for _, slot := range lower.Slots(m.graph) {
		m.end.state[slot.Key] = container.Take[float64](c, slot.Key, slot.Lag, slot.Width)
	}
	for _, in := range m.graph.Inputs() {
		if c.Has(in.Name+lastPart) || m.graph.NeedsData(in.Name) {
			m.end.row[in.Name] = container.Take[float64](c, in.Name+lastPart, in.Width)
		}
	}
}

func (m *Model) takeStream(c *container.File, text string) []State {
	var positions []position
	c.Fail(strictjson.Unmarshal([]byte(text), &positions))
	if len(positions) == 0 {
		c.Fail(errors.New("its stream has no sequence"))
	}
	takeRows := func(part string, sizes map[string]int) []map[string][]float64 {
		rows := make([]map[string][]float64, len(positions))
		for name, size := range sizes {
			values := container.Take[float64](c, name+part, len(positions), size)
			for i := range len(values) / size {
				if rows[i] == nil {
					rows[i] = map[string][]float64{}
				}
				rows[i][name] = values[i*size:][:size]
			}
		}
		return rows
	}
	states, memory, outputs := make([]State, len(positions)), takeRows(streamPart, m.memorySizes()), takeRows(outputPart, m.outputSizes())
	for i, p := range positions {
		if states[i] = (State{Memory: memory[i], Steps: p.Steps}); p.Outputs {
			states[i].Outputs = outputs[i]
		}
		c.Fail(m.checkState(states[i]))
	}
	return states
}
