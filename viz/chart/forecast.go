package chart

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/echodag/echodag/internal/safely"
)

const maxPanels = 12

// A Forecast shows a series and its continuation, in one panel for each of the
// first 12 columns. Of a long history it shows the last rows: five times as many
// as are forecast, and at least 150.
type Forecast struct {
	// History may be nil. Forecast follows it, with the same columns.
	History, Forecast mat.Matrix

	// Low and High bound a band round the forecast, and Truth is what came to
	// pass. Each is nil or has the forecast's shape.
	Low, High, Truth mat.Matrix

	// Names is nil or has the name of each column.
	Names []string

	// Dates or else Numbers has the time of each row of the history and then of
	// the forecast. If both are nil, the rows are numbered from 1.
	Dates   []time.Time
	Numbers []float64
}

func (f Forecast) check() error {
	if absent(f.Forecast) {
		return errors.New("the forecast is empty")
	}
	rows, cols := f.Forecast.Dims()
	past, width := safely.Dims(f.History)
	if past > 0 && width != cols {
		return fmt.Errorf("the history has %d columns but the forecast has %d", width, cols)
	}
	if absent(f.Low) != absent(f.High) {
		return errors.New("a band needs both Low and High")
	}
	for i, m := range []mat.Matrix{f.Low, f.High, f.Truth} {
		if r, c := safely.Dims(m); !absent(m) && (r != rows || c != cols) {
			return fmt.Errorf("%s is %d×%d but the forecast is %d×%d", []string{"Low", "High", "Truth"}[i], r, c, rows, cols)
		}
	}
	for _, n := range []int{len(f.Dates), len(f.Numbers)} {
		if n != 0 && n != past+rows {
			return fmt.Errorf("there are %d times for %d rows of history and %d of forecast", n, past, rows)
		}
	}
	return checkNames(f.Names, cols)
}

func (f Forecast) figure() (figure, error) {
	if err := f.check(); err != nil {
		return figure{}, err
	}
	rows, cols := f.Forecast.Dims()
	past, _ := safely.Dims(f.History)
	shown := min(past, max(5*rows, 150))
	x, ticker := f.timeAxis(past-shown, past+rows)
	var extent span
	extent.add(x...)

	var panels [][]*plot.Plot
	var legend []entry
	for j := range min(cols, maxPanels) {
		p := newPanel()
		legend = f.fill(p, j, x, shown)
		extent.apply(&p.X, 0.01)
		p.X.Tick.Marker = ticker
		if j < min(cols, maxPanels)-1 {
			p.X.Tick.Marker = unlabelled{ticker}
		}
		p.Title.Text = nameOf(f.Names, j)
		panels = append(panels, []*plot.Plot{p})
	}
	var cuts []string
	if shown < past {
		cuts = append(cuts, fmt.Sprintf("the last %d of %d rows of history", shown, past))
	}
	if cols > maxPanels {
		cuts = append(cuts, fmt.Sprintf("the first %d of %d columns", maxPanels, cols))
	}
	panels[len(panels)-1][0].X.Label.Text = strings.Join(cuts, ", ")
	return figure{960, max(420, 100+170*len(panels)), func(c draw.Canvas) { drawGrid(drawLegend(c, legend), panels) }}, nil
}

// timeAxis returns the positions of the rows [from, to), and their ticks.
func (f Forecast) timeAxis(from, to int) (x []float64, ticker plot.Ticker) {
	switch {
	case len(f.Dates) > 0:
		dates := dateTicks{origin: f.Dates[to-1]}
		for _, t := range f.Dates[from:to] {
			x = append(x, dates.position(t))
		}
		return x, dates
	case len(f.Numbers) > 0:
		return f.Numbers[from:to], numberTicks{most: 10}
	}
	return count(from, to), numberTicks{most: 10, whole: true}
}

// fill draws column j at the positions x, the first shown of which are the
// history's, and returns the legend.
func (f Forecast) fill(p *plot.Plot, j int, x []float64, shown int) (legend []entry) {
	rows, _ := f.Forecast.Dims()
	past, _ := safely.Dims(f.History)
	history := column(f.History, j, past-shown, past)
	var extent span
	extent.add(history...)
	// Whatever follows the history starts from its last point.
	joint := history[max(0, shown-1):]
	ahead := x[shown-len(joint):]
	future := func(m mat.Matrix) []float64 {
		y := slices.Concat(joint, column(m, j, 0, rows))
		extent.add(y...)
		return y
	}
	add := func(name string, layer layer) {
		p.Add(layer)
		legend = append(legend, entry{name, layer})
	}
	if !absent(f.Low) {
		add("interval", band{ahead, future(f.Low), future(f.High)}.thinned())
	}
	if shown > 0 {
		add("history", line{x: x[:shown], y: history, colour: dark, width: 1.25 * pixel}.thinned())
	}
	if !absent(f.Truth) {
		add("truth", line{x: ahead, y: future(f.Truth), colour: grey, width: 1.25 * pixel}.thinned())
	}
	add("forecast", line{x: ahead, y: future(f.Forecast), colour: orange, width: 1.75 * pixel}.thinned())
	extent.apply(&p.Y, 0.05)
	if !absent(f.Low) { // The band is drawn first, but named last.
		legend = append(legend[1:], legend[0])
	}
	return legend
}

// A layer is drawn in a panel, and as a sample in the legend.
type layer interface {
	plot.Plotter
	plot.Thumbnailer
}

type entry struct {
	name   string
	sample layer
}

// drawLegend draws one row below the panels, and returns the room above it. The
// stock legend would cover data.
func drawLegend(c draw.Canvas, entries []entry) draw.Canvas {
	const height, sampleWidth, room = 14 * pixel, 24 * pixel, 105 * pixel
	style := newPanel().Legend.TextStyle
	style.YAlign = draw.YCenter
	for i, e := range entries {
		corner := vg.Point{X: c.Center().X + (vg.Length(i)-vg.Length(len(entries))/2)*room + margin, Y: c.Min.Y}
		sample := draw.Canvas{Canvas: c.Canvas, Rectangle: vg.Rectangle{Min: corner, Max: corner.Add(vg.Point{X: sampleWidth, Y: height})}}
		e.sample.Thumbnail(&sample)
		c.FillText(style, vg.Point{X: sample.Max.X + margin/2, Y: sample.Center().Y + 2*pixel}, e.name)
	}
	return draw.Crop(c, 0, 0, height+margin, 0)
}
