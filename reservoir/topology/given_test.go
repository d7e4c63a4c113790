package topology_test

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/graph/multi"
	"gonum.org/v1/gonum/graph/simple"
	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag"
	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/compile"
	"github.com/echodag/echodag/internal/modeltest"
	"github.com/echodag/echodag/reservoir"
	"github.com/echodag/echodag/reservoir/topology"
	"github.com/echodag/echodag/reservoir/weights"
)

func TestGraphsOfEverySort(t *testing.T) {
	a, b, c := simple.Node(-5), simple.Node(7), simple.Node(1<<40)
	directed, undirected := simple.NewWeightedDirectedGraph(9, 9), simple.NewWeightedUndirectedGraph(9, 9)
	plain, mutual, parallel := simple.NewDirectedGraph(), simple.NewUndirectedGraph(), multi.NewWeightedDirectedGraph()
	for _, e := range []simple.WeightedEdge{{F: c, T: a, W: 2}, {F: a, T: b, W: -3}} {
		directed.SetWeightedEdge(e)
		undirected.SetWeightedEdge(e)
		plain.SetEdge(e)
		mutual.SetEdge(e)
		parallel.SetWeightedLine(parallel.NewWeightedLine(e.F, e.T, e.W))
	}
	parallel.SetWeightedLine(parallel.NewWeightedLine(a, b, 7))
	parallel.SetWeightedLine(parallel.NewWeightedLine(c, c, 5))
	for i, c := range []struct {
		pattern topology.Topology
		want    []float64
		acyclic bool
	}{
		{topology.Graph(directed), []float64{0, 0, 2, -3, 0, 0, 0, 0, 0}, true},
		{topology.Graph(undirected), []float64{0, -3, 2, -3, 0, 0, 2, 0, 0}, false},
		{topology.Graph(plain), []float64{0, 0, 1, 1, 0, 0, 0, 0, 0}, true},
		{topology.Graph(mutual), []float64{0, 1, 1, 1, 0, 0, 1, 0, 0}, false},
		{topology.Graph(parallel), []float64{0, 0, 2, 4, 0, 0, 0, 0, 5}, false},
	} {
		directed.RemoveNode(7)
		want := mat.NewDense(3, 3, c.want)
		back, _ := reread(t, c.pattern)
		for _, pattern := range []topology.Topology{c.pattern, back} {
			modeltest.Near(t, fmt.Sprint("graph ", i), build(t, pattern, 3), want, 0)
			model, err := cell(pattern, 3)
			modeltest.Check(t, err)
			if w := model.Param("h.recurrent"); c.acyclic {
				modeltest.Near(t, "W without a cycle", w, want, 0)
			} else {
				near(t, "the radius", radius(t, w), 0.9, 1e-6)
			}
		}
	}
}

// ring returns a directed ring as a gonum graph.
func ring(n int) *simple.DirectedGraph {
	g := simple.NewDirectedGraph()
	for i := range n {
		g.SetEdge(simple.Edge{F: simple.Node(i), T: simple.Node((i + 1) % n)})
	}
	return g
}

func TestSparseStaysSparseInAFile(t *testing.T) {
	const n = 20_000
	shift := build(t, topology.MultiCycle(1, 1), n)
	model, err := cell(topology.MultiCycle(1, 1), n)
	modeltest.Check(t, err)
	ones := slices.Repeat([]float64{1}, n)
	for i, c := range []struct {
		pattern topology.Topology
		want    *backend.Matrix
	}{
		{topology.Graph(ring(n)), shift},
		{topology.Matrix(model.Param("h.recurrent").T()), shift.Transposed()},
		{topology.Matrix(mat.NewDiagDense(n, ones)), build(t, topology.MultiCycle(n, 1), n)},
		{topology.Matrix(mat.DenseCopyOf(build(t, topology.MultiCycle(1, 1), 300))), build(t, topology.MultiCycle(1, 1), 300)},
	} {
		back, size := reread(t, c.pattern)
		if size > 20*c.want.Rows || !reflect.DeepEqual(build(t, back, c.want.Rows), c.want) {
			t.Errorf("case %d takes %d bytes, or reads back as another matrix", i, size)
		}
	}
	if build(t, topology.Matrix(mat.NewDense(9, 9, nil)), 9).Sparse() {
		t.Error("a small dense matrix lost its zeros, which training may change")
	}
	w := build(t, parse(t, `"matrix","sparse":{"shape":[2,2],"rows":[1,0,1],"columns":[0,0,0],"values":[1,2,4]}`), 2)
	modeltest.Near(t, "the matrix", w, mat.NewDense(2, 2, []float64{2, 0, 5, 0}), 0)
}

