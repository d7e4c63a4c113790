//go:build gpu

package cuda

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/backend/backendtest"
	"github.com/echodag/echodag/backend/cuda/internal/driver"
	"github.com/echodag/echodag/backend/cuda/internal/kernel"
	"github.com/echodag/echodag/backend/cuda/internal/plan"
	"github.com/echodag/echodag/internal/modeltest"
)

var precisions = []backend.Precision{backend.Float64, backend.Float32}

// open returns the first GPU, or the stand-in for it.
func open(t testing.TB) (*Device, *spy) {
	t.Helper()
	drv, err := driver.Open(0, kernel.PTX)
	check(t, err)
	return watch(t, drv)
}

// needHardware skips a test that would take the stand-in, or a sanitizer, minutes.
func needHardware(t testing.TB, d *Device) {
	if d.Product() == "stand-in" || testing.Short() {
		t.Skip("needs a real GPU, and no -short")
	}
}

// force makes d run every scan in the given shape, or as near to it as fits.
func force(d *Device, shape plan.Shape) {
	d.choose = func(j plan.Job) *plan.Scan {
		scans := j.Scans()
		for s := shape; s.Crews > 0; s.Crews /= 2 {
			if i := slices.IndexFunc(scans, func(scan *plan.Scan) bool { return scan.Shape == s }); i >= 0 {
				return scans[i]
			}
		}
		return nil
	}
}

func TestBackend(t *testing.T) {
	d, _ := open(t)
	backendtest.Run(t, d)
}

func TestModels(t *testing.T) {
	d, _ := open(t)
	modeltest.Run(t, d)
}

func TestOpen(t *testing.T) {
	for _, index := range []int{-1, 1 << 20} {
		if _, err := Open(index); err == nil {
			t.Errorf("GPU %d opened", index)
		}
	}
	d, err := Open(0)
	check(t, err)
	t.Log(d.Product())
	check(t, d.Close())
}

// A strategy is one way to launch a scan, whatever the planner would choose.
type strategy struct {
	name   string
	shape  plan.Shape // zero for a launch of each node at each step
	pieces bool       // of a step or two
	shared int        // bytes of shared memory, if fewer than the GPU has
}

var strategies = []strategy{
	{name: "stepwise", pieces: true},
	{name: "warp", shape: plan.Shape{Team: 1, Crews: 1, Crew: 32}},
	{name: "block", shape: plan.Shape{Team: 1, Crews: 1, Crew: 512}},
	{name: "crews", shape: plan.Shape{Team: 1, Crews: 4, Crew: 64}, pieces: true},
	{name: "team", shape: plan.Shape{Team: 2, Crews: 1, Crew: 256}},
	{name: "team in pieces", shape: plan.Shape{Team: 8, Crews: 1, Crew: 32}, pieces: true},
	{name: "team of crews", shape: plan.Shape{Team: 4, Crews: 2, Crew: 32}},
	{name: "weights in device memory", shape: plan.Shape{Team: 2, Crews: 1, Crew: 64}, shared: 12 << 10},
}

func (s strategy) apply(d *Device) {
	force(d, s.shape)
	d.gpu.Processors = min(d.gpu.Processors, 8) // so that a batch takes several launches
	if s.pieces {
		d.pieceCycles, d.pieceBytes = 1e4, 1<<10
	}
	if s.shared > 0 {
		d.gpu.SharedBytes = s.shared
	}
}

// adjoint returns a case for the backward pass of c, with random gradients and tape.
func adjoint(t testing.TB, c *backendtest.Case) *backendtest.Case {
	derivative, err := backend.Differentiate(&c.Program, func(backend.Op) bool { return true })
	check(t, err)
	b := &backendtest.Case{Program: *derivative.Backward, Steps: c.Steps, Batch: c.Batch, Weights: c.Weights, State: c.State}
	b.Inputs = make([][]float64, b.Program.Slots(backend.Input))
	rng := rand.New(rand.NewPCG(1, 2))
	for _, op := range b.Program.Ops {
		if op.Code == backend.Input {
			b.Inputs[op.Index] = uniform(rng, c.Steps*c.Batch*op.Width)
		}
	}
	return b
}

func uniform(rng *rand.Rand, n int) []float64 {
	v := make([]float64, n)
	for i := range v {
		v[i] = 2*rng.Float64() - 1
	}
	return v
}

