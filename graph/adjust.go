package graph

import (
	"errors"
	"fmt"
	"slices"

	"github.com/echodag/echodag/internal/safely"
	"github.com/echodag/echodag/node"
)

// Adjusted returns a copy of g in which the named node has other settings, as
// have all that share their parameters with it.
func (g *Graph) Adjusted(name string, changes ...node.Adjustment) (*Graph, error) {
	i := g.index(name)
	if i < 0 {
		return nil, fmt.Errorf("there is no node named %q", name)
	}
	n := g.nodes[i]
	err := safely.Do(func() (err error) {
		for _, change := range changes {
			if change == nil {
				continue
			}
			if n.Kind, err = change.Adjust(n.Kind); err != nil {
				return err
			}
		}
		n.Step, err = node.Trace(n.Kind, g.sourceWidths(n))
		return err
	})
	if err == nil && !n.Step.SameShape(g.nodes[i].Step) {
		err = errors.New("the change alters its outputs, state or parameters")
	}
	if err != nil {
		return nil, fmt.Errorf("node %q: %w", name, err)
	}
	c := g.Clone()
	c.nodes = slices.Clone(g.nodes)
	for j := range c.nodes {
		if other := &c.nodes[j]; other.Owner == n.Owner {
			other.Kind, other.Step = n.Kind, n.Step
		}
	}
	return c, nil
}
