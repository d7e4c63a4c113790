package readout_test

import (
	"context"
	"fmt"
	"log"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/readout"
)

// The second feature repeats the first, so only an SVD can share the weight
// between them without a penalty.
func ExampleFit() {
	x := mat.NewDense(4, 2, []float64{0, 0, 1, 1, 2, 2, 3, 3})
	y := mat.NewVecDense(4, []float64{1, 5, 9, 13})
	s, err := readout.Fit(context.Background(), readout.Auto(1, readout.Alpha(0)), x, y)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("W = %.2f, b = %.2f\n", mat.Col(nil, 0, s.Weights), s.Intercept)
	fmt.Println(s.Report.Solver, "after", len(s.Report.Fallbacks), "refusals")
	// Output:
	// W = [2.00 2.00], b = [1.00]
	// svd after 2 refusals
}

func ExampleNewPath() {
	x := mat.NewVecDense(5, []float64{-2, -1, 0, 1, 2})
	y := mat.NewVecDense(5, []float64{-1, -2, 1, 0, 2})
	path, err := readout.NewPath(context.Background(), x, y)
	if err != nil {
		log.Fatal(err)
	}
	for _, alpha := range []float64{0, 2, 30} {
		s, err := path.Solution(alpha)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("α = %2v: slope %.2f, GCV %.2f\n", alpha, s.Weights.At(0, 0), path.GCV(alpha))
	}
	// Output:
	// α =  0: slope 0.80, GCV 2.00
	// α =  2: slope 0.67, GCV 1.88
	// α = 30: slope 0.20, GCV 2.56
}

// A live stream predicts each row before it learns from it.
func ExampleStream() {
	ctx := context.Background()
	stream, err := readout.NewStream(readout.RLS(1), 1)
	if err != nil {
		log.Fatal(err)
	}
	for _, v := range []float64{1, 4, 2, 3} {
		x, y := mat.NewDense(1, 1, []float64{v}), mat.NewDense(1, 1, []float64{2*v + 1})
		s, err := stream.Solution(ctx)
		if err != nil {
			log.Fatal(err)
		}
		guess, err := s.Predict(x)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("guess %.1f, truth %.1f\n", guess.At(0, 0), y.At(0, 0))
		if err := stream.Update(ctx, x, y); err != nil {
			log.Fatal(err)
		}
	}
	// Output:
	// guess 0.0, truth 3.0
	// guess 7.5, truth 9.0
	// guess 5.0, truth 5.0
	// guess 7.0, truth 7.0
}
