package chart_test

import (
	"bytes"
	"encoding/xml"
	"fmt"
	"image"
	"image/color"
	"image/png"
	"log"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/viz/chart"
)

func Example() {
	forecast := chart.Forecast{
		History:  mat.NewDense(4, 1, []float64{112, 118, math.NaN(), 129}),
		Forecast: mat.NewDense(2, 1, []float64{131, 135}),
		Names:    []string{"passengers"},
	}
	var file bytes.Buffer
	if err := chart.SVG(&file, forecast, chart.Size(640, 320)); err != nil {
		log.Fatal(err)
	}
	fmt.Println(strings.Split(file.String(), "\n")[2])
	// Output: <svg width="480pt" height="240pt" viewBox="0 0 480 240"
}

const dark, orange, pale = "#334155", "#D55E00", "#F8DCC4"

// A drawing is what an XML parser finds in an SVG file.
type drawing struct {
	Texts []string `xml:"g>text"`
	Paths []struct {
		D     string `xml:"d,attr"`
		Style string `xml:"style,attr"`
	} `xml:"g>path"`
	Images []struct {
		Aspect string `xml:"preserveAspectRatio,attr"`
	} `xml:"g>image"`
	size int
}

func drawSVG(t *testing.T, c chart.Chart, opts ...chart.Option) (d drawing) {
	t.Helper()
	var file bytes.Buffer
	if err := chart.SVG(&file, c, opts...); err != nil {
		t.Fatal(err)
	}
	if err := xml.Unmarshal(file.Bytes(), &d); err != nil {
		t.Fatal(err)
	}
	d.size = file.Len()
	return d
}

// corners returns the x and the y of the points of each path with the given style.
func (d drawing) corners(style string) (xs, ys [][]float64) {
	for _, path := range d.Paths {
		if !strings.Contains(path.Style, style) {
			continue
		}
		var x, y []float64
		for _, point := range strings.FieldsFunc(path.D, func(r rune) bool { return r == 'M' || r == 'L' || r == 'Z' }) {
			var a, b float64
			_, _ = fmt.Sscanf(point, "%g,%g", &a, &b)
			x, y = append(x, a), append(y, b)
		}
		xs, ys = append(xs, x), append(ys, y)
	}
	return xs, ys
}

func (d drawing) wantTexts(t *testing.T, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if !slices.Contains(d.Texts, text) {
			t.Errorf("%q is not among %q", text, d.Texts)
		}
	}
}

func col(values ...float64) *mat.Dense { return mat.NewDense(len(values), 1, values) }

func waves(rows, cols int) *mat.Dense {
	m := mat.NewDense(rows, cols, nil)
	m.Apply(func(i, j int, _ float64) float64 { return math.Sin(float64(i+9*j) / 5) }, m)
	return m
}

func TestForecastGeometry(t *testing.T) {
	d := drawSVG(t, chart.Forecast{
		History:  col(0, 1, math.NaN(), 7, math.Inf(1), 3, 2),
		Forecast: col(4, 6), Low: col(3, 4), High: col(5, 8),
	})
	// The legend's sample is the first path of each colour.
	hx, hy := d.corners("stroke:" + dark)
	fx, fy := d.corners("stroke:" + orange)
	_, by := d.corners("fill:" + pale)
	if dots, _ := d.corners("fill:" + dark); len(hx) != 3 || len(dots) != 1 || len(fx) != 2 || len(by) != 2 {
		t.Fatalf("history %v, dots %v, forecast %v, band %v", hx, dots, fx, by)
	}
	back := func(points, first []float64) (values []float64) {
		for _, v := range points {
			values = append(values, math.Round(10*(v-first[0])/(first[1]-first[0]))/10)
		}
		return values
	}
	if got := fmt.Sprint(back(fx[1], hx[1]), back(fy[1], hy[1]), back(by[1], hy[1])); got != "[6 7 8] [2 4 6] [2 3 4 8 5 2]" {
		t.Errorf("the forecast's rows, values and band are %s", got)
	}
}

