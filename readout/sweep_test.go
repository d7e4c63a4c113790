package readout_test

import (
	"context"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/internal/modeltest"
	"github.com/echodag/echodag/node"
	"github.com/echodag/echodag/readout"
)

// swept is a readout that fits by a sweep, which solves for other α first.
type swept struct {
	readout.Linear
	sweep readout.Sweep
	alpha readout.Alpha
}

func (swept) Name() string { return "swept" }

func (s swept) Fit(ctx context.Context, dev backend.Device, src node.Source) (node.Fit, error) {
	solve, err := s.sweep(ctx, dev, src)
	if err == nil {
		_, err = solve(7)
	}
	if err != nil {
		return node.Fit{}, err
	}
	return solve(s.alpha)
}

func TestASweepGivesTheFitOfEachAlpha(t *testing.T) {
	rng := seeded(1)
	x, y := modeltest.Noise(rng, 40, 6), modeltest.Noise(rng, 40, 2)
	x.Apply(func(_, _ int, v float64) float64 { return v + 3 }, x)
	for _, kindOf := range []func(readout.Alpha) node.Kind{
		func(a readout.Alpha) node.Kind { return readout.Ridge(2, a) },
		func(a readout.Alpha) node.Kind { return readout.Ridge(2, a, readout.LU) },
		func(a readout.Alpha) node.Kind { return readout.Auto(2, a) },
		func(a readout.Alpha) node.Kind { return readout.SVD(2, a) },
	} {
		kind := swept{Linear: readout.Linear{Width: 2, Bias: true}, sweep: readout.SweepOf(kindOf(1))}
		for _, kind.alpha = range []readout.Alpha{0, 1e-3, 50} {
			got, err := readout.Fit(t.Context(), kind, x, y)
			modeltest.Check(t, err)
			want, err := readout.Fit(t.Context(), kindOf(kind.alpha), x, y)
			modeltest.Check(t, err)
			modeltest.Near(t, "W", got.Weights, want.Weights, 1e-12)
			modeltest.Near(t, "b", mat.NewVecDense(2, got.Intercept), mat.NewVecDense(2, want.Intercept), 1e-12)
			if r := got.Report; r.RequestedSolver != want.Report.RequestedSolver || r.Alpha != float64(kind.alpha) {
				t.Errorf("the report is %+v", r)
			}
		}
		kind.alpha = -1
		if _, err := readout.Fit(t.Context(), kind, x, y); err == nil {
			t.Errorf("%s takes a negative α", kindOf(0).Name())
		}
	}
	for _, kind := range []node.Kind{readout.CG(2), readout.Auto(2, readout.ForcePrimal), readout.SVD(2, readout.Search{})} {
		if readout.SweepOf(kind) != nil {
			t.Errorf("%+v has a sweep", kind)
		}
	}
}
