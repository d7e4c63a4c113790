package topology_test

import (
	"encoding/json"
	"math"
	"math/cmplx"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/graph/simple"
	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/compile"
	"github.com/echodag/echodag/graph"
	"github.com/echodag/echodag/internal/modeltest"
	"github.com/echodag/echodag/reservoir"
	"github.com/echodag/echodag/reservoir/topology"
)

func decode(settings string) (topology.Topology, error) {
	var pattern topology.Topology
	err := json.Unmarshal([]byte(`{"kind":`+settings+`}`), &pattern)
	return pattern, err
}

// parse reads a topology of a graph file, from the value of "kind" on.
func parse(t *testing.T, settings string) topology.Topology {
	t.Helper()
	pattern, err := decode(settings)
	modeltest.Check(t, err)
	return pattern
}

// reread returns pattern after a trip through a graph file, and the size of its text.
func reread(t *testing.T, pattern topology.Topology) (back topology.Topology, size int) {
	t.Helper()
	text, err := json.Marshal(pattern)
	modeltest.Check(t, err)
	modeltest.Check(t, json.Unmarshal(text, &back))
	return back, len(text)
}

func build(t *testing.T, pattern topology.Topology, units int) *backend.Matrix {
	t.Helper()
	w, err := pattern.Build(units, 1)
	modeltest.Check(t, err)
	modeltest.Check(t, w.Check())
	return w
}

// cell compiles a reservoir "h" of one input "u".
func cell(pattern topology.Topology, units int, opts ...reservoir.Option) (*compile.Model, error) {
	g := graph.New()
	g.Output(g.Add("h", reservoir.ESN(units, append(opts, reservoir.Topology(pattern))...), g.Input("u", 1)))
	return compile.Graph(g)
}

// degrees counts the links of each row and of each column.
func degrees(w *backend.Matrix) (in, out []float64) {
	in, out = make([]float64, w.Rows), make([]float64, w.Cols)
	for _, e := range w.Entries() {
		if e.Value != 0 {
			in[e.Row]++
			out[e.Col]++
		}
	}
	return in, out
}

// count returns the number of links u→v for which is holds.
func count(w *backend.Matrix, is func(u, v int) bool) (n float64) {
	for _, e := range w.Entries() {
		if e.Value != 0 && is(e.Col, e.Row) {
			n++
		}
	}
	return n
}

func all(_, _ int) bool  { return true }
func loop(u, v int) bool { return u == v }

// apart returns the distance of two units on a ring.
func apart(u, v, units int) int { return min((u-v+units)%units, (v-u+units)%units) }

// digraph returns the links of w, but for loops.
func digraph(w *backend.Matrix) *simple.DirectedGraph {
	g := simple.NewDirectedGraph()
	for i := range w.Rows {
		g.AddNode(simple.Node(i))
	}
	for _, e := range w.Entries() {
		if e.Row != e.Col {
			g.SetEdge(simple.Edge{F: simple.Node(e.Col), T: simple.Node(e.Row)})
		}
	}
	return g
}

// radius is the spectral radius by gonum's QR algorithm.
func radius(t *testing.T, w mat.Matrix) (r float64) {
	t.Helper()
	var eigen mat.Eigen
	if !eigen.Factorize(w, mat.EigenNone) {
		t.Fatal("gonum found no eigenvalues")
	}
	for _, z := range eigen.Values(nil) {
		r = max(r, cmplx.Abs(z))
	}
	return r
}

func near(t *testing.T, what string, got, want, tol float64) {
	t.Helper()
	if !(math.Abs(got-want) <= tol) {
		t.Errorf("%s is %v, want %v ± %v", what, got, want, tol)
	}
}

// each requires all values to lie in [low, high].
func each(t *testing.T, what string, values []float64, low, high float64) {
	t.Helper()
	if least, most := floats.Min(values), floats.Max(values); least < low || most > high {
		t.Errorf("%s range from %v to %v, want them in [%v, %v]", what, least, most, low, high)
	}
}

// signed requires weights of 1 and −1 in about equal numbers, and symmetry unless directed.
func signed(t *testing.T, w *backend.Matrix, directed bool) {
	t.Helper()
	links := count(w, all)
	near(t, "the number of weights of ±1", count(w, func(u, v int) bool { return math.Abs(w.At(v, u)) == 1 }), links, 0)
	near(t, "the sum of the weights", floats.Sum(w.Values), 0, 6*math.Sqrt(links))
	if uneven := count(w, func(u, v int) bool { return w.At(u, v) != w.At(v, u) }); (uneven > 0) != directed {
		t.Errorf("directed is %v, and %v links differ from their reverse", directed, uneven)
	}
}

func refused(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want an error with: %s", err, want)
	}
}
