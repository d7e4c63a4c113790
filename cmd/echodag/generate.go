package main

import (
	"context"

	"github.com/echodag/echodag/series"
	"github.com/echodag/echodag/series/system"
)

type generateCmd struct {
	System string `arg:"" enum:"lorenz" help:"The system: ${enum}."`
	Steps  count  `required:"" placeholder:"N" help:"The number of rows."`
	Seed   uint64 `placeholder:"N" help:"The seed of the starting point. The default is 0."`
	tableFlag
}

func (*generateCmd) Help() string {
	return "Lorenz-63 is sampled every 0.02 time units, and each column is standardized."
}

func (c *generateCmd) Run(ctx context.Context, con *console) error {
	if err := c.check(con); err != nil {
		return err
	}
	values, err := system.Lorenz(int(c.Steps), system.Seed(c.Seed))
	if err != nil {
		return err
	}
	return c.Output.writeTable(ctx, con, &series.Table{Names: []string{"x", "y", "z"}, Values: values})
}
