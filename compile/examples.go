package compile

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/internal/reals"
)

// An Example is one training sequence. Row t of each target is what its
// readout should give on reading row t of the inputs. Both include the washout.
type Example struct {
	Inputs  Data // by input; one that a declared edge feeds may be left out
	Targets Data // by readout, for each of them; for [Model.Train], by any readouts and outputs

	// Weights multiply the rows' errors; nil means ones. A row of weight 0
	// drives the graph, but its target, which must still be finite, is not used.
	Weights []float64
}

// examples checks the data of a fit, each example by read.
func (m *Model) examples(examples []Example, read func(Example) (sequence, error)) ([]sequence, error) {
	if len(examples) == 0 {
		return nil, errors.New("a fit needs at least one example")
	}
	seqs, rows := make([]sequence, len(examples)), 0
	for i, e := range examples {
		s, err := read(e)
		switch washout := m.graph.Washout(); {
		case err != nil:
		case s.rows <= washout:
			err = fmt.Errorf("too few rows: the data has %d, and a fit needs more than the washout of %d", s.rows, washout)
		case i > 0 && !slices.Equal(s.names(), seqs[0].names()):
			err = fmt.Errorf("it gives %q, but example 0 gives %q", s.names(), seqs[0].names())
		}
		if err != nil {
			return nil, numbered("example", i, len(examples), err)
		}
		s.number = i
		seqs[i], rows = s, rows+s.weighted(m.graph.Washout())
	}
	if rows == 0 {
		return nil, errors.New("no row after the washout has weight")
	}
	return seqs, nil
}

// example checks one that has the named targets.
func (m *Model) example(e Example, targets []string) (sequence, error) {
	s, err := m.inputs(e.Inputs)
	if err != nil {
		return s, err
	}
	if err := m.add(&s, "readout", e.Targets, targets); err != nil {
		return s, fmt.Errorf("targets: %w", err)
	}
	for _, name := range targets {
		if _, given := e.Targets[name]; !given {
			return s, fmt.Errorf("readout %q is given no targets", name)
		}
	}
	if s.weights = e.Weights; s.weights != nil && len(s.weights) != s.rows {
		return s, fmt.Errorf("there are %d weights for %d rows", len(s.weights), s.rows)
	}
	if i := slices.IndexFunc(s.weights, func(w float64) bool { return w < 0 || !reals.Finite(w) }); i >= 0 {
		return s, fmt.Errorf("the weight of row %d must be finite and at least 0, not %v", i, s.weights[i])
	}
	return s, nil
}

// numbered says which of n things err is about, if there are several.
func numbered(thing string, i, n int, err error) error {
	if n == 1 {
		return err
	}
	return fmt.Errorf("%s %d: %w", thing, i, err)
}

// nextRows pairs each row of a series but the last with what the readouts
// must give so that output 0 is the next row.
func (m *Model) nextRows(series mat.Matrix, drivers []mat.Matrix, weights []float64) (sequence, error) {
	inputs := m.inputNames()
	if len(drivers) >= len(inputs) {
		return sequence{}, fmt.Errorf("%d drivers are given, but the graph has inputs for %d", len(drivers), len(inputs)-1)
	}
	if _, err := m.picks(); err != nil {
		return sequence{}, err
	}
	data := Data{inputs[0]: series}
	for i, d := range drivers {
		if d != nil {
			data[inputs[1+i]] = d
		}
	}
	s, err := m.shifted(Example{Inputs: data, Weights: weights})
	return s.only(slices.Concat(inputs, m.graph.Readouts())), err
}

// shifted checks an example without targets, and gives output 0 the next row of
// input 0. The readouts get their parts of it, if they all have one.
func (m *Model) shifted(e Example) (sequence, error) {
	s, err := m.example(e, nil)
	input, output := m.inputNames()[0], m.graph.Outputs()[0]
	series := e.Inputs[input]
	switch washout := m.graph.Washout(); {
	case err != nil:
		return s, err
	case series == nil:
		return s, fmt.Errorf("there are no targets, and no data for input %q, whose next row would be the target", input)
	case s.rows-2 < washout:
		return s, fmt.Errorf("too few rows: the series has %d, and a fit needs two more than the washout of %d", s.rows, washout)
	}
	s.rows--
	s.tracks[output] = track{series, 1}
	all, _ := m.picks() // without them, gradients can still train output 0
	for readout, picks := range all {
		if readout != output {
			s.tracks[readout] = track{data: picked{series, picks}}
		}
	}
	return s, nil
}

// lastOf returns the row of an example on which a forecast starts: its last. A
// generator's targets are its series, so it goes on to the row after them.
func (m *Model) lastOf(s sequence) int {
	if len(s.only(m.inputNames()).tracks) == 0 {
		return s.rows
	}
	return s.rows - 1
}

// only returns s with no other tracks than those named.
func (s sequence) only(names []string) sequence {
	s.tracks = maps.Clone(s.tracks)
	maps.DeleteFunc(s.tracks, func(name string, _ track) bool { return !slices.Contains(names, name) })
	return s
}
