package readout_test

import (
	"errors"
	"math"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/backend/cpu"
	"github.com/echodag/echodag/internal/modeltest"
	"github.com/echodag/echodag/node"
	"github.com/echodag/echodag/readout"
)

func TestCGConvergesQuickly(t *testing.T) {
	x, y := states(seeded(1), 600, 80)
	y.SetCol(1, make([]float64, 600))
	rare := mat.NewDense(600, 80, nil) // one row alone shows each feature
	for j := range 80 {
		rare.Set(7*j, j, 1)
	}
	for name, x := range map[string]*mat.Dense{"states": x, "rare features": rare} {
		alpha := readout.Alpha(1e-8)
		s, want := solved(t, readout.CG(2, alpha), x, y), solved(t, readout.SVD(2, alpha), x, y)
		modeltest.Near(t, name, predicted(t, s, x), predicted(t, want, x), 1e-8)
		if r := s.Report; r.Iterations < 2 || r.Iterations > 90 || r.Capped || mat.Norm(s.Weights.ColView(1), 2) != 0 {
			t.Errorf("%s: the report is %+v", name, r)
		}
	}
	x.SetCol(1, mat.Col(nil, 0, x))
	if err := second(readout.Fit(t.Context(), readout.CG(2, readout.Alpha(0)), x, y)); !errors.As(err, new(*readout.SingularError)) {
		t.Errorf("a repeated column without α gave %v", err)
	}
}

// Rounding errors outside the span of the rows must not be divided by α.
func TestCGOnFewerRowsThanFeatures(t *testing.T) {
	x, y := times(1e6, modeltest.Noise(seeded(1), 6, 14)), modeltest.Noise(seeded(2), 6, 2)
	for _, alpha := range []float64{1e-6, 1e12} {
		want, _ := exactRidge(x, y, nil, alpha, true)
		s := solved(t, readout.CG(2, readout.Alpha(alpha)), x, y)
		if miss := distance(s.Weights, want); !(miss < 1e-12) || s.Report.Iterations > 2 {
			t.Errorf("α = %v: W is off by %.1e, and the report is %+v", alpha, miss, s.Report)
		}
	}
}

func TestFewRowsNeedNoGramMatrix(t *testing.T) {
	x, y := modeltest.Noise(seeded(1), 4, 33000), modeltest.Noise(seeded(2), 4, 1)
	wantError(t, second(readout.Fit(t.Context(), readout.Ridge(1), x, y)), "more than the limit")
	for _, kind := range []node.Kind{readout.Auto(1), readout.SVD(1), readout.CG(1), readout.FISTA(1, readout.Tolerance(0.5))} {
		modeltest.Near(t, kind.Name(), predicted(t, solved(t, kind, x, y), x), y, 1e-3)
	}
}

func TestOnlyTheUsersCapMayStopASolver(t *testing.T) {
	x, y := states(seeded(1), 200, 20)
	for _, kind := range []node.Kind{readout.CG(2, readout.Iterations(3)), readout.FISTA(2, readout.Iterations(3))} {
		s := solved(t, kind, x, y)
		if r := s.Report; !r.Capped || r.Iterations != 3 || !hasAll(r.Warnings, "raise iterations") || mat.Norm(s.Weights, 2) == 0 {
			t.Errorf("%s: the report is %+v", kind.Name(), r)
		}
	}
	err := second(readout.Fit(t.Context(), readout.CG(2), x, y, readout.Device(&noisy{Device: cpu.New()})))
	if failure, ok := errors.AsType[*readout.ConvergenceError](err); !ok || failure.Iterations != 500 {
		t.Errorf("a solve that cannot converge gave %v", err)
	}
}

// noisy is a device whose products are a little different each time.
type noisy struct {
	*cpu.Device
	calls float64
}

func (d *noisy) Multiply(design backend.Design, m *mat.Dense) (*mat.Dense, error) {
	d.calls++
	return d.Device.Multiply(design, times(1+math.Sin(d.calls*d.calls)/100, m))
}

// A convex objective is least where no weight has a direction of descent.
func TestFISTAMeetsTheConditionsOfAMinimum(t *testing.T) {
	for seed := range draws() / 20 {
		rng := seeded(seed)
		rows, cols := 5+rng.IntN(150), 3+rng.IntN(60)
		if seed%2 == 1 {
			rows, cols = 3+cols/4, 35+rows/4
		}
		x, y := states(rng, rows, cols)
		if seed%3 == 0 {
			x.SetCol(1, mat.Col(nil, 0, x))
			x.SetCol(2, make([]float64, rows))
		}
		alpha, rho := math.Pow(10, -6*rng.Float64()), []float64{1, 1, 0.5}[rng.IntN(3)]
		s := solved(t, readout.FISTA(2, readout.Alpha(alpha), readout.L1Ratio(rho)), x, y)
		var miss, slope mat.Dense
		miss.Sub(predicted(t, s, x), y)
		slope.Mul(x.T(), &miss)
		zeros := 0
		for i := range cols {
			for j := range 2 {
				w := s.Weights.At(i, j)
				smooth := 2*slope.At(i, j) + alpha*(1-rho)*w
				excess := math.Abs(smooth + math.Copysign(alpha*rho, w))
				if w == 0 {
					excess, zeros = math.Abs(smooth)-alpha*rho, zeros+1
				}
				if excess > 1e-3*alpha {
					t.Fatalf("seed %d: weight %v has a slope of %.1e past α = %.1e; %+v", seed, w, excess, alpha, s.Report)
				}
			}
		}
		if s.Report.Capped || s.Report.Iterations > 2048 || seed%3 == 0 && zeros < 2 {
			t.Errorf("seed %d: %d zeros, and the report %+v", seed, zeros, s.Report)
		}
	}
}

func TestDataOutOfRangeIsNotTakenForConvergence(t *testing.T) {
	x, y := states(seeded(1), 20, 3)
	uneven := mat.DenseCopyOf(y)
	uneven.Set(0, 1, 1e300)
	wantError(t, second(readout.Fit(t.Context(), readout.CG(2), times(1e20, x), uneven)), "overflow")
	x, zero := times(1e-170, x), readout.Alpha(0)
	wantError(t, second(readout.Fit(t.Context(), readout.FISTA(2, zero), x, y)), "underflow")
	wantError(t, second(readout.Fit(t.Context(), readout.CG(2, zero), x, times(1e-170, y))), "underflow")
}
