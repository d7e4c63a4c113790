package nodetest

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/compile"
	"github.com/echodag/echodag/node"
)

func (s *subject) checkTrace(context.Context) error {
	if len(s.widths) == 0 || !(s.low < s.high) {
		return errors.New("the checks need at least one source, and a domain whose low is below its high")
	}
	s.graph = s.wire()
	if err := s.graph.Err(); err != nil {
		return err
	}
	if s.kind.Name() == "" {
		return errors.New("the kind has no name")
	}
	for range 8 { // the order of a small map often repeats
		again, err := node.Trace(s.kind, s.widths)
		if err != nil {
			return err
		}
		if !reflect.DeepEqual(bare(again), bare(s.step())) {
			return errors.New("two calls of Step describe different steps; it must depend on the settings and widths alone")
		}
	}
	return nil
}

func (s *subject) step() *node.Step { return s.graph.Nodes()[0].Step }

// bare returns a step without its functions, and its constants.
func bare(step *node.Step) (plain struct {
	node.Step
	constants []*backend.Matrix
}) {
	plain.Step, plain.Params = *step, slices.Clone(step.Params)
	for i, p := range step.Params {
		if plain.Params[i].Init = nil; p.Name == "" {
			values, _ := p.Init(0) // a constant's cannot fail
			plain.constants = append(plain.constants, values)
		}
	}
	return plain
}

// A guard notes whether Step returned, which it does not if it panics.
type guard struct {
	node.Kind
	returned bool
}

func (g *guard) Step(b *node.Builder, in []node.Value) ([]node.Value, error) {
	out, err := g.Kind.Step(b, in)
	g.returned = true
	return out, err
}

func (s *subject) checkSources(context.Context) error {
	for n := range len(s.widths) + 2 {
		g := &guard{Kind: s.kind}
		step, err := node.Trace(g, append(slices.Clip(s.widths), s.widths[0])[:n])
		if !g.returned {
			return fmt.Errorf("with %d sources Step must return an error, not a %w", n, err)
		}
		_, learns := s.kind.(node.Learner) // the graph gives those one source
		if err != nil || learns || n <= len(s.widths) {
			continue
		}
		if !slices.ContainsFunc(needed(step), func(op backend.Op) bool { return op.Code == backend.Input && op.Index == n-1 }) {
			return fmt.Errorf("with %d sources Step ignores the last; it must return an error", n)
		}
	}
	return nil
}

// needed returns the ops that the outputs of a step depend on.
func needed(step *node.Step) (ops []backend.Op) {
	seen := make([]bool, len(step.Program.Ops))
	for queue := slices.Clone(step.Program.Outputs); len(queue) > 0; queue = queue[1:] {
		if op := step.Program.Ops[queue[0]]; !seen[queue[0]] {
			seen[queue[0]], ops, queue = true, append(ops, op), append(queue, op.Args...)
		}
	}
	return ops
}

func (s *subject) checkDescribe(context.Context) error {
	d, ok := s.kind.(node.Describer)
	if !ok {
		return nil
	}
	settings := d.Describe()
	if i := slices.IndexFunc(settings, func(s node.Setting) bool { return s.Name == "" || s.Value == "" }); i >= 0 {
		return fmt.Errorf("the setting %q lacks a name or a value", settings[i])
	}
	if !slices.Equal(settings, d.Describe()) {
		return errors.New("two calls of Describe give different settings")
	}
	return nil
}

func (s *subject) checkSeed(context.Context) error {
	if _, err := compile.Graph(s.graph); err != nil {
		return err
	}
	for _, p := range s.step().Params {
		if p.Init == nil {
			continue
		}
		var draws [2]backend.Matrix
		for i := range draws {
			m, err := p.Init(7)
			if err != nil {
				return err
			}
			draws[i] = *m
			draws[i].Values = slices.Clone(m.Values) // the next call may change them
		}
		if !reflect.DeepEqual(draws[0], draws[1]) {
			return fmt.Errorf("parameter %q differs between two draws from one seed; Init must use that seed alone", p.Name)
		}
	}
	return nil
}
