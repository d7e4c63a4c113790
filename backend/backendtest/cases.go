package backendtest

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/echodag/echodag/backend"
)

// A Case is a program with data on the host.
type Case struct {
	Program       backend.Program
	Steps, Batch  int
	Weights       []*backend.Matrix
	Inputs, State [][]float64

	rng *rand.Rand
}

// A Result is what a run wrote.
type Result struct{ Outputs, Next [][]float64 }

// NewCase returns a case with no ops, whose data will be drawn from the seed.
func NewCase(seed uint64, steps, batch int) *Case {
	return &Case{Steps: steps, Batch: batch, rng: rand.New(rand.NewPCG(seed, 1))}
}

func uniform(rng *rand.Rand, n int, scale float64) []float64 {
	v := make([]float64, n)
	for i := range v {
		v[i] = scale * (2*rng.Float64() - 1)
	}
	return v
}

// randomMatrix keeps each entry with the given probability, and is dense if that is 1.
func randomMatrix(rng *rand.Rand, rows, cols int, density float64) *backend.Matrix {
	m := &backend.Matrix{Rows: rows, Cols: cols}
	n := rows * cols
	if density < 1 {
		m.RowStart = []int32{0}
		for range rows {
			for j := range cols {
				if rng.Float64() < density {
					m.Columns = append(m.Columns, int32(j))
				}
			}
			m.RowStart = append(m.RowStart, int32(len(m.Columns)))
		}
		n = len(m.Columns)
	}
	m.Values = uniform(rng, n, 1/math.Sqrt(1+density*float64(max(rows, cols))))
	return m
}

func (c *Case) input(width int) backend.Value {
	c.Inputs = append(c.Inputs, uniform(c.rng, c.Steps*c.Batch*width, 1))
	return c.Program.Append(backend.Op{Code: backend.Input, Width: width, Index: len(c.Inputs) - 1})
}

func (c *Case) vector(width int) backend.Value {
	c.Weights = append(c.Weights, backend.Column(uniform(c.rng, width, 1)))
	return c.Program.Append(backend.Op{Code: backend.Vector, Width: width, Index: len(c.Weights) - 1})
}

func (c *Case) product(x backend.Value, width int, density float64, transposed bool) backend.Value {
	rows, cols := width, c.Program.Width(x)
	if transposed {
		rows, cols = cols, rows
	}
	c.Weights = append(c.Weights, randomMatrix(c.rng, rows, cols, density))
	return c.op(backend.Op{Code: backend.Product, Width: width, Index: len(c.Weights) - 1, Transposed: transposed}, x)
}

// delay returns a Delay whose argument is yet to be set.
func (c *Case) delay(width, lag int) backend.Value {
	c.State = append(c.State, uniform(c.rng, lag*c.Batch*width, 1))
	return c.Program.Append(backend.Op{Code: backend.Delay, Width: width, Index: len(c.State) - 1, Lag: lag})
}

// op appends op, as wide as its first argument unless it says otherwise.
func (c *Case) op(op backend.Op, args ...backend.Value) backend.Value {
	if op.Args = args; op.Width == 0 {
		op.Width = c.Program.Width(args[0])
	}
	return c.Program.Append(op)
}

// Reservoir adds a leaky reservoir with a readout, and outputs both. The
// reservoir reads an input or, if closed, the readout of the step before.
func (c *Case) Reservoir(units int, density float64, closed bool) *Case {
	const width = 3
	add := backend.Op{Code: backend.Add}
	var u backend.Value
	if closed {
		u = c.delay(width, 1)
	} else {
		u = c.input(width)
	}
	h := c.delay(units, 1)
	p := c.op(add, c.product(u, units, 1, false), c.vector(units))
	f := c.op(backend.Op{Code: backend.Apply, Func: backend.Tanh}, c.op(add, p, c.product(h, units, density, false)))
	next := c.op(add,
		c.op(backend.Op{Code: backend.Scale, Factor: 0.75}, h),
		c.op(backend.Op{Code: backend.Scale, Factor: 0.25}, f))
	features := c.op(backend.Op{Code: backend.Concat, Width: width + units}, u, next)
	y := c.op(add, c.product(features, width, 1, true), c.vector(width))
	c.Program.Ops[h].Args = []backend.Value{next}
	if closed {
		c.Program.Ops[u].Args = []backend.Value{y}
	}
	c.Program.Outputs = append(c.Program.Outputs, y, next)
	return c
}

