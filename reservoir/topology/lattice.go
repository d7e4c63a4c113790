package topology

import (
	"cmp"
	"fmt"
	"math/rand/v2"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/reservoir/internal/bounds"
)

// lattice returns a ring on which each unit is joined to the given number of
// neighbours on each side.
func lattice(units, reach int, rules linkRules) adjacency {
	a := newAdjacency(units, rules)
	for u := range units {
		for o := 1; o <= reach; o++ {
			a.join(u, (u+o)%units)
		}
	}
	return a
}

// Regular is a ring on which each unit is linked both ways to ⌊k/2⌋ neighbours on
// each side. An odd k adds the opposite unit if N is even, so the degree is k
// wherever a graph can have it. It takes [Directed] (off), which signs each
// direction on its own, [Loops] (off) and [RandomSigns] (on).
func Regular(k int, opts ...Option) Topology {
	r := regular{K: k, signs: signs{true}}
	err := slots{directed: &r.Directed, loops: &r.Loops, random: &r.Random}.apply(opts)
	return Topology{pattern: r, err: err}
}

type regular struct {
	K int `json:"k"`
	linkRules
	signs
}

func (regular) Name() string { return "regular" }

func (r regular) String() string { return fmt.Sprintf("regular, k = %d", r.K) }

func (r regular) check(units int) error {
	return cmp.Or(bounds.Between("k", r.K, 0, units-units%2, units), checkLinks(units, float64(r.K)+1, "k"))
}

func (r regular) build(units int, rng *rand.Rand) (*backend.Matrix, error) {
	a := lattice(units, r.K/2, r.linkRules)
	for u := range units {
		if r.K%2 == 1 && units%2 == 0 {
			a.insert(u, (u+units/2)%units)
		}
		if r.Loops {
			a.insert(u, u)
		}
	}
	return a.matrix(r.weights(rng)), nil
}

// WattsStrogatz is a ring on which each unit is linked to ⌈k/2⌉ neighbours on each
// side. With probability p a link then keeps its source and moves to a random unit
// that this source has no link to. It takes [Directed] and [Loops], both off.
func WattsStrogatz(k int, p float64, opts ...Option) Topology {
	w := wattsStrogatz{K: k, P: p}
	err := w.slots().apply(opts)
	return Topology{pattern: w, err: err}
}

type wattsStrogatz struct {
	K int     `json:"k"`
	P float64 `json:"p"`
	linkRules
}

func (wattsStrogatz) Name() string { return "watts_strogatz" }

func (w wattsStrogatz) String() string {
	return fmt.Sprintf("Watts–Strogatz, k = %d, p = %.3g", w.K, w.P)
}

func (w wattsStrogatz) check(units int) error {
	return cmp.Or(bounds.Between("k", w.K, 0, units-1, units), bounds.Probability("p", w.P),
		checkLinks(units, float64(w.K+w.K%2), "k"))
}

func (w wattsStrogatz) build(units int, rng *rand.Rand) (*backend.Matrix, error) {
	return w.shortcuts(units, rng, adjacency.unlink), nil
}

// shortcuts gives each link u→v of the ring a shortcut from u with probability P,
// and then calls retire for it.
func (w wattsStrogatz) shortcuts(units int, rng *rand.Rand, retire func(a adjacency, u, v int)) *backend.Matrix {
	reach := (w.K + 1) / 2
	a := lattice(units, reach, w.linkRules)
	try := func(u, v int) {
		if rng.Float64() >= w.P {
			return
		}
		if target, ok := a.free(u, rng); ok {
			a.link(u, target)
			retire(a, u, v)
		}
	}
	for u := range units {
		for o := 1; o <= reach; o++ {
			if 2*o == units && 2*u >= units { // the opposite unit came first
				continue
			}
			v := (u + o) % units
			if try(u, v); w.Directed {
				try(v, u)
			}
		}
	}
	return a.matrix(randomSigns(rng))
}

// NewmanWattsStrogatz is [WattsStrogatz], but the old link stays beside the new one.
func NewmanWattsStrogatz(k int, p float64, opts ...Option) Topology {
	n := newman{wattsStrogatz{K: k, P: p}}
	err := n.slots().apply(opts)
	return Topology{pattern: n, err: err}
}

type newman struct{ wattsStrogatz }

func (newman) Name() string { return "newman_watts_strogatz" }

func (n newman) String() string { return "Newman–" + n.wattsStrogatz.String() }

func (n newman) check(units int) error {
	return cmp.Or(n.wattsStrogatz.check(units), checkLinks(units, min(float64(n.K+n.K%2)*(1+n.P), float64(units)), "k"))
}

func (n newman) build(units int, rng *rand.Rand) (*backend.Matrix, error) {
	return n.shortcuts(units, rng, func(adjacency, int, int) {}), nil
}
