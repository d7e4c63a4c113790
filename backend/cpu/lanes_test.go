package cpu

import (
	"context"
	"errors"
	"fmt"
	"math"
	"runtime"
	"slices"
	"testing"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/backend/backendtest"
	"github.com/echodag/echodag/backend/internal/lanes"
	"github.com/echodag/echodag/internal/kernel"
)

var tanh = new(backend.Tanh)

// inOrder is a device whose programs never run in lanes.
type inOrder struct{ *Device }

func (d inOrder) Compile(p backend.Precision, prog *backend.Program) (backend.Executable, error) {
	exe, err := d.Device.Compile(p, prog)
	switch e := exe.(type) {
	case *executable[float64]:
		e.driven = false
	case *executable[float32]:
		e.driven = false
	}
	return exe, err
}

// work returns the rows that the products of a run took, as shares of its
// steps: one sequence at a time, and in lanes.
func work(t *testing.T, c *backendtest.Case) (alone, inLanes float64) {
	exe, call := load(New(Threads(1)), backend.Float64, c)
	e := exe.(*executable[float64])
	watch(call, func(int) {
		if share := float64(e.block) / float64(c.Steps*c.Batch); e.sweep.rows > c.Batch {
			inLanes += share
		} else {
			alone += share
		}
	})
	must(0, exe.Run(t.Context(), call))
	return alone, inLanes
}

func TestLanes(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(4))
	const units = 12
	edit := func(c *backendtest.Case, input, from, to int, value float64) *backendtest.Case {
		for i := from * units; i < to*units; i++ {
			c.Inputs[input][i] = value
		}
		return c
	}
	silent, latches := edit(backendtest.Recurrence(1000, 1, units, 1, 1, nil), 0, 0, 100, 0), backendtest.Recurrence(1000, 1, units, 1, 0, tanh)
	for i := range units {
		silent.State[0][i], latches.State[0][i], latches.Weights[0].Values[i*units+i] = 0, 0, 2
	}
	for _, c := range []struct {
		name string
		*backendtest.Case
		alone [2]float64 // the bounds of the work outside lanes
		lanes bool
	}{
		{"fast", backendtest.Recurrence(2001, 1, units, 1, 0.4, tanh), [2]float64{0, 0.1}, true},
		{"slow", backendtest.Recurrence(3000, 1, units, 1, 0.85, nil), [2]float64{0, 0.1}, true},
		{"a batch with a long delay", backendtest.Recurrence(1503, 3, units, 3, 0.2, tanh), [2]float64{0, 0.15}, true},
		{"too slow", backendtest.Recurrence(1000, 1, units, 1, 0.99, nil), [2]float64{1, 1.05}, false},
		{"never", backendtest.Recurrence(1000, 2, units, 1, 1, nil), [2]float64{1, 1.05}, false},
		{"never, after a silence", silent, [2]float64{1, 1.05}, false},
		{"latches", edit(latches, 0, 0, 100, 0.1), [2]float64{1, 1.05}, false},
		{"a spell of memory", edit(backendtest.Recurrence(2000, 1, units, 1, 0.5, nil), 1, 700, 1300, 2), [2]float64{0.15, 0.5}, true},
		{"NaN", edit(backendtest.Recurrence(2000, 1, units, 1, 0.4, tanh), 0, 1000, 1001, math.NaN()), [2]float64{0.3, 0.6}, true},
		{"infinity", edit(backendtest.Recurrence(2000, 1, units, 1, 0.5, nil), 0, 1000, 1001, math.Inf(1)), [2]float64{0.3, 0.6}, true},
	} {
		for _, reverse := range []bool{false, true} {
			t.Run(fmt.Sprint(c.name, "/reverse=", reverse), func(t *testing.T) {
				c.Program.Reverse = reverse
				if alone, inLanes := work(t, c.Case); alone < c.alone[0] || alone > c.alone[1] || c.lanes != (inLanes > 0) || inLanes > 1.8 {
					t.Errorf("%.2f of the steps ran alone and %.2f in lanes", alone, inLanes)
				}
				if testing.Short() && reverse {
					return
				}
				for _, p := range []backend.Precision{backend.Float64, backend.Float32} {
					got := c.Run(t, New(Threads(1)), p)
					got.Compare(t, c.Run(t, inOrder{New()}, p), lanes.Tolerance(p))
					c.Run(t, New(Threads(3)), p).Compare(t, got, 0)
				}
			})
		}
	}
}

