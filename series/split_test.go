package series_test

import (
	"fmt"
	"log"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/echodag/echodag/series"
)

// ramp returns one column that counts from first.
func ramp(first, rows int) *mat.Dense {
	m := mat.NewDense(rows, 1, nil)
	m.Apply(func(i, _ int, _ float64) float64 { return float64(first + i) }, m)
	return m
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got the error %v, want one with %q", err, part)
		}
	}
}

func TestScalingsMatchTheirFormulas(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	x := make([]float64, 50)
	data := mat.NewDense(len(x)+1, 3, nil)
	for i := range x {
		x[i] = 3*random.NormFloat64() - 2
		data.SetRow(i, []float64{x[i], 0.1, math.NaN()})
	}
	data.SetRow(len(x), []float64{math.NaN(), 0.1, math.NaN()})
	mean, std := stat.MeanStdDev(x, nil)
	low, high := floats.Min(x), floats.Max(x)
	for scaling, want := range map[series.Scaling][]float64{
		series.Standard:       {(5 - mean) / std, 0, 7},
		series.MinMax:         {2*(5-low)/(high-low) - 1, -1, 7},
		series.NonCentered:    {5 / max(-low, high), 1, 7},
		series.MeanPreserving: {(5-mean)/max(high-mean, mean-low) + mean, 0.1, 7},
		series.Unscaled:       {5, 0.1, 7},
	} {
		scaler, original := scaling.Learn(series.Rows(data)), []float64{5, 0.1, 7}
		row := slices.Clone(original)
		if scaler.Scale(row); !floats.EqualApprox(row, want, 1e-14) {
			t.Errorf("%v: got %v, want %v", scaling, row, want)
		}
		if scaler.Unscale(row); !floats.EqualApprox(row, original, 1e-14) {
			t.Errorf("%v: came back as %v", scaling, row)
		}
	}
}

func ExampleSplit() {
	data := mat.NewDense(9, 1, []float64{0, 1, 2, 3, 4, 5, 6, 7, 8})
	p, err := series.Split(data, 2, 3, series.Discard(1))
	if err != nil {
		log.Fatal(err)
	}
	for _, part := range []*mat.Dense{p.Warmup, p.Inputs, p.Targets, p.History, p.Validation} {
		fmt.Print(mat.Col(nil, 0, part))
	}
	// Output: [1 2][3 4 5][4 5 6][5 6][7 8]
}

func TestSplitScalesByItsInputsAlone(t *testing.T) {
	data := ramp(0, 20)
	p, err := series.Split(data, 2, 3, series.Scale(series.MinMax), series.Validation(2), nil)
	if err != nil {
		t.Fatal(err)
	}
	if !mat.Equal(p.Inputs, ramp(-1, 3)) || !mat.Equal(p.Validation, ramp(3, 2)) || p.Scaler[0].Unscale(3) != 6 {
		t.Errorf("inputs %v, validation %v, scaler %v", p.Inputs, p.Validation, p.Scaler)
	}
	if !mat.Equal(data, ramp(0, 20)) {
		t.Error("the data changed")
	}
}

func TestSplitAtItsLimits(t *testing.T) {
	if p, err := series.Split(ramp(0, 6), 2, 3); err != nil || p.Validation != nil || len(p.Notes) != 1 {
		t.Errorf("got %+v, %v", p, err)
	}
	for _, opt := range []series.SplitOption{series.Discard(1), series.Validation(1), series.Discard(math.MaxInt)} {
		_, err := series.Split(ramp(0, 6), 2, 3, opt)
		wantError(t, err, "6 rows are too few")
	}
	_, err := series.Split(nil, 1, 1)
	wantError(t, err, "0 rows")
	_, err = series.Split(ramp(0, 6), 0, 3)
	wantError(t, err, "at least 1")
	_, err = series.Split(ramp(0, 6), 2, 3, series.Scale(9))
	wantError(t, err, "scaling")
}

func TestWindows(t *testing.T) {
	data := []mat.Matrix{ramp(0, 7), ramp(100, 5)}
	for want, opts := range map[string][]series.WindowOption{
		"0>1 1>2 2>3 3>4 100>101 101>102 ": nil,
		"0>2 2>4 100>102 ":                 {series.Stride(2), series.Horizon(2)},
		"0>0 100>100 ":                     {series.Stride(math.MaxInt), series.Horizon(0)},
		"0>50 2>52 4>54 100>70 102>72 ":    {series.Stride(2), series.Targets(ramp(50, 7), ramp(70, 5))},
	} {
		windows, err := series.Windows(data, 3, append(opts, series.Washout(2))...)
		got := ""
		for _, w := range windows {
			first, target := int(w.Input.At(0, 0)), int(w.Target.At(0, 0))
			got += fmt.Sprintf("%d>%d ", first, target)
			if !mat.Equal(w.Input, ramp(100*w.Series+w.Start, 3)) || !mat.Equal(w.Target, ramp(target, 3)) || w.Washout != 2 {
				t.Errorf("got the window %+v", w)
			}
		}
		if got != want {
			t.Errorf("got %q, %v; want %q", got, err, want)
		}
	}
	for want, opt := range map[string]series.WindowOption{
		"series 2 has 5 rows": series.Horizon(3),
		"stride":              series.Stride(0),
		"washout":             series.Washout(3),
		"1 targets":           series.Targets(ramp(0, 7)),
		"targets of series 2": series.Targets(ramp(0, 7), nil),
	} {
		_, err := series.Windows(data, 3, opt)
		wantError(t, err, want)
	}
}
