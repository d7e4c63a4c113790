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
	"github.com/echodag/echodag/reservoir/weights"
	"github.com/echodag/echodag/series"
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

func ExampleSession() {
	// h ← h/2 + u/2
	g := graph.New()
	g.Output(g.Add("h", reservoir.ESN(1, reservoir.Leak(0.5), reservoir.Radius(0), reservoir.Bias(false),
		reservoir.Activate(reservoir.Identity), reservoir.FeedbackInit(weights.Chessboard())), g.Input("u", 1)))
	model, err := compile.Graph(g)
	if err != nil {
		log.Fatal(err)
	}
	s := model.NewSession()
	defer s.Close()

	h := make([]float64, 2) // a batch of two
	for range 3 {
		if err := s.Step(h, []float64{8, -16}); err != nil {
			log.Panic(err)
		}
		fmt.Println(h)
	}
	// Output:
	// [4 -8]
	// [6 -12]
	// [7 -14]
}

func ExampleLearner() {
	g := graph.New(graph.Washout(0), graph.Scale(series.Unscaled))
	g.Output(g.Add("y", readout.IncrementalRidge(1), g.Input("u", 1)))
	model, err := compile.Graph(g)
	if err != nil {
		log.Fatal(err)
	}
	ctx := context.Background()
	l, err := model.NewLearner(ctx)
	if err != nil {
		log.Fatal(err)
	}
	defer l.Close()

	for _, u := range []float64{1, 2, 5} {
		guess, err := l.Predict(ctx, compile.Data{"u": mat.NewVecDense(1, []float64{u})})
		if err == nil {
			err = l.Update(ctx, compile.Data{"y": mat.NewVecDense(1, []float64{2*u + 1})})
		}
		if err != nil {
			log.Panic(err)
		}
		fmt.Printf("%.2f\n", guess["y"].At(0, 0))
	}
	// Output:
	// 0.00
	// 3.00
	// 11.00
}
