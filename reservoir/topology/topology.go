// Package topology draws the recurrent matrix W of a reservoir. W[v][u] is the
// weight with which unit v reads unit u.
package topology

import (
	"errors"
	"fmt"
	"math/rand/v2"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/internal/strictjson"
	"github.com/echodag/echodag/node"
)

// A Topology is a recipe for W. Its settings are checked when its reservoir is
// added to a graph.
type Topology struct {
	head    head
	pattern pattern
}

// head has the keys that every topology takes.
type head struct {
	Seed *node.Seed `json:"seed,omitempty"`
}

type pattern interface {
	Name() string
	check(units int) error
	build(units int, rng *rand.Rand) (*backend.Matrix, error)
}

// patterns holds every pattern with its defaults.
var patterns = []pattern{Default().pattern, Dense().pattern, ErdosRenyi(0.1).pattern, explicit{}}

// Default returns Sparse(10).
func Default() Topology { return Sparse(10) }

// Seed returns t with a seed of its own in place of the reservoir's.
func (t Topology) Seed(seed int64) Topology {
	t.head.Seed = new(node.Seed(seed))
	return t
}

// OwnScale reports whether W is left as it is unless a spectral radius is given.
func (t Topology) OwnScale() bool {
	_, ok := t.pattern.(explicit)
	return ok
}

// Check reports a setting that does not suit the number of units.
func (t Topology) Check(units int) error {
	if t.pattern == nil {
		return errors.New("the topology is the zero value")
	}
	if units < 1 {
		return fmt.Errorf("units must be at least 1, not %d", units)
	}
	if err := t.pattern.check(units); err != nil {
		return fmt.Errorf("topology %q: %w", t.pattern.Name(), err)
	}
	return nil
}

// Build draws a new W, before any scaling to a spectral radius.
func (t Topology) Build(units int, seed node.Seed) (*backend.Matrix, error) {
	if err := t.Check(units); err != nil {
		return nil, err
	}
	if t.head.Seed != nil {
		seed = *t.head.Seed
	}
	return t.pattern.build(units, seed.Stream("recurrent"))
}

// String describes t in a few words.
func (t Topology) String() string { return fmt.Sprint(t.pattern) }

// MarshalJSON returns the form of t in a graph file.
func (t Topology) MarshalJSON() ([]byte, error) { return strictjson.MarshalKind(t.head, t.pattern) }

// UnmarshalJSON is the inverse of MarshalJSON.
func (t *Topology) UnmarshalJSON(data []byte) (err error) {
	*t = Topology{}
	if t.pattern, err = strictjson.UnmarshalKind(data, &t.head, patterns); err != nil {
		return fmt.Errorf("topology: %w", err)
	}
	return nil
}
