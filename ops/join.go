package ops

import (
	"errors"
	"fmt"

	"github.com/echodag/echodag/node"
)

// Concatenate puts its sources side by side, in order.
func Concatenate() node.Kind { return concatenate{} }

type concatenate struct{}

func (concatenate) Name() string { return "concatenate" }

func (concatenate) Step(b *node.Builder, in []node.Value) ([]node.Value, error) {
	if len(in) == 0 {
		return nil, errors.New("there is no source to concatenate")
	}
	return []node.Value{b.Concat(in...)}, nil
}

// Add sums two or more sources of equal width. Columns that come from inputs
// and readouts are summed in the caller's units, whatever the graph's scaling.
// If output 0 is the sum of input 0 and a readout, a fit to a series teaches
// that readout the increment.
func Add() node.Kind { return add{} }

type add struct{}

func (add) Name() string { return "add" }

func (add) Step(b *node.Builder, in []node.Value) ([]node.Value, error) {
	if len(in) < 2 {
		return nil, fmt.Errorf("a sum reads two or more sources, not %d", len(in))
	}
	// Package compile knows a sum by this very shape.
	sum := in[0]
	for _, term := range in[1:] {
		sum = b.Add(sum, term)
	}
	return []node.Value{sum}, nil
}
