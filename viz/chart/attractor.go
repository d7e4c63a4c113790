package chart

import (
	"errors"
	"fmt"
	"image/color"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg/draw"
)

// Thinning an orbit would cut its corners, so a long one is cut short instead.
const maxOrbit, maxDots = 10_000, 3000

// An Attractor shows two columns against each other, the truth beside the
// forecast and on the same axes. It draws the first 10,000 rows, or 3000 dots.
type Attractor struct {
	// Either may be nil, and their lengths may differ.
	Truth, Forecast mat.Matrix

	// X and Y are two different columns, counted from 0.
	X, Y int

	// Names is nil or has the name of each column.
	Names []string

	// Dots leaves the points unjoined, as suits a map.
	Dots bool
}

func (a Attractor) figure() (figure, error) {
	var panels []*plot.Plot
	var x, y span
	for _, side := range []struct {
		name   string
		orbit  mat.Matrix
		colour color.Color
	}{{"truth", a.Truth, dark}, {"forecast", a.Forecast, orange}} {
		if absent(side.orbit) {
			continue
		}
		rows, cols := side.orbit.Dims()
		if a.X == a.Y || min(a.X, a.Y) < 0 || max(a.X, a.Y) >= cols {
			return figure{}, fmt.Errorf("the axes must be two of the %s's columns, from 0 to %d, not %d and %d", side.name, cols-1, a.X, a.Y)
		}
		if err := checkNames(a.Names, cols); err != nil {
			return figure{}, err
		}
		p, shown := newPanel(), min(rows, maxOrbit)
		if a.Dots {
			shown = min(rows, maxDots)
		}
		if p.Title.Text = side.name; shown < rows {
			p.Title.Text += fmt.Sprintf(", the first %d of %d rows", shown, rows)
		}
		p.X.Label.Text, p.Y.Label.Text = nameOf(a.Names, a.X), nameOf(a.Names, a.Y)
		orbit := line{column(side.orbit, a.X, 0, shown), column(side.orbit, a.Y, 0, shown), side.colour, 0.6 * pixel, a.Dots}
		p.Add(orbit)
		x.addNear(orbit.x)
		y.addNear(orbit.y)
		panels = append(panels, p)
	}
	if panels == nil {
		return figure{}, errors.New("both the truth and the forecast are empty")
	}
	for _, p := range panels {
		x.apply(&p.X, 0.05)
		y.apply(&p.Y, 0.05)
	}
	return figure{480 * len(panels), 480, func(c draw.Canvas) { drawGrid(c, [][]*plot.Plot{panels}) }}, nil
}

// addNear is add for the values within one length of the span, if it has a
// length. A forecast that runs away then does not shrink the truth to a dot.
func (s *span) addNear(values []float64) {
	length := s.high - s.low
	low, high := s.low-length, s.high+length
	for _, v := range values {
		if length == 0 || low <= v && v <= high {
			s.add(v)
		}
	}
}
