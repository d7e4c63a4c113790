package main

import (
	"context"

	"github.com/echodag/echodag/compile"
)

type fitCmd struct {
	dataFlags
	Output output `short:"o" required:"" placeholder:"MODEL" help:"The model file to write."`
	graphFlags
	Targets input `placeholder:"FILE" help:"What the readouts should give on each row of the data. Its columns fill them in the order of the graph file."`
	computeFlags
}

func (*fitCmd) Help() string {
	return "The columns of the data fill the graph's inputs in order. Without --targets, the first output learns the next row of the first input."
}

func (c *fitCmd) Run(ctx context.Context, con *console) error {
	if c.Output == stream && isTerminal(con.stdout) {
		return usagef("-o -: a model file is binary, and standard output is a terminal")
	}
	if err := checkFiles(con, c.Output, c.Data, c.Targets, c.Graph); err != nil {
		return err
	}
	return c.compute(con, func(opts []compile.Option) error {
		data, err := c.readData(con, nil)
		if err != nil {
			return err
		}
		var targets *dataset
		if c.Targets != "" {
			if targets, err = c.read(con, c.Targets); err != nil {
				return err
			}
		}
		t, err := c.prepare(con, data, targets, opts)
		if err != nil {
			return err
		}
		model, err := t.fit(ctx)
		if err != nil {
			return err
		}
		return c.Output.write(ctx, con, model.Encode)
	})
}
