package main

import (
	"errors"
	"fmt"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/node"
	"github.com/echodag/echodag/reservoir/weights"
)

// Ring is a cell whose units form one cycle:
//
//	h[i] ← tanh(Gain·h[i−1] + (W·x + b)[i]).
type Ring struct {
	Units int     `json:"units"`
	Gain  float64 `json:"gain"`
}

// Name is the kind's name in files.
func (Ring) Name() string { return "ring" }

// Step describes one time step.
func (r Ring) Step(b *node.Builder, in []node.Value) ([]node.Value, error) {
	if len(in) != 1 || r.Units < 1 || r.Units > node.MaxWidth {
		return nil, fmt.Errorf("a ring reads one source, and has from 1 to %d units", node.MaxWidth)
	}
	drive := b.Add(b.Product(r.random("input", in[0].Width()), in[0]), b.Vector(r.random("bias", 0)))
	before := make([]int, r.Units)
	for i := range before {
		before[(i+1)%r.Units] = i
	}
	h := b.State(r.Units, func(h node.Value) node.Value {
		return b.Apply(backend.Tanh, b.Add(drive, b.Scale(r.Gain, b.Gather(h, before))))
	})
	return []node.Value{h}, nil
}

// random declares a matrix or, with no columns, a vector.
func (r Ring) random(name string, cols int) node.Param {
	return node.Param{Name: name, Rows: r.Units, Cols: cols, Init: func(seed node.Seed) (*backend.Matrix, error) {
		return weights.Random().Scale(0.5).Build(r.Units, max(cols, 1), seed, name)
	}}
}

// Describe lists what a picture shows.
func (r Ring) Describe() []node.Setting {
	return []node.Setting{{Name: "gain", Value: fmt.Sprint(r.Gain)}}
}

// Swish is the transform x·sigmoid(x).
type Swish struct{}

// Name is the kind's name in files.
func (Swish) Name() string { return "swish" }

// Step describes one time step.
func (Swish) Step(b *node.Builder, in []node.Value) ([]node.Value, error) {
	if len(in) != 1 {
		return nil, errors.New("swish reads one source")
	}
	return []node.Value{b.Mul(in[0], b.Apply(backend.Sigmoid, in[0]))}, nil
}
