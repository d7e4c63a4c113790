package topology_test

import (
	"fmt"
	"math"
	"runtime"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/graph/topo"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/echodag/echodag/internal/modeltest"
	"github.com/echodag/echodag/reservoir/topology"
)

func TestSparseReadsDistinctUniformUnits(t *testing.T) {
	w := build(t, topology.Sparse(10), 20000)
	in, out := degrees(w)
	near(t, "the mean in-degree", stat.Mean(in, nil), 10, 0)
	near(t, "the variance of the in-degree", stat.Variance(in, nil), 0, 0)
	near(t, "the variance of the out-degree", stat.Variance(out, nil), 10, 0.5)
	near(t, "the mean weight", stat.Mean(w.Values, nil), 0, 0.01)
	near(t, "the variance of the weights", stat.Variance(w.Values, nil), 1.0/3, 0.01)
	near(t, "the links of 4 units", float64(len(build(t, topology.Sparse(10), 4).Values)), 16, 0)
}

func TestErdosRenyiDegreesAreBinomial(t *testing.T) {
	for units, p := range map[int]float64{1000: 0.3, 1024: 0.1, 20000: 4e-4} {
		for _, directed := range []bool{true, false} {
			w := build(t, topology.ErdosRenyi(p, topology.Directed(directed)), units)
			mean := p * float64(units)
			in, out := degrees(w)
			for _, d := range [][]float64{in, out} {
				near(t, "the mean degree", stat.Mean(d, nil), mean, 0.015*mean)
				near(t, "the variance of the degree", stat.Variance(d, nil), mean*(1-p), 0.2*mean*(1-p))
			}
			near(t, "the mean weight", stat.Mean(w.Values, nil), 0, 0.02)
			near(t, "the mean square weight", stat.MomentAbout(2, w.Values, 0, nil), 1, 0)
		}
	}
}

func TestErdosRenyiOptions(t *testing.T) {
	for _, directed := range []bool{true, false} {
		for loops, links := range map[bool]int{true: 64, false: 56} {
			w := build(t, topology.ErdosRenyi(1, topology.Directed(directed), topology.Loops(loops)), 8)
			if len(w.Values) != links || (w.At(3, 3) != 0) != loops || mat.Equal(w, w.T()) == directed {
				t.Errorf("directed %v, loops %v:\n%v", directed, loops, mat.Formatted(w))
			}
		}
	}
}

func TestDiagonalsShareTheirOffsets(t *testing.T) {
	for units, links := range map[int]int{500: 10, 7: 7} {
		w, offsets := build(t, topology.Diagonals(10), units), map[int]int{}
		for _, e := range w.Entries() {
			offsets[(e.Col-e.Row+units)%units]++
		}
		near(t, "the number of offsets", float64(len(offsets)), float64(links), 0)
		near(t, "the number of links", count(w, all), float64(units*links), 0)
		each(t, "the weights", w.Values, -1, 1)
	}
}

func TestRandomHasAnExactCount(t *testing.T) {
	for _, c := range []struct {
		units          int
		density, links float64
	}{{3, 0.5, 4}, {5, 0.3, 8}, {10, 0, 0}, {10, 1, 100}, {100_000, 1e-6, 10_000}} {
		near(t, "the number of links", count(build(t, topology.Random(c.density), c.units), all), c.links, 0)
	}
}

func TestConnectedDrawsAreConnected(t *testing.T) {
	const units = 30
	p, loose := math.Log(units)/units, []topology.Option{topology.Directed(false), topology.Loops(false)}
	for plain, joined := range map[topology.Topology]topology.Topology{
		topology.ErdosRenyi(p, loose...): topology.ConnectedErdosRenyi(p, loose...),
		topology.WattsStrogatz(2, 1):     topology.ConnectedWattsStrogatz(2, 1, loose...),
	} {
		parts := func(pattern topology.Topology) (extra int) {
			for seed := range int64(20) {
				extra += len(topo.TarjanSCC(digraph(build(t, pattern.Seed(seed), units)))) - 1
			}
			return extra
		}
		if parts(plain) == 0 || parts(joined) > 0 {
			t.Errorf("%v has %d stray parts, and the plain kind %d", joined, parts(joined), parts(plain))
		}
	}
	// One link joins two units, whichever way it points.
	single := 0
	for seed := range int64(20) {
		w := build(t, topology.ConnectedErdosRenyi(0.4, topology.Loops(false)).Seed(seed), 2)
		each(t, "the links", []float64{count(w, all)}, 1, 2)
		single += 2 - len(w.Values)
	}
	if single == 0 {
		t.Error("weakly connected draws were rejected")
	}
	_, err := topology.ConnectedWattsStrogatz(0, 0).Build(units, 0)
	refused(t, err, "none of 100 draws was connected; raise k")
}

func TestWattsStrogatzMovesOrAddsLinks(t *testing.T) {
	const units, k, p = 1000, 6, 0.2
	onRing := func(u, v int) bool { return u != v && apart(u, v, units) <= k/2 }
	for _, directed := range []bool{false, true} {
		w := build(t, topology.WattsStrogatz(k-1, p, topology.Directed(directed)), units)
		signed(t, w, directed)
		near(t, "the number of links", count(w, all), units*k, 0)
		near(t, "the share that stayed", count(w, onRing)/(units*k), 1-p, 0.03)
		near(t, "the number of loops", count(w, loop), 0, 0)
		if _, out := degrees(w); directed {
			each(t, "the out-degrees", out, k, k)
		} else {
			each(t, "the degrees", out, k/2, 3*k)
		}

		w = build(t, topology.NewmanWattsStrogatz(k, p, topology.Directed(directed)), units)
		signed(t, w, directed)
		near(t, "the links on the ring", count(w, onRing), units*k, 0)
		near(t, "the share that was added", count(w, all)/(units*k), 1+p, 0.03)
	}
	// In a complete graph a link has nowhere to go but to its own source.
	near(t, "the links of 8 units", count(build(t, topology.WattsStrogatz(7, 1), 8), all), 56, 0)
	w := build(t, topology.NewmanWattsStrogatz(7, 1, topology.Loops(true), topology.Directed(true)), 8)
	near(t, "the links of 8 units with loops", count(w, all), 64, 0)
}

