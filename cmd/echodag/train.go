package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/echodag/echodag/compile"
	"github.com/echodag/echodag/graph"
	"github.com/echodag/echodag/node"
	"github.com/echodag/echodag/ops"
	"github.com/echodag/echodag/readout"
	"github.com/echodag/echodag/reservoir"
	"github.com/echodag/echodag/series"
)

type trainCmd struct {
	dataFlags
	Output    output   `short:"o" required:"" placeholder:"MODEL" help:"The model file to write."`
	Graph     input    `xor:"source" placeholder:"FILE" help:"Train this graph file."`
	Model     input    `xor:"source" placeholder:"FILE" help:"Or refine this saved model."`
	Targets   input    `placeholder:"FILE" help:"What the readouts and outputs should give on each row of the data, in the order of the graph file."`
	Trainable []string `placeholder:"NODE" help:"Train these nodes too, beside those that the file marks trainable."`
	Verbose   bool     `short:"v" help:"Print the losses of each epoch."`
	descentFlags
	computeFlags
}

func (*trainCmd) Help() string {
	return "Give --graph or --model. Without --targets, the first output learns the next row of the first input. " +
		"After an interrupt, or a loss that is not finite, the best model so far is saved."
}

func (c *trainCmd) Run(ctx context.Context, con *console) error {
	switch {
	case c.Graph == "" && c.Model == "":
		return usagef("train needs --graph or --model")
	case c.Output == stream && isTerminal(con.stdout):
		return usagef("-o -: a model file is binary, and standard output is a terminal")
	}
	settings, err := c.options()
	if err != nil {
		return usageError{err}
	}
	if c.Verbose {
		settings = append(settings, compile.OnEpoch(func(e compile.Epoch) { con.say("%s", c.describe(e)) }))
	}
	if err := checkFiles(con, c.Output, c.Data, c.Targets, c.Graph, c.Model); err != nil {
		return err
	}
	return c.compute(con, func(opts []compile.Option) error {
		model, err := c.load(con, opts)
		if err != nil {
			return err
		}
		t, err := c.readAll(con, model)
		if err != nil {
			return err
		}
		example := compile.Example{Inputs: t.data.values, Weights: t.weights()}
		if t.targets != nil {
			example.Targets = t.targets.values
		}
		con.saving.Store(true)
		model, record, failure := t.model.Train(ctx, []compile.Example{example}, settings...)
		if model != nil {
			if err := c.Output.write(context.WithoutCancel(ctx), con, model.Encode); err != nil {
				return errors.Join(err, failure)
			}
			c.summarise(con, record, failure)
		}
		return t.data.blame(t.graph, failure)
	})
}

// load returns the model to start from, with the named nodes made trainable.
func (c *trainCmd) load(con *console, opts []compile.Option) (*compile.Model, error) {
	read := c.Graph.compileGraph
	if c.Model != "" {
		read = c.Model.readModel
	}
	model, err := read(con, opts)
	if err != nil {
		return nil, err
	}
	nodes := model.Graph().Nodes()
	for _, name := range c.Trainable {
		i := slices.IndexFunc(nodes, func(n graph.Node) bool { return n.Name == name })
		if i < 0 {
			return nil, usagef("--trainable: %v has no node named %q", cmp.Or(c.Model, c.Graph), name)
		}
		thaws := []node.Adjustment{reservoir.Trainable(true), readout.Trainable(true), ops.Trainable(true)}
		k := slices.IndexFunc(thaws, func(a node.Adjustment) bool {
			_, err := a.Adjust(nodes[i].Kind)
			return err == nil
		})
		if k < 0 {
			return nil, usagef("--trainable: node %q is of the kind %q, which has no weights to train", name, nodes[i].Kind.Name())
		}
		if model, err = model.Adjust(name, thaws[k]); err != nil {
			return nil, err
		}
	}
	return model, nil
}

// readAll reads the data and any targets, and gives the model their names.
func (c *trainCmd) readAll(con *console, model *compile.Model) (t *training, err error) {
	g, t := model.Graph(), &training{graph: cmp.Or(c.Model, c.Graph)}
	if t.data, err = c.readInputs(con, model, series.Linear, gapsBeside(c.Targets)...); err != nil {
		return nil, err
	}
	if c.Targets != "" {
		layouts := targetLayouts(g)
		if t.targets, err = c.readTargets(con, c.Targets, knownColumns(model, layouts...)); err != nil {
			return nil, err
		}
		if err := cmp.Or(t.targets.fill(g, "readouts and outputs", layouts...), t.checkAligned()); err != nil {
			return nil, err
		}
	}
	names := t.names(model)
	for _, name := range slices.Concat(allInputs(g), targetLayouts(g)[0]) {
		if known := model.Columns(name); known != nil && names[name] == nil {
			names[name] = known
		}
	}
	t.model, err = model.WithColumns(names)
	return t, err
}

// targetLayouts returns the readouts and outputs together, the outputs alone
// and the readouts alone, each in the order of the graph file.
func targetLayouts(g *graph.Graph) []layout {
	var both, outputs layout
	for _, n := range g.Nodes() {
		for _, name := range n.Out {
			if slices.Contains(g.Outputs(), name) {
				both, outputs = append(both, name), append(outputs, name)
			} else if node.IsReadout(n.Kind) {
				both = append(both, name)
			}
		}
	}
	return []layout{both, outputs, g.Readouts()}
}

func (c *trainCmd) describe(e compile.Epoch) string {
	text := fmt.Sprintf("epoch %d: loss %.6g", e.Number, e.Loss)
	if c.Holdout > 0 {
		text += fmt.Sprintf(", validation %.6g", e.Validation)
	}
	return text
}

// summarise says which weights were saved.
func (c *trainCmd) summarise(con *console, record compile.Training, failure error) {
	switch epochs := record.Epochs; {
	case c.Holdout > 0 && record.Best == 0:
		con.say("saved the weights that training started from: no epoch beat their validation loss of %.6g", record.Initial)
	case c.Holdout > 0:
		con.say("saved %s, down from %.6g", c.describe(epochs[record.Best-1]), record.Initial)
	case failure != nil:
		con.say("saved the last good weights, after %s", plural(len(epochs), "epoch"))
	default:
		con.say("saved %s", c.describe(epochs[len(epochs)-1]))
	}
}
