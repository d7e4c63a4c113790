// Finetune fits a ridge readout to the next row of a noisy Mackey-Glass series,
// and then trains it and its reservoir through the closed loop, on their own
// forecasts. It measures the error of forecasts on rows that neither step has seen.
package main

import (
	"context"
	"fmt"
	"log"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/compile"
	"github.com/echodag/echodag/compile/optim"
	"github.com/echodag/echodag/graph"
	"github.com/echodag/echodag/readout"
	"github.com/echodag/echodag/reservoir"
	"github.com/echodag/echodag/series/system"
)

const known, unseen, washout, horizon = 2000, 2000, 50, 40

func main() {
	before, after, err := finetune(context.Background(), 100)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("held-out RMS error over %d steps: %.4f after the fit, %.4f after fine-tuning\n", horizon, before, after)
}

func finetune(ctx context.Context, epochs int) (before, after float64, err error) {
	series, err := system.MackeyGlass(known + unseen)
	if err != nil {
		return 0, 0, err
	}
	rng := rand.New(rand.NewPCG(1, 2))
	series.Apply(func(_, _ int, x float64) float64 { return x + 0.05*rng.NormFloat64() }, series)

	g := graph.New(graph.Washout(washout))
	h := g.Add("h", reservoir.ESN(50, reservoir.Leak(0.3), reservoir.Trainable(true)), g.Input("u", 1))
	g.Output(g.Add("y", readout.Ridge(1, readout.Alpha(1e-2), readout.Trainable(true)), h))
	model, err := compile.Graph(g)
	if err != nil {
		return 0, 0, err
	}
	past := series.Slice(0, known, 0, 1)
	fitted, err := model.Fit(ctx, past)
	if err != nil {
		return 0, 0, err
	}
	tuned, _, err := fitted.Train(ctx, []compile.Example{{Inputs: compile.Data{"u": past}}},
		compile.Horizon(horizon), compile.Stride(7), compile.Epochs(epochs),
		compile.Optimizer(optim.Adam(3e-4)), compile.Schedule(optim.Warmup(0.1, optim.Cosine)), compile.Clip(1))
	if err != nil {
		return 0, 0, err
	}
	if before, err = forecastError(ctx, fitted, series); err == nil {
		after, err = forecastError(ctx, tuned, series)
	}
	return before, after, err
}

// forecastError covers the unseen rows with forecasts, each from the rows before it.
func forecastError(ctx context.Context, model *compile.Model, series *mat.Dense) (float64, error) {
	var sum float64
	for first := known; first < known+unseen; first += horizon {
		history := compile.Data{"u": series.Slice(first-washout-1, first, 0, 1)}
		e, err := model.Forecast(ctx, horizon, compile.History(history))
		if err != nil {
			return 0, err
		}
		e.Sub(e, series.Slice(first, first+horizon, 0, 1))
		sum += mat.Dot(e.ColView(0), e.ColView(0))
	}
	return math.Sqrt(sum / unseen), nil
}
