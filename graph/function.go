package graph

import (
	"fmt"
	"slices"
	"strings"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/node"
)

// checkFunction refuses a second Go function under one name. A file holds only
// that name, so reading it would put one in the place of the other.
func (g *Graph) checkFunction(kind node.Kind, step *node.Step) error {
	f := functionOf(step)
	if f == nil || !strings.HasPrefix(kind.Name(), node.GoPrefix) {
		return nil
	}
	for _, n := range g.nodes {
		if n.Kind.Name() == kind.Name() && functionOf(n.Step) != f {
			return fmt.Errorf("node %q has another Go function of the kind %q; give this one a name of its own, or pass both nodes the same kind", n.Name, kind.Name())
		}
	}
	return nil
}

// functionOf returns the first Go function that a step calls, or nil.
func functionOf(step *node.Step) *backend.Function {
	if i := slices.IndexFunc(step.Program.Ops, func(op backend.Op) bool { return op.Code == backend.Invoke }); i >= 0 {
		return step.Program.Ops[i].Function
	}
	return nil
}
