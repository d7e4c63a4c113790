package cpu

import (
	"math"
	"sync/atomic"
	"testing"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/backend/backendtest"
)

// The reservoir forgets fast enough for lanes, which would repeat some steps.
func TestAGoFunctionOnACycleSeesEachTrueRowOnce(t *testing.T) {
	for _, batch := range []int{1, 70} {
		var calls atomic.Int64
		c := backendtest.NewCase(1, 2800/batch, batch).Reservoir(9, 0.5, false)
		for i, op := range c.Program.Ops {
			if op.Code == backend.Apply {
				c.Program.Ops[i].Code, c.Program.Ops[i].Function = backend.Invoke, &backend.Function{Eval: func(y, x []float64) error {
					calls.Add(1)
					for j, v := range x {
						y[len(y)-1-j] += 0.1 * math.Sin(v)
					}
					return nil
				}}
			} else if op.Code == backend.Scale && op.Factor > 0.5 {
				c.Program.Ops[i].Factor = 0
			}
		}
		for _, p := range []backend.Precision{backend.Float64, backend.Float32} {
			c.Run(t, new(backendtest.Reference), p)
			plain := calls.Swap(0)
			c.Check(t, New(Threads(3)), p)
			if n := calls.Swap(0) - plain; n != plain {
				t.Errorf("a batch of %d in %v made %d calls, and plain loops %d", batch, p, n, plain)
			}
		}
	}
}
