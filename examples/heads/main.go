// Heads drives a fast and a slow reservoir with the Lorenz-63 system. One readout
// forecasts the next sample, and another its distance from the origin.
package main

import (
	"context"
	"fmt"
	"log"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/compile"
	"github.com/echodag/echodag/graph"
	"github.com/echodag/echodag/ops"
	"github.com/echodag/echodag/readout"
	"github.com/echodag/echodag/reservoir"
	"github.com/echodag/echodag/reservoir/weights"
	"github.com/echodag/echodag/series/metric"
	"github.com/echodag/echodag/series/system"
)

const rows, horizon = 3000, 100

func main() {
	log.SetFlags(0)
	scores, err := nrmse(context.Background())
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("NRMSE over %d steps: %.1e for the state, %.1e for its distance\n", horizon, scores["next"], scores["distance"])
}

func wire() *graph.Graph {
	g := graph.New(graph.Seed(7))
	x := g.Input("x", 3)
	gentle := reservoir.FeedbackInit(weights.Random().Scale(0.3))
	fast := g.Add("fast", reservoir.ESN(100, gentle), x)
	slow := g.Add("slow", reservoir.ESN(100, gentle, reservoir.Leak(0.3)), x)
	both := g.Add("both", ops.Concatenate(), x, fast, slow)
	// Output 0 is the one that a forecast feeds back.
	g.Output(g.Add("next", readout.Auto(3), both), g.Add("distance", readout.Auto(1), both))
	return g
}

// nrmse scores a forecast of each head.
func nrmse(ctx context.Context) (map[string]float64, error) {
	data, err := system.Lorenz(rows+horizon+1, system.Raw())
	if err != nil {
		return nil, err
	}
	distance := mat.NewVecDense(rows+horizon+1, nil)
	for t := range distance.Len() {
		distance.SetVec(t, mat.Norm(data.RowView(t), 2))
	}
	// Row t of a target is what its head should say on reading row t of x. Both
	// speak of the next sample.
	targets := func(from, n int) compile.Data {
		return compile.Data{"next": data.Slice(from+1, from+1+n, 0, 3), "distance": distance.SliceVec(from+1, from+1+n)}
	}
	model, err := compile.Graph(wire())
	if err != nil {
		return nil, err
	}
	model, err = model.FitTargets(ctx, compile.Example{Inputs: compile.Data{"x": data.Slice(0, rows, 0, 3)}, Targets: targets(0, rows)})
	if err != nil {
		return nil, err
	}
	// The forecast starts with the answers to the last row of the training data.
	forecasts, err := model.ForecastBatch(ctx, horizon, compile.Start{})
	if err != nil {
		return nil, err
	}
	scores := map[string]float64{}
	for head, truth := range targets(rows-1, horizon) {
		if scores[head], err = metric.NRMSE(forecasts[0][head], truth); err != nil {
			return nil, err
		}
	}
	return scores, nil
}
