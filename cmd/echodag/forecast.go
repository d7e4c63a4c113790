package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/echodag/echodag/compile"
	"github.com/echodag/echodag/graph"
	"github.com/echodag/echodag/series"
)

type forecastCmd struct {
	dataFlags
	Horizon count `required:"" placeholder:"H" help:"The number of rows to forecast."`
	Model   input `xor:"source" placeholder:"FILE" help:"Fit nothing, and use this saved model with the data as its history."`
	graphFlags
	knownFlag
	Future   input  `placeholder:"FILE" help:"The known columns for the H rows after the data; or, for a graph, H-1 rows of the inputs that it does not feed."`
	Interval *level `placeholder:"P" help:"Add bounds that hold each value with the probability P, such as 0.9."`
	plotFlag
	tableFlag
	computeFlags
}

func (*forecastCmd) Help() string {
	return "Chooses and fits models by itself, unless --graph or --model gives one. The first row of the result estimates the row after the last of the data."
}

func (c *forecastCmd) Run(ctx context.Context, con *console) error {
	switch {
	case c.Future != "" && c.source() == "" && c.Known == nil:
		return usagef("--future needs --known to name its columns, or a --graph or --model with an input for it")
	case c.Graph != "" && c.automaticFlag() != "":
		return usagef("%s is for the automatic forecaster, so it cannot go with --graph", c.automaticFlag())
	}
	inputs := []input{c.Data, c.Model, c.Graph, c.Future}
	if err := cmp.Or(c.check(con, inputs...), c.checkPlot(con, inputs...)); err != nil {
		return err
	}
	return c.compute(con, func(opts []compile.Option) error {
		if c.Graph != "" {
			return c.fromFit(ctx, con, opts)
		}
		if c.Model == "" {
			return c.forecastAutomatically(ctx, con, nil, opts)
		}
		switch s, err := c.Model.readSaved(con, opts); {
		case err != nil:
			return err
		case s.forecaster != nil:
			return c.forecastAutomatically(ctx, con, s.forecaster, opts)
		case s.classifier != nil:
			return s.refuse("it cannot continue a series: use classify --model")
		case c.automaticFlag() != "":
			return s.refuse(c.automaticFlag() + " needs an automatic forecaster, which fit writes without --graph")
		default:
			return c.fromModel(ctx, con, s.model)
		}
	})
}

// automaticFlag returns one that was given and that a single graph cannot serve.
func (c *forecastCmd) automaticFlag() string {
	switch {
	case c.Known != nil:
		return "--known"
	case c.Interval != nil:
		return "--interval"
	}
	return ""
}

func (c *forecastCmd) source() input { return cmp.Or(c.Model, c.Graph) }

func (c *forecastCmd) fromModel(ctx context.Context, con *console, model *compile.Model) error {
	data, err := c.readInputs(con, model, series.Linear, gaps...)
	if err != nil {
		return err
	}
	future, err := c.readDrivers(con, model, data)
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
	t, err := c.prepare(con, c.dataFlags, "", opts)
	if err != nil {
		return err
	}
	future, err := c.readDrivers(con, t.model, t.data)
	if err != nil {
		return err
	}
	model, err := t.fit(ctx)
	if err != nil {
		return err
	}
	return c.forecast(ctx, con, model, t.data, future)
}

func (c *forecastCmd) readDrivers(con *console, model *compile.Model, data *dataset) (compile.Data, error) {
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
	future, err := c.readFuture(con, data, knownColumns(model, inputs), rows)
	if err != nil {
		return nil, err
	}
	if err := future.bridge(con, series.Linear); err != nil {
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
	g := model.Graph()
	table := resultTable(g, batch[0], estimated(model, data, true), data.next(con, rows))
	if err := errors.Join(failure, out.writeTable(ctx, con, table)); err != nil {
		return err
	}
	first, width := g.Inputs()[0].Name, g.Width(g.Outputs()[0])
	p := prediction{values: batch[0][g.Outputs()[0]], names: table.Names[:width], times: table.Time, pastTimes: data.Time}
	if data.values[first] != nil && slices.ContainsFunc(g.Feedback(), func(e graph.Edge) bool { return e.From == g.Outputs()[0] && e.To == first }) {
		p.past = data.Values.Slice(0, data.rows(), 0, width)
	}
	return c.draw(ctx, con, p)
}
