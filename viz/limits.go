package viz

import (
	"fmt"

	"github.com/echodag/echodag/graph"
)

// Graphviz's time grows steeply with the edges' length, and
// it cannot be interrupted. On long paths it also overruns its stack of 64 KiB,
// unchecked, which spoils every later picture.
const (
	maxNodes  = 500  // with the inputs
	maxArea   = 5000 // nodes times layers
	maxLength = 1000 // of all edges together, in layers
)

// checkSize refuses a graph that is too large to lay out.
func checkSize(g *graph.Graph) error {
	nodes := len(g.Inputs()) + len(g.Nodes())
	if nodes > maxNodes {
		return fmt.Errorf("the graph is too large to draw: it has %d inputs and nodes, and the limit is %d", nodes, maxNodes)
	}
	switch layers, length := extent(g); {
	case nodes*layers > maxArea:
		return fmt.Errorf("the graph is too large to draw: it has %d inputs and nodes in %d layers, and the limit for so many is %d layers",
			nodes, layers, maxArea/nodes)
	case length > maxLength:
		return fmt.Errorf("the graph is too large to draw: its edges span %d layers in all, and the limit is %d", length, maxLength)
	}
	return nil
}

// extent returns the number of layers and the total length of the edges, with
// each node one layer below its lowest source.
func extent(g *graph.Graph) (layers, length int) {
	inputs := map[string]bool{}
	for _, in := range g.Inputs() {
		inputs[in.Name] = true
	}
	top := 0 // inputs that feed each other may stack up above the nodes
	for _, e := range g.Feedback() {
		if inputs[e.From] {
			top++
		}
	}
	layer, bottom := map[string]int{}, top
	for _, n := range g.Sorted() {
		own := top + 1
		for _, name := range n.In {
			own = max(own, layer[name]+1)
		}
		for _, name := range n.In {
			length += own - layer[name]
		}
		for _, name := range n.Out {
			layer[name] = own
		}
		bottom = max(bottom, own)
	}
	for _, e := range g.Feedback() {
		length += max(layer[e.From], 1)
	}
	return bottom + 1, length + len(g.Outputs())
}
