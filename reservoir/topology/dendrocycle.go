package topology

import (
	"cmp"
	"fmt"
	"math/rand/v2"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/internal/ints"
	"github.com/echodag/echodag/reservoir/internal/bounds"
	"github.com/echodag/echodag/reservoir/internal/draw"
)

// Dendrocycle has three groups of units. The first C = max(2, round(cN)) are the
// core, a directed ring. The next D = round(dN) form about √D chains that lead out
// of the core at even spacing. The rest are detached: in a random order, each reads
// each earlier one with probability 0.5. It takes [Chords] and [GroupWeights].
func Dendrocycle(c, d float64, opts ...Option) Topology {
	t := dendrocycle{c, d, groupWeights{1, 1, 1}, chords{W: 0.5, Decay: 1}}
	err := slots{chords: &t.chords, groups: &t.groupWeights}.apply(opts)
	return Topology{pattern: t, err: err}
}

// ChordDendrocycle is [Dendrocycle] with c > 0 and a probability of 0.1.
func ChordDendrocycle(c, d float64, opts ...Option) Topology {
	t := Dendrocycle(c, d, opts...)
	t.pattern = chordDendrocycle{t.pattern.(dendrocycle)}
	return t
}

// The probabilities of a link in the detached group.
const (
	dendrocycleDensity      = 0.5
	chordDendrocycleDensity = 0.1
)

type groupWeights struct {
	Core      float64 `json:"core_weight"`
	Dendritic float64 `json:"dendritic_weight"`
	Quiescent float64 `json:"quiescent_weight"`
}

type dendrocycle struct {
	C float64 `json:"c"`
	D float64 `json:"d"`
	groupWeights
	chords
}

func (dendrocycle) Name() string { return "dendrocycle" }

func (t dendrocycle) String() string { return fmt.Sprintf("dendrocycle, c = %.3g, d = %.3g", t.C, t.D) }

func (t dendrocycle) check(units int) error { return t.checkAt(units, dendrocycleDensity) }

func (t dendrocycle) build(units int, rng *rand.Rand) (*backend.Matrix, error) {
	return t.buildAt(units, dendrocycleDensity, rng), nil
}

// groups returns the size of each group.
func (t dendrocycle) groups(units int) (core, dendritic, quiescent int) {
	core = max(2, draw.Share(t.C, units))
	dendritic = min(draw.Share(t.D, units), units-core)
	return core, dendritic, units - core - dendritic
}

// expected returns the mean number of links.
func (t dendrocycle) expected(units int, density float64) float64 {
	core, dendritic, quiescent := t.groups(units)
	return float64(core)*float64(1+len(t.Lags)) + float64(dendritic) + density*float64(quiescent)*float64(quiescent)/2
}

func (t dendrocycle) checkAt(units int, density float64) error {
	core, _, _ := t.groups(units)
	return cmp.Or(
		bounds.AtLeast("units", units, 2),
		bounds.Probability("c", t.C), bounds.Probability("d", t.D),
		bounds.Require(t.C+t.D <= 1, "c + d", "at most 1", t.C+t.D),
		bounds.Finite("core_weight", t.Core), bounds.Finite("dendritic_weight", t.Dendritic),
		bounds.Finite("quiescent_weight", t.Quiescent), t.checkRing(core),
		bounds.Count(t.expected(units, density), "units, or raise c or d"))
}

func (t dendrocycle) buildAt(units int, density float64, rng *rand.Rand) *backend.Matrix {
	core, dendritic, quiescent := t.groups(units)
	l := newLinks(units, int(t.expected(units, density))+2*quiescent)
	t.addRing(l, core, t.Core)

	next, chains := core, min(core, max(1, root(dendritic)))
	for j := range chains {
		from := int(int64(j) * int64(core) / int64(chains))
		for range ints.CeilDiv(dendritic-j, chains) {
			l.link(from, next, t.Dendritic)
			from, next = next, next+1
		}
	}

	order := rng.Perm(quiescent)
	for k, v := range order {
		for _, u := range order[:k] {
			if rng.Float64() < density {
				l.link(next+u, next+v, t.Quiescent)
			}
		}
	}
	return l.Sparse()
}

type chordDendrocycle struct{ dendrocycle }

func (chordDendrocycle) Name() string { return "chord_dendrocycle" }

func (t chordDendrocycle) String() string { return "chord " + t.dendrocycle.String() }

func (t chordDendrocycle) check(units int) error {
	return cmp.Or(bounds.Fraction("c", t.C), t.checkAt(units, chordDendrocycleDensity))
}

func (t chordDendrocycle) build(units int, rng *rand.Rand) (*backend.Matrix, error) {
	return t.buildAt(units, chordDendrocycleDensity, rng), nil
}
