package tune_test

import (
	"context"
	"fmt"
	"log"

	"github.com/echodag/echodag"
	"github.com/echodag/echodag/auto/tune"
	"github.com/echodag/echodag/series/system"
)

func ExampleStudy_Run() {
	data, err := system.Lorenz(1000)
	if err != nil {
		log.Fatal(err)
	}
	study, err := tune.NewStudy(echodag.ESN(echodag.Units(50)).Graph(3, 3), 50, data)
	if err != nil {
		log.Fatal(err)
	}
	study.Space = []tune.Range{
		{Path: "reservoir.spectral_radius", Low: 0.1, High: 3},
		{Path: "output.alpha", Low: 1e-8, High: 1e-4, Log: true},
	}
	study.Trials, study.Seeds, study.Loss.Kind = 4, 1, tune.Standard

	result, err := study.Run(context.Background())
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%v: %.3f\n", result.Best.Settings, result.Best.Score) // compile result.Graph, and fit it
	// Output: output.alpha=1e-08 reservoir.spectral_radius=0.9854: 0.047
}
