package main

import (
	"context"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/series"
	"github.com/echodag/echodag/series/system"
)

var systems = map[string]struct {
	generate func(int, ...system.Option) (*mat.Dense, error)
	columns  []string
}{
	"lorenz":       {system.Lorenz, []string{"x", "y", "z"}},
	"rossler":      {system.Rossler, []string{"x", "y", "z"}},
	"henon":        {system.Henon, []string{"x", "y"}},
	"mackey-glass": {system.MackeyGlass, []string{"x"}},
	"narma":        {system.NARMA, []string{"u", "y"}},
	"sine":         {system.Sine, []string{"x"}},
}

type generateCmd struct {
	System   string   `arg:"" enum:"lorenz,rossler,henon,mackey-glass,narma,sine" help:"The system: ${enum}."`
	Steps    count    `required:"" placeholder:"N" help:"The number of rows."`
	Seed     *uint64  `placeholder:"N" help:"The seed of the starting point, of narma's input or of the noise."`
	Dt       *float64 `placeholder:"TIME" help:"The time between rows: by default 0.02 for lorenz, 0.05 for rossler and 1 for mackey-glass."`
	Substeps *int     `placeholder:"N" help:"Integration steps, or iterations of henon, for each row. The default is 1."`
	Discard  *int     `placeholder:"N" help:"Rows to drop at the start: by default 1000, or 200 for narma."`
	Periods  *float64 `placeholder:"N" help:"The number of periods of sine. The default is 20."`
	Noise    *float64 `placeholder:"STD" help:"The standard deviation of the noise on sine. The default is 0."`
	Raw      bool     `help:"Keep the system's own units."`
	tableFlag
}

func (*generateCmd) Help() string {
	return "The first four systems are chaotic, and each of their columns is standardized. In narma, u drives y."
}

func (c *generateCmd) Run(ctx context.Context, con *console) error {
	if err := c.check(con); err != nil {
		return err
	}
	opts := []system.Option{
		systemOption(system.Seed, c.Seed), systemOption(system.Step, c.Dt),
		systemOption(system.Substeps, c.Substeps), systemOption(system.Discard, c.Discard),
		systemOption(system.Periods, c.Periods), systemOption(system.Noise, c.Noise),
	}
	if c.Raw {
		opts = append(opts, system.Raw())
	}
	chosen := systems[c.System]
	values, err := chosen.generate(int(c.Steps), opts...)
	if err != nil {
		return usageError{err} // Only the flags can be at fault.
	}
	return c.Output.writeTable(ctx, con, &series.Table{Names: chosen.columns, Values: values})
}

// systemOption returns the option of a flag, or nil if it was not given.
func systemOption[T uint64 | int | float64](option func(T) system.Option, flag *T) system.Option {
	if flag == nil {
		return nil
	}
	return option(*flag)
}
