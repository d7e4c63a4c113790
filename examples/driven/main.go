// Driven forecasts the response y of the NARMA-10 system to an input u that is
// known in advance, and shows what the forecast loses without it.
package main

import (
	"context"
	"fmt"
	"log"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/compile"
	"github.com/echodag/echodag/graph/preset"
	"github.com/echodag/echodag/reservoir"
	"github.com/echodag/echodag/reservoir/weights"
	"github.com/echodag/echodag/series/metric"
	"github.com/echodag/echodag/series/system"
)

const rows, horizon = 3000, 500

func main() {
	log.SetFlags(0)
	informed, blind, err := nrmse(context.Background())
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("NRMSE over %d steps: %.2f with the future of u, %.2f with only its mean\n", horizon, informed, blind)
}

func nrmse(ctx context.Context) (informed, blind float64, err error) {
	data, err := system.NARMA(rows + horizon)
	if err != nil {
		return 0, 0, err
	}
	gentle := weights.Random().Scale(0.03) // NARMA needs memory more than it needs bends
	model, err := compile.Graph(preset.Classic(1, 300,
		preset.Driver(1), preset.Reservoir(reservoir.FeedbackInit(gentle), reservoir.DriverInit(gentle), reservoir.BiasScale(0.2))))
	if err != nil {
		return 0, 0, err
	}
	// Row t of u helps to predict row t+1 of y.
	u, y := data.Slice(0, rows, 0, 1), data.Slice(0, rows, 1, 2)
	if model, err = model.Fit(ctx, y, u); err != nil {
		return 0, 0, err
	}

	// The first prediction follows from the training data, so the future of u is
	// one row shorter than the horizon.
	score := func(future mat.Matrix) (float64, error) {
		forecast, err := model.Forecast(ctx, horizon, compile.Future(compile.Data{"driver": future}))
		if err != nil {
			return 0, err
		}
		return metric.NRMSE(forecast, data.Slice(rows, rows+horizon, 1, 2))
	}
	if informed, err = score(data.Slice(rows, rows+horizon-1, 0, 1)); err != nil {
		return 0, 0, err
	}
	blind, err = score(mat.NewVecDense(horizon-1, slices.Repeat([]float64{mat.Sum(u) / rows}, horizon-1)))
	return informed, blind, err
}
