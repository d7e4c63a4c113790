// Solver adds a readout of its own, a robust regression, and compares it with
// least squares on targets of which one in twenty is wildly wrong.
package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag"
	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/compile"
	"github.com/echodag/echodag/graph"
	"github.com/echodag/echodag/node"
	"github.com/echodag/echodag/readout"
	"github.com/echodag/echodag/reservoir"
	"github.com/echodag/echodag/series/metric"
)

// huber counts an error of more than Threshold by its size, not by its square.
// Linear brings the step, the parameters and the keys that all readouts have.
type huber struct {
	readout.Linear
	Threshold float64 `json:"threshold"`
}

func (huber) Name() string { return "huber" }

// Fit reweights the rows by their errors, and solves again.
func (h huber) Fit(ctx context.Context, dev backend.Device, src node.Source) (node.Fit, error) {
	const rounds = 20
	if h.Threshold <= 0 {
		return node.Fit{}, errors.New("threshold must be above 0")
	}
	x, y, given, err := readout.Collect(ctx, dev, src)
	if err != nil {
		return node.Fit{}, err
	}
	var s *readout.Solution
	weights := slices.Clone(given)
	for range rounds {
		if s, err = readout.Fit(ctx, readout.Auto(h.Width, readout.Bias(h.Bias)), x, y, readout.RowWeights(weights), readout.Device(dev)); err != nil {
			return node.Fit{}, err
		}
		guess, err := s.Predict(x)
		if err != nil {
			return node.Fit{}, err
		}
		for i := range weights {
			weights[i] = given[i] * min(1, h.Threshold/floats.Distance(guess.RawRowView(i), y.RawRowView(i), 2))
		}
	}
	s.Report.RequestedSolver, s.Report.Iterations = h.Name(), rounds
	return node.Fit{Params: h.Params(s.Weights, s.Intercept), Report: s.Report}, nil
}

var robust = huber{readout.Linear{Width: 1, Bias: true}, 0.01}

func main() {
	log.SetFlags(0)
	for _, kind := range []node.Kind{readout.Auto(1), robust} {
		miss, err := score(context.Background(), kind)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("%-5s RMSE %.4f\n", kind.Name(), miss)
	}
}

// score teaches a readout to recall its input of two steps before, saves and
// loads the model, and returns its error against the true targets.
func score(ctx context.Context, kind node.Kind) (float64, error) {
	const rows, washout = 600, 50
	wave := func(t int) float64 { return math.Sin(float64(t)/3) * math.Cos(float64(t)/7) }
	u, truth, spoilt := mat.NewDense(rows, 1, nil), mat.NewDense(rows, 1, nil), mat.NewDense(rows, 1, nil)
	for t := range rows {
		u.Set(t, 0, wave(t))
		truth.Set(t, 0, wave(t-2))
		if spoilt.Set(t, 0, wave(t-2)); t%20 == 0 {
			spoilt.Set(t, 0, 10)
		}
	}

	g := graph.New(graph.Washout(washout))
	g.Output(g.Add("y", kind, g.Add("h", reservoir.ESN(30), g.Input("u", 1))))
	model, err := compile.Graph(g)
	if err != nil {
		return 0, err
	}
	if model, err = model.FitTargets(ctx, compile.Example{Inputs: compile.Data{"u": u}, Targets: compile.Data{"y": spoilt}}); err != nil {
		return 0, err
	}
	var file bytes.Buffer
	if err := model.Encode(&file); err != nil {
		return 0, err
	}
	if model, err = echodag.Load(&file, robust); err != nil {
		return 0, err
	}
	out, err := model.Run(ctx, compile.Data{"u": u})
	if err != nil {
		return 0, err
	}
	return metric.RMSE(out["y"].Slice(washout, rows, 0, 1), truth.Slice(washout, rows, 0, 1))
}
