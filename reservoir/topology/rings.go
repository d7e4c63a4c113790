package topology

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/reservoir/internal/bounds"
)

// ring adds i→i+step on the ring of the given size that starts at unit first.
func (l links) ring(first, size, step int, weight float64) {
	for i := range size {
		l.link(first+i, first+(i+step+size)%size, weight)
	}
}

// MultiCycle is k directed rings i→i+1 on consecutive blocks, so k must divide N.
// It keeps its own scale: the spectral radius is |weight|.
func MultiCycle(k int, weight float64) Topology {
	return Topology{pattern: multiCycle{K: k, Weight: weight}}
}

type multiCycle struct {
	prescaled
	K      int     `json:"k"`
	Weight float64 `json:"weight"`
}

func (multiCycle) Name() string { return "multi_cycle" }

func (m multiCycle) String() string { return fmt.Sprintf("cycles, k = %d", m.K) }

func (m multiCycle) check(units int) error {
	return cmp.Or(
		bounds.Require(m.K > 0 && units%m.K == 0, "k", fmt.Sprintf("a divisor of the %d units", units), m.K),
		bounds.Finite("weight", m.Weight))
}

func (m multiCycle) build(units int, _ *rand.Rand) (*backend.Matrix, error) {
	l, size := newLinks(units, units), units/m.K
	for first := 0; first < units; first += size {
		l.ring(first, size, 1, m.Weight)
	}
	return l.Sparse(), nil
}

// RingChord is a ring i→i+1 of weight 1, with chords i→i−lags[j] of weight
// w·decay^j. Lags lie in 1…N/2, and the default is the single lag 1. It keeps its
// own scale.
func RingChord(w, decay float64, lags ...int) Topology {
	return Topology{pattern: ringChord{chords: newChords(w, decay, lags)}}
}

type chords struct {
	Lags  []int   `json:"lags,omitempty"`
	W     float64 `json:"w"`
	Decay float64 `json:"decay"`
}

func newChords(w, decay float64, lags []int) chords {
	if len(lags) == 0 {
		lags = []int{1}
	}
	return chords{slices.Clone(lags), w, decay}
}

// checkRing reports a setting that does not suit a ring of the given size.
func (c chords) checkRing(size int) error {
	for _, lag := range c.Lags {
		if lag < 1 || lag > size/2 {
			return fmt.Errorf("lags must be in [1, %d] on a ring of %d units, not %d", size/2, size, lag)
		}
	}
	return cmp.Or(bounds.Finite("w", c.W), bounds.Fraction("decay", c.Decay),
		checkLinks(size, float64(1+len(c.Lags)), "the number of lags"))
}

// addRing adds a ring of the given weight on the first units, with its chords.
func (c chords) addRing(l links, size int, weight float64) {
	l.ring(0, size, 1, weight)
	w := c.W
	for _, lag := range c.Lags {
		l.ring(0, size, -lag, w)
		w *= c.Decay
	}
}

type ringChord struct {
	prescaled
	chords
}

func (ringChord) Name() string { return "ring_chord" }

func (r ringChord) String() string { return fmt.Sprintf("ring with chords, w = %.3g", r.W) }

func (r ringChord) check(units int) error {
	if len(r.Lags) == 0 {
		return errors.New("lags is empty")
	}
	return cmp.Or(bounds.AtLeast("units", units, 3), r.checkRing(units))
}

func (r ringChord) build(units int, _ *rand.Rand) (*backend.Matrix, error) {
	l := newLinks(units, units*(1+len(r.Lags)))
	r.addRing(l, units, 1)
	return l.Sparse(), nil
}

// SimpleCycleJumps is a ring i→i+1 of weight rc, with links i↔i+jump of weight rl
// for i = 0, jump, 2·jump, … as long as i+jump ≤ N. Links that coincide add up. It
// keeps its own scale.
func SimpleCycleJumps(jump int, rc, rl float64) Topology {
	return Topology{pattern: cycleJumps{Jump: jump, RC: rc, RL: rl}}
}

type cycleJumps struct {
	prescaled
	Jump int     `json:"jump"`
	RC   float64 `json:"rc"`
	RL   float64 `json:"rl"`
}

func (cycleJumps) Name() string { return "simple_cycle_jumps" }

func (c cycleJumps) String() string { return fmt.Sprintf("cycle with jumps of %d", c.Jump) }

func (c cycleJumps) check(int) error {
	return cmp.Or(bounds.AtLeast("jump", c.Jump, 1), bounds.Finite("rc", c.RC), bounds.Finite("rl", c.RL))
}

func (c cycleJumps) build(units int, _ *rand.Rand) (*backend.Matrix, error) {
	l := newLinks(units, units+2*(units/c.Jump))
	l.ring(0, units, 1, c.RC)
	for i := 0; i < units-units%c.Jump; i += c.Jump {
		l.link(i, (i+c.Jump)%units, c.RL)
		l.link((i+c.Jump)%units, i, c.RL)
	}
	return l.Sparse(), nil
}