func TestLongForecastIsSmallAndKeepsItsPeaks(t *testing.T) {
	history := waves(300_000, 1)
	history.Set(280_123, 0, 50)
	future := waves(20_000, 1)
	d := drawSVG(t, chart.Forecast{History: history, Forecast: future, Low: future, High: future})
	d.wantTexts(t, "the last 100000 of 300000 rows of history")
	_, ys := d.corners("stroke:" + dark)
	y := slices.Concat(ys[1:]...)
	if ratio := (slices.Max(y) - slices.Min(y)) / (slices.Max(ys[1]) - slices.Min(ys[1])); d.size > 100_000 || math.Abs(ratio-25.5) > 0.1 {
		t.Errorf("%d bytes, with a peak of %v times the wave", d.size, ratio)
	}
	drawSVG(t, chart.Forecast{Forecast: waves(3, 40)}).wantTexts(t, "column 12", "the first 12 of 40 columns")
}

func TestDateAxis(t *testing.T) {
	for step, want := range map[time.Duration][]string{
		time.Second:           {"22:00:15", "30 Dec 2023"},
		time.Hour:             {"12:00", "31 Dec 2023", "1 Jan 2024"},
		24 * time.Hour:        {"22 Jan", "2024"},
		168 * time.Hour:       {"Jul", "2024"},
		10 * 8766 * time.Hour: {"2100", "2400"},
	} {
		dates := []time.Time{time.Date(2023, 12, 30, 22, 0, 0, 0, time.FixedZone("", 7200))}
		for i := range 59 {
			dates = append(dates, dates[i].Add(step))
		}
		drawSVG(t, chart.Forecast{History: waves(50, 1), Forecast: waves(10, 1), Dates: dates}).wantTexts(t, want...)
	}
}

func TestNamesStayText(t *testing.T) {
	names := []string{`</text><script>alert("&")</script>`, `$\frac{1}$ "font-family:Liberation Sans;`, "a\x00\nb\xff\uffff"}
	d := drawSVG(t, chart.Forecast{Forecast: waves(3, 3), Names: names}, nil, chart.Title(strings.Repeat("<", 999)))
	d.wantTexts(t, names[0], names[1], "a  b\ufffd ", strings.Repeat("<", 99)+"…")
}

func TestAwkwardValues(t *testing.T) {
	for _, c := range []struct {
		values *mat.Dense
		tick   string
	}{
		{col(0), "0.0"},
		{col(math.NaN(), math.NaN()), "0.0"},
		{col(5, 5), "5.0"},
		{col(1e17, 1e17+16), "1e+17"},
		{col(-1e299, 1e299, math.MaxFloat64), "5e+298"},
		{col(1e-9, 2e-9), "1.2e-09"},
		{col(5e-324, 0), "0.0"},
	} {
		drawSVG(t, chart.Forecast{Forecast: c.values}).wantTexts(t, c.tick)
		drawSVG(t, chart.Traces{States: c.values}).wantTexts(t, c.tick, "unit 1")
	}
}

func TestRunawayForecastLeavesTheAttractorItsSize(t *testing.T) {
	forecast := waves(40, 2)
	forecast.Set(39, 0, 1e9)
	d := drawSVG(t, chart.Attractor{Truth: waves(40, 2), Forecast: forecast, Y: 1, Names: []string{"p", "q"}})
	d.wantTexts(t, "truth", "forecast", "p")
	truth, _ := d.corners("stroke:" + dark)
	beside, _ := d.corners("stroke:" + orange)
	if x := truth[0]; slices.Max(x)-slices.Min(x) < 200 || slices.Min(beside[0]) < slices.Max(x) || slices.Max(beside[0]) > 720 {
		t.Errorf("the truth is at %v and the forecast at %v", x, beside[0])
	}
	if dots, _ := drawSVG(t, chart.Attractor{Truth: waves(40, 2), Y: 1, Dots: true}).corners("fill:" + dark); len(dots) != 40 {
		t.Errorf("%d dots", len(dots))
	}
}

