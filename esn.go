// Package echodag is reservoir computing as a symbolic DAG, compiled to Gorgonia.
//
// This package has the quick path, [ESN], and [Load]. For any other
// architecture, take a [graph.Graph] from package preset or wire one from the kinds
// of packages reservoir, ops and readout. Make it a model with [compile.Graph], and
// draw it with package viz.
package echodag

import (
	"context"
	"errors"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/compile"
	"github.com/echodag/echodag/graph"
	"github.com/echodag/echodag/graph/preset"
	"github.com/echodag/echodag/internal/safely"
	"github.com/echodag/echodag/readout"
	"github.com/echodag/echodag/reservoir"
)

// A Recipe is the settings of a classic echo state network, for series of any width.
type Recipe struct {
	units int
	opts  []preset.Option
}

// An Option changes a setting of a [Recipe].
type Option func(*Recipe)

// ESN returns the recipe of [preset.Classic]: the input "input" drives the cell
// "reservoir", and the readout "output", a [readout.Auto], reads both.
//
// By default it has 500 units, spectral radius 0.9, leak 1, α = 1e-6, a washout
// of 100 rows and standard scaling. If its forecasts diverge on noisy data,
// raise α, to 1e-2 say, or lower the radius. If they diverge on a smooth signal,
// scale the input weights down, to a tenth say, with [reservoir.FeedbackInit].
func ESN(opts ...Option) Recipe {
	r := Recipe{units: 500}
	safely.Apply(&r, opts)
	return r
}

// Units sets the size of the reservoir.
func Units(n int) Option { return func(r *Recipe) { r.units = n } }

// Reservoir passes options to the cell, such as its radius and leak.
func Reservoir(opts ...reservoir.Option) Option { return pass(preset.Reservoir(opts...)) }

// Readout passes options to the readout, such as α.
func Readout(opts ...readout.AutoOption) Option { return pass(preset.Readout(opts...)) }

// Graph passes options to the graph: its seed, washout and scaling.
func Graph(opts ...graph.Option) Option { return pass(preset.Graph(opts...)) }

// InputToReadout says whether the readout sees the input beside the state.
func InputToReadout(on bool) Option { return pass(preset.InputToReadout(on)) }

func pass(o preset.Option) Option { return func(r *Recipe) { r.opts = append(r.opts, o) } }

// Graph wires the network for an input and an output of the given widths.
func (r Recipe) Graph(inputs, outputs int) *graph.Graph {
	return preset.Classic(inputs, r.units, append(slices.Clip(r.opts), preset.Outputs(outputs))...)
}

// Fit compiles the network for the width of a series, and fits it to predict
// the next row.
func (r Recipe) Fit(ctx context.Context, series mat.Matrix, opts ...compile.Option) (*compile.Model, error) {
	_, width := safely.Dims(series)
	if width == 0 {
		return nil, errors.New("the series is empty")
	}
	model, err := compile.Graph(r.Graph(width, width), opts...)
	if err != nil {
		return nil, err
	}
	return model.Fit(ctx, series)
}
