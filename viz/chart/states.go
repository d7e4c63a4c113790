package chart

import (
	"cmp"
	"errors"
	"fmt"
	"image"
	"image/color"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/plot/palette/moreland"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg/draw"
)

var errNoStates = errors.New("there are no states")

// traceColours are those of Okabe and Ito, without the yellow.
var traceColours = []color.Color{
	color.NRGBA{G: 0x72, B: 0xb2, A: 0xff}, orange, color.NRGBA{G: 0x9e, B: 0x73, A: 0xff},
	color.NRGBA{R: 0xcc, G: 0x79, B: 0xa7, A: 0xff}, color.NRGBA{R: 0xe6, G: 0x9f, A: 0xff},
	color.NRGBA{R: 0x56, G: 0xb4, B: 0xe9, A: 0xff}, dark,
}

// Traces shows the states of up to seven units, spread evenly over the columns,
// as lines over time.
type Traces struct {
	// States is time by units.
	States mat.Matrix
}

func (t Traces) figure() (figure, error) {
	if absent(t.States) {
		return figure{}, errNoStates
	}
	rows, units := t.States.Dims()
	p, steps, shown := newPanel(), count(0, rows), min(units, len(traceColours))
	var x, y span
	var legend []entry
	for k, colour := range traceColours[:shown] {
		j, _ := share(units, k, shown)
		trace := line{x: steps, y: column(t.States, j, 0, rows), colour: colour, width: 1.25 * pixel}.thinned()
		p.Add(trace)
		y.add(trace.y...)
		legend = append(legend, entry{fmt.Sprintf("unit %d", j+1), trace})
	}
	x.add(1, float64(rows))
	x.apply(&p.X, 0)
	y.apply(&p.Y, 0.05)
	stepAxis(&p.X)
	p.Y.Label.Text = "state"
	return figure{960, 420, func(c draw.Canvas) { p.Draw(drawLegend(c, legend)) }}, nil
}

// A HeatMap shows the states of all units over time, red above 0 and blue below.
// Where several values fall on one dot, it has their mean.
type HeatMap struct {
	// States is time by units.
	States mat.Matrix

	// Label says what a column is, on the vertical axis. The default is "unit".
	Label string
}

func (h HeatMap) figure() (figure, error) {
	if absent(h.States) {
		return figure{}, errNoStates
	}
	const width, height, barWidth = 800, 400, 64 * pixel
	rows, units := h.States.Dims()
	means := mat.NewDense(height, width, nil)
	means.Apply(func(y, x int, _ float64) float64 { return h.mean(x, width, height-1-y, height) }, means)
	var extent span
	extent.add(means.RawMatrix().Data...)
	limit := cmp.Or(max(-extent.low, extent.high), 1)

	p := newPanel()
	p.Add(plotter.NewImage(paint(means, limit), 0.5, 0.5, float64(rows)+0.5, float64(units)+0.5))
	stepAxis(&p.X)
	p.Y.Label.Text, p.Y.Tick.Marker = plain(cmp.Or(h.Label, "unit"), 60), numberTicks{most: 6, whole: true}

	scale := mat.NewDense(height, 1, nil)
	scale.Apply(func(y, _ int, _ float64) float64 { return 1 - 2*float64(y)/(height-1) }, scale)
	bar := newPanel()
	bar.Add(plotter.NewImage(paint(scale, 1), 0, -limit, 1, limit))
	bar.HideX()
	return figure{960, 480, func(c draw.Canvas) {
		left := draw.Crop(c, 0, -barWidth-margin, 0, 0)
		p.Draw(left)
		c.Rectangle = p.DataCanvas(left).Rectangle
		c.Min.X, c.Max.X = left.Max.X+margin, left.Max.X+margin+barWidth
		bar.Draw(c)
	}}, nil
}

// mean returns the mean of the states in one cell of a grid, or NaN if there are none.
func (h HeatMap) mean(x, width, y, height int) float64 {
	rows, units := h.States.Dims()
	start, end := share(rows, x, width)
	first, last := share(units, y, height)
	var sum, n float64
	for i := start; i < end; i++ {
		for j := first; j < last; j++ {
			if v := h.States.At(i, j); drawable(v) {
				sum, n = sum+v, n+1
			}
		}
	}
	return sum / n
}

// paint colours values from −limit to limit, and leaves the others white.
func paint(values *mat.Dense, limit float64) image.Image {
	const shades = 255
	colours := append(moreland.SmoothBlueRed().Palette(shades).Colors(), color.White)
	height, width := values.Dims()
	picture := image.NewPaletted(image.Rect(0, 0, width, height), colours)
	for i, v := range values.RawMatrix().Data {
		if picture.Pix[i] = shades; drawable(v) {
			picture.Pix[i] = uint8((v/limit+1)/2*(shades-1) + 0.5)
		}
	}
	return picture
}
