package compile

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"gonum.org/v1/gonum/graph"
	"gorgonia.org/gorgonia"
)

// Check looks through the caller's graph for what makes Gorgonia give wrong
// numbers without an error. Call it after gorgonia.Grad and before making the
// TapeMachine.
func (e *Embedding) Check() error {
	if e.model == nil {
		return errZeroEmbedding
	}
	var found []error
	hashes, losses := map[uint32]*gorgonia.Node{}, 0
	for _, n := range e.graph.AllNodes() {
		if other, ok := hashes[n.Hashcode()]; ok {
			found = append(found, fmt.Errorf("nodes %q and %q have the same hash, and Gorgonia would merge them; rename an input", other.Name(), n.Name()))
		}
		hashes[n.Hashcode()] = n
		if e.isLoss(n) {
			losses++
		}
		found = append(found, checkConstant(n), e.checkReshape(n))
	}
	if losses > 1 {
		found = append(found, errors.New("gorgonia.Grad was called for several losses, and gives later ones the gradients of the first; add them up, or build a graph for each"))
	}
	return errors.Join(found...)
}

func nodesOf(list graph.Nodes) (nodes gorgonia.Nodes) {
	for _, n := range graph.NodesOf(list) {
		nodes = append(nodes, n.(*gorgonia.Node))
	}
	return nodes
}

func (e *Embedding) readers(n *gorgonia.Node) gorgonia.Nodes { return nodesOf(e.graph.To(n.ID())) }

// isOp goes by the name, since Gorgonia exports no type of its ops.
func isOp(n *gorgonia.Node, name string) bool {
	return n.Op() != nil && strings.HasPrefix(n.Op().String(), name)
}

// isLoss reports whether a differentiation began at n.
func (e *Embedding) isLoss(n *gorgonia.Node) bool {
	return n.Deriv() != nil && !slices.ContainsFunc(e.readers(n), func(r *gorgonia.Node) bool { return r.Deriv() != nil })
}

// checkConstant reports a constant whose printed text, by which Gorgonia tells
// constants apart, leaves numbers out.
func checkConstant(n *gorgonia.Node) error {
	if !isOp(n, "const ") {
		return nil
	}
	if text := fmt.Sprint(n.Value()); !strings.Contains(text, "...") && !strings.Contains(text, "⋮") {
		return nil
	}
	return fmt.Errorf("a constant of shape %v would be merged with any that differs only in the middle; make it a named input with gorgonia.WithValue", n.Shape())
}

// checkReshape reports a Reshape, which shares the memory of its source, that an
// op may overwrite while the source is still needed.
func (e *Embedding) checkReshape(n *gorgonia.Node) error {
	if !isOp(n, "Reshape") {
		return nil
	}
	source := nodesOf(e.graph.From(n.ID()))[0]
	if source.Op() != nil && len(e.readers(source)) == 1 {
		return nil
	}
	for _, r := range e.readers(n) {
		if i := r.Op().OverwritesInput(); i >= 0 && !r.Op().CallsExtern() && nodesOf(e.graph.From(r.ID()))[i] == n {
			return fmt.Errorf("%v works in place on a Reshape of %q, and would change it; give it the right shape from the start", r.Op(), source.Name())
		}
	}
	return nil
}
