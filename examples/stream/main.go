// Stream predicts a live signal one sample ahead while its period changes.
// One model keeps its first fit; the other learns from every sample.
package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"math"
	"os"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/compile"
	"github.com/echodag/echodag/graph"
	"github.com/echodag/echodag/readout"
	"github.com/echodag/echodag/reservoir"
)

const (
	training = 500  // samples
	change   = 1000 // when the period goes from 40 to 27
	stretch  = 250  // samples to a line
)

func main() {
	if err := run(context.Background(), os.Stdout); err != nil {
		log.Fatal(err)
	}
}

// signal returns the samples [from, to) as a column.
func signal(from, to int) *mat.Dense {
	x := mat.NewDense(to-from, 1, nil)
	x.Apply(func(i, _ int, _ float64) float64 {
		t := float64(from + i)
		phase := 2 * math.Pi * (min(t, change)/40 + max(t-change, 0)/27)
		return math.Sin(phase) + 0.4*math.Sin(2*phase)
	}, x)
	return x
}

func run(ctx context.Context, w io.Writer) error {
	g := graph.New()
	h := g.Add("h", reservoir.ESN(50, reservoir.Leak(0.5)), g.Input("now", 1))
	g.Output(g.Add("next", readout.RLS(1, readout.Forgetting(0.99)), h))
	model, err := compile.Graph(g)
	if err != nil {
		return err
	}
	if model, err = model.Fit(ctx, signal(0, training)); err != nil {
		return err
	}
	end, err := model.End(ctx)
	if err != nil {
		return err
	}
	frozen := model.NewSession()
	defer frozen.Close()
	if err := frozen.SetState(end...); err != nil {
		return err
	}
	learner, err := model.NewLearner(ctx)
	if err != nil {
		return err
	}
	defer learner.Close()

	var frozenError, learnerError float64
	guess := make([]float64, 1)
	for t := training; t < change+3*stretch; t++ {
		now, next := signal(t, t+1), signal(t+1, t+2)
		if err := frozen.Step(guess, now.RawRowView(0)); err != nil {
			return err
		}
		out, err := learner.Predict(ctx, compile.Data{"now": now})
		if err != nil {
			return err
		}
		if err := learner.Update(ctx, compile.Data{"next": next}); err != nil {
			return err
		}
		frozenError += math.Abs(guess[0]-next.At(0, 0)) / stretch
		learnerError += math.Abs(out["next"].At(0, 0)-next.At(0, 0)) / stretch
		if (t+1)%stretch == 0 {
			if _, err := fmt.Fprintf(w, "to sample %d: mean error %.1e frozen, %.1e learning\n", t+1, frozenError, learnerError); err != nil {
				return err
			}
			frozenError, learnerError = 0, 0
		}
	}
	return nil
}