func TestStrategies(t *testing.T) {
	cases := []*backendtest.Case{
		backendtest.NewCase(1, 19, 1).Reservoir(150, 0.2, true),
		backendtest.NewCase(2, 4, 5).Reservoir(70, 1, false),
		backendtest.NewCase(3, 5, 3).Reservoir(45, 0.1, true).Reservoir(33, 1, true),
	}
	for _, c := range cases {
		cases = append(cases, adjoint(t, c))
	}
	seeds := uint64(60)
	if testing.Short() {
		seeds = 6
	}
	for i, s := range strategies {
		t.Run(s.name, func(t *testing.T) {
			d, calls := open(t)
			s.apply(d)
			all := slices.Clone(cases)
			for seed := range seeds {
				all = append(all, backendtest.RandomCase(1000*uint64(i+1)+seed))
			}
			for k, c := range all {
				t.Run(fmt.Sprint(k), func(t *testing.T) { c.Check(t, d, precisions[(i+k)%2]) })
			}
			if persistent := s.shape.Team > 0; (calls.scans > 0) != persistent || (calls.cooperative > 0) != (s.shape.Team > 1) {
				t.Errorf("%d launches of the persistent kernel, %d of them cooperative", calls.scans, calls.cooperative)
			}
		})
	}
}

// A frame too large for shared memory must still run, step by step.
func TestFrameTooLarge(t *testing.T) {
	d, calls := open(t)
	d.gpu.SharedBytes = 2 << 10
	backendtest.NewCase(1, 3, 2).Reservoir(300, 0.05, true).Check(t, d, backend.Float64)
	if calls.scans > 0 {
		t.Error("the persistent kernel ran")
	}
}

// Full-size reservoirs, in the shapes that the planner chooses for the GPU.
func TestLargeReservoirs(t *testing.T) {
	d, _ := open(t)
	needHardware(t, d)
	for i, size := range []struct {
		units, steps, batch int
		density             float64
	}{
		{1000, 300, 1, 0.1}, {1000, 6, 64, 0.1}, {2000, 3, 300, 0.005}, {8000, 60, 1, 0.00125},
		{8000, 3, 64, 0.00125}, {1500, 10, 1, 1}, {256, 6, 32, 1}, {1100, 2, 40, 1},
	} {
		c := backendtest.NewCase(uint64(i), size.steps, size.batch).Reservoir(size.units, size.density, true)
		for _, p := range precisions {
			t.Run(fmt.Sprint(size, p), func(t *testing.T) {
				t.Parallel()
				c.Check(t, d, p)
				adjoint(t, c).Check(t, d, p)
			})
		}
	}
}

// Products over many rows take the tiled kernel, here with its depth in parts.
func TestTiledProducts(t *testing.T) {
	d, _ := open(t)
	const rows, width, cols = 70, 67, 531
	rng := rand.New(rand.NewPCG(1, 3))
	w := &backend.Matrix{Rows: width, Cols: cols, Values: uniform(rng, width*cols)}
	c := backendtest.Case{
		Steps: rows, Batch: 1, Inputs: [][]float64{uniform(rng, rows*cols)},
		Weights: []*backend.Matrix{w, backend.Column(uniform(rng, width))},
		Program: backend.Program{Outputs: []backend.Value{3, 4}, Ops: []backend.Op{
			{Code: backend.Input, Width: cols},
			{Code: backend.Vector, Width: width, Index: 1},
			{Code: backend.Product, Width: width, Args: []backend.Value{0}},
			{Code: backend.Add, Width: width, Args: []backend.Value{2, 1}},
			{Code: backend.Product, Width: cols, Args: []backend.Value{3}, Transposed: true},
		}},
	}
	for _, p := range precisions {
		c.Check(t, d, p)
	}
}

func TestManyGoroutines(t *testing.T) {
	d, _ := open(t)
	d.pieceCycles = 1e4
	for seed := range uint64(8) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			backendtest.NewCase(seed, 12, 2).Reservoir(40, 0.3, true).Check(t, d, precisions[seed%2])
		})
	}
}

func TestOutOfMemory(t *testing.T) {
	d, _ := open(t)
	if _, err := d.Alloc(backend.Float64, d.gpu.MemoryBytes); !errors.Is(err, ErrOutOfMemory) {
		t.Errorf("eight times the GPU's memory gave the error %v", err)
	}
	backendtest.RandomCase(1).Check(t, d, backend.Float64)
}
