// Bptt trains every weight of a small reservoir by backpropagation through
// whole sequences. The task, NARMA-10, needs more memory than so few random
// units have.
package main

import (
	"context"
	"fmt"
	"log"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/echodag/echodag/compile"
	"github.com/echodag/echodag/compile/optim"
	"github.com/echodag/echodag/graph"
	"github.com/echodag/echodag/readout"
	"github.com/echodag/echodag/reservoir"
	"github.com/echodag/echodag/reservoir/topology"
	"github.com/echodag/echodag/series/system"
)

const units, rows, washout = 16, 120, 20

func main() {
	before, after, err := train(context.Background(), 300)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("squared error on new sequences, over the variance: %.3f with a fitted readout, %.3f after training\n", before, after)
}

func train(ctx context.Context, epochs int) (before, after float64, err error) {
	var examples []compile.Example
	for seed := range uint64(48) {
		x, err := system.NARMA(rows, system.Seed(seed))
		if err != nil {
			return 0, 0, err
		}
		examples = append(examples, compile.Example{
			Inputs:  compile.Data{"u": x.Slice(0, rows, 0, 1)},
			Targets: compile.Data{"y": x.Slice(0, rows, 1, 2)},
		})
	}
	examples, unseen := examples[:32], examples[32:]

	g := graph.New(graph.Washout(washout))
	h := g.Add("h", reservoir.ESN(units, reservoir.Topology(topology.Dense()), reservoir.Trainable(true)), g.Input("u", 1))
	g.Output(g.Add("y", readout.Ridge(1, readout.Alpha(1), readout.Trainable(true)), h))
	model, err := compile.Graph(g)
	if err != nil {
		return 0, 0, err
	}
	fitted, err := model.FitTargets(ctx, examples...)
	if err != nil {
		return 0, 0, err
	}
	trained, _, err := fitted.Train(ctx, examples, compile.Epochs(epochs), compile.BatchSize(4), compile.Window(rows),
		compile.Optimizer(optim.Adam(0.01)), compile.Schedule(optim.Cosine), compile.Clip(1))
	if err != nil {
		return 0, 0, err
	}
	if before, err = score(ctx, fitted, unseen); err == nil {
		after, err = score(ctx, trained, unseen)
	}
	return before, after, err
}

// score returns the mean of each example's squared error over its variance.
func score(ctx context.Context, model *compile.Model, examples []compile.Example) (mean float64, err error) {
	for _, e := range examples {
		out, err := model.Run(ctx, e.Inputs)
		if err != nil {
			return 0, err
		}
		got, want := mat.Col(nil, 0, out["y"])[washout:], mat.Col(nil, 0, e.Targets["y"])[washout:]
		d := floats.Distance(got, want, 2)
		mean += d * d / float64(len(want)) / stat.Variance(want, nil) / float64(len(examples))
	}
	return mean, nil
}