// Recurrence returns h ← f(u + g ⊙ W·h), with h of lag steps before. The inputs
// are u and the gate g, which is all ones. W has the given radius, roughly, or
// if f is nil it is that multiple of a rotation of the units.
func Recurrence(steps, batch, units, lag int, radius float64, f *backend.Func) *Case {
	rng := rand.New(rand.NewPCG(1, 2))
	draw := func(n int, scale float64) []float64 {
		x := make([]float64, n)
		for i := range x {
			x[i] = scale * rng.NormFloat64()
		}
		return x
	}
	c := NewCase(0, steps, batch)
	c.Inputs = [][]float64{draw(steps*batch*units, 0.1), slices.Repeat([]float64{1}, steps*batch*units)}
	c.State = [][]float64{draw(lag*batch*units, 0.1)}
	w := &backend.Matrix{Rows: units, Cols: units, Values: draw(units*units, radius/math.Sqrt(float64(units)))}
	c.Weights = []*backend.Matrix{w}
	op := func(op backend.Op, args ...backend.Value) backend.Value {
		op.Width, op.Args = units, args
		return c.Program.Append(op)
	}
	past := op(backend.Op{Code: backend.Delay, Lag: lag})
	gated := op(backend.Op{Code: backend.Mul}, op(backend.Op{Code: backend.Input, Index: 1}), op(backend.Op{Code: backend.Product}, past))
	h := op(backend.Op{Code: backend.Add}, op(backend.Op{Code: backend.Input}), gated)
	if f != nil {
		h = op(backend.Op{Code: backend.Apply, Func: *f}, h)
	} else {
		clear(w.Values)
		for i := range units {
			w.Values[i*units+(i+1)%units] = radius
		}
	}
	c.Program.Ops[past].Args, c.Program.Outputs = []backend.Value{h}, []backend.Value{h}
	return c
}

// RandomCase draws a small differentiable program from all the primitives. A
// third of the seeds give one without memory.
func RandomCase(seed uint64) *Case {
	c := NewCase(seed, 0, 0)
	rng := c.rng
	c.Steps, c.Batch, c.Program.Reverse = 1+rng.IntN(6), 1+rng.IntN(3), rng.IntN(3) == 0
	widths := []int{1, 2 + rng.IntN(7), 9 + rng.IntN(32)}
	width := func() int { return widths[rng.IntN(len(widths))] }
	pick := func() backend.Value { return backend.Value(rng.IntN(len(c.Program.Ops))) }
	ofWidth := func(w int) backend.Value {
		for range 20 {
			if v := pick(); c.Program.Width(v) == w {
				return v
			}
		}
		return c.vector(w)
	}
	for range 1 + rng.IntN(2) {
		c.input(width())
	}
	if seed%5 == 4 { // a second op on one slot
		c.Program.Append(c.Program.Ops[0])
	}
	var delays []backend.Value
	for range int(seed%3) * (1 + rng.IntN(2)) {
		delays = append(delays, c.delay(width(), 1+rng.IntN(2)*rng.IntN(5)))
	}
	for range 4 + rng.IntN(12) {
		c.randomOp(pick(), width(), pick, ofWidth)
	}
	for _, d := range delays {
		next := ofWidth(c.Program.Width(d))
		if c.Program.Ops[next].Code != backend.Delay {
			// Bounded, so that no cycle blows up.
			next = c.op(backend.Op{Code: backend.Apply, Func: backend.Tanh}, next)
		}
		c.Program.Ops[d].Args = []backend.Value{next}
	}
	c.Program.Outputs = []backend.Value{backend.Value(len(c.Program.Ops) - 1), pick(), pick(), pick()}
	return c
}

