package main

import (
	"context"
	"fmt"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/series"
	"github.com/echodag/echodag/series/system"
)

var systems = map[string]struct {
	generate func(int, ...system.Option) (*mat.Dense, error)
	columns  []string // nil for a field, whose points are u0, u1, …
}{
	"lorenz":       {system.Lorenz, []string{"x", "y", "z"}},
	"rossler":      {system.Rossler, []string{"x", "y", "z"}},
	"henon":        {system.Henon, []string{"x", "y"}},
	"mackey-glass": {system.MackeyGlass, []string{"x"}},
	"narma":        {system.NARMA, []string{"u", "y"}},
	"sine":         {system.Sine, []string{"x"}},

	"kuramoto-sivashinsky": {system.KuramotoSivashinsky, nil},
}

type generateCmd struct {
	System   string   `arg:"" enum:"lorenz,rossler,henon,mackey-glass,kuramoto-sivashinsky,narma,sine" help:"The system: ${enum}."`
	Steps    count    `required:"" placeholder:"N" help:"The number of rows."`
	Seed     *uint64  `placeholder:"N" help:"The seed of the starting point, of narma's input or of the noise."`
	Dt       *float64 `placeholder:"TIME" help:"The time between rows: by default 0.02 for lorenz, 0.05 for rossler, 1 for mackey-glass and 0.25 for kuramoto-sivashinsky."`
	Substeps *int     `placeholder:"N" help:"Integration steps, or iterations of henon, for each row. The default is 1."`
	Discard  *int     `placeholder:"N" help:"Rows to drop at the start: by default 1000, or 200 for narma."`
	Length   *float64 `placeholder:"L" help:"The length of the domain of kuramoto-sivashinsky. The default is 100."`
	Points   *int     `placeholder:"N" help:"The number of grid points of kuramoto-sivashinsky. The default is 128."`
	Periods  *float64 `placeholder:"N" help:"The number of periods of sine. The default is 20."`
	Noise    *float64 `placeholder:"STD" help:"The standard deviation of the noise on sine. The default is 0."`
	Raw      bool     `help:"Keep the system's own units."`
	tableFlag
}

func (*generateCmd) Help() string {
	return "The first five systems are chaotic, and standardized. In narma, u drives y."
}

func (c *generateCmd) Run(ctx context.Context, con *console) error {
	if err := c.check(con); err != nil {
		return err
	}
	opts := []system.Option{
		systemOption(system.Seed, c.Seed), systemOption(system.Step, c.Dt),
		systemOption(system.Substeps, c.Substeps), systemOption(system.Discard, c.Discard),
		systemOption(system.Length, c.Length), systemOption(system.Points, c.Points),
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
	for j := len(chosen.columns); j < values.RawMatrix().Cols; j++ {
		chosen.columns = append(chosen.columns, fmt.Sprint("u", j))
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
