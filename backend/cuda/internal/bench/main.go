// Command bench times fits and forecasts on the GPU, on the CPU and in PyTorch,
// and prints a Markdown table. It needs baseline.py in the working directory.
package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"math"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"time"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/backend/cpu"
	"github.com/echodag/echodag/backend/cuda"
	"github.com/echodag/echodag/compile"
	"github.com/echodag/echodag/graph"
	"github.com/echodag/echodag/readout"
	"github.com/echodag/echodag/reservoir"
	"github.com/echodag/echodag/reservoir/topology"
	"github.com/echodag/echodag/series/system"
)

const (
	rows, washout, horizon = 5000, 200, 10000
	radius, alpha          = 0.9, 1e-6
)

type workload struct {
	Name  string  `json:"-"`
	Units int     `json:"units"`
	Links int     `json:"links"`
	Leak  float64 `json:"leak"`
	Batch int     `json:"batch"`
}

var workloads = []workload{
	{"standard", 1000, 100, 0.3, 1}, {"standard", 1000, 100, 0.3, 64},
	{"sparse", 2000, 10, 1, 1}, {"sparse", 2000, 10, 1, 64},
	{"large", 8000, 10, 1, 1}, {"large", 8000, 10, 1, 64},
}

// A result has the seconds that each phase took, and the root mean square error
// of the first forecast over some steps, which shows that the work was real.
type result struct {
	Fit      float64 `json:"fit"`
	Forecast float64 `json:"forecast"`
	Error    float64 `json:"error"`
}

const checkedSteps = 25

func main() {
	withCPU := flag.Bool("cpu", true, "time the CPU too")
	withTorch := flag.Bool("torch", true, "time PyTorch too")
	flag.Parse()
	if err := run(context.Background(), *withCPU, *withTorch); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, withCPU, withTorch bool) (err error) {
	gpu, err := cuda.Open(0)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, gpu.Close()) }()
	// Sequence i of a batch starts at row i.
	data, err := system.Lorenz(rows + 64)
	if err != nil {
		return err
	}
	// A failure leaves its figures blank, and the rest is still measured.
	var failures []error
	torch := make([]result, len(workloads))
	if withTorch {
		if err := baseline(ctx, data, &torch); err != nil {
			failures = append(failures, fmt.Errorf("baseline.py: %w", err))
		}
	}
	fmt.Printf("%s, %d CPU threads, float32 states, milliseconds\n\n", gpu.Product(), runtime.GOMAXPROCS(0))
	fmt.Println("| Workload | Batch | Phase | GPU | PyTorch | PyTorch / GPU | CPU |\n|---|--:|---|--:|--:|--:|--:|")
	worst := 0.0
	for i, w := range workloads {
		var host result
		ours, err := w.measure(ctx, gpu, data)
		if err == nil && withCPU {
			host, err = w.measure(ctx, cpu.New(), data)
		}
		if err != nil {
			failures = append(failures, fmt.Errorf("%s at batch %d: %w", w.Name, w.Batch, err))
		}
		w.print("fit", ours.Fit, torch[i].Fit, host.Fit)
		w.print("forecast", ours.Forecast, torch[i].Forecast, host.Forecast)
		worst = max(worst, ours.Error, torch[i].Error, host.Error)
	}
	fmt.Printf("\nThe largest error of a forecast over its first %d steps is %.2g.\n", checkedSteps, worst)
	return errors.Join(failures...)
}

func (w workload) print(phase string, gpu, torch, host float64) {
	fmt.Printf("| %s | %d | %s | %s | %s | %s | %s |\n",
		w.Name, w.Batch, phase, figure(1e3*gpu), figure(1e3*torch), figure(torch/gpu), figure(1e3*host))
}

// figure leaves blank what was not measured.
func figure(v float64) string {
	switch {
	case v == 0:
		return ""
	case v < 100:
		return fmt.Sprintf("%.1f", v)
	}
	return fmt.Sprintf("%.0f", v)
}

func (w workload) measure(ctx context.Context, dev backend.Device, data *mat.Dense) (r result, err error) {
	g := graph.New(graph.Seed(1), graph.Washout(washout))
	h := g.Add("h", reservoir.ESN(w.Units,
		reservoir.Topology(topology.Sparse(w.Links)), reservoir.Leak(w.Leak), reservoir.Radius(radius)), g.Input("u", 3))
	g.Output(g.Add("y", readout.Ridge(3, readout.Alpha(alpha)), h))
	model, err := compile.Graph(g, compile.Device(dev), compile.Precision(backend.Float32), compile.Bound(math.Inf(1)))
	if err != nil {
		return r, err
	}
	window := func(first, n int) mat.Matrix { return data.Slice(first, first+n, 0, 3) }
	examples, starts := make([]compile.Example, w.Batch), make([]compile.Start, w.Batch)
	for i := range w.Batch {
		examples[i] = compile.Example{Inputs: compile.Data{"u": window(i, rows)}, Targets: compile.Data{"y": window(i+1, rows)}}
		starts[i].History = compile.Data{"u": window(i, washout)}
	}
	var fitted *compile.Model
	if r.Fit, err = median(func() (err error) {
		fitted, err = model.FitTargets(ctx, examples...)
		return err
	}); err != nil {
		return r, err
	}
	var results []compile.Results
	if r.Forecast, err = median(func() (err error) {
		results, err = fitted.ForecastBatch(ctx, horizon, starts...)
		return err
	}); err != nil {
		return r, err
	}
	var miss mat.Dense
	miss.Sub(results[0]["y"].Slice(0, checkedSteps, 0, 3), window(washout, checkedSteps))
	r.Error = miss.Norm(2) / math.Sqrt(3*checkedSteps)
	return r, nil
}

// median returns the median of five runs after a first that warms up. It stops
// early after three seconds, and a first run that long is the result.
func median(f func() error) (seconds float64, err error) {
	var times []float64
	for begin := time.Now(); len(times) < 6 && time.Since(begin) < 3*time.Second; {
		start := time.Now()
		if err := f(); err != nil {
			return 0, err
		}
		times = append(times, time.Since(start).Seconds())
	}
	times = times[min(1, len(times)-1):]
	slices.Sort(times)
	return times[(len(times)-1)/2], nil
}

// baseline runs all workloads in PyTorch, on the same data.
func baseline(ctx context.Context, data *mat.Dense, results *[]result) error {
	request, err := json.Marshal(map[string]any{
		"workloads": workloads, "data": data.RawMatrix().Data, "rows": rows, "washout": washout,
		"horizon": horizon, "radius": radius, "alpha": alpha, "checked_steps": checkedSteps,
	})
	if err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, "python3", "baseline.py")
	cmd.Stdin, cmd.Stderr = bytes.NewReader(request), os.Stderr
	reply, err := cmd.Output()
	if err != nil {
		return err
	}
	return json.Unmarshal(reply, results)
}
