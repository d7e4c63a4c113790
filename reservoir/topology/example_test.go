package topology_test

import (
	"fmt"
	"log"

	"gonum.org/v1/gonum/graph/simple"
	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/compile"
	"github.com/echodag/echodag/graph"
	"github.com/echodag/echodag/reservoir"
	"github.com/echodag/echodag/reservoir/topology"
)

// Row v has the weights with which unit v reads the others.
func ExampleRingChord() {
	w, err := topology.RingChord(0.5, 1, 2).Build(5, 0)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(mat.Formatted(w))
	// Output:
	// ⎡  0    0  0.5    0    1⎤
	// ⎢  1    0    0  0.5    0⎥
	// ⎢  0    1    0    0  0.5⎥
	// ⎢0.5    0    1    0    0⎥
	// ⎣  0  0.5    0    1    0⎦
}

func ExampleGraph() {
	ring := simple.NewDirectedGraph()
	for i := range 3 {
		ring.SetEdge(simple.Edge{F: simple.Node(i), T: simple.Node((i + 1) % 3)})
	}
	g := graph.New()
	g.Output(g.Add("h", reservoir.ESN(3, reservoir.Topology(topology.Graph(ring))), g.Input("u", 1)))
	model, err := compile.Graph(g)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.1f\n", mat.Formatted(model.Param("h.recurrent")))
	// Output:
	// ⎡0.0  0.0  0.9⎤
	// ⎢0.9  0.0  0.0⎥
	// ⎣0.0  0.9  0.0⎦
}
