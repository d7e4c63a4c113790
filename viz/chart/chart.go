// Package chart draws forecasts, attractors, reservoir states and spectra as SVG
// or PNG.
//
// Data are matrices, time by features. A value that is not finite leaves a gap.
package chart

import (
	"bytes"
	"errors"
	"fmt"
	"image/color"
	"io"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgimg"
	"gonum.org/v1/plot/vg/vgsvg"

	"github.com/echodag/echodag/internal/safely"
)

const (
	// pixel is a CSS pixel. A PNG has two dots to it, to look sharp.
	pixel  = vg.Inch / 96
	pngDPI = 2 * 96

	minSize, maxSize = 200, 4000
	margin           = 12 * pixel
)

// The colours stay apart for the colour-blind, and in grey.
var (
	dark   = color.NRGBA{R: 0x33, G: 0x41, B: 0x55, A: 0xff}
	orange = color.NRGBA{R: 0xd5, G: 0x5e, A: 0xff}
	pale   = color.NRGBA{R: 0xf8, G: 0xdc, B: 0xc4, A: 0xff}
	grey   = color.NRGBA{R: 0x94, G: 0xa3, B: 0xb8, A: 0xff}
	faint  = color.NRGBA{R: 0xe9, G: 0xec, B: 0xf0, A: 0xff}
)

// A Chart is a [Forecast], [Attractor], [Traces], [HeatMap] or [Spectrum].
type Chart interface {
	figure() (figure, error)
}

// A figure is a chart that has been checked and is ready to draw.
type figure struct {
	width, height int // by default, in pixels
	draw          func(draw.Canvas)
}

// An Option changes how a chart is drawn.
type Option func(*settings)

type settings struct {
	width, height int
	title         string
}

// Size sets the width and the height, each from 200 to 4000 pixels. A PNG has
// twice as many dots each way. The default depends on the chart.
func Size(width, height int) Option {
	return func(s *settings) { s.width, s.height = width, height }
}

// Title puts a line of text above the chart.
func Title(title string) Option { return func(s *settings) { s.title = title } }

// SVG draws c as SVG. If c is at fault, nothing is written.
func SVG(w io.Writer, c Chart, opts ...Option) error {
	return render(w, c, opts, func(width, height vg.Length) vg.CanvasWriterTo { return svgCanvas{vgsvg.New(width, height)} })
}

// An svgCanvas mends what vgsvg writes: a viewer may lack the font, and an image
// must fill its box. Users' text cannot match, since its quotes and brackets
// are escaped.
type svgCanvas struct{ *vgsvg.Canvas }

func (c svgCanvas) WriteTo(w io.Writer) (int64, error) {
	var text strings.Builder
	if _, err := c.Canvas.WriteTo(&text); err != nil {
		return 0, err
	}
	n, err := strings.NewReplacer(
		`"font-family:Liberation Sans;`, `"font-family:Liberation Sans,Arial,sans-serif;`,
		`<image `, `<image preserveAspectRatio="none" `,
		`"data:image/jpg;`, `"data:image/png;`,
	).WriteString(w, text.String())
	return int64(n), err
}

// PNG is [SVG] for a PNG image.
func PNG(w io.Writer, c Chart, opts ...Option) error {
	return render(w, c, opts, func(width, height vg.Length) vg.CanvasWriterTo {
		return vgimg.PngCanvas{Canvas: vgimg.NewWith(vgimg.UseWH(width, height), vgimg.UseDPI(pngDPI))}
	})
}

func render(w io.Writer, c Chart, opts []Option, open func(width, height vg.Length) vg.CanvasWriterTo) error {
	if c == nil || w == nil {
		return errors.New("chart: there is no chart or no writer")
	}
	var file bytes.Buffer
	err := safely.Do(func() error {
		f, err := c.figure()
		if err != nil {
			return err
		}
		s := settings{width: f.width, height: f.height}
		safely.Apply(&s, opts)
		if min(s.width, s.height) < minSize || max(s.width, s.height) > maxSize {
			return fmt.Errorf("each side must have %d to %d pixels, not %d×%d", minSize, maxSize, s.width, s.height)
		}
		canvas := open(vg.Length(s.width)*pixel, vg.Length(s.height)*pixel)
		f.draw(frame(draw.New(canvas), s.title))
		_, err = canvas.WriteTo(&file)
		return err
	})
	if err != nil {
		return fmt.Errorf("chart: %w", err)
	}
	_, err = file.WriteTo(w)
	return err
}

// frame paints the background and the title, and returns the room that is left.
func frame(c draw.Canvas, title string) draw.Canvas {
	c.SetColor(color.White)
	c.Fill(c.Path())
	c = draw.Crop(c, margin, -2*margin, margin, -margin)
	if title == "" {
		return c
	}
	style := newPanel().Title.TextStyle
	style.Font.Size = 16 * pixel
	c.FillText(style, vg.Point{X: c.Center().X, Y: c.Max.Y}, plain(title, 100))
	return draw.Crop(c, 0, 0, 0, -28*pixel)
}

// newPanel returns a pair of axes in the house style.
func newPanel() *plot.Plot {
	p := plot.New()
	p.BackgroundColor = nil
	for _, f := range []*font.Font{
		&p.Title.TextStyle.Font, &p.Legend.TextStyle.Font,
		&p.X.Label.TextStyle.Font, &p.Y.Label.TextStyle.Font, &p.X.Tick.Label.Font, &p.Y.Tick.Label.Font,
	} {
		f.Variant, f.Size = "Sans", 13*pixel
	}
	p.Title.Padding = 6 * pixel
	for _, axis := range []*plot.Axis{&p.X, &p.Y} {
		axis.Padding, axis.Label.Padding = 0, 6*pixel
		axis.Color, axis.Tick.Color, axis.Tick.Length = grey, grey, 4*pixel
		axis.Tick.Marker = numberTicks{most: 7}
	}
	line := draw.LineStyle{Color: faint, Width: pixel}
	p.Add(&plotter.Grid{Vertical: line, Horizontal: line})
	return p
}

// drawGrid draws rows of panels with their axes lined up.
func drawGrid(c draw.Canvas, panels [][]*plot.Plot) {
	tiles := draw.Tiles{Rows: len(panels), Cols: len(panels[0]), PadX: 2 * margin, PadY: margin}
	for i, row := range plot.Align(panels, tiles, c) {
		for j, tile := range row {
			panels[i][j].Draw(tile)
		}
	}
}
