package cpu

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/backend/backendtest"
	"github.com/echodag/echodag/internal/kernel"
)

var precisions = []backend.Precision{backend.Float64, backend.Float32}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// load compiles a case and puts its data on the device.
func load(d *Device, p backend.Precision, c *backendtest.Case) (backend.Executable, backend.Call) {
	upload := func(values []float64) backend.Buffer {
		b := must(d.Alloc(p, len(values)))
		return must(b, d.Upload(b, values))
	}
	call := backend.Call{Steps: c.Steps, Batch: c.Batch}
	for _, m := range c.Weights {
		call.Weights = append(call.Weights, must(d.Weights(p, m)))
	}
	for _, v := range c.Inputs {
		call.Inputs = append(call.Inputs, upload(v))
	}
	for _, v := range c.State {
		call.State, call.Next = append(call.State, upload(v)), append(call.Next, upload(v))
	}
	for _, v := range c.Program.Outputs {
		call.Outputs = append(call.Outputs, must(d.Alloc(p, c.Steps*c.Batch*c.Program.Width(v))))
	}
	return must(d.Compile(p, &c.Program)), call
}

func download(b backend.Buffer) []float64 {
	values := make([]float64, b.Len())
	return must(values, New().Download(values, b))
}

// forgetful turns the delays of a case into inputs.
func forgetful(c *backendtest.Case) *backendtest.Case {
	for i, op := range c.Program.Ops {
		if op.Code == backend.Delay {
			c.Program.Ops[i] = backend.Op{Code: backend.Input, Width: op.Width, Index: len(c.Inputs)}
			values := make([]float64, c.Steps*c.Batch*op.Width)
			for k := range values {
				values[k] = float64(k%101)/64 - 0.75
			}
			c.Inputs = append(c.Inputs, values)
		}
	}
	c.State = nil
	return c
}

// Each case takes another way through the scheduler, which the test confirms.
func TestThreadsKeepTheBits(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(4))
	reservoir := func(steps, batch, units int, density float64) *backendtest.Case {
		return backendtest.NewCase(1, steps, batch).Reservoir(units, density, true)
	}
	for _, c := range []struct {
		name string
		*backendtest.Case
		blocks, parts bool
	}{
		{"one dense stream", reservoir(20, 1, 250, 1), false, true},
		{"one sparse stream", reservoir(30, 1, 400, 0.1), false, true},
		{"a small batch", reservoir(10, 3, 400, 0.1), false, true},
		{"a large batch", reservoir(4, 53, 150, 0.1), true, false},
		{"two reservoirs", reservoir(20, 1, 200, 1).Reservoir(200, 1, false), false, true},
		{"many small reservoirs", reservoir(40, 1, 90, 1).Reservoir(100, 1, true).Reservoir(110, 1, true).Reservoir(40, 1, true), false, true},
		{"no memory", forgetful(reservoir(90, 3, 100, 0.1)), true, false},
	} {
		for _, p := range precisions {
			t.Run(fmt.Sprint(c.name, "/", p), func(t *testing.T) {
				want := c.Run(t, New(Threads(1)), p)
				for _, threads := range []int{2, 3, 7} {
					c.Run(t, New(Threads(threads)), p).Compare(t, want, 0)
				}
				c.Check(t, New(Threads(2)), p)
			})
		}
		exe, call := load(New(Threads(2)), backend.Float64, c.Case)
		e := must(exe, exe.Run(t.Context(), call)).(*executable[float64])
		blocks, parts := e.block < e.batch, slices.Max(e.parts) > 1
		if blocks != c.blocks || parts != c.parts {
			t.Errorf("%s: shared by blocks: %v, by columns: %v", c.name, blocks, parts)
		}
	}
}

// Threads may take the stages of a level, and their columns, in any order. So
// what one stage writes is nothing that another touches, nor the operand of a
// product.
func TestLevelsAreIndependent(t *testing.T) {
	for seed := range uint64(2000) {
		p := newPlan(&backendtest.RandomCase(seed).Program)
		for _, l := range p.levels {
			for _, s := range p.stages[l.first:l.end] {
				for _, in := range p.instructions[s.first:s.end] {
					for i := p.stages[l.first].first; i < p.stages[l.end-1].end; i++ {
						written, apart := p.places[p.instructions[i].dst], i < s.first || i >= s.end
						reads := slices.ContainsFunc(in.Args, func(v backend.Value) bool { return p.places[v] == written })
						if reads && (apart || !elementwise(in.Code)) || apart && p.places[in.dst] == written {
							t.Fatalf("seed %d: a %v overwrites what a %v uses", seed, p.instructions[i].Code, in.Code)
						}
					}
				}
			}
		}
	}
}

