package backendtest

import (
	"testing"

	"github.com/echodag/echodag/backend"
)

func TestReferenceDevice(t *testing.T) {
	dev := new(Reference)
	t.Run("suite", func(t *testing.T) { Run(t, dev) })
	if n := dev.Live(); n != 0 {
		t.Errorf("the suite left %d resources", n)
	}
}

func TestDelayByHand(t *testing.T) {
	for reverse, want := range map[bool]Result{
		false: {Outputs: [][]float64{{10, 20, 1}}, Next: [][]float64{{2, 3}}},
		true:  {Outputs: [][]float64{{3, 10, 20}}, Next: [][]float64{{1, 2}}},
	} {
		c := Case{Steps: 3, Batch: 1, Inputs: [][]float64{{1, 2, 3}}, State: [][]float64{{10, 20}}}
		c.Program = backend.Program{Reverse: reverse, Outputs: []backend.Value{1}, Ops: []backend.Op{
			{Code: backend.Input, Width: 1},
			{Code: backend.Delay, Width: 1, Lag: 2, Args: []backend.Value{0}},
		}}
		c.Run(t, new(Reference), backend.Float64).Compare(t, want, 0)
	}
}
