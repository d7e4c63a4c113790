// Kuramoto forecasts the Kuramoto-Sivashinsky field of length 100 with 32 local
// reservoirs that share their weights, and measures how long the forecasts hold
// from eleven starts. It draws the truth, the forecast and the error of a typical one.
package main

import (
	"bytes"
	"cmp"
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/compile"
	"github.com/echodag/echodag/graph"
	"github.com/echodag/echodag/graph/preset"
	"github.com/echodag/echodag/readout"
	"github.com/echodag/echodag/reservoir"
	"github.com/echodag/echodag/reservoir/weights"
	"github.com/echodag/echodag/series/metric"
	"github.com/echodag/echodag/series/system"
	"github.com/echodag/echodag/viz/chart"
)

const core, halo, washout = 4, 4, 100

type experiment struct {
	length                               float64
	points, units, rows, starts, horizon int
}

// A trial is one forecast.
type trial struct {
	truth, forecast mat.Matrix
	valid           float64 // Lyapunov times
}

func main() {
	dir := flag.String("o", ".", "the folder for the pictures")
	flag.Parse()
	log.SetFlags(0)

	e := experiment{length: 100, points: 128, units: 4000, rows: 4000, starts: 11, horizon: 600}
	trials, err := e.run(context.Background())
	if err != nil {
		log.Fatal(err)
	}
	fmt.Print("valid prediction times:")
	for _, t := range trials {
		fmt.Printf(" %.1f", t.valid)
	}
	median := trials[len(trials)/2]
	fmt.Printf("\nmedian: %.1f Lyapunov times\n", median.valid)
	if err := median.draw(*dir); err != nil {
		log.Fatal(err)
	}
	fmt.Println("pictures:", filepath.Join(*dir, "kuramoto-*.png"))
}

// run fits one model, and returns its forecasts of later stretches, worst first. A
// forecast is valid until its RMS error passes half the deviation of the field.
func (e experiment) run(ctx context.Context) ([]trial, error) {
	field, err := system.KuramotoSivashinsky(e.rows+e.starts*e.horizon, system.Length(e.length), system.Points(e.points))
	if err != nil {
		return nil, err
	}
	rows := func(from, n int) mat.Matrix { return field.Slice(from, from+n, 0, e.points) }

	model, err := compile.Graph(preset.Local(e.points, core, halo, e.units,
		preset.Graph(graph.Washout(washout)),
		// The next row depends on this one alone, so the cell needs little memory.
		preset.Reservoir(reservoir.Radius(0.3), reservoir.BiasScale(0.5), reservoir.FeedbackInit(weights.Random().Scale(0.1))),
		preset.Readout(readout.Alpha(1e-4))))
	if err != nil {
		return nil, err
	}
	if model, err = model.Fit(ctx, rows(0, e.rows)); err != nil {
		return nil, err
	}

	starts := make([]compile.Start, e.starts)
	for i := range starts {
		starts[i].History = compile.Data{"input": rows(e.rows+i*e.horizon-washout, washout)}
	}
	results, err := model.ForecastBatch(ctx, e.horizon, starts...)
	if err != nil {
		return nil, err
	}
	trials := make([]trial, e.starts)
	for i, r := range results {
		truth := rows(e.rows+i*e.horizon, e.horizon)
		steps, err := metric.ValidSteps(r["output"], truth, metric.Threshold(0.5), metric.Pooled(), metric.Reference(rows(0, e.rows)))
		if err != nil {
			return nil, err
		}
		trials[i] = trial{truth, r["output"], metric.LyapunovTimes(steps, system.KuramotoSivashinskyStep, system.KuramotoSivashinskyLyapunov)}
	}
	slices.SortFunc(trials, func(a, b trial) int { return cmp.Compare(a.valid, b.valid) })
	return trials, nil
}

// draw writes three pictures with time across and space up.
func (t trial) draw(dir string) error {
	var gap mat.Dense
	gap.Sub(t.forecast, t.truth)
	for name, field := range map[string]mat.Matrix{"truth": t.truth, "forecast": t.forecast, "error": &gap} {
		var picture bytes.Buffer
		if err := chart.PNG(&picture, chart.HeatMap{States: field, Label: "grid point"}, chart.Title("Kuramoto-Sivashinsky: "+name)); err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(dir, "kuramoto-"+name+".png"), picture.Bytes(), 0o666); err != nil {
			return err
		}
	}
	return nil
}
