//go:build gpu

package cuda

import (
	"fmt"
	"testing"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/backend/backendtest"
	"github.com/echodag/echodag/backend/cuda/internal/plan"
)

// driven returns the scan of a fit: the reservoir of c alone, with its drive as an input.
func driven(c *backendtest.Case) *backendtest.Case {
	w := c.Weights[2]
	n := w.Rows
	return &backendtest.Case{
		Steps: c.Steps, Batch: c.Batch, Weights: []*backend.Matrix{w},
		Inputs: [][]float64{make([]float64, c.Steps*c.Batch*n)}, State: c.State[1:],
		Program: backend.Program{Outputs: []backend.Value{7}, Ops: []backend.Op{
			{Code: backend.Input, Width: n},
			{Code: backend.Delay, Width: n, Lag: 1, Args: []backend.Value{7}},
			{Code: backend.Product, Width: n, Args: []backend.Value{1}},
			{Code: backend.Add, Width: n, Args: []backend.Value{0, 2}},
			{Code: backend.Apply, Width: n, Func: backend.Tanh, Args: []backend.Value{3}},
			{Code: backend.Scale, Width: n, Factor: 0.7, Args: []backend.Value{1}},
			{Code: backend.Scale, Width: n, Factor: 0.3, Args: []backend.Value{4}},
			{Code: backend.Add, Width: n, Args: []backend.Value{5, 6}},
		}},
	}
}

// BenchmarkShapes times the likelier shapes of a scan beside their estimates,
// to check the costs in package plan. The planner's choice comes first.
func BenchmarkShapes(b *testing.B) {
	d, _ := open(b)
	needHardware(b, d)
	d.pieceCycles = 1e12
	for _, size := range []struct {
		units   int
		density float64
	}{{100, 0.1}, {500, 1}, {1000, 0.1}, {2000, 0.005}, {8000, 0.00125}} {
		for batch, steps := range map[int]int{1: 500, 64: 100} {
			forecast := backendtest.NewCase(1, steps, batch).Reservoir(size.units, size.density, true)
			forecast.Program.Outputs = forecast.Program.Outputs[:1]
			for name, c := range map[string]*backendtest.Case{"forecast": forecast, "fit": driven(forecast)} {
				for _, p := range precisions {
					b.Run(fmt.Sprintf("%s/units=%d/batch=%d/%v", name, size.units, batch, p), func(b *testing.B) {
						benchmarkShapes(b, d, p, c)
					})
				}
			}
		}
	}
}

func benchmarkShapes(b *testing.B, d *Device, p backend.Precision, c *backendtest.Case) {
	l, err := load(d, p, c)
	check(b, err)
	defer l.free()
	check(b, l.Run(b.Context(), l.call))
	e := l.Executable.(*executable)
	scans := e.job.Scans()
	time := func(name string, s *plan.Scan, cycles float64) {
		b.Run(name, func(b *testing.B) {
			e.scan = s
			for b.Loop() {
				check(b, l.Run(b.Context(), l.call))
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*c.Steps), "ns/step")
			b.ReportMetric(cycles, "estimated-cycles")
		})
	}
	for _, s := range scans {
		if s.Cycles < 3*scans[0].Cycles {
			time(fmt.Sprintf("team=%d/crews=%d/crew=%d", s.Team, s.Crews, s.Crew), s, s.Cycles)
		}
	}
	time("stepwise", nil, e.job.StepwiseCycles())
}
