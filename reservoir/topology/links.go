package topology

import (
	"math/rand/v2"
	"slices"
	"sort"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/reservoir/internal/bounds"
	"github.com/echodag/echodag/reservoir/internal/draw"
	"github.com/echodag/echodag/reservoir/internal/entries"
)

// links is W under construction. Links that coincide add up.
type links struct{ *entries.List }

// newLinks returns no links, with room for n.
func newLinks(units, n int) links { return links{entries.New(units, units, n)} }

// link adds u→v.
func (l links) link(u, v int, weight float64) { l.Add(v, u, weight) }

// checkLinks refuses more links than a parameter may hold. key is the setting
// that determines the links of each unit.
func checkLinks(units int, each float64, key string) error {
	return bounds.Count(float64(units)*each, "units or "+key)
}

// An adjacency is a graph without weights under construction.
type adjacency struct {
	linkRules

	// out[u] ascends and has each v with u→v. Where loops are not allowed it has u
	// as well, so that u is never free.
	out [][]int32
}

func newAdjacency(units int, rules linkRules) adjacency {
	a := adjacency{rules, make([][]int32, units)}
	if !rules.Loops {
		for u := range units {
			a.insert(u, u)
		}
	}
	return a
}

func (a adjacency) insert(u, v int) {
	if k, found := slices.BinarySearch(a.out[u], int32(v)); !found {
		a.out[u] = slices.Insert(a.out[u], k, int32(v))
	}
}

func (a adjacency) remove(u, v int) {
	if k, found := slices.BinarySearch(a.out[u], int32(v)); found {
		a.out[u] = slices.Delete(a.out[u], k, k+1)
	}
}

// join links u and v both ways.
func (a adjacency) join(u, v int) {
	a.insert(u, v)
	a.insert(v, u)
}

// link adds u→v, with v→u if the graph is undirected.
func (a adjacency) link(u, v int) {
	if a.insert(u, v); !a.Directed {
		a.insert(v, u)
	}
}

// unlink is the inverse of link.
func (a adjacency) unlink(u, v int) {
	if a.remove(u, v); !a.Directed {
		a.remove(v, u)
	}
}

// free draws a unit that u has no link to, if there is one.
func (a adjacency) free(u int, rng *rand.Rand) (v int, ok bool) {
	taken := a.out[u]
	if len(taken) == len(a.out) {
		return 0, false
	}
	rank := rng.IntN(len(a.out) - len(taken))
	// taken[k] − k units below taken[k] are free.
	return rank + sort.Search(len(taken), func(k int) bool { return int(taken[k])-k > rank }), true
}

// matrix returns W. It asks for the weight of an undirected link once.
func (a adjacency) matrix(weight func(u, v int) float64) *backend.Matrix {
	n := 0
	for _, targets := range a.out {
		n += len(targets)
	}
	l := newLinks(len(a.out), n)
	for u, targets := range a.out {
		for _, target := range targets {
			v := int(target)
			if v == u && !a.Loops || v < u && !a.Directed {
				continue
			}
			w := weight(u, v)
			if l.link(u, v, w); v != u && !a.Directed {
				l.link(v, u, w)
			}
		}
	}
	return l.Sparse()
}

// randomSigns returns weights of ±1.
func randomSigns(rng *rand.Rand) func(u, v int) float64 {
	return func(_, _ int) float64 { return draw.Sign(rng) }
}

// alternatingSigns is (−1)^(u+v), but (−1)^u on the diagonal.
func alternatingSigns(u, v int) float64 {
	if u == v {
		return draw.Parity(u)
	}
	return draw.Parity(u + v)
}
