package graph

import (
	"fmt"
	"slices"
)

// Share adds a node that applies the kind and the very parameters of owner to
// other values, as wide as those that owner reads. It has a state of its own.
//
// The parameters are stored once, under the owner's name. Nodes that share a
// learner are fitted together, on the rows of them all. Columns of data that they
// read at the same place get one scaling.
func (g *Graph) Share(name string, owner Value, in ...Value) Value {
	g.wire(append(slices.Clip(in), owner), func(names []string) error { return g.share(name, owner.name, names[:len(in)]) })
	return Value{g, name}
}

func (g *Graph) share(name, owner string, in []string) error {
	return g.insert(name, in, func(widths []int) (Node, error) {
		i := g.index(owner)
		if i < 0 {
			return Node{}, fmt.Errorf("there is no node named %q to share with", owner)
		}
		if want := g.sourceWidths(g.nodes[i]); !slices.Equal(widths, want) {
			return Node{}, fmt.Errorf("its sources have the widths %v, but those of %q, with which it shares, have %v", widths, owner, want)
		}
		return g.nodes[i], nil
	})
}

// index returns the place of the named node, or −1.
func (g *Graph) index(name string) int {
	return slices.IndexFunc(g.nodes, func(n Node) bool { return n.Name == name })
}

func (g *Graph) sourceWidths(n Node) (widths []int) {
	for _, source := range n.In {
		widths = append(widths, g.widths[source])
	}
	return widths
}
