package main

import (
	"context"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/auto"
	"github.com/echodag/echodag/compile"
	"github.com/echodag/echodag/series"
)

type runCmd struct {
	dataFlags
	Model input `xor:"source" placeholder:"FILE" help:"Run this saved model."`
	Graph input `xor:"source" placeholder:"FILE" help:"Or run this graph file, which must need no fit."`
	knownFlag
	tableFlag
	computeFlags
}

func (*runCmd) Help() string {
	return "Give --model or --graph. The pass starts from the zero state and reads the true data at every step. The outputs stand side by side. An automatic forecaster gives its forecast of the next row."
}

func (c *runCmd) Run(ctx context.Context, con *console) error {
	if c.Model == "" && c.Graph == "" {
		return usagef("run needs --model or --graph")
	}
	if c.Graph != "" && c.Known != nil {
		return usagef("--known is for the automatic forecaster, so it cannot go with --graph")
	}
	if err := c.check(con, c.Data, c.Model, c.Graph); err != nil {
		return err
	}
	return c.compute(con, func(opts []compile.Option) error {
		s := saved{file: c.Graph}
		var err error
		if c.Model != "" {
			s, err = c.Model.readSaved(con, opts)
		} else {
			s.model, err = c.Graph.compileGraph(con, opts)
		}
		switch {
		case err != nil:
			return err
		case s.classifier != nil:
			return s.refuse("it answers for whole sequences, not for rows: use classify --model")
		case s.forecaster != nil:
			return c.runForecaster(ctx, con, s.forecaster)
		case c.Known != nil:
			return s.refuse("--known is for an automatic forecaster")
		}
		data, err := c.readInputs(con, s.model, series.Previous, gaps...)
		if err != nil {
			return err
		}
		results, err := s.model.Run(ctx, data.values)
		if err != nil {
			return data.blame(s.file, err)
		}
		return c.write(ctx, con, data, resultTable(s.model.Graph(), results, estimated(s.model, data, false), data.Time))
	})
}

func (c *runCmd) runForecaster(ctx context.Context, con *console, f *auto.Forecaster) error {
	h, err := c.readHistoryOf(con, c.Known, f)
	if err != nil {
		return err
	}
	con.noteMissing(c.Data, h.Missing)
	values, known := h.split(h.dataset)
	results, err := f.Run(ctx, values, known)
	if err != nil {
		return h.blame(c.Model, err)
	}
	return c.write(ctx, con, h.dataset, prediction{values: results, names: h.resultNames(), times: h.Time}.table())
}

// write leaves out the rows for the times that the data skips.
func (c *runCmd) write(ctx context.Context, con *console, data *dataset, t *series.Table) error {
	if absent := data.Missing.Rows; absent != nil {
		times := &series.Times{Name: t.Time.Name}
		for i, label := range t.Time.Labels {
			if _, found := slices.BinarySearch(absent, i); !found {
				t.Values.SetRow(len(times.Labels), t.Values.RawRowView(i))
				times.Labels = append(times.Labels, label)
			}
		}
		t.Time, t.Values = times, t.Values.Slice(0, len(times.Labels), 0, len(t.Names)).(*mat.Dense)
	}
	return c.Output.writeTable(ctx, con, t)
}
