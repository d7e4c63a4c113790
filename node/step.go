package node

import (
	"errors"
	"fmt"
	"slices"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/internal/safely"
)

// A Step is what a Kind described. It is read-only.
type Step struct {
	// Program has an input for each source and an output for each result.
	Program backend.Program

	// Params are the program's weights, by slot. Constants have no Name.
	Params []Param

	Warnings []string
	Noises   []Noise
	Seed     *Seed // the node's own, if it has one

	Conversions []Conversion
	Aggregates  bool // see [Builder.Aggregate]
}

// A Noise marks an op that only copies its argument. In fits and in training,
// normal noise is added there.
type Noise struct {
	At    backend.Value
	Sigma float64
}

// SameShape reports whether two steps have outputs, states and stored
// parameters alike, so that one can take over from the other.
func (s *Step) SameShape(other *Step) bool { return slices.Equal(s.shape(), other.shape()) }

type part struct {
	name       string
	rows, cols int
}

func (s *Step) shape() (parts []part) {
	for _, v := range s.Program.Outputs {
		parts = append(parts, part{":output", 1, s.Program.Width(v)})
	}
	for _, op := range s.Program.Ops {
		if op.Code == backend.Delay {
			parts = append(parts, part{":state", op.Lag, op.Width})
		}
	}
	for _, p := range s.Params {
		if p.Name != "" {
			parts = append(parts, part{p.Name, p.Rows, p.Cols})
		}
	}
	return parts
}

// Trace has a kind describe its step for sources of the given widths. It draws
// no weights.
func Trace(kind Kind, widths []int) (*Step, error) {
	if kind == nil {
		return nil, errors.New("the kind is nil")
	}
	b := new(Builder)
	var in, out []Value
	for i, width := range widths {
		in = append(in, b.emit(backend.Op{Code: backend.Input, Width: width, Index: i}))
	}
	err := safely.Do(func() (err error) {
		out, err = kind.Step(b, in)
		return err
	})
	if err != nil {
		return nil, err
	}
	for _, v := range out {
		b.step.Program.Outputs = append(b.step.Program.Outputs, b.id(v))
	}
	_, learns := kind.(Learner)
	switch {
	case len(out) == 0:
		b.fail("the step has no output")
	case b.step.Aggregates && (len(out) != 1 || slices.ContainsFunc(widths, func(w int) bool { return w != out[0].Width() })):
		b.fail("an aggregate has one output, as wide as each of its sources, which have the widths %v", widths)
	case learns && (len(in) != 1 || len(out) != 1):
		b.fail("a node that learns has one source and one output, not %d and %d; concatenate the sources first", len(in), len(out))
	}
	for _, p := range b.step.Params {
		if p.Init == nil && !learns {
			b.fail("parameter %q has no Init, and the kind does not learn", p.Name)
		}
	}
	if b.err != nil {
		return nil, b.err
	}
	if err := b.step.Program.Check(); err != nil {
		return nil, fmt.Errorf("the step is malformed: %w", err)
	}
	return &b.step, nil
}
