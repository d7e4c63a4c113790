package topology

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/graph"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/internal/safely"
	"github.com/echodag/echodag/reservoir/internal/bounds"
	"github.com/echodag/echodag/reservoir/internal/spectral"
)

// maxWritten is the most links of a graph that go into a graph file. More could
// overflow the metadata of a model file, which stores W anyway.
const maxWritten = 2_000_000

// Graph takes a copy of the links of g, which has a node for each unit. Units are
// in the order of the nodes' IDs. An edge u→v sets W[v][u] to its weight if g is a
// [graph.Weighted], and to 1 if not; an undirected edge sets both entries. The
// reservoir then scales W, unless g has no cycle.
//
// A graph file lists up to two million links. Beyond that it is as with [Func]: a
// saved model loads, but its graph cannot draw new weights.
func Graph(g graph.Graph) Topology {
	if g == nil {
		return Topology{pattern: network{}, err: errors.New("the graph is nil")}
	}
	var n network
	err := safely.Do(func() (err error) {
		n, err = copyGraph(g)
		return err
	})
	return Topology{pattern: n, err: err}
}

// A network is a list of links. Weights is empty if all are 1.
type network struct {
	Nodes   int       `json:"nodes"`
	From    []int32   `json:"from,omitempty"`
	To      []int32   `json:"to,omitempty"`
	Weights []float64 `json:"weights,omitempty"`
	Omitted int       `json:"omitted_links,omitempty"`
}

func copyGraph(g graph.Graph) (network, error) {
	ids := sortedIDs(g.Nodes())
	n := network{Nodes: len(ids)}
	weighted, _ := g.(graph.Weighted)
	for u, from := range ids {
		for _, to := range sortedIDs(g.From(from)) {
			v, ok := slices.BinarySearch(ids, to)
			if !ok {
				return n, fmt.Errorf("an edge leads from node %d to %d, which is not a node of the graph", from, to)
			}
			n.From, n.To = append(n.From, int32(u)), append(n.To, int32(v))
			if weighted != nil {
				w := weighted.WeightedEdge(from, to).Weight()
				if math.IsNaN(w) || math.IsInf(w, 0) {
					return n, fmt.Errorf("the edge from node %d to %d weighs %v", from, to, w)
				}
				n.Weights = append(n.Weights, w)
			}
		}
		if err := bounds.Count(float64(len(n.From)), "the number of edges"); err != nil {
			return n, err
		}
	}
	return n, nil
}

func sortedIDs(nodes graph.Nodes) (ids []int64) {
	for nodes.Next() {
		ids = append(ids, nodes.Node().ID())
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

func (network) Name() string { return "graph" }

func (n network) String() string { return fmt.Sprintf("given graph, %d links", len(n.From)+n.Omitted) }

func (n network) MarshalJSON() ([]byte, error) {
	type plain network
	if len(n.From) > maxWritten {
		n = network{Nodes: n.Nodes, Omitted: len(n.From)}
	}
	return json.Marshal(plain(n))
}

func (n network) ownScale() bool {
	w, err := Topology{pattern: n}.Build(n.Nodes, 0)
	return err == nil && spectral.Acyclic(w)
}

func (n network) check(units int) error {
	switch {
	case n.Nodes != units:
		return fmt.Errorf("the graph has %d nodes for %d units", n.Nodes, units)
	case len(n.To) != len(n.From):
		return fmt.Errorf("from has %d nodes, and to has %d", len(n.From), len(n.To))
	case len(n.Weights) != 0 && len(n.Weights) != len(n.From):
		return fmt.Errorf("weights has %d values for %d links", len(n.Weights), len(n.From))
	}
	for k, u := range n.From {
		if v := n.To[k]; min(u, v) < 0 || int(max(u, v)) >= units {
			return fmt.Errorf("from and to must be in [0, %d], not %d and %d", units-1, u, v)
		}
	}
	return nil
}

func (n network) build(units int, _ *rand.Rand) (*backend.Matrix, error) {
	if n.Omitted != 0 {
		return nil, fmt.Errorf("its %d links were too many for a graph file; "+
			"build this graph in Go, or load a model that was saved from it", n.Omitted)
	}
	l := newLinks(units, len(n.From))
	for k, u := range n.From {
		weight := 1.0
		if len(n.Weights) > 0 {
			weight = n.Weights[k]
		}
		l.link(int(u), int(n.To[k]), weight)
	}
	return l.Sparse(), nil
}
