package main

import (
	"context"

	"github.com/echodag/echodag/compile"
)

type fitCmd struct {
	dataFlags
	Output output `short:"o" required:"" placeholder:"MODEL" help:"The model file to write."`
	graphFlags
	Targets input  `placeholder:"FILE" help:"What the readouts should give on each row of the data. Its columns fill them in the order of the graph file."`
	Horizon *count `placeholder:"H" help:"The rows ahead that the automatic forecaster should be best at. The default is 24, or a tenth of a shorter series."`
	knownFlag
	computeFlags
}

func (*fitCmd) Help() string {
	return "Without --graph or --targets, it saves the automatic forecaster. " +
		"The columns of the data fill a graph's inputs in order. Without --targets, the first output learns the next row of the first input."
}

func (c *fitCmd) Run(ctx context.Context, con *console) error {
	if c.Output == stream && isTerminal(con.stdout) {
		return usagef("-o -: a model file is binary, and standard output is a terminal")
	}
	automatic := c.Graph == "" && c.Targets == ""
	if !automatic && c.Known != nil {
		return usagef("--known is for the automatic forecaster, so it cannot go with --graph or --targets")
	}
	if !automatic && c.Horizon != nil {
		con.say("note: --horizon is for the automatic forecaster, and has no effect with --graph or --targets")
	}
	if err := checkFiles(con, c.Output, c.Data, c.Targets, c.Graph); err != nil {
		return err
	}
	return c.compute(con, func(opts []compile.Option) error {
		if automatic {
			return c.fitForecaster(ctx, con, opts)
		}
		t, err := c.prepare(con, c.dataFlags, c.Targets, opts)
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

func (c *fitCmd) fitForecaster(ctx context.Context, con *console, opts []compile.Option) error {
	h, err := c.readPast(con, c.Known)
	if err != nil {
		return err
	}
	horizon := max(1, min(24, h.rows()/10))
	if c.Horizon != nil {
		horizon = int(*c.Horizon)
	}
	f, err := h.fit(ctx, con, horizon, c.Seed, opts)
	if err != nil {
		return err
	}
	return c.Output.write(ctx, con, f.Encode)
}
