package graph

import (
	"fmt"

	"github.com/echodag/echodag/node"
	"github.com/echodag/echodag/series"
)

// An Option changes a setting of a graph.
type Option func(*settings)

type settings struct {
	seed    node.Seed
	washout int
	scaling *series.Scaling // nil leaves the choice to Graph.Scaling
}

func defaults() settings { return settings{washout: 100} }

func (s settings) check() error {
	if s.washout < 0 {
		return fmt.Errorf("washout %d is negative", s.washout)
	}
	if s.scaling != nil {
		return s.scaling.Check()
	}
	return nil
}

// Seed sets the seed from which each node's is derived, by its name. The
// default is 0.
func Seed(seed int64) Option { return func(s *settings) { s.seed = node.Seed(seed) } }

// Washout sets how many rows at the start of each sequence drive the graph
// but are left out of a fit. The default is 100.
func Washout(rows int) Option { return func(s *settings) { s.washout = rows } }

// Scale sets the map of each column of the inputs and targets, which a fit learns
// from the rows after the washout. Nodes see scaled numbers; callers give and get
// their own units. The default is series.Standard, or none without a readout.
func Scale(scaling series.Scaling) Option { return func(s *settings) { s.scaling = &scaling } }

// Seed returns the graph's seed.
func (g *Graph) Seed() node.Seed { return g.seed }

// Washout returns the number of rows that a fit leaves out of each sequence.
func (g *Graph) Washout() int { return g.washout }

// Scaling returns the scaling in force.
func (g *Graph) Scaling() series.Scaling {
	switch {
	case g.scaling != nil:
		return *g.scaling
	case len(g.Readouts()) == 0:
		return series.Unscaled
	}
	return series.Standard
}
