package main

import (
	"context"
	"errors"
	"fmt"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/auto"
	"github.com/echodag/echodag/compile"
)

// forecastAutomatically uses a saved forecaster or, for nil, fits one.
func (c *forecastCmd) forecastAutomatically(ctx context.Context, con *console, f *auto.Forecaster, opts []compile.Option) (err error) {
	var h *history
	if f == nil {
		h, err = c.readHistory(con, c.Known)
	} else {
		h, err = c.readHistoryOf(con, c.Known, f)
	}
	if err != nil {
		return err
	}
	future, err := c.knownFuture(con, h)
	if err != nil {
		return err
	}
	if f == nil {
		if f, err = h.fit(ctx, con, int(c.Horizon), c.Seed, opts); err != nil {
			return err
		}
	}
	values, known := h.split(h.dataset)
	forecast, err := f.Forecast(ctx, int(c.Horizon), auto.History(values, known), auto.Future(future))
	if err != nil {
		return h.blame(c.Model, err)
	}
	if c.Model != "" { // a fit has said it
		con.noteOutliers(forecast.Missing)
	}
	for _, drop := range forecast.Dropped {
		con.say("warning: %v", drop)
	}
	p := prediction{values: forecast.Values, names: h.resultNames(), times: h.next(con, int(c.Horizon)), past: values, pastTimes: h.Time}
	if c.Interval != nil {
		if p.interval, err = forecast.Interval(float64(*c.Interval)); err != nil {
			return err
		}
		if warning := p.interval.Warning(); warning != "" {
			con.say("warning: %s", warning)
		}
	}
	if err := c.Output.writeTable(ctx, con, p.table()); err != nil {
		return err
	}
	return c.draw(ctx, con, p)
}

// knownFuture returns the known columns over the horizon, or nil if there are none.
func (c *forecastCmd) knownFuture(con *console, h *history) (mat.Matrix, error) {
	if c.Future == "" {
		h.cutFuture()
	}
	con.noteMissing(h.file, h.Missing)
	_, names := h.splitNames()
	switch rows := int(c.Horizon); {
	case h.known == 0 && c.Future == "":
		return nil, nil
	case h.known == 0:
		return nil, c.Model.blame(errors.New("the forecaster has no known columns, so it takes no --future"))
	case c.Future != "":
		future, err := c.readFuture(con, h.dataset, findable(names), rows)
		if err != nil {
			return nil, err
		}
		if future.width() != h.known {
			return nil, c.Future.blame(fmt.Errorf("it has %s, but the data has %s", future.found(), plural(h.known, "known column")))
		}
		con.noteMissing(c.Future, future.Missing)
		return future.Values, nil
	case h.future == nil:
		return nil, h.file.blame(fmt.Errorf("a horizon of %d needs the next %s of the known columns: "+
			"use --future, or end the data with rows that have only those", rows, plural(rows, "row")))
	case h.future.rows() < rows:
		return nil, h.file.blame(fmt.Errorf("it ends with %s of known columns alone, and a horizon of %d needs %d", plural(h.future.rows(), "row"), rows, rows))
	default:
		con.say("%v: note: took the last %s, with only the known columns, for the future", h.file, plural(h.future.rows(), "row"))
		future := h.future.slice(0, rows)
		future.Missing.Values -= (rows - len(future.Missing.Rows)) * (h.width() - h.known)
		con.noteMissing(h.file, future.Missing)
		_, known := h.split(future)
		return known, nil
	}
}
