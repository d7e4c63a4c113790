package compile

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/echodag/echodag/compile/lower"
	"github.com/echodag/echodag/node"
	"github.com/echodag/echodag/series"
)

// checkMade refuses the nil and the zero Model.
func (m *Model) checkMade() error {
	if m == nil || m.graph == nil {
		return errors.New("the model has no graph; make it with compile.Graph or read it from a file")
	}
	return nil
}

// checkFitted refuses a model whose scaling is yet to be learned. The lowering
// refuses the unfitted nodes that a result needs.
func (m *Model) checkFitted() error {
	if m.Fitted() || m.graph.Scaling() == series.Unscaled {
		return nil
	}
	return cmp.Or(m.unfittedNode(),
		fmt.Errorf(`scaling %q is learned by a fit; fit the model first, or set scaling to "off"`, m.graph.Scaling()))
}

// unfittedNode names the first node that lacks a parameter.
func (m *Model) unfittedNode() error {
	for _, n := range m.graph.Sorted() {
		lacks := func(p node.Param) bool { return p.Init == nil && m.params[lower.ParamName(n.Owner, p.Name)] == nil }
		if slices.ContainsFunc(n.Step.Params, lacks) {
			return &NotFittedError{Node: n.Name}
		}
	}
	return nil
}

// checkRoom refuses results of more than node.MaxValues numbers.
func (m *Model) checkRoom(names []string, rows, sequences int) error {
	if err := node.CheckSize(rows, sequences*m.widthOf(names)); err != nil {
		return fmt.Errorf("the results would be too large: %w", err)
	}
	return nil
}
