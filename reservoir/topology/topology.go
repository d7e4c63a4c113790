// Package topology draws the recurrent matrix W of a reservoir. W[v][u] is the
// weight with which unit v reads unit u: the link u→v.
//
// Links weigh ±1 unless a topology says otherwise, and indices on a ring wrap.
// The reservoir then scales W to its spectral radius; see [Topology.OwnScale].
// A seed gives the same draw on every platform, and sparse topologies take time
// and memory in proportion to their links.
package topology

import (
	"cmp"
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
	err     error // of the constructor
}

// head has the keys that every topology takes.
type head struct {
	Seed *node.Seed `json:"seed,omitempty"`
}

type pattern interface {
	Name() string
	String() string
	check(units int) error
	build(units int, rng *rand.Rand) (*backend.Matrix, error)
}

// A scaled pattern may fix the scale of W.
type scaled interface{ ownScale() bool }

// prescaled is part of the patterns that always do.
type prescaled struct{}

func (prescaled) ownScale() bool { return true }

// patterns holds every pattern with its defaults.
var patterns = []pattern{
	Default().pattern, dense{}, Diagonals(10).pattern,
	ErdosRenyi(0.1).pattern, ConnectedErdosRenyi(0.1).pattern, Random(0.5).pattern,
	Complete().pattern, Regular(3).pattern,
	WattsStrogatz(6, 0.1).pattern, ConnectedWattsStrogatz(6, 0.1).pattern, NewmanWattsStrogatz(6, 0.1).pattern,
	BarabasiAlbert(1).pattern, KleinbergSmallWorld(2, 1).pattern,
	MultiCycle(3, 1).pattern, RingChord(0.5, 1).pattern, SimpleCycleJumps(1, 1, 0.5).pattern,
	Dendrocycle(0.5, 0.2).pattern, ChordDendrocycle(0.5, 0.2).pattern,
	SpectralCascade(1).pattern, Orthogonal(1).pattern, fastSpectral{}, zeros{},
	explicit{}, network{}, function{},
}

var errZero = errors.New("the topology is the zero value")

// Default returns Sparse(10).
func Default() Topology { return Sparse(10) }

// Seed returns t with a seed of its own in place of the reservoir's.
func (t Topology) Seed(seed int64) Topology {
	t.head.Seed = new(node.Seed(seed))
	return t
}

// OwnScale reports whether W is left as it is unless a spectral radius is given.
func (t Topology) OwnScale() bool {
	s, ok := t.pattern.(scaled)
	return ok && s.ownScale()
}

// Check reports a setting that does not suit the number of units.
func (t Topology) Check(units int) error {
	if t.pattern == nil {
		return errZero
	}
	if units < 1 || units > node.MaxWidth {
		return fmt.Errorf("units must be in [1, %d], not %d", node.MaxWidth, units)
	}
	return t.named(cmp.Or(t.err, t.pattern.check(units)))
}

// named adds the kind of t to an error.
func (t Topology) named(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("topology %q: %w", t.pattern.Name(), err)
}

// Build draws a new W, before any scaling to a spectral radius.
func (t Topology) Build(units int, seed node.Seed) (*backend.Matrix, error) {
	if err := t.Check(units); err != nil {
		return nil, err
	}
	if t.head.Seed != nil {
		seed = *t.head.Seed
	}
	w, err := t.pattern.build(units, seed.Stream("recurrent"))
	return w, t.named(err)
}

// String describes t in a few words.
func (t Topology) String() string { return fmt.Sprint(t.pattern) }

// MarshalJSON returns the form of t in a graph file.
func (t Topology) MarshalJSON() ([]byte, error) {
	if t.pattern == nil {
		return nil, errZero
	}
	if t.err != nil {
		return nil, t.named(t.err)
	}
	return strictjson.MarshalKind(t.head, t.pattern)
}

// UnmarshalJSON is the inverse of MarshalJSON.
func (t *Topology) UnmarshalJSON(data []byte) (err error) {
	*t = Topology{}
	if t.pattern, err = strictjson.UnmarshalKind(data, &t.head, patterns); err != nil {
		return fmt.Errorf("topology: %w", err)
	}
	return nil
}