func TestSpectrumHasARoundCircle(t *testing.T) {
	d := drawSVG(t, chart.Spectrum{Matrix: mat.NewDense(2, 2, []float64{0, -0.5, 0.5, 0})}, chart.Size(900, 400))
	d.wantTexts(t, "spectral radius 0.5")
	x, y := d.corners("stroke:" + dark)
	_, dots := d.corners("fill:" + orange)
	width, height := slices.Max(x[0])-slices.Min(x[0]), slices.Max(y[0])-slices.Min(y[0])
	if apart := math.Abs(dots[0][0] - dots[1][0]); math.Abs(width/height-1) > 0.01 || math.Abs(apart/height-0.5) > 0.01 {
		t.Errorf("the circle is %v by %v, and ±0.5i are %v apart", width, height, apart)
	}
}

func TestHeatMap(t *testing.T) {
	heat := chart.HeatMap{States: mat.NewDense(2, 2, []float64{2, -2, math.NaN(), 2})}
	var file bytes.Buffer
	if err := chart.PNG(&file, heat, chart.Size(400, 200)); err != nil {
		t.Fatal(err)
	}
	picture, err := png.Decode(&file)
	if err != nil || picture.Bounds() != image.Rect(0, 0, 800, 400) {
		t.Fatal(picture.Bounds(), err)
	}
	red, blue, white := color.RGBA{180, 4, 38, 255}, color.RGBA{59, 76, 192, 255}, color.RGBA{255, 255, 255, 255}
	for at, want := range map[image.Point]color.RGBA{{150, 260}: red, {150, 50}: blue, {550, 50}: red, {550, 260}: white} {
		got, _ := color.RGBAModel.Convert(picture.At(at.X, at.Y)).(color.RGBA)
		if math.Hypot(float64(got.R)-float64(want.R), float64(got.B)-float64(want.B)) > 3 {
			t.Errorf("%v is %v, want %v", at, got, want)
		}
	}
	if images := drawSVG(t, heat).Images; len(images) != 2 || images[0].Aspect != "none" {
		t.Errorf("the images %v may not fill their axes", images)
	}
	for label, want := range map[string]string{"": ">unit<", "x <\x00m>": ">x &lt; m&gt;<"} {
		file.Reset()
		heat.Label = label
		if err := chart.SVG(&file, heat); err != nil || !strings.Contains(file.String(), want) {
			t.Errorf("the label %s is missing; the error is %v", want, err)
		}
	}
}

func TestRefusals(t *testing.T) {
	one := col(1)
	for want, c := range map[string]chart.Chart{
		"no chart":          nil,
		"forecast is empty": chart.Forecast{Forecast: (*mat.Dense)(nil)},
		"has 2 columns":     chart.Forecast{History: waves(2, 2), Forecast: one},
		"both Low and High": chart.Forecast{Forecast: one, Low: one},
		"Truth is 2×1":      chart.Forecast{Forecast: one, Truth: col(1, 2)},
		"1 times":           chart.Forecast{History: one, Forecast: one, Numbers: []float64{1}},
		"2 names":           chart.Forecast{Forecast: one, Names: []string{"a", "b"}},
		"not 0 and 0":       chart.Attractor{Truth: waves(2, 2)},
		"are empty":         chart.Attractor{Y: 1},
		"no states":         chart.Traces{},
		"are no states":     chart.HeatMap{},
		"not 2001×2001":     chart.Spectrum{Matrix: mat.NewDiagDense(2001, nil)},
		"not finite":        chart.Spectrum{Matrix: col(math.NaN())},
		"not 99999×300":     chart.Traces{States: one},
	} {
		var file bytes.Buffer
		if err := chart.PNG(&file, c, chart.Size(99999, 300)); err == nil || !strings.Contains(err.Error(), want) || file.Len() > 0 {
			t.Errorf("got %v and %d bytes, want %q", err, file.Len(), want)
		}
	}
}
