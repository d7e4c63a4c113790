package metric_test

import (
	"fmt"
	"log"
	"math"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/series/metric"
)

// The columns of truth have the variances 1 and 49.
var truth = mat.NewDense(4, 2, []float64{1, 7, -1, -7, 1, 7, -1, -7})

// off returns truth with the given errors added, row by row.
func off(errs ...float64) *mat.Dense {
	m := mat.NewDense(4, 2, errs)
	m.Add(m, truth)
	return m
}

func TestMAE(t *testing.T) {
	if got, err := metric.MAE(off(1, -2, 0, 0, 3, 0, 0, -4), truth); got != 1.25 || err != nil {
		t.Errorf("got %v, %v, want 1.25", got, err)
	}
	if got, _ := metric.MAE(off(math.NaN(), 0, 0, 0, 0, 0, 0, 0), truth); !math.IsInf(got, 1) {
		t.Errorf("NaN scored %v", got)
	}
}

func TestValidSteps(t *testing.T) {
	// An error in column 1 alone reaches 0.3 at 0.3√2 = 0.424, and pooled at 0.3√50 = 2.121.
	growing := off(0.42, 0, 0.43, 0, 2.13, 0, 0, 0)
	var doubled mat.Dense
	doubled.Scale(2, truth)
	for _, c := range []struct {
		name     string
		forecast mat.Matrix
		opts     []metric.Option
		want     int
	}{
		{"exact", truth, nil, 4},
		{"per feature", growing, nil, 1},
		{"wide feature", off(0, 2.9, 0, 2.9, 0, 3, 0, 0), nil, 2},
		{"pooled", off(2.12, 0, 0, 2.12, 2.12, 0, 2.13, 0), []metric.Option{metric.Pooled()}, 3},
		{"threshold", growing, []metric.Option{metric.Threshold(0.29)}, 0},
		{"reference", growing, []metric.Option{metric.Reference(&doubled)}, 2},
		{"constant reference", growing, []metric.Option{metric.Reference(mat.NewDense(3, 2, []float64{.1, .1, .1, .1, .1, .1}))}, 1},
		{"NaN", off(0, 0, 0, math.NaN(), 0, 0, 0, 0), nil, 1},
	} {
		if got, err := metric.ValidSteps(c.forecast, truth, c.opts...); got != c.want || err != nil {
			t.Errorf("%s: got %d, %v, want %d", c.name, got, err, c.want)
		}
	}
}

func TestBatchTakesTheMedian(t *testing.T) {
	early, late := off(math.NaN(), 0, 9, 0, 9, 0, 9, 0), off(0, 0, 0.8, 0, 0.9, 0, 0, 0)
	for want, batch := range map[int][]mat.Matrix{1: {early, truth, late}, 2: {truth, late}} {
		truths := []mat.Matrix{truth, truth, truth}[:len(batch)]
		if got, err := metric.BatchValidSteps(batch, truths); got != want || err != nil {
			t.Errorf("batch of %d: got %d, %v, want %d", len(batch), got, err, want)
		}
	}
}

func TestBadInput(t *testing.T) {
	small := mat.NewDense(1, 1, nil)
	errOf := func(_ int, err error) error { return err }
	_, mae := metric.MAE(small, truth)
	for want, err := range map[string]error{
		"1×1 but the truth is 4×2": mae,
		"forecast is empty":        errOf(metric.ValidSteps((*mat.Dense)(nil), truth)),
		"truth is empty":           errOf(metric.ValidSteps(truth, nil)),
		"NaN in row 1, column 2":   errOf(metric.ValidSteps(truth, off(0, math.NaN(), 0, 0, 0, 0, 0, 0))),
		"threshold":                errOf(metric.ValidSteps(truth, truth, metric.Threshold(0))),
		"reference has 1 columns":  errOf(metric.ValidSteps(truth, truth, metric.Reference(small))),
		"reference is empty":       errOf(metric.ValidSteps(truth, truth, metric.Reference(&mat.Dense{}))),
		"0 forecasts":              errOf(metric.BatchValidSteps(nil, nil)),
		"truth 2 is 1×1":           errOf(metric.BatchValidSteps([]mat.Matrix{truth, small}, []mat.Matrix{truth, small})),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func ExampleValidSteps() {
	train := mat.NewDense(2, 1, []float64{-2, 2})
	truth := mat.NewDense(4, 1, []float64{1, 2, 1, 0})
	forecast := mat.NewDense(4, 1, []float64{1.1, 2.4, 1.9, 1.6})

	steps, err := metric.ValidSteps(forecast, truth, metric.Reference(train), metric.Pooled(), metric.Threshold(0.5))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%d steps, %.3f Lyapunov times\n", steps, metric.LyapunovTimes(steps, 0.02, 0.9056))
	// Output: 3 steps, 0.054 Lyapunov times
}
