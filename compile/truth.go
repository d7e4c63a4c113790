package compile

import (
	"maps"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/graph"
	"github.com/echodag/echodag/series"
)

// truthOf returns the given input whose next row is the true value of a readout:
// the first that it feeds after one step.
func (m *Model) truthOf(readout string, given []string) (input string, ok bool) {
	for _, e := range m.graph.Feedback() {
		if e.From == readout && e.Delay == 1 && slices.Contains(given, e.To) {
			return e.To, slices.Contains(m.graph.Readouts(), readout)
		}
	}
	return "", false
}

// withNextRows adds the true values of the readouts that feed a given input.
func (m *Model) withNextRows(s sequence) sequence {
	given := s.names()
	s.tracks = maps.Clone(s.tracks)
	for _, readout := range m.graph.Readouts() {
		if input, ok := m.truthOf(readout, given); ok {
			s.tracks[readout] = track{s.tracks[input].data, s.tracks[input].offset + 1}
		}
	}
	return s
}

// withTruth is withNextRows for a history. That is known as a whole, so a readout
// which is only a part of output 0, such as an increment, has the targets of
// [Model.Fit] on its edges too.
func (m *Model) withTruth(s sequence) sequence {
	s = m.withNextRows(s)
	past, given := s.tracks[m.inputNames()[0]]
	if !given || !slices.Contains(m.graph.Feedback(), m.loop()) {
		return s
	}
	for _, e := range m.graph.Feedback() {
		if _, known := s.tracks[e.From]; !known && slices.Contains(m.graph.Readouts(), e.From) {
			if all, err := m.picks(); err == nil {
				s.tracks[e.From] = track{picked{past.data, all[e.From]}, past.offset}
			}
		}
	}
	return s
}

// loop returns the edge that makes output 0 the next row of input 0.
func (m *Model) loop() graph.Edge {
	return graph.Edge{From: m.graph.Outputs()[0], To: m.inputNames()[0], Delay: 1}
}

// each returns f of every sequence of a batch.
func each(batch []sequence, f func(sequence) sequence) []sequence {
	mapped := make([]sequence, len(batch))
	for i, s := range batch {
		mapped[i] = f(s)
	}
	return mapped
}

// A lesson says that the newest value on an edge is a guess. A stream learns
// the truth one call later, from the first row of an input.
type lesson struct {
	edge   graph.Edge
	truth  int           // the input
	scaler series.Scaler // of the input that the edge feeds
}

// lessons returns those for the edges that are read, or may be later, when the
// named inputs are given.
func (m *Model) lessons(given []string) (list []lesson) {
	for _, e := range m.graph.Feedback() {
		if input, ok := m.truthOf(e.From, given); ok && (e.Delay > 1 || !slices.Contains(given, e.To)) {
			list = append(list, lesson{e, slices.Index(m.inputNames(), input), m.units().scaler(e.To)})
		}
	}
	return list
}

// enqueue makes the first rows of truth the newest values on an edge.
func (s *State) enqueue(e graph.Edge, to series.Scaler, truth mat.Matrix, rows int) {
	_, width := truth.Dims()
	queue := make([]float64, e.Delay*width)
	copy(queue, s.Memory[e.To])
	for age := 1; age <= min(rows, e.Delay); age++ {
		to.Scale(mat.Row(queue[(e.Delay-age)*width:][:width], rows-age, truth))
	}
	if s.Memory == nil {
		s.Memory = map[string][]float64{}
	}
	s.Memory[e.To] = queue
}
