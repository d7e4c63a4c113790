package topology_test

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/reservoir/topology"
)

func build(t *testing.T, pattern topology.Topology, units int) *backend.Matrix {
	t.Helper()
	w, err := pattern.Build(units, 1)
	if err == nil {
		err = w.Check()
	}
	if err != nil {
		t.Fatal(err)
	}
	return w
}

// degrees counts the links of each row and of each column.
func degrees(w *backend.Matrix) (in, out []float64) {
	in, out = make([]float64, w.Rows), make([]float64, w.Cols)
	for _, e := range w.Entries() {
		in[e.Row]++
		out[e.Col]++
	}
	return in, out
}

func near(t *testing.T, what string, got, want, tol float64) {
	t.Helper()
	if !(math.Abs(got-want) <= tol) {
		t.Errorf("%s is %v, want %v ± %v", what, got, want, tol)
	}
}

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