func (c *Case) randomOp(x backend.Value, width int, pick func() backend.Value, ofWidth func(int) backend.Value) {
	rng, w := c.rng, c.Program.Width(x)
	columns := func(n, limit int) []int {
		start, run := rng.IntN(limit), rng.IntN(2) == 0
		list := make([]int, n)
		for i := range list {
			if list[i] = rng.IntN(limit); run {
				list[i] = (start + i) % limit
			}
		}
		return list
	}
	switch rng.IntN(12) {
	case 0, 1:
		c.product(x, width, []float64{1, 1, 0.5, 0.05}[rng.IntN(4)], rng.IntN(2) == 0)
	case 2:
		c.op(backend.Op{Code: backend.Add}, x, ofWidth(w))
	case 3:
		c.op(backend.Op{Code: backend.Mul}, x, ofWidth(w))
	case 4:
		c.op(backend.Op{Code: backend.Scale, Factor: 3*rng.Float64() - 1.5}, x)
	case 5:
		c.op(backend.Op{Code: backend.Apply, Func: backend.Func(rng.IntN(int(backend.ReLU) + 1))}, x)
	case 6:
		c.op(backend.Op{Code: backend.Gather, Width: width, Columns: columns(width, w)}, x)
	case 7:
		c.op(backend.Op{Code: backend.Scatter, Width: width, Columns: columns(w, width)}, x)
	case 8:
		z := pick()
		c.op(backend.Op{Code: backend.Concat, Width: w + c.Program.Width(z)}, x, z)
	case 9:
		c.op(backend.Op{Code: backend.Add}, x, c.vector(w))
	case 11: // on bounded values, with exponents that give a finite slope
		f, e := backend.Power+backend.Func(rng.IntN(3)), float64(2+rng.IntN(2))
		if f != backend.Power {
			e += 0.5
		}
		c.op(backend.Op{Code: backend.Apply, Func: f, Factor: e}, c.op(backend.Op{Code: backend.Apply, Func: backend.Tanh}, x))
	case 10: // a second use of the latest product's weights, transposed
		for i, op := range slices.Backward(c.Program.Ops) {
			if op.Code == backend.Product {
				op.Width, op.Transposed = c.Program.Width(op.Args[0]), !op.Transposed
				c.op(op, backend.Value(i))
				break
			}
		}
	}
}

// Run runs the case on a device, twice. It fails the test if the two runs
// differ, or if one writes where it should not.
func (c *Case) Run(t testing.TB, dev backend.Device, p backend.Precision) Result {
	t.Helper()
	s := stage{t, dev, p}
	call := backend.Call{Steps: c.Steps, Batch: c.Batch}
	for _, m := range c.Weights {
		call.Weights = append(call.Weights, s.weights(m))
	}
	for _, v := range c.Inputs {
		call.Inputs = append(call.Inputs, s.upload(v))
	}
	for _, v := range c.State {
		call.State, call.Next = append(call.State, s.upload(v)), append(call.Next, s.blank(len(v)))
	}
	for _, v := range c.Program.Outputs {
		call.Outputs = append(call.Outputs, s.blank(c.Steps*c.Batch*c.Program.Width(v)))
	}
	exe, err := dev.Compile(p, &c.Program)
	s.check(err)
	defer exe.Free()
	var runs [2]Result
	for i := range runs {
		s.check(exe.Run(t.Context(), call))
		runs[i] = Result{s.downloadAll(call.Outputs), s.downloadAll(call.Next)}
	}
	runs[1].Compare(t, runs[0], 0)
	for i, v := range s.downloadAll(slices.Concat(call.Inputs, call.State)) {
		compare(t, "an input or state after the run", v, slices.Concat(c.Inputs, c.State)[i], epsilon(p))
	}
	return runs[0]
}

// Compare fails the test unless |r − want| ≤ tol·max(1, |want|) in the maximum
// norm, for each array. A NaN matches only a NaN.
func (r Result) Compare(t testing.TB, want Result, tol float64) {
	t.Helper()
	for i := range want.Outputs {
		compare(t, "an output", r.Outputs[i], want.Outputs[i], tol)
	}
	for i := range want.Next {
		compare(t, "a final state", r.Next[i], want.Next[i], tol)
	}
}
