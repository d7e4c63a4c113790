package graph

import (
	"fmt"

	"github.com/echodag/echodag/internal/strictjson"
	"github.com/echodag/echodag/node"
)

// An Option changes a setting of a graph.
type Option func(*settings)

type settings struct {
	seed    node.Seed
	washout int
	scaling *Scaling // nil leaves the choice to Graph.Scaling
}

func defaults() settings { return settings{washout: 100} }

func (s settings) check() error {
	if s.washout < 0 {
		return fmt.Errorf("washout %d is negative", s.washout)
	}
	if s.scaling != nil {
		return scalings.Check(*s.scaling)
	}
	return nil
}

// Seed sets the seed from which each node's is derived, by its name. The
// default is 0.
func Seed(seed int64) Option { return func(s *settings) { s.seed = node.Seed(seed) } }

// Washout sets how many rows at the start of each sequence drive the graph
// but are left out of a fit. The default is 100.
func Washout(rows int) Option { return func(s *settings) { s.washout = rows } }

// Scale sets the scaling. The default is Standard, or Unscaled for a graph
// with no readout.
func Scale(scaling Scaling) Option { return func(s *settings) { s.scaling = &scaling } }

// Seed returns the graph's seed.
func (g *Graph) Seed() node.Seed { return g.seed }

// Washout returns the number of rows that a fit leaves out of each sequence.
func (g *Graph) Washout() int { return g.washout }

// Scaling returns the scaling in force.
func (g *Graph) Scaling() Scaling {
	switch {
	case g.scaling != nil:
		return *g.scaling
	case len(g.Readouts()) == 0:
		return Unscaled
	}
	return Standard
}

// A Scaling is a map of each column of the inputs and targets, which a fit
// learns from the rows after the washout. Nodes see scaled numbers; callers
// give and get the original units. A divisor of zero becomes 1.
type Scaling uint8

// The scalings.
const (
	Standard       Scaling = iota // (x − mean)/std, with the sample deviation
	MinMax                        // 2(x − min)/(max − min) − 1
	NonCentered                   // x/max|x|
	MeanPreserving                // (x − mean)/max|x − mean| + mean
	Unscaled                      // x
)

var scalings = strictjson.Enum[Scaling]{What: "scaling", Names: []string{
	"standard", "minmax", "noncentered", "meanpreserving", "off",
}}

func (s Scaling) String() string { return scalings.String(s) }

// MarshalText returns the word for s in a graph file.
func (s Scaling) MarshalText() ([]byte, error) { return scalings.Marshal(s) }

// UnmarshalText is the inverse of MarshalText.
func (s *Scaling) UnmarshalText(text []byte) error { return scalings.Unmarshal(s, text) }