// Beside a large unit that forgets, a tiny one that does not is still right.
func TestLanesMindSmallUnits(t *testing.T) {
	c := backendtest.Recurrence(1000, 1, 2, 1, 0, nil)
	c.Weights[0].Values, c.State[0] = []float64{0.1, 0, 0, 1}, []float64{0, 0}
	for step := range c.Steps {
		c.Inputs[0][2*step+1] = 0x1p-80
	}
	if got := c.Run(t, New(), backend.Float64).Next[0][1]; got != 1000*0x1p-80 {
		t.Errorf("the sum of 1000 steps is that of %v", got/0x1p-80)
	}
}

func TestLanesOfRandomPrograms(t *testing.T) {
	seeds, tried := uint64(300), 0
	if testing.Short() {
		seeds = 60
	}
	for seed := range seeds {
		c := backendtest.RandomCase(seed)
		if !driven(&c.Program) {
			continue
		}
		for i, x := range c.Inputs {
			c.Inputs[i] = slices.Repeat(x, 1+900/c.Steps)
		}
		c.Steps *= 1 + 900/c.Steps
		if _, inLanes := work(t, c); inLanes > 0 {
			tried++
			c.Run(t, New(), backend.Float64).Compare(t, c.Run(t, inOrder{New()}, backend.Float64), 1e-13)
		}
	}
	if tried == 0 {
		t.Error("no program ran in lanes")
	}
}

func TestOnlyDrivenCyclesOfProductsTryLanes(t *testing.T) {
	open := func() *backend.Program { return &backendtest.NewCase(1, 1, 1).Reservoir(5, 1, false).Program }
	taps := open()
	taps.Ops[1].Args[0] = 3 // the delay reads the bias
	for name, prog := range map[string]*backend.Program{
		"a closed loop": &backendtest.NewCase(1, 1, 1).Reservoir(5, 1, true).Program, "no cycle": taps,
	} {
		if must(prog, prog.Check()); driven(prog) || !driven(open()) {
			t.Errorf("%s would try lanes, or an open reservoir would not", name)
		}
	}
}

// What follows a step does not change its bits, nor does what ran before.
func TestLanesAreCausal(t *testing.T) {
	const steps, units, kept = 1500, 12, 800 * 12
	c := backendtest.Recurrence(steps, 1, units, 1, 0.5, tanh)
	exe, call := load(New(), backend.Float64, c)
	must(0, exe.Run(t.Context(), call))
	want := download(call.Outputs[0])
	for _, from := range []int{kept, 0} {
		gates := slices.Concat(c.Inputs[1][:from], slices.Repeat([]float64{9}, steps*units-from))
		must(0, New().Upload(call.Inputs[1], gates))
		must(0, exe.Run(t.Context(), call))
		if !slices.Equal(download(call.Outputs[0])[:from], want[:from]) {
			t.Error("later inputs changed earlier outputs")
		}
	}
	must(0, New().Upload(call.Inputs[1], c.Inputs[1]))
	if must(0, exe.Run(t.Context(), call)); !slices.Equal(download(call.Outputs[0]), want) {
		t.Error("a run that did not forget changed the next")
	}
}

func TestCancellationStopsTheLanes(t *testing.T) {
	exe, call := load(New(Threads(1)), backend.Float64, backendtest.Recurrence(3000, 1, kernel.Grain, 1, 0.4, tanh))
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	late := 0
	watch(call, func(int) {
		if ctx.Err() != nil {
			late++
		} else if exe.(*executable[float64]).sweep.rows > 1 {
			cancel()
		}
	})
	if err := exe.Run(ctx, call); !errors.Is(err, context.Canceled) || late > 0 {
		t.Errorf("the error %v came after %d more products", err, late)
	}
}
