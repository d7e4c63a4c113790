// Lorenz wires two reservoirs of different leak into one readout, and measures
// how long it forecasts the Lorenz-63 system from ten starts. It also draws the
// graph.
package main

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"slices"

	"github.com/echodag/echodag/compile"
	"github.com/echodag/echodag/graph"
	"github.com/echodag/echodag/ops"
	"github.com/echodag/echodag/readout"
	"github.com/echodag/echodag/reservoir"
	"github.com/echodag/echodag/reservoir/weights"
	"github.com/echodag/echodag/series/metric"
	"github.com/echodag/echodag/series/system"
	"github.com/echodag/echodag/viz"
)

const starts, trainRows, horizon = 10, 5000, 2000

func main() {
	path := flag.String("o", "lorenz.svg", "where to draw the graph")
	flag.Parse()
	log.SetFlags(0)

	g := wire()
	times, err := validTimes(context.Background(), g)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("valid prediction times: %.1f\n", times)
	fmt.Printf("median: %.1f Lyapunov times\n", median(times))

	var picture bytes.Buffer
	if err := viz.SVG(&picture, g); err != nil {
		log.Fatal(err)
	}
	if err := os.WriteFile(*path, picture.Bytes(), 0o666); err != nil {
		log.Fatal(err)
	}
	fmt.Println("graph:", *path)
}

func wire() *graph.Graph {
	g := graph.New(graph.Seed(7), graph.Washout(200))
	u := g.Input("u", 3)
	gentle := reservoir.FeedbackInit(weights.Random().Scale(0.3))
	fast := g.Add("fast", reservoir.ESN(300, gentle), u)
	slow := g.Add("slow", reservoir.ESN(300, gentle, reservoir.Leak(0.3)), u)
	both := g.Add("both", ops.Concatenate(), u, fast, slow)
	g.Output(g.Add("next", readout.Ridge(3, readout.Alpha(1e-9)), both))
	return g
}

// validTimes returns, for each start, the Lyapunov times until the error of the
// forecast passes half the spread of the training data.
func validTimes(ctx context.Context, g *graph.Graph) ([]float64, error) {
	model, err := compile.Graph(g)
	if err != nil {
		return nil, err
	}
	times := make([]float64, starts)
	for i := range times {
		data, err := system.Lorenz(trainRows+horizon, system.Start(float64(1+i), 1, 1), system.Substeps(10), system.Raw())
		if err != nil {
			return nil, err
		}
		train, truth := data.Slice(0, trainRows, 0, 3), data.Slice(trainRows, trainRows+horizon, 0, 3)
		fitted, err := model.Fit(ctx, train)
		if err != nil {
			return nil, err
		}
		forecast, err := fitted.Forecast(ctx, horizon)
		if err != nil {
			return nil, err
		}
		steps, err := metric.ValidSteps(forecast, truth, metric.Threshold(0.5), metric.Pooled(), metric.Reference(train))
		if err != nil {
			return nil, err
		}
		times[i] = metric.LyapunovTimes(steps, system.LorenzStep, system.LorenzLyapunov)
	}
	return times, nil
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}
