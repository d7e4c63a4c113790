package topology_test

import (
	"fmt"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/graph/topo"
	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/internal/modeltest"
	"github.com/echodag/echodag/reservoir/topology"
)

// Row v has the weights with which unit v reads the others.
func TestFixedPatterns(t *testing.T) {
	alternating := topology.RandomSigns(false)
	for _, c := range []struct {
		pattern topology.Topology
		rows    [][]float64
	}{
		{topology.Zeros(), [][]float64{{0, 0}, {0, 0}}},
		{topology.Complete(alternating), [][]float64{{0, -1, 1}, {-1, 0, -1}, {1, -1, 0}}},
		{topology.Complete(alternating, topology.Loops(true)), [][]float64{{1, -1, 1}, {-1, -1, -1}, {1, -1, 1}}},
		{topology.Regular(2, alternating, topology.Loops(true)), [][]float64{
			{1, -1, 0, 0, 1}, {-1, -1, -1, 0, 0}, {0, -1, 1, -1, 0}, {0, 0, -1, -1, -1}, {1, 0, 0, -1, 1},
		}},
		{topology.MultiCycle(2, 7), [][]float64{
			{0, 0, 7, 0, 0, 0}, {7, 0, 0, 0, 0, 0}, {0, 7, 0, 0, 0, 0},
			{0, 0, 0, 0, 0, 7}, {0, 0, 0, 7, 0, 0}, {0, 0, 0, 0, 7, 0},
		}},
		{topology.MultiCycle(2, 7), [][]float64{{7, 0}, {0, 7}}},
		{topology.RingChord(8, 0.5, 2, 1), [][]float64{
			{0, 4, 8, 0, 1}, {1, 0, 4, 8, 0}, {0, 1, 0, 4, 8}, {8, 0, 1, 0, 4}, {4, 8, 0, 1, 0},
		}},
		{topology.SimpleCycleJumps(2, 1, 5), [][]float64{
			{0, 0, 5, 0, 1}, {1, 0, 0, 0, 0}, {5, 1, 0, 0, 5}, {0, 0, 1, 0, 0}, {0, 0, 5, 1, 0},
		}},
		{topology.SimpleCycleJumps(1, 1, 5), [][]float64{{0, 5, 6}, {6, 0, 5}, {5, 6, 0}}},
		{topology.Dendrocycle(0.45, 0.55, topology.GroupWeights(2, 3, 4), topology.Chords(5, 1)), [][]float64{
			{0, 5, 0, 2, 0, 0, 0, 0, 0},
			{2, 0, 5, 0, 0, 0, 0, 0, 0},
			{0, 2, 0, 5, 0, 0, 0, 0, 0},
			{5, 0, 2, 0, 0, 0, 0, 0, 0},
			{3, 0, 0, 0, 0, 0, 0, 0, 0},
			{0, 0, 0, 0, 3, 0, 0, 0, 0},
			{0, 0, 0, 0, 0, 3, 0, 0, 0},
			{0, 0, 3, 0, 0, 0, 0, 0, 0},
			{0, 0, 0, 0, 0, 0, 0, 3, 0},
		}},
		{topology.Dendrocycle(0, 1), [][]float64{{0, 1, 0}, {1, 0, 0}, {1, 0, 0}}},
	} {
		n := len(c.rows)
		modeltest.Near(t, c.pattern.String(), build(t, c.pattern, n), mat.NewDense(n, n, slices.Concat(c.rows...)), 0)
	}
}

func TestRegularHasEqualDegrees(t *testing.T) {
	for _, c := range []struct{ units, k, degree int }{{40, 4, 4}, {40, 3, 3}, {41, 3, 2}, {40, 40, 39}, {41, 40, 40}} {
		for _, directed := range []bool{false, true} {
			w := build(t, topology.Regular(c.k, topology.Directed(directed)), c.units)
			signed(t, w, directed)
			in, out := degrees(w)
			each(t, fmt.Sprint("the degrees for ", c), append(in, out...), float64(c.degree), float64(c.degree))
			near(t, "the links past the neighbours", count(w, func(u, v int) bool {
				d := apart(u, v, c.units)
				return d > c.k/2 && 2*d != c.units
			}), 0, 0)
		}
	}
}

func TestDendrocycleHasADetachedAcyclicGroup(t *testing.T) {
	const units, first, pairs = 400, 280, 120 * 119 / 2
	inside := func(u, v int) bool { return min(u, v) >= first }
	for p, kind := range map[float64]func(c, d float64, opts ...topology.Option) topology.Topology{
		0.5: topology.Dendrocycle, 0.1: topology.ChordDendrocycle,
	} {
		w := build(t, kind(0.5, 0.2, topology.GroupWeights(1, 1, 3)), units)
		links := count(w, inside)
		near(t, "the density", links/pairs, p, 0.02)
		near(t, "the other links", count(w, all)-links, first, 0)
		near(t, "the links that touch the group", count(w, func(u, v int) bool { return max(u, v) >= first }), links, 0)
		near(t, "the sum of the weights", floats.Sum(w.Values), first+3*links, 0)
		near(t, "the share that points up", count(w, func(u, v int) bool { return inside(u, v) && u < v })/links, 0.5, 0.15)
		near(t, "the number of strong components", float64(len(topo.TarjanSCC(digraph(w)))), 1+units/2, 0)
	}
}

func TestSpectralCascadeSetsTheRadiusOfEachBlock(t *testing.T) {
	const blocks, r = 7, 0.8
	for _, loops := range []bool{false, true} {
		const units = blocks * (blocks + 1) / 2
		w := mat.DenseCopyOf(build(t, topology.SpectralCascade(r, topology.Loops(loops)), units))
		signs := mat.DenseCopyOf(build(t, topology.Complete(topology.RandomSigns(false), topology.Loops(loops)), units))
		want := mat.NewDense(units, units, nil)
		for i, target := range []float64{r, r * 5 / 7, r * 4 / 7, r * 3 / 7, r * 2 / 7, r / 7} {
			first, end := (i+1)*(i+2)/2, (i+2)*(i+3)/2
			block := signs.Slice(first, end, first, end)
			want.Slice(first, end, first, end).(*mat.Dense).Scale(target/radius(t, block), block)
		}
		modeltest.Near(t, "W", w, want, 1e-14)
	}
}
