package graph

import (
	"slices"

	"github.com/echodag/echodag/node"
)

// Inputs returns the inputs as they were declared.
func (g *Graph) Inputs() []Input { return slices.Clone(g.inputs) }

// Nodes returns the nodes as they were added, or as their file lists them.
func (g *Graph) Nodes() []Node { return slices.Clone(g.nodes) }

// Sorted returns the nodes so that each comes after those that it reads.
func (g *Graph) Sorted() []Node {
	nodes := make([]Node, len(g.order))
	for i, n := range g.order {
		nodes[i] = g.nodes[n]
	}
	return nodes
}

// Readouts returns the names of the nodes that are fitted to targets, in the
// order of Nodes.
func (g *Graph) Readouts() []string {
	var names []string
	for _, n := range g.nodes {
		if node.IsReadout(n.Kind) {
			names = append(names, n.Name)
		}
	}
	return names
}

// SeedOf returns the seed of a node's weights and noise.
func (g *Graph) SeedOf(n Node) node.Seed {
	switch {
	case n.Step.Seed == nil:
		return g.seed.Derive(n.Name)
	case n.Shares(): // or its noise would be the owner's
		return n.Step.Seed.Derive(n.Name)
	}
	return *n.Step.Seed
}

// Outputs returns the names of the results.
func (g *Graph) Outputs() []string { return slices.Clone(g.outputs) }

// Width returns the number of columns of the named value, or 0 if there is none.
func (g *Graph) Width(name string) int { return g.widths[name] }

// Feedback returns the edges that a forecast follows: those declared or, if
// there are none, the edge from output 0 to input 0, provided that the two
// are equally wide.
func (g *Graph) Feedback() []Edge {
	if len(g.feedback) == 0 && g.Err() == nil && g.widths[g.outputs[0]] == g.inputs[0].Width {
		return []Edge{{From: g.outputs[0], To: g.inputs[0].Name, Delay: 1}}
	}
	return slices.Clone(g.feedback)
}

// Drivers returns the names of the inputs that a forecast does not feed.
func (g *Graph) Drivers() []string {
	var names []string
	edges := g.Feedback()
	for _, in := range g.inputs {
		if !feeds(edges, in.Name) {
			names = append(names, in.Name)
		}
	}
	return names
}

func feeds(edges []Edge, input string) bool {
	return slices.ContainsFunc(edges, func(e Edge) bool { return e.To == input })
}

// NeedsData reports whether a run or a fit must be given the named input,
// because no declared edge feeds it.
func (g *Graph) NeedsData(input string) bool { return !feeds(g.feedback, input) }
