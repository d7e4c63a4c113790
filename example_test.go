package echodag_test

import (
	"context"
	"fmt"
	"log"
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag"
	"github.com/echodag/echodag/reservoir"
)

func ExampleESN() {
	wave := func(t int) float64 { return 20 + 5*math.Sin(float64(t)/3) }
	series := mat.NewVecDense(400, nil)
	for t := range series.Len() {
		series.SetVec(t, wave(t))
	}

	ctx := context.Background()
	model, err := echodag.ESN(echodag.Units(100), echodag.Reservoir(reservoir.Leak(0.5))).Fit(ctx, series)
	if err != nil {
		log.Fatal(err)
	}
	future, err := model.Forecast(ctx, 3)
	if err != nil {
		log.Fatal(err)
	}
	for i := range 3 {
		fmt.Printf("forecast %.2f, truth %.2f\n", future.At(i, 0), wave(400+i))
	}
	// Output:
	// forecast 24.92, truth 24.92
	// forecast 24.94, truth 24.94
	// forecast 24.43, truth 24.43
}
