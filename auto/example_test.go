package auto_test

import (
	"context"
	"fmt"
	"log"
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/auto"
)

// sales returns eight years of a monthly series with a trend and a season.
func sales() *mat.Dense {
	data := mat.NewDense(96, 1, nil)
	for t := range 96 {
		data.Set(t, 0, 100+float64(t)+20*math.Sin(math.Pi*float64(t)/6))
	}
	return data
}

func ExampleFit() {
	ctx := context.Background()
	forecaster, err := auto.Fit(ctx, sales(), 4)
	if err != nil {
		log.Fatal(err)
	}
	forecast, err := forecaster.Forecast(ctx, 4)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("seasons:", forecaster.Report().Seasons)
	fmt.Printf("%.0f\n", mat.Col(nil, 0, forecast.Values))
	// Output:
	// seasons: [12]
	// [196 207 215 219]
}

func ExampleBacktest() {
	result, err := auto.Backtest(context.Background(), sales(), 12, 2, auto.Seasons(12))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("MAE %.1f, seasonal naive %.1f\n", result.Forecaster.MAE, result.SeasonalNaive.MAE)
	// Output: MAE 0.0, seasonal naive 12.0
}
