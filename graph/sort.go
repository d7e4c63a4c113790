package graph

import (
	"fmt"
	"slices"
	"strings"
)

func (g *Graph) addDecoded(n Node) error {
	if n.Kind == nil {
		return g.share(n.Name, n.Owner, n.In)
	}
	return g.add(n.Name, n.Kind, n.In)
}

// addAll adds nodes that come in any order, and remembers that order.
func (g *Graph) addAll(nodes []Node) error {
	if len(nodes) > MaxNodes {
		return fmt.Errorf("the graph has %d nodes, and the limit is %d", len(nodes), MaxNodes)
	}
	place := map[string]int{}
	for i, n := range nodes {
		if _, taken := place[n.Name]; taken || g.widths[n.Name] > 0 {
			return fmt.Errorf("the name %q is used twice", n.Name)
		}
		place[n.Name] = i
	}
	listed := make([]Node, len(nodes))
	var order []int
	var path []string // the nodes that wait, each for the next
	var visit func(name string) error
	visit = func(name string) error {
		if _, added := g.widths[name]; added {
			return nil
		}
		i, ok := place[name]
		if dot := strings.LastIndex(name, "."); !ok && dot >= 0 {
			i, ok = place[name[:dot]] // one output of several
		}
		if !ok || listed[i].Step != nil {
			return nil // add names the missing source
		}
		n := nodes[i]
		if start := slices.Index(path, n.Name); start >= 0 {
			if last := nodes[place[path[len(path)-1]]]; last.Owner == n.Name {
				return fmt.Errorf("node %q cannot share with %q, which needs it first; give the kind and the settings to the node that comes first", last.Name, n.Name)
			}
			return fmt.Errorf("the nodes %q form a cycle; only a feedback edge may close one", path[start:])
		}
		path = append(path, n.Name)
		for _, source := range append(slices.Clip(n.In), n.Owner) {
			if err := visit(source); err != nil {
				return err
			}
		}
		path = path[:len(path)-1]
		if err := g.addDecoded(n); err != nil {
			return err
		}
		listed[i], order = g.nodes[len(order)], append(order, i)
		return nil
	}
	for i, n := range nodes {
		if err := visit(n.Name); err != nil {
			return err
		}
		if listed[i].Step == nil { // another node's output has this name
			return fmt.Errorf("the name %q is used twice", n.Name)
		}
	}
	g.nodes, g.order = listed, order
	return nil
}
