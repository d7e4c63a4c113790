package compile_test

import (
	"context"
	"fmt"
	"log"
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/compile"
	"github.com/echodag/echodag/graph"
	"github.com/echodag/echodag/readout"
	"github.com/echodag/echodag/reservoir"
)

// One reservoir serves two heads, which recall the input and its square from
// one step before.
func ExampleModel_FitTargets() {
	g := graph.New(graph.Washout(20))
	h := g.Add("h", reservoir.ESN(200, reservoir.Radius(0.3)), g.Input("u", 1))
	g.Output(g.Add("echo", readout.Ridge(1), h), g.Add("energy", readout.Ridge(1), h))
	model, err := compile.Graph(g)
	if err != nil {
		log.Fatal(err)
	}

	const rows = 2000
	u, echo, energy := mat.NewVecDense(rows, nil), mat.NewVecDense(rows, nil), mat.NewVecDense(rows, nil)
	for t := 1; t < rows; t++ {
		u.SetVec(t, math.Sin(float64(t*t)))
		echo.SetVec(t, u.AtVec(t-1))
	}
	energy.MulElemVec(echo, echo)

	ctx := context.Background()
	model, err = model.FitTargets(ctx, compile.Example{
		Inputs:  compile.Data{"u": u},
		Targets: compile.Data{"echo": echo, "energy": energy},
	})
	if err != nil {
		log.Fatal(err)
	}
	out, err := model.Run(ctx, compile.Data{"u": mat.NewVecDense(6, []float64{0, 0.1, -0.3, 0.2, -0.7, 0.4})})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.2f %.2f\n", out["echo"].At(5, 0), out["energy"].At(5, 0))
	// Output: -0.70 0.49
}
