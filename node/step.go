package node

import (
	"errors"
	"fmt"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/internal/safely"
)

// A Step is what a Kind described. It is read-only.
type Step struct {
	// Program has an input for each source and an output for each result.
	Program backend.Program

	// Params are the program's weights, by slot. Constants have no Name.
	Params []Param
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
