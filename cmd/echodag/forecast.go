package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/echodag/echodag/compile"
	"github.com/echodag/echodag/series"
)

type forecastCmd struct {
	dataFlags
	Horizon count `required:"" placeholder:"H" help:"The number of rows to forecast."`
	Model   input `xor:"source" placeholder:"FILE" help:"Fit nothing, and use this saved model with the data as its history."`
	graphFlags
	Future input `placeholder:"FILE" help:"The inputs that the forecast does not feed, from the row after the data on: H-1 rows or more."`
	tableFlag
	computeFlags
}

func (*forecastCmd) Help() string {
	return "Fits a network to the data, unless --model gives one, and feeds its predictions back to it. The first row of the result estimates the row after the last of the data."
}

func (c *forecastCmd) Run(ctx context.Context, con *console) error {
	if c.Future != "" && c.source() == "" {
		return usagef("--future needs a --graph or --model with an input for it; the default network has none")
	}
	if err := c.check(con, c.Data, c.Model, c.Graph, c.Future); err != nil {
		return err
	}
	return c.compute(con, func(opts []compile.Option) error {
		if c.Model != "" {
			return c.fromModel(ctx, con, opts)
		}
		return c.fromFit(ctx, con, opts)
	})
}

func (c *forecastCmd) source() input { return cmp.Or(c.Model, c.Graph) }

func (c *forecastCmd) fromModel(ctx context.Context, con *console, opts []compile.Option) error {
	model, err := c.Model.readModel(con, opts)
	if err != nil {
		return err
	}
	data, err := c.readInputs(con, model)
	if err != nil {
		return err
	}
	future, err := c.readFuture(con, model, data)
	if err != nil {
		return err
	}
	if washout := model.Graph().Washout(); data.rows() < washout {
		con.say("%v: warning: the history has %s, fewer than the model's washout of %d, so the forecast may be poor",
			c.Data, plural(data.rows(), "row"), washout)
	}
	return c.forecast(ctx, con, model, data, future)
}

func (c *forecastCmd) fromFit(ctx context.Context, con *console, opts []compile.Option) error {
	data, err := c.readData(con, nil)
	if err != nil {
		return err
	}
	t, err := c.prepare(con, data, nil, opts)
	if err != nil {
		return err
	}
	future, err := c.readFuture(con, t.model, data)
	if err != nil {
		return err
	}
	model, err := t.fit(ctx)
	if err != nil {
		return err
	}
	return c.forecast(ctx, con, model, data, future)
}

func (c *forecastCmd) readFuture(con *console, model *compile.Model, data *dataset) (compile.Data, error) {
	g := model.Graph()
	inputs, rows := layout(g.Drivers()), int(c.Horizon)-1
	switch {
	case len(g.Feedback()) == 0: // the forecast will refuse this graph, and say why
		return nil, nil
	case c.Future == "" && (len(inputs) == 0 || rows == 0):
		return nil, nil
	case c.Future == "":
		return nil, c.source().blame(fmt.Errorf("a horizon of %d needs the next %s of %s: use --future", c.Horizon, plural(rows, "row"), quoted(inputs)))
	case len(inputs) == 0:
		return nil, c.source().blame(errors.New("the forecast feeds every input, so none is left for --future"))
	}
	future, err := c.read(con, c.Future, series.ColumnsIfNamed(knownColumns(model, inputs)...))
	if err != nil {
		return nil, err
	}
	if future.rows() < rows {
		return nil, c.Future.blame(fmt.Errorf("too few rows: it has %d, and a horizon of %d needs %d", future.rows(), c.Horizon, rows))
	}
	if next, err := data.Time.Continue(1); err == nil && future.Time != nil && future.Time.Labels[0] != next.Labels[0] {
		return nil, c.Future.blame(fmt.Errorf("it starts at %s, but the row after the data is %s: start it there, or pass --no-time",
			future.Time.Labels[0], next.Labels[0]))
	}
	if err := data.checkOrder(future); err != nil {
		return nil, err
	}
	err = future.fill(g, "drivers", inputs)
	return future.values, err
}

// forecast replays the data even after a fit, so that fitting here and using
// the saved model give the same bits.
func (c *forecastCmd) forecast(ctx context.Context, con *console, model *compile.Model, data *dataset, future compile.Data) error {
	batch, failure := model.ForecastBatch(ctx, int(c.Horizon), compile.Start{History: data.values, Future: future})
	failure = data.blame(c.source(), failure)
	rows, out := int(c.Horizon), c.Output
	if diverged, ok := errors.AsType[*compile.DivergenceError](failure); ok && batch != nil && diverged.Step > 0 {
		rows, out = diverged.Step, stream
		failure = fmt.Errorf("%w; standard output has the %s before that", failure, plural(rows, "row"))
	} else if failure != nil {
		return failure
	}
	times, err := data.Time.Continue(rows)
	if err != nil && data.Time != nil {
		con.say("%v: note: the forecast has no time column: %v", c.Data, err)
	}
	table := resultTable(model.Graph(), batch[0], estimated(model, data, true), times)
	return errors.Join(failure, out.writeTable(ctx, con, table))
}