func noise(n int, rng *rand.Rand) (mat.Matrix, error) { return modeltest.Noise(rng, n, n), nil }

func TestFuncIsSeededAndCopied(t *testing.T) {
	drawn := topology.Func("noise", noise)
	if w := build(t, drawn, 5); !mat.Equal(w, build(t, drawn, 5)) || mat.Equal(w, build(t, drawn.Seed(2), 5)) {
		t.Error("the seed does not determine the draw")
	}
	scalesTo(t, drawn, 0.9, 1e-6)

	kept := backend.Column([]float64{3})
	_, err := cell(topology.Func("kept", func(int, *rand.Rand) (mat.Matrix, error) { return kept, nil }), 1)
	modeltest.Check(t, err)
	near(t, "the function's own matrix, after scaling", kept.Values[0], 3, 0)
}

func TestModelsLoadWithoutTheirSources(t *testing.T) {
	reader := reservoir.FeedbackInit(weights.Func("mine", func(rows, cols int, rng *rand.Rand) (mat.Matrix, error) {
		return modeltest.Noise(rng, rows, cols), nil
	}))
	for want, pattern := range map[string]topology.Topology{
		`the Go function "<b>" is missing`:  topology.Func("<b>", noise),
		`the Go function "mine" is missing`: topology.Graph(ring(5)),
	} {
		var opts []reservoir.Option
		if strings.Contains(want, "mine") {
			opts = append(opts, reader)
		}
		model, err := cell(pattern, 5, opts...)
		modeltest.Check(t, err)
		var file bytes.Buffer
		modeltest.Check(t, model.Encode(&file))
		loaded, err := echodag.Load(&file)
		modeltest.Check(t, err)
		for _, name := range model.Params() {
			modeltest.Near(t, name, loaded.Param(name), model.Param(name), 0)
		}
		modeltest.Check(t, loaded.Encode(&file))
		_, err = compile.Graph(loaded.Graph())
		refused(t, err, want)
	}
}

func TestBadSources(t *testing.T) {
	returning := func(m mat.Matrix, err error) topology.Topology {
		return topology.Func("f", func(int, *rand.Rand) (mat.Matrix, error) { return m, err })
	}
	infinite := simple.NewWeightedDirectedGraph(0, 0)
	infinite.SetWeightedEdge(simple.WeightedEdge{F: simple.Node(4), T: simple.Node(8), W: math.Inf(1)})
	const list = `"matrix","sparse":{"shape":`
	for want, pattern := range map[string]topology.Topology{
		"the function is nil":                      topology.Func("f", nil),
		`"f": panic: oops`:                         topology.Func("f", func(int, *rand.Rand) (mat.Matrix, error) { panic("oops") }),
		`"f": no luck`:                             returning(nil, errors.New("no luck")),
		"returned a 0×0 matrix, want 2×2":          returning((*mat.Dense)(nil), nil),
		"returned a 2×3 matrix, want 2×2":          returning(mat.NewDense(2, 3, nil), nil),
		"row 1, column 1 is NaN":                   returning(mat.NewDiagDense(2, []float64{1, math.NaN()}), nil),
		"the graph is nil":                         topology.Graph(nil),
		"nil pointer":                              topology.Graph((*simple.DirectedGraph)(nil)),
		"the graph has 3 nodes for 2 units":        topology.Graph(ring(3)),
		"the edge from node 4 to 8 weighs +Inf":    topology.Graph(infinite),
		"from has 1 nodes, and to has 0":           parse(t, `"graph","nodes":2,"from":[0]`),
		"weights has 2 values for 1 links":         parse(t, `"graph","nodes":2,"from":[0],"to":[1],"weights":[1,2]`),
		"from and to must be in [0, 1]":            parse(t, `"graph","nodes":2,"from":[0],"to":[2]`),
		"its 7 links were too many":                parse(t, `"graph","nodes":2,"omitted_links":7`),
		"give values or sparse, not both":          parse(t, list+`[2,2]},"values":[[1]]`),
		"the matrix has shape [2], want [2 2]":     parse(t, list+`[2]}`),
		"sparse has 1 rows and 0 columns":          parse(t, list+`[2,2],"rows":[0],"values":[1]}`),
		"row -1, column 0 lies outside a 2×2 matr": parse(t, list+`[2,2],"rows":[-1],"columns":[0],"values":[1]}`),
	} {
		_, err := cell(pattern, 2)
		refused(t, err, want)
	}
}
