package diagnose_test

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/compile/diagnose"
	"github.com/echodag/echodag/graph/preset"
	"github.com/echodag/echodag/reservoir"
	"github.com/echodag/echodag/reservoir/topology"
	"github.com/echodag/echodag/series/system"
)

var identity = reservoir.Activate(reservoir.Identity)

func TestMemoryOfALinearReservoirIsItsSize(t *testing.T) {
	// One of the 20 directions holds the present input, which does not count.
	model := lone(t, reservoir.ESN(20, identity, reservoir.Topology(topology.Orthogonal(0.9))))
	c, err := diagnose.MemoryCapacity(t.Context(), model)
	check(t, err)
	within(t, "the capacity", c.Total, 19, 1)
}

func TestMemoryByDelay(t *testing.T) {
	taps, err := diagnose.MemoryCapacity(t.Context(), lone(t, reservoir.NGRC(reservoir.Taps(3), reservoir.Spacing(2))), diagnose.Delays(6))
	check(t, err)
	for i, want := range []float64{0, 1, 0, 1, 0, 0} {
		within(t, "the share of a tap", taps.ByDelay[i], want, 0.02)
	}

	// h ← a·h + u has the shares (1 − a²)·a²ᵏ.
	unit := lone(t, reservoir.ESN(1, identity, reservoir.Topology(topology.Matrix(mat.NewDense(1, 1, []float64{0.8})))))
	c, err := diagnose.MemoryCapacity(t.Context(), unit, diagnose.Delays(5), diagnose.Steps(20000), diagnose.HeldOut(0.9), diagnose.Transient(0))
	check(t, err)
	for i, share := range c.ByDelay {
		within(t, "the share of one unit", share, 0.36*math.Pow(0.64, float64(i+1)), 0.015)
	}
}

// On the rows of its fit, a reservoir with as many units as rows would recall anything.
func TestMemoryIsScoredOnHeldOutRows(t *testing.T) {
	c, err := diagnose.MemoryCapacity(t.Context(), lone(t, reservoir.ESN(100, reservoir.Radius(0.1))), diagnose.Steps(400), diagnose.HeldOut(0.5))
	check(t, err)
	within(t, "the share of the delay 100", c.ByDelay[99], 0, 0.1)
}

func TestMemoryIgnoresTheFit(t *testing.T) {
	data, err := system.Lorenz(200, system.Raw())
	check(t, err)
	unfitted := compiled(t, preset.Classic(3, 20))
	fitted, err := unfitted.Fit(t.Context(), data)
	check(t, err)
	want, err := diagnose.MemoryCapacity(t.Context(), unfitted, diagnose.Delays(20))
	check(t, err)
	got, err := diagnose.MemoryCapacity(t.Context(), fitted, diagnose.Delays(20))
	check(t, err)
	other, err := diagnose.MemoryCapacity(t.Context(), fitted, diagnose.Delays(20), diagnose.Seed(1))
	check(t, err)
	if got.Total != want.Total || got.Total < 1 || other.Total == got.Total {
		t.Errorf("the capacity is %v before the fit, %v after it and %v with another seed", want.Total, got.Total, other.Total)
	}
}
