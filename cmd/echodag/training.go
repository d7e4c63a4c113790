package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag"
	"github.com/echodag/echodag/compile"
	"github.com/echodag/echodag/graph"
	"github.com/echodag/echodag/readout"
)

// Settings of the default graph.
const (
	defaultAlpha   = readout.Alpha(1e-2) // with less, some seeds diverge on noisy data
	defaultWashout = 100
	minRows        = 30
)

// graphFlags choose the graph to fit.
type graphFlags struct {
	Graph input `xor:"source" placeholder:"FILE" help:"Fit this graph file, not the default network."`
	Seed  int64 `xor:"source" placeholder:"N" help:"The seed of the default network. The default is 0."`
}

// A training is a fit whose files are read and agree.
type training struct {
	model   *compile.Model // not fitted, but with the names of its columns
	graph   input
	data    *dataset
	targets *dataset // nil to predict the next row
}

func (f graphFlags) prepare(con *console, data, targets *dataset, opts []compile.Option) (*training, error) {
	g, err := f.choose(con, data, targets)
	if err != nil {
		return nil, err
	}
	t := &training{graph: f.Graph, data: data, targets: targets}
	names, err := t.fill(g)
	if err != nil {
		return nil, err
	}
	if t.model, err = compile.Graph(g, opts...); err != nil {
		return nil, f.Graph.blame(err)
	}
	t.model, err = t.model.WithColumns(names)
	return t, err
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

// fill shares out the columns of the files, and returns their names by value.
func (t *training) fill(g *graph.Graph) (map[string][]string, error) {
	readouts := g.Readouts()
	switch {
	case len(readouts) == 0:
		return nil, t.graph.blame(errors.New("the graph has no readout to fit; run takes it as it is"))
	case t.targets != nil:
		return t.fillTargets(g)
	case len(readouts) > 1:
		return nil, t.graph.blame(fmt.Errorf("the readouts %s each need targets of their own: use fit --targets", quoted(readouts)))
	}
	if err := t.data.fill(g, "inputs", seriesLayouts(g)...); err != nil {
		return nil, err
	}
	names := maps.Clone(t.data.names)
	if next := names[g.Inputs()[0].Name]; len(next) == g.Width(readouts[0]) {
		names[readouts[0]] = next
	}
	return names, nil
}

func (t *training) fillTargets(g *graph.Graph) (map[string][]string, error) {
	if err := t.data.fill(g, "inputs", inputLayouts(g)...); err != nil {
		return nil, err
	}
	if err := t.targets.fill(g, "readouts", g.Readouts()); err != nil {
		return nil, err
	}
	names := maps.Clone(t.data.names)
	maps.Copy(names, t.targets.names)
	return names, t.checkAligned()
}

// checkAligned refuses targets whose rows may not be those of the data.
func (t *training) checkAligned() error {
	if t.targets.rows() != t.data.rows() {
		return t.targets.file.blame(fmt.Errorf("it has %s, but %v has %d", plural(t.targets.rows(), "row"), t.data.file, t.data.rows()))
	}
	return errors.Join(t.data.checkOrder(t.targets), t.targets.checkOrder(t.data))
}

func (t *training) fit(ctx context.Context) (model *compile.Model, err error) {
	if t.targets != nil {
		model, err = t.model.FitTargets(ctx, compile.Example{Inputs: t.data.values, Targets: t.targets.values})
	} else {
		var inputs []mat.Matrix
		for _, in := range t.model.Graph().Inputs() {
			inputs = append(inputs, t.data.values[in.Name])
		}
		model, err = t.model.Fit(ctx, inputs[0], inputs[1:]...)
	}
	return model, t.data.blame(t.graph, err)
}
