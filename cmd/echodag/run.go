package main

import (
	"cmp"
	"context"

	"github.com/echodag/echodag/compile"
)

type runCmd struct {
	dataFlags
	Model input `xor:"source" placeholder:"FILE" help:"Run this saved model."`
	Graph input `xor:"source" placeholder:"FILE" help:"Or run this graph file, which must need no fit."`
	tableFlag
	computeFlags
}

func (*runCmd) Help() string {
	return "Give --model or --graph. The pass starts from the zero state and reads the true data at every step. The outputs stand side by side."
}

func (c *runCmd) Run(ctx context.Context, con *console) error {
	if c.Model == "" && c.Graph == "" {
		return usagef("run needs --model or --graph")
	}
	if err := c.check(con, c.Data, c.Model, c.Graph); err != nil {
		return err
	}
	return c.compute(con, func(opts []compile.Option) error {
		model, err := c.load(con, opts)
		if err != nil {
			return err
		}
		data, err := c.readInputs(con, model)
		if err != nil {
			return err
		}
		results, err := model.Run(ctx, data.values)
		if err != nil {
			return data.blame(cmp.Or(c.Model, c.Graph), err)
		}
		return c.Output.writeTable(ctx, con, resultTable(model.Graph(), results, estimated(model, data, false), data.Time))
	})
}

func (c *runCmd) load(con *console, opts []compile.Option) (*compile.Model, error) {
	if c.Model != "" {
		return c.Model.readModel(con, opts)
	}
	g, err := c.Graph.readGraph(con)
	if err != nil {
		return nil, err
	}
	model, err := compile.Graph(g, opts...)
	return model, c.Graph.blame(err)
}