func TestBarabasiAlbertIsScaleFree(t *testing.T) {
	const units = 10_000
	for m, directed := range map[float64]bool{1: false, 3: true} {
		w := build(t, topology.BarabasiAlbert(int(m), topology.Directed(directed)), units)
		signed(t, w, directed)
		in, out := degrees(w)
		if !slices.Equal(in, out) {
			t.Error("some links go one way")
		}
		near(t, "the number of links", count(w, all), m*(m-1)+2*m*(units-m), 0)
		near(t, "the links of the clique", count(w, func(u, v int) bool { return max(u, v) < int(m) }), m*(m-1), 0)
		for _, k := range []float64{m, 2 * m, 10 * m} {
			want := m * (m + 1) / (k * (k + 1))
			got := float64(floats.Count(func(d float64) bool { return d >= k }, in)) / units
			near(t, fmt.Sprint("the share of degrees from ", k), got, want, 4*math.Sqrt(want*(1-want)/units))
		}
	}
	near(t, "the links at the largest m", count(build(t, topology.BarabasiAlbert(7), 8), all), 56, 0)
}

func TestKleinbergLinksFallWithDistance(t *testing.T) {
	const side, units = 50, 50 * 50
	distance := func(u, v int) int { return apart(u/side, v/side, side) + apart(u%side, v%side, side) }
	for _, q := range []float64{-1, 0, 2, 3.5, 150} {
		w := build(t, topology.KleinbergSmallWorld(q, 1, topology.Directed(true), topology.Weighted(1.5)), units)
		_, out := degrees(w)
		each(t, "the out-degrees", out, 5, 5)
		near(t, "the links of the grid", count(w, func(u, v int) bool { return distance(u, v) == 1 }), 4*units, 0)
		near(t, "the links of another weight", count(w, func(u, v int) bool {
			return math.Abs(math.Abs(w.At(v, u))/math.Pow(float64(distance(u, v)), 1.5)-1) > 1e-14
		}), 0, 0)
		for _, reach := range []int{2, 8, 30} {
			var within, total float64
			for v := range units {
				if d := distance(0, v); d > 1 {
					if total += math.Pow(float64(d), -q); d <= reach {
						within += math.Pow(float64(d), -q)
					}
				}
			}
			got := count(w, func(u, v int) bool { return distance(u, v) <= reach })/units - 4
			near(t, fmt.Sprintf("for q = %v the share within %d", q, reach), got, within/total, 0.04)
		}
	}
	w := build(t, topology.KleinbergSmallWorld(2, 3), units)
	signed(t, w, false)
	near(t, "the number of links", count(w, all), (4+2*3)*units, 0)
	for _, n := range []float64{1, 4, 9, 25} {
		near(t, "the links for a large k", count(build(t, topology.KleinbergSmallWorld(2, 99), int(n)), all), n*(n-1), 0)
	}
}

func TestDenseDraws(t *testing.T) {
	const units = 150
	for a, pattern := range map[float64]topology.Topology{
		1: topology.Dense(), 0.5 * math.Sqrt(3.0/units): topology.FastSpectralInitialization(0.5),
	} {
		w := build(t, pattern, units)
		each(t, "the weights", w.Values, -a, a)
		near(t, "the mean square weight", stat.MomentAbout(2, w.Values, 0, nil)/(a*a), 1.0/3, 0.01)
	}
	for loops, links := range map[bool]float64{false: units * (units - 1), true: units * units} {
		w := build(t, topology.Complete(topology.Loops(loops)), units)
		signed(t, w, false)
		near(t, "the number of links", count(w, all), links, 0)
	}
}

func TestOrthogonalIsUniform(t *testing.T) {
	for _, units := range []int{1, 2, 4, 5, 67} {
		w := build(t, topology.Orthogonal(0.5), units)
		var square mat.Dense
		square.Mul(w, w.T())
		modeltest.Near(t, "WWᵀ", &square, mat.NewDiagDense(units, slices.Repeat([]float64{0.25}, units)), 1e-14)
	}
	// Under the uniform measure the trace has mean 0 and variance 1, and both
	// determinants are as likely. Without the signs of R none of this holds.
	var traces, determinants []float64
	for seed := range int64(2000) {
		w := mat.DenseCopyOf(build(t, topology.Orthogonal(1).Seed(seed), 6))
		traces, determinants = append(traces, w.Trace()), append(determinants, mat.Det(w))
	}
	near(t, "the mean trace", stat.Mean(traces, nil), 0, 0.09)
	near(t, "the variance of the trace", stat.Variance(traces, nil), 1, 0.13)
	near(t, "the mean determinant", stat.Mean(determinants, nil), 0, 0.09)

	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	alone := build(t, topology.Orthogonal(1), 30)
	runtime.GOMAXPROCS(3)
	modeltest.Near(t, "W on three threads", build(t, topology.Orthogonal(1), 30), alone, 0)
}
