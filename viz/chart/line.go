package chart

import (
	"image/color"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/echodag/echodag/series"
)

// buckets is how finely a long series is drawn: about one to a pixel.
const buckets = 800

// A line joins its points, and breaks where one cannot be drawn. The stock line
// refuses NaN.
type line struct {
	x, y   []float64
	colour color.Color
	width  vg.Length
	dots   bool // whether the points stand alone
}

func (l line) Plot(c draw.Canvas, p *plot.Plot) {
	toX, toY := p.Transforms(&c)
	for _, s := range stretches(l.x, l.y) {
		var points []vg.Point
		for i := s.Start; i < s.End; i++ {
			points = append(points, vg.Point{X: toX(l.x[i]), Y: toY(l.y[i])})
		}
		if !l.dots && len(points) > 1 {
			// The rasterizer's time is quadratic in a path's crossings of a row.
			const piece = 200
			for i := 0; i < len(points)-1; i += piece {
				c.StrokeLines(l.style(), c.ClipLinesXY(points[max(0, i-1):min(i+piece+1, len(points))])...)
			}
			continue
		}
		for _, point := range points {
			c.DrawGlyph(draw.GlyphStyle{Color: l.colour, Radius: 1.25 * l.width, Shape: draw.CircleGlyph{}}, point)
		}
	}
}

func (l line) style() draw.LineStyle { return draw.LineStyle{Color: l.colour, Width: l.width} }

func (l line) Thumbnail(c *draw.Canvas) {
	c.StrokeLine2(l.style(), c.Min.X, c.Center().Y, c.Max.X, c.Center().Y)
}

// thinned returns the line with only the lowest and the highest point of each
// bucket, so that no peak is lost, and a gap for a bucket that has neither.
func (l line) thinned() line {
	if len(l.x) <= 2*buckets {
		return l
	}
	x, y := l.x, l.y
	l.x, l.y = []float64{x[0]}, []float64{y[0]}
	for b := range buckets {
		low, high := extremes(y, b, buckets)
		for _, i := range []int{min(low, high), max(low, high)} {
			l.x, l.y = append(l.x, x[i]), append(l.y, y[i])
		}
	}
	l.x, l.y = append(l.x, x[len(x)-1]), append(l.y, y[len(y)-1])
	l.width = pixel
	return l
}

// share returns the indices [from, to) that fall to part b when n things are cut
// into the given number of parts. Parts finer than the things get one each.
func share(n, b, parts int) (from, to int) {
	from = b * n / parts
	return from, max(from+1, (b+1)*n/parts)
}

// extremes returns the indices of the least and the greatest value in part b of y.
func extremes(y []float64, b, parts int) (low, high int) {
	from, to := share(len(y), b, parts)
	low, high = from, from
	for i := from; i < to; i++ {
		if !drawable(y[i]) {
			continue
		}
		if !drawable(y[low]) || y[i] < y[low] {
			low = i
		}
		if !drawable(y[high]) || y[i] > y[high] {
			high = i
		}
	}
	return low, high
}

// stretches returns the ranges of indices at which both a and b can be drawn.
func stretches(a, b []float64) []series.Stretch {
	gaps := mat.NewVecDense(len(a), nil)
	for i := range a {
		if !drawable(a[i]) || !drawable(b[i]) {
			gaps.SetVec(i, math.NaN())
		}
	}
	return series.Stretches(gaps, 0)
}

// A band shades the area between two curves.
type band struct{ x, low, high []float64 }

// thinned returns the band's envelope in at most one point per bucket.
func (b band) thinned() (thin band) {
	parts := min(len(b.x), buckets)
	for k := range parts {
		from, _ := share(len(b.x), k, parts)
		low, _ := extremes(b.low, k, parts)
		_, high := extremes(b.high, k, parts)
		thin = band{append(thin.x, b.x[from]), append(thin.low, b.low[low]), append(thin.high, b.high[high])}
	}
	return thin
}

func (b band) Plot(c draw.Canvas, p *plot.Plot) {
	toX, toY := p.Transforms(&c)
	for _, s := range stretches(b.low, b.high) {
		var lower, upper []vg.Point
		for i := s.Start; i < s.End; i++ {
			lower = append(lower, vg.Point{X: toX(b.x[i]), Y: toY(b.low[i])})
			upper = append(upper, vg.Point{X: toX(b.x[i]), Y: toY(b.high[i])})
		}
		slices.Reverse(upper)
		if outline := slices.Concat(lower, upper); len(lower) > 1 {
			c.FillPolygon(pale, outline)
		} else {
			c.StrokeLines(draw.LineStyle{Color: pale, Width: 8 * pixel}, outline)
		}
	}
}

func (band) Thumbnail(c *draw.Canvas) {
	c.SetColor(pale)
	c.Fill(c.Path())
}
