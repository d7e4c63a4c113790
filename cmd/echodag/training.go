package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"

	"gonum.org/v1/gonum/floats"

	"github.com/echodag/echodag"
	"github.com/echodag/echodag/compile"
	"github.com/echodag/echodag/graph"
	"github.com/echodag/echodag/readout"
	"github.com/echodag/echodag/series"
)

// Settings of the default graph, for the commands that the automatic forecaster
// cannot serve.
const (
	defaultAlpha   = readout.Alpha(1e-2) // with less, some seeds diverge on noisy data
	defaultWashout = 100
	minRows        = 30
)

// graphFlags choose the graph to fit.
type graphFlags struct {
	Graph input `xor:"source" placeholder:"FILE" help:"Fit this graph file."`
	Seed  int64 `xor:"source" placeholder:"N" help:"The seed of the weights, if there is no graph file. The default is 0."`
}

// A training is a fit whose files are read and agree.
type training struct {
	model   *compile.Model // not fitted, but with the names of its columns
	graph   input
	data    *dataset
	targets *dataset // nil to predict the next row
}

// prepare reads the files of a fit. The targets may be empty.
func (f graphFlags) prepare(con *console, files dataFlags, targets input, opts []compile.Option) (t *training, err error) {
	t = &training{graph: f.Graph}
	if t.data, err = files.readData(con, nil, gapsBeside(targets)...); err != nil {
		return nil, err
	}
	if err := t.data.bridge(con, series.Linear); err != nil {
		return nil, err
	}
	if targets != "" {
		if t.targets, err = files.readTargets(con, targets, nil); err != nil {
			return nil, err
		}
	}
	g, err := f.choose(con, t.data, t.targets)
	if err != nil {
		return nil, err
	}
	if err := t.fill(g); err != nil {
		return nil, err
	}
	model, err := compile.Graph(g, opts...)
	if err != nil {
		return nil, f.Graph.blame(err)
	}
	if _, err := model.Predicts(); err != nil && targets == "" {
		return nil, f.Graph.blame(fmt.Errorf("%w: use fit --targets", err))
	}
	t.model, err = model.WithColumns(t.names(model))
	return t, err
}

// gapsBeside returns gaps, without new rows if targets go by their position.
func gapsBeside(targets input) []series.Option {
	if targets != "" {
		return []series.Option{series.AllowMissing()}
	}
	return gaps
}

func (f dataFlags) readTargets(con *console, file input, expected []string) (*dataset, error) {
	targets, err := f.read(con, file, series.ColumnsIfNamed(expected...), series.AllowMissing())
	if err != nil {
		return nil, err
	}
	return targets, targets.bridge(con, series.Linear)
}

func (f graphFlags) choose(con *console, data, targets *dataset) (*graph.Graph, error) {
	if f.Graph != "" {
		return f.Graph.readGraph(con)
	}
	if data.rows() < minRows {
		return nil, data.file.blame(fmt.Errorf("too few rows: it has %d, and the default network needs at least %d", data.rows(), minRows))
	}
	outputs := cmp.Or(targets, data).width()
	return echodag.ESN(
		echodag.Graph(graph.Seed(f.Seed), graph.Washout(min(defaultWashout, data.rows()/4))),
		echodag.Readout(defaultAlpha),
	).Graph(data.width(), outputs), nil
}

// fill shares out the columns of the files.
func (t *training) fill(g *graph.Graph) error {
	switch {
	case len(g.Readouts()) == 0:
		return t.graph.blame(errors.New("the graph has no readout to fit; run takes it as it is"))
	case t.targets == nil:
		return t.data.fill(g, "inputs", seriesLayouts(g)...)
	}
	return cmp.Or(t.data.fill(g, "inputs", inputLayouts(g)...), t.targets.fill(g, "readouts", g.Readouts()), t.checkAligned())
}

// names returns those of the columns, by value. Without targets, output 0 and the
// readouts have those of input 0, whose next row they learn.
func (t *training) names(model *compile.Model) map[string][]string {
	g, names := model.Graph(), maps.Clone(t.data.names)
	if t.targets != nil {
		maps.Copy(names, t.targets.names)
	} else if output, next := g.Outputs()[0], names[g.Inputs()[0].Name]; len(next) == g.Width(output) {
		predicts, _ := model.Predicts() // gradients can train a graph that a fit refuses
		for name, columns := range predicts {
			for _, j := range columns {
				names[name] = append(names[name], next[j])
			}
		}
		names[output] = next
	}
	return names
}

// checkAligned refuses targets whose rows may not be those of the data.
func (t *training) checkAligned() error {
	if t.targets.rows() != t.data.rows() {
		return t.targets.file.blame(fmt.Errorf("it has %s, but %v has %d", plural(t.targets.rows(), "row"), t.data.file, t.data.rows()))
	}
	return errors.Join(t.data.checkOrder(t.targets), t.targets.checkOrder(t.data))
}

// weights leaves out the rows whose input or target was filled in, and a washout
// after each long gap. It is nil if nothing is missing.
func (t *training) weights() []float64 {
	g := t.model.Graph()
	switch {
	case t.data.filled == nil && (t.targets == nil || t.targets.filled == nil):
		return nil
	case t.targets == nil:
		return series.NextWeights(t.data.Values, g.Inputs()[0].Width, series.LongestGap, g.Washout())
	}
	weights := series.Weights(t.data.Values, series.LongestGap, g.Washout())
	floats.Mul(weights, series.Weights(t.targets.Values, 0, 0))
	return weights
}

func (t *training) fit(ctx context.Context) (model *compile.Model, err error) {
	if t.targets != nil {
		model, err = t.model.FitTargets(ctx, compile.Example{Inputs: t.data.values, Targets: t.targets.values, Weights: t.weights()})
	} else {
		inputs := t.data.inputs(t.model.Graph())
		model, err = t.model.FitWeighted(ctx, t.weights(), inputs[0], inputs[1:]...)
	}
	return model, t.data.blame(t.graph, err)
}
