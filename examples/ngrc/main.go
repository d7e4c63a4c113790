// Ngrc repeats the Lorenz-63 forecast of Gauthier et al., "Next generation
// reservoir computing" (arXiv:2106.07688): 28 features, fitted to 400 rows,
// predict the increment.
package main

import (
	"context"
	"fmt"
	"log"
	"math"

	"gonum.org/v1/gonum/stat"

	"github.com/echodag/echodag/compile"
	"github.com/echodag/echodag/graph"
	"github.com/echodag/echodag/graph/preset"
	"github.com/echodag/echodag/readout"
	"github.com/echodag/echodag/reservoir"
	"github.com/echodag/echodag/series"
	"github.com/echodag/echodag/series/metric"
	"github.com/echodag/echodag/series/system"
)

const (
	step    = 0.025
	trials  = 10
	pairs   = 400
	rows    = pairs + 2 // the first fills the second tap, and the last is only a target
	horizon = 44        // one Lyapunov time
)

func main() {
	log.SetFlags(0)
	scores, err := nrmse(context.Background())
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("NRMSE over one Lyapunov time: %.1e\n", scores)
	fmt.Printf("mean: %.1e\n", stat.Mean(scores, nil))
}

// nrmse scores a forecast from each of ten stretches of one trajectory.
func nrmse(ctx context.Context) ([]float64, error) {
	// The paper leaves the data unscaled. Its constant is a feature, and so is
	// penalised as an intercept would not be.
	model, err := compile.Graph(preset.NGRC(3,
		preset.Features(reservoir.Taps(2), reservoir.Degree(2)), preset.Increment(true),
		preset.Readout(readout.Alpha(2.5e-6), readout.Bias(false)), preset.Graph(graph.Scale(series.Unscaled))))
	if err != nil {
		return nil, err
	}
	data, err := system.Lorenz(trials*rows+horizon, system.Step(step), system.Substeps(10), system.Raw())
	if err != nil {
		return nil, err
	}
	// The authors integrate to a relative tolerance of 1e-3, and their α relies
	// on those errors: on exact data one tap determines the other, and the
	// forecast diverges. Two decimals leave errors of that order.
	data.Apply(func(_, _ int, v float64) float64 { return math.Round(100*v) / 100 }, data)
	spread := stat.PopStdDev(data.RawMatrix().Data, nil) // of all three variables together, as in the authors' script
	var scores []float64
	for end := rows; end <= trials*rows; end += rows {
		fitted, err := model.Fit(ctx, data.Slice(end-rows, end, 0, 3))
		if err != nil {
			return nil, err
		}
		forecast, err := fitted.Forecast(ctx, horizon)
		if err != nil {
			return nil, err
		}
		rmse, err := metric.RMSE(forecast, data.Slice(end, end+horizon, 0, 3))
		if err != nil {
			return nil, err
		}
		scores = append(scores, rmse/spread)
	}
	return scores, nil
}
