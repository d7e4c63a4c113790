package main

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/auto"
	"github.com/echodag/echodag/series"
	"github.com/echodag/echodag/viz/chart"
)

// A prediction is a forecast with what a table or a chart shows round it. All
// but its values and names may be nil.
type prediction struct {
	values, past, truth mat.Matrix
	names               []string
	times, pastTimes    *series.Times
	interval            *auto.Interval
}

// table has the forecasts, and then the bounds of each.
func (p prediction) table() *series.Table {
	rows, cols := p.values.Dims()
	t := &series.Table{Names: slices.Clone(p.names), Time: p.times}
	if p.interval != nil {
		for _, name := range p.names {
			t.Names = append(t.Names, name+"_lower", name+"_upper")
		}
	}
	t.Values = mat.NewDense(rows, len(t.Names), nil)
	t.Values.Copy(p.values)
	for j := 0; j < cols && p.interval != nil; j++ {
		t.Values.SetCol(cols+2*j, mat.Col(nil, j, p.interval.Lower))
		t.Values.SetCol(cols+2*j+1, mat.Col(nil, j, p.interval.Upper))
	}
	makeDistinct(t)
	return t
}

// plotFlag says where the chart of a forecast goes.
type plotFlag struct {
	Plot output `placeholder:"FILE" help:"Draw the history and the forecast, as FILE.svg or FILE.png."`
}

// checkPlot finds, before any work is done, a chart that cannot be written.
func (f plotFlag) checkPlot(con *console, inputs ...input) error {
	if f.Plot == "" {
		return nil
	}
	if ext := f.Plot.extension(); ext != ".svg" && ext != ".png" {
		return usagef("--plot %s: the name must end in .svg or .png", f.Plot)
	}
	return checkFiles(con, f.Plot, inputs...)
}

// draw writes the chart, if one was asked for.
func (f plotFlag) draw(ctx context.Context, con *console, p prediction) error {
	if f.Plot == "" {
		return nil
	}
	c := chart.Forecast{History: p.past, Forecast: p.values, Truth: p.truth, Names: p.names}
	if p.times != nil {
		c.Dates, c.Numbers = p.times.Dates, p.times.Numbers
		if p.past != nil {
			c.Dates, c.Numbers = slices.Concat(p.pastTimes.Dates, c.Dates), slices.Concat(p.pastTimes.Numbers, c.Numbers)
		}
	}
	var title chart.Option
	if p.interval != nil {
		c.Low, c.High = p.interval.Lower, p.interval.Upper
		title = chart.Title(fmt.Sprintf("Forecast with its %.4g%% interval", 100*p.interval.Level))
	}
	draw := chart.SVG
	if f.Plot.extension() == ".png" {
		draw = chart.PNG
	}
	var picture bytes.Buffer
	if err := draw(&picture, c, title); err != nil {
		return fmt.Errorf("%s: %w", f.Plot, err)
	}
	return f.Plot.writeText(ctx, con, picture.String())
}

// next returns the times of the rows after the data, or nil.
func (d *dataset) next(con *console, rows int) *series.Times {
	times, err := d.Time.Continue(rows)
	if err != nil && d.Time != nil {
		con.say("%v: note: the forecast has no time column: %v", d.file, err)
	}
	return times
}
