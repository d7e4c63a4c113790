//go:build gpu

package cuda

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/backend/backendtest"
	"github.com/echodag/echodag/backend/cpu"
	"github.com/echodag/echodag/backend/cuda/internal/kernel"
	"github.com/echodag/echodag/backend/cuda/internal/plan"
	"github.com/echodag/echodag/backend/internal/lanes"
)

func TestLanes(t *testing.T) {
	const units = 12
	tanh := new(backend.Tanh)
	// edit sets an input of the last sequence, over some steps.
	edit := func(c *backendtest.Case, input, from, to int, value float64) *backendtest.Case {
		for step := from; step < to; step++ {
			copy(c.Inputs[input][((step+1)*c.Batch-1)*units:], slices.Repeat([]float64{value}, units))
		}
		return c
	}
	silent := edit(edit(backendtest.Recurrence(3000, 1, units, 1, 1, nil), 0, 0, 300, 0), 0, 2700, 3000, 0)
	clear(silent.State[0])
	cases := []struct {
		name string
		*backendtest.Case
		alone [2]float64 // the bounds of the steps outside lanes
		lanes bool
	}{
		{"fast", backendtest.Recurrence(3001, 1, units, 1, 0.4, tanh), [2]float64{0, 0.1}, true},
		{"a batch with a long delay", backendtest.Recurrence(3003, 3, units, 3, 0.1, tanh), [2]float64{0, 0.1}, true},
		{"a spell of memory", edit(backendtest.Recurrence(3000, 2, units, 1, 0.5, nil), 1, 1300, 1700, 2), [2]float64{0.13, 0.4}, true},
		{"slow", backendtest.Recurrence(6000, 1, units, 1, 0.8, nil), [2]float64{0, 0.12}, true},
		{"too slow", backendtest.Recurrence(3000, 1, units, 1, 0.99, nil), [2]float64{1.001, 1.0625}, false},
		{"never", backendtest.Recurrence(3000, 2, units, 1, 1, nil), [2]float64{1.001, 1.0625}, false},
		{"never, after a silence", silent, [2]float64{1.001, 1.0625}, false},
		{"NaN", edit(backendtest.Recurrence(3000, 2, units, 1, 0.4, tanh), 0, 1500, 1501, math.NaN()), [2]float64{0.4, 0.6}, true},
		{"infinity", edit(backendtest.Recurrence(3000, 1, units, 1, 0.5, nil), 0, 1500, 1501, math.Inf(1)), [2]float64{0.4, 0.6}, true},
		{"short", backendtest.Recurrence(500, 1, units, 1, 0.4, tanh), [2]float64{1, 1}, false},
		{"a large batch", backendtest.Recurrence(3000, 5, units, 1, 0.4, tanh), [2]float64{1, 1}, false},
		{"no input", backendtest.NewCase(1, 3000, 1).Reservoir(units, 1, true), [2]float64{1, 1}, false},
	}
	if testing.Short() {
		cases = cases[:3]
	}
	for i, c := range cases {
		for k, p := range precisions {
			c.Program.Reverse = (i+k)%2 == 1
			t.Run(fmt.Sprint(c.name, "/", p, "/reverse=", c.Program.Reverse), func(t *testing.T) {
				d, calls := open(t)
				d.gpu.Processors = min(d.gpu.Processors, 8)
				c.Run(t, d, p).Compare(t, c.Run(t, new(backendtest.Reference), p), lanes.Tolerance(p))
				steps := float64(2 * c.Steps) // a case runs twice
				alone, inLanes := float64(calls.alone)/steps, float64(calls.inLanes)/steps
				if alone < c.alone[0] || alone > c.alone[1] || c.lanes != (inLanes > 0) || inLanes > 0.25 {
					t.Errorf("%.3f of the steps ran alone and %.3f in lanes", alone, inLanes)
				}
			})
		}
	}
}

// inTeams is a device whose lanes run in teams of two blocks.
type inTeams struct{ *Device }

func (d inTeams) Compile(p backend.Precision, prog *backend.Program) (backend.Executable, error) {
	exe, err := d.Device.Compile(p, prog)
	return teamed{exe.(*executable)}, err
}

type teamed struct{ *executable }

func (e teamed) Run(ctx context.Context, c backend.Call) error {
	first := c
	first.Steps = 1 // makes the plan
	err := e.executable.Run(ctx, first)
	e.scan.Cycles = 5e4 // so that lanes seem to pay
	e.crowded = slices.DeleteFunc(e.job.Crowded(), func(s *plan.Scan) bool { return s.Team != 2 || s.Crew > kernel.Warp })
	return errors.Join(err, e.executable.Run(ctx, c))
}

// Two reservoirs have a state in two parts. Their lanes take several pieces.
func TestLanesInTeams(t *testing.T) {
	d, calls := open(t)
	d.gpu.Processors, d.pieceCycles = min(d.gpu.Processors, 8), 3e5
	force(d, plan.Shape{Team: 1, Crews: 1, Crew: kernel.Warp})
	c := backendtest.NewCase(1, 1500, 2).Reservoir(20, 0.2, false).Reservoir(17, 1, false)
	c.Program.Reverse = true
	const p = backend.Float32
	c.Run(t, inTeams{d}, p).Compare(t, c.Run(t, new(backendtest.Reference), p), lanes.Tolerance(p))
	if calls.cooperative == 0 || calls.alone > c.Steps/2 {
		t.Errorf("%d cooperative launches, and %d steps alone", calls.cooperative, calls.alone)
	}
}

// Full-size reservoirs, in the lanes that the planner chooses for the GPU.
func TestLargeLanes(t *testing.T) {
	d, calls := open(t)
	needHardware(t, d)
	for i, size := range []struct {
		units, batch int
		density      float64
	}{{100, 1, 0.1}, {1000, 1, 0.1}, {2000, 3, 0.005}} {
		c := backendtest.NewCase(1, 10000, size.batch).Reservoir(size.units, size.density, false)
		c.Program.Reverse = i == 1
		for _, p := range precisions {
			t.Run(fmt.Sprint(size, p), func(t *testing.T) {
				calls.alone = 0
				c.Run(t, d, p).Compare(t, c.Run(t, cpu.New(), p), 2*lanes.Tolerance(p)) // both run in lanes
				if calls.alone > c.Steps/2 {
					t.Errorf("%d steps of two runs ran alone", calls.alone)
				}
			})
		}
	}
}
