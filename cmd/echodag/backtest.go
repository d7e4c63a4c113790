package main

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/echodag/echodag/auto"
	"github.com/echodag/echodag/compile"
)

type backtestCmd struct {
	dataFlags
	Horizon count  `required:"" placeholder:"H" help:"The rows in each forecast."`
	Folds   *count `placeholder:"K" help:"The number of forecasts. The default is 5, or as many as fit in a third of the rows."`
	knownFlag
	Seed int64 `placeholder:"N" help:"The seed of the forecaster. The default is 0."`
	JSON bool  `help:"Print JSON, with the errors of each fold."`
	textFlag
	plotFlag
	computeFlags
}

func (*backtestCmd) Help() string {
	return "Holds back the last K × H rows, and fits the automatic forecaster once, to the rows before them. " +
		"It then forecasts each stretch of H rows from the rows before it."
}

func (c *backtestCmd) Run(ctx context.Context, con *console) error {
	if err := cmp.Or(c.checkText(con, c.JSON, c.Data), c.checkPlot(con, c.Data)); err != nil {
		return err
	}
	return c.compute(con, func(opts []compile.Option) error {
		h, err := c.readPast(con, c.Known)
		if err != nil {
			return err
		}
		folds := max(1, min(5, h.rows()/3/int(c.Horizon)))
		if c.Folds != nil {
			folds = int(*c.Folds)
		}
		values, _ := h.split(h.dataset)
		e, err := auto.Backtest(ctx, values, int(c.Horizon), folds, h.options(con, c.Seed, opts)...)
		if err != nil {
			return c.Data.blame(err)
		}
		con.sayChoice(e.Report)
		for _, fold := range e.Folds {
			for _, drop := range fold.Dropped {
				con.say("warning: in the forecast after row %d, %v", fold.Origin, drop)
			}
		}
		if err := c.write(ctx, con, e); err != nil {
			return err
		}
		from, first := 0, e.Report.Rows
		if h.Time != nil { // Without times, the chart numbers the rows that it is given.
			from = max(0, first-max(150, (h.rows()-first)/2))
		}
		past, held := h.slice(from, first), h.slice(first, h.rows())
		p := prediction{values: e.Forecasts, names: h.resultNames(), times: held.Time, pastTimes: past.Time}
		p.past, _ = h.split(past)
		p.truth, _ = h.split(held)
		return c.draw(ctx, con, p)
	})
}

func (c *backtestCmd) write(ctx context.Context, con *console, e *auto.Evaluation) error {
	switch {
	case c.JSON:
		return c.Output.writeJSON(ctx, con, e)
	case c.Output.extension() == ".csv":
		text := "method,mae,rmse,mase\n"
		for _, row := range errorRows(e, func(x float64) string { return fmt.Sprint(x) }, "") {
			text += strings.Join(row, ",") + "\n"
		}
		return c.Output.writeText(ctx, con, text)
	}
	return c.Output.print(ctx, con,
		fmt.Sprintf("%s of %s, after a fit to the first %d\n", plural(len(e.Folds), "forecast"), plural(int(c.Horizon), "row"), e.Report.Rows)+
			tabulate([]string{"METHOD", "MAE", "RMSE", "MASE"}, errorRows(e, short, "-")))
}

// errorRows has a row for each method, with none for a MASE that has no scale.
func errorRows(e *auto.Evaluation, format func(float64) string, none string) [][]string {
	row := func(method string, errs auto.Errors) []string {
		mase := none
		if errs.MASE != nil {
			mase = format(*errs.MASE)
		}
		return []string{method, format(errs.MAE), format(errs.RMSE), mase}
	}
	seasonal := "seasonal naive (no season)"
	if e.Report.Period > 1 {
		seasonal = fmt.Sprintf("seasonal naive (period %d)", e.Report.Period)
	}
	return [][]string{row("forecaster", e.Forecaster), row("naive", e.Naive), row(seasonal, e.SeasonalNaive)}
}
