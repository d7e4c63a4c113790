package main

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/series"
)

// readFuture returns the given number of rows of --future that follow the data.
// Names are those of the columns to read, if they have any.
func (c *forecastCmd) readFuture(con *console, data *dataset, names []string, rows int) (*dataset, error) {
	future, err := c.read(con, c.Future, append([]series.Option{series.ColumnsIfNamed(names...)}, gaps...)...)
	if err != nil {
		return nil, err
	}
	if err := data.checkOrder(future); err != nil {
		return nil, err
	}
	// With one row to spare, the times are checked even if no row is needed.
	if next, err := data.Time.Continue(max(rows, 1)); err == nil && future.Time != nil && !onlyDays(future.Time, next) {
		if future, err = future.at(next); err != nil {
			return nil, c.Future.blame(err)
		}
	}
	if future.rows() < rows {
		return nil, c.Future.blame(fmt.Errorf("too few rows: it has %d after the data, and a horizon of %d needs %d", future.rows(), c.Horizon, rows))
	}
	return future.slice(0, max(rows, 1)), nil
}

// onlyDays reports whether t has the dates of hourly times, without their hours.
// Its rows then go by position.
func onlyDays(t, times *series.Times) bool {
	return len(t.Dates) > 1 && len(times.Dates) > 1 && t.Dates[0].Format(time.DateOnly) == times.Dates[0].Format(time.DateOnly) &&
		len(slices.Compact(slices.Clone(t.Labels))) <= len(t.Labels)/2
}

// at returns the rows at the given times, as far as d goes. It must have the
// first of them; a later one that it skips becomes a missing row.
func (d *dataset) at(times *series.Times) (*dataset, error) {
	i := 0
	for i < d.rows() && compareTimes(d.Time, i, times, 0) < 0 {
		i++
	}
	if i == d.rows() || compareTimes(d.Time, i, times, 0) != 0 {
		return nil, fmt.Errorf("it runs from %s to %s, and lacks %s, the row after the data: start it there, or pass --no-time",
			d.Time.Labels[0], d.Time.Labels[d.rows()-1], times.Labels[0])
	}
	t := &series.Table{Names: d.Names}
	var values []float64
	for k := 0; k < len(times.Labels) && i < d.rows(); k++ {
		switch compareTimes(d.Time, i, times, k) {
		case 0:
			if _, absent := slices.BinarySearch(d.Missing.Rows, i); absent {
				t.Missing.Rows = append(t.Missing.Rows, k)
			}
			values, i = append(values, d.Values.RawRowView(i)...), i+1
		case 1:
			values, t.Missing.Rows = append(values, slices.Repeat([]float64{math.NaN()}, d.width())...), append(t.Missing.Rows, k)
		default:
			return nil, fmt.Errorf("it has %s where the data's times go on to %s: correct it, or pass --no-time", d.Time.Labels[i], times.Labels[k])
		}
	}
	t.Values = mat.NewDense(len(values)/d.width(), d.width(), values)
	return &dataset{Table: t, file: d.file}, nil
}

// compareTimes orders row i of a and row j of b. A date comes after any number.
func compareTimes(a *series.Times, i int, b *series.Times, j int) int {
	switch {
	case a.Labels[i] == b.Labels[j]:
		return 0
	case a.Dates != nil && b.Dates != nil:
		return a.Dates[i].Compare(b.Dates[j])
	case a.Dates != nil || b.Dates != nil:
		return cmp.Compare(len(a.Dates), len(b.Dates))
	case math.Abs(a.Numbers[i]-b.Numbers[j]) <= 1e-12*math.Abs(b.Numbers[j]):
		return 0
	}
	return cmp.Compare(a.Numbers[i], b.Numbers[j])
}
