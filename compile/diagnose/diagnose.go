// Package diagnose measures the dynamics of a model: how much of its input it
// remembers, whether it forgets where it started, and how chaotic its forecasts
// are. Package series/metric has the scores that need no model.
package diagnose

import (
	"errors"
	"fmt"
	"slices"

	"github.com/echodag/echodag/compile"
	"github.com/echodag/echodag/graph"
	"github.com/echodag/echodag/node"
)

// An Option changes a setting of a measure. One that the measure does not take
// is an error.
type Option struct {
	name string
	set  func(*settings)
}

type settings struct {
	seed             node.Seed
	steps, transient int

	delays         int
	alpha, heldOut float64
	nodes          []string

	iterations, window  int
	relative, distances bool

	from    *compile.State
	drivers compile.Data
}

// Seed seeds the random input, states or direction of a measure. The default is 0.
func Seed(seed int64) Option { return Option{"Seed", func(s *settings) { s.seed = node.Seed(seed) }} }

// Transient sets the number of steps at the start that a measure leaves out.
func Transient(steps int) Option {
	return Option{"Transient", func(s *settings) { s.transient = steps }}
}

// Steps sets the length of the run of [MemoryCapacity] or [Lyapunov], the
// [Transient] included.
func Steps(n int) Option { return Option{"Steps", func(s *settings) { s.steps = n }} }

// configure applies the options to the defaults in s. Beside Seed and Transient,
// the measure takes those that are named.
func (s *settings) configure(model *compile.Model, opts []Option, takes ...string) error {
	takes = append(takes, "Seed", "Transient")
	for _, opt := range opts {
		if opt.set == nil {
			continue
		}
		if !slices.Contains(takes, opt.name) {
			return fmt.Errorf("it has no option %s", opt.name)
		}
		opt.set(s)
	}
	switch {
	case model == nil:
		return errors.New("the model is nil")
	case s.transient < 0:
		return fmt.Errorf("the transient must be at least 0, not %d", s.transient)
	}
	return nil
}

// named says which measure an error comes from.
func named(measure string, err *error) {
	if *err != nil {
		*err = fmt.Errorf("%s: %w", measure, *err)
	}
}

var (
	errNoCell  = errors.New("the graph has no cell with a state")
	errNoInput = errors.New("the graph has no input")
)

// cells returns the nodes that have a state.
func cells(g *graph.Graph) []graph.Node {
	return slices.DeleteFunc(g.Nodes(), func(n graph.Node) bool { return !n.Step.Program.Stateful() })
}
