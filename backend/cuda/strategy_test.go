//go:build gpu

package cuda

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/backend/backendtest"
	"github.com/echodag/echodag/backend/cuda/internal/kernel"
	"github.com/echodag/echodag/backend/cuda/internal/plan"
)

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

// A readout has few rows, and long ones, so that several warps share each.
func TestRowsOfSeveralWarps(t *testing.T) {
	for _, p := range precisions {
		d, _ := open(t)
		force(d, plan.Shape{Team: 2, Crews: 1, Crew: 512})
		choose := d.choose
		d.choose = func(j plan.Job) *plan.Scan {
			s := choose(j)
			if !slices.ContainsFunc(s.Ops, func(op plan.Op) bool { return 1<<op.LogLanes > kernel.Warp }) {
				t.Errorf("%v: no row has more than a warp", p)
			}
			return s
		}
		backendtest.NewCase(1, 3, 2).Reservoir(1501, 0.002, true).Check(t, d, p)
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

// The planner shares memory between values and fuses their ops, wherever it
// finds that safe. Programs of one width, with many sums, give it every chance.
func TestFusion(t *testing.T) {
	seeds := uint64(150)
	if testing.Short() {
		seeds = 4
	}
	for _, s := range []strategy{strategies[0], strategies[3], strategies[6]} {
		t.Run(s.name, func(t *testing.T) {
			d, _ := open(t)
			s.apply(d)
			for seed := range seeds {
				t.Run(fmt.Sprint(seed), func(t *testing.T) { tangle(seed).Check(t, d, precisions[seed%2]) })
			}
		})
	}
}

// tangle draws a program whose ops mostly read the latest values.
func tangle(seed uint64) *backendtest.Case {
	const width, steps, batch, delays = 37, 4, 2, 3
	rng := rand.New(rand.NewPCG(seed, 7))
	c := &backendtest.Case{Steps: steps, Batch: batch}
	p := &c.Program
	p.Reverse = seed%3 == 0
	add := func(op backend.Op, args ...backend.Value) backend.Value {
		op.Width, op.Args = cmp.Or(op.Width, width), args
		return p.Append(op)
	}
	for i := range delays {
		lag := 1 + rng.IntN(4)/3
		c.State = append(c.State, uniform(rng, lag*batch*width))
		add(backend.Op{Code: backend.Delay, Index: i, Lag: lag})
	}
	last := backend.Value(0)
	pick := func() backend.Value {
		v := backend.Value(rng.IntN(len(p.Ops)))
		if p.Width(v) != width || rng.IntN(2) == 0 {
			return backend.Value(rng.IntN(delays))
		}
		return v
	}
	product := func(x backend.Value) backend.Value {
		m := &backend.Matrix{Rows: width, Cols: p.Width(x), Values: uniform(rng, width*p.Width(x))}
		floats.Scale(0.2, m.Values)
		c.Weights = append(c.Weights, m)
		return add(backend.Op{Code: backend.Product, Index: len(c.Weights) - 1}, x)
	}
	for range 3 + rng.IntN(8) {
		switch rng.IntN(9) {
		case 0:
			last = product(last)
		case 1, 2:
			last = add(backend.Op{Code: backend.Add}, last, product(pick()))
		case 3:
			c.Inputs = append(c.Inputs, uniform(rng, steps*batch*width))
			last = add(backend.Op{Code: backend.Add}, add(backend.Op{Code: backend.Input, Index: len(c.Inputs) - 1}), last)
		case 4:
			last = add(backend.Op{Code: backend.Add}, pick(), last)
		case 5:
			last = add(backend.Op{Code: backend.Scale, Factor: rng.Float64()}, last)
		case 6:
			last = add(backend.Op{Code: backend.Apply, Func: backend.Tanh}, last)
		case 7:
			last = add(backend.Op{Code: backend.Mul}, last, add(backend.Op{Code: backend.Apply, Func: backend.Sigmoid}, pick()))
		case 8:
			last = product(add(backend.Op{Code: backend.Concat, Width: 2 * width}, pick(), last))
		}
	}
	p.Ops[0].Args, p.Ops[1].Args, p.Ops[2].Args = []backend.Value{last}, []backend.Value{pick()}, []backend.Value{pick()}
	p.Outputs = []backend.Value{last, pick()}
	return c
}