// A sequence has the same bits alone, one step at a time, as in a batch.
func TestBatchesAndChunksKeepTheBits(t *testing.T) {
	const steps, batch, units = 6, 19, 70
	for _, density := range []float64{0.08, 1} {
		for _, p := range precisions {
			c := backendtest.NewCase(2, steps, batch).Reservoir(units, density, true)
			want := c.Run(t, New(), p).Outputs[1]
			c.Steps, c.Batch = 1, 1
			for i, state := range c.State {
				c.State[i] = state[len(state)/batch*(batch-1):]
			}
			for step := 1; step <= steps; step++ {
				got := c.Run(t, New(), p)
				if !slices.Equal(got.Outputs[1], want[step*batch*units-units:][:units]) {
					t.Fatalf("density %v, %v: step %d differs", density, p, step)
				}
				c.State = got.Next
			}
		}
	}
}

func TestCallsOfChangingSize(t *testing.T) {
	var exe backend.Executable
	for _, batch := range []int{2, 40, 1, 9} {
		c := backendtest.NewCase(3, 4, batch).Reservoir(90, 0.05, false)
		fresh, call := load(New(), backend.Float64, c)
		if exe == nil {
			exe = fresh
		}
		if err := exe.Run(t.Context(), call); err != nil {
			t.Fatal(err)
		}
		if !slices.Equal(download(call.Outputs[1]), c.Run(t, New(), backend.Float64).Outputs[1]) {
			t.Errorf("a batch of %d differs on a used executable", batch)
		}
	}
}

func TestWarmStepAllocatesNothing(t *testing.T) {
	cases := []*backendtest.Case{
		backendtest.NewCase(4, 1, 1).Reservoir(300, 1, true),
		backendtest.NewCase(4, 1, 40).Reservoir(300, 0.1, false),
	}
	for seed := range uint64(20) {
		cases = append(cases, backendtest.RandomCase(seed))
	}
	for i, c := range cases {
		for _, p := range precisions {
			exe, call := load(New(Threads(2)), p, c)
			call.Steps = 1
			if n := testing.AllocsPerRun(10, func() { must(0, exe.Run(t.Context(), call)) }); n != 0 {
				t.Errorf("case %d, %v: %v allocations", i, p, n)
			}
		}
	}
}

// The first runs race to lay out the weights and their transposes.
func TestExecutablesShareWeights(t *testing.T) {
	d, c := New(), backendtest.NewCase(5, 30, 1).Reservoir(400, 0.1, true)
	want := c.Run(t, d, backend.Float64).Outputs[0]
	_, shared := load(d, backend.Float64, c)
	var callers sync.WaitGroup
	for range 8 {
		exe, call := load(d, backend.Float64, c)
		call.Weights = shared.Weights
		callers.Go(func() {
			if err := exe.Run(t.Context(), call); err != nil || !slices.Equal(download(call.Outputs[0]), want) {
				t.Errorf("a concurrent run differs, with the error %v", err)
			}
		})
	}
	callers.Wait()
}

// A spy is a layout that reports each product and its cost.
type spy struct {
	kernel.Matrix[float64]
	report func(cost int)
}

func (s spy) Mul(y, x kernel.Block[float64], lo, hi int, scratch []float64) {
	s.report(s.Cost() / y.Cols * (hi - lo) * y.Rows)
	s.Matrix.Mul(y, x, lo, hi, scratch)
}

func (s spy) MulVec(y, x []float64) {
	s.Mul(kernel.NewBlock(1, len(y), y), kernel.NewBlock(1, len(x), x), 0, len(y), nil)
}

func watch(call backend.Call, report func(cost int)) {
	for _, w := range call.Weights {
		own := w.(*weights[float64])
		plain := own.plain
		own.plain = func() kernel.Matrix[float64] { return spy{plain(), report} }
	}
}

func TestCancellationStopsTheWork(t *testing.T) {
	const threads = 2
	for name, c := range map[string]*backendtest.Case{
		"many steps":     backendtest.NewCase(6, 2000, 1).Reservoir(200, 1, true),
		"many blocks":    forgetful(backendtest.NewCase(6, 2000, 1).Reservoir(200, 1, true)),
		"one large step": backendtest.NewCase(6, 1, 32).Reservoir(1500, 1, true),
	} {
		exe, call := load(New(Threads(threads)), backend.Float64, c)
		ctx, cancel := context.WithCancel(t.Context())
		var work atomic.Int64
		watch(call, func(cost int) {
			cancel()
			work.Add(int64(cost))
		})
		if err := exe.Run(ctx, call); !errors.Is(err, context.Canceled) || work.Load() > 2*threads*costOfPoll {
			t.Errorf("%s: the error %v came after work of %d", name, err, work.Load())
		}
	}
}

func TestPanicBecomesError(t *testing.T) {
	for _, batch := range []int{1, 64} {
		exe, call := load(New(Threads(2)), backend.Float64, backendtest.NewCase(7, 50, batch).Reservoir(250, 1, true))
		var products atomic.Int32
		watch(call, func(int) {
			if products.Add(1) == 60 {
				panic("broken")
			}
		})
		if err := exe.Run(t.Context(), call); err == nil || !strings.Contains(err.Error(), "broken") {
			t.Errorf("a batch of %d returned %v", batch, err)
		}
		call.Steps = 2
		if err := exe.Run(t.Context(), call); err != nil {
			t.Errorf("the next run returned %v", err)
		}
	}
}
