package readout_test

import (
	"context"
	"errors"
	"iter"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/backend/backendtest"
	"github.com/echodag/echodag/backend/cpu"
	"github.com/echodag/echodag/internal/modeltest"
	"github.com/echodag/echodag/node"
	"github.com/echodag/echodag/readout"
)

func hasAll(got []string, want ...string) bool {
	return slices.EqualFunc(got, want, strings.Contains)
}

func TestEachPathAndRefusal(t *testing.T) {
	rng := seeded(1)
	plain, wide := modeltest.Noise(rng, 60, 8), modeltest.Noise(rng, 6, 14)
	repeated := mat.DenseCopyOf(plain)
	repeated.SetCol(7, mat.Col(nil, 0, plain))
	for name, c := range map[string]struct {
		x         *mat.Dense
		alpha     readout.Alpha
		solver    string
		refined   bool
		fallbacks []string
	}{
		"plain":             {plain, 1e-6, "primal", false, nil},
		"square":            {rowsOf(plain, 0, 8), 1e-2, "primal", false, nil},
		"refined":           {graded(rng, 60, 8, 1e6), 1e-12, "primal", true, nil},
		"refined without α": {graded(rng, 60, 8, 1e5), 0, "primal", true, nil},
		"wide":              {wide, 1e-6, "dual", false, nil},
		"wide and refined":  {graded(rng, 6, 14, 1e6), 1e-12, "dual", true, nil},
		"wide without α":    {wide, 0, "svd", false, nil},
		"wide and huge":     {times(1e160, wide), 1, "svd", false, []string{"dual: the Gram matrix is not finite"}},
		"huge":              {times(1e160, plain), 1, "qr", false, []string{"primal: the Gram matrix is not finite"}},
		"tiny":              {times(1e-170, plain), 0, "qr", false, []string{"primal: the Cholesky factorisation fails"}},
		"tiny beside α":     {times(1e-170, plain), 1e-200, "svd", false, []string{"primal: the products", "qr: the features, of size"}},
		"ill-conditioned":   {graded(rng, 60, 8, 1e10), 1e-24, "svd", false, []string{"primal: ", "qr: the singular values of R"}},
		"repeated column":   {repeated, 0, "svd", false, []string{"primal: ", "qr: the singular values of R"}},
	} {
		t.Run(name, func(t *testing.T) {
			y, bias := targetsOf(seeded(2), c.x, 2, 0), readout.Bias(false)
			s := solved(t, readout.Auto(2, c.alpha, bias), c.x, y)
			r := s.Report
			if r.RequestedSolver != "auto" || r.Solver != c.solver || (r.Refinements > 0) != c.refined || !hasAll(r.Fallbacks, c.fallbacks...) ||
				(r.Roundoff == nil) != (c.solver == "qr" || c.solver == "svd") {
				t.Errorf("the report is %+v", r)
			}
			want, _ := exactRidge(c.x, y, nil, float64(c.alpha), false)
			tol := 1e-10
			if name == "ill-conditioned" {
				tol = 1e-5
			}
			if miss := distance(s.Weights, want); !(miss < tol) {
				t.Errorf("W is off by %.1e", miss)
			}
			if warned := len(r.Warnings) > 0; warned != (c.alpha > 0 && *r.Condition > 0x1p52) {
				t.Errorf("κ = %v gave the warnings %q", r.Condition, r.Warnings)
			}

			// A forced solver fails, or warns, where the automatic one moves on.
			for _, reason := range r.Fallbacks {
				var method readout.Method
				word, _, _ := strings.Cut(reason, ":")
				modeltest.Check(t, method.UnmarshalText([]byte(word)))
				forced, err := readout.Fit(t.Context(), readout.Auto(2, c.alpha, bias, method), c.x, y)
				if strings.Contains(reason, "exceeds √ε") {
					if modeltest.Check(t, err); forced.Report.Solver != word || len(forced.Report.Warnings) == 0 {
						t.Errorf("forcing %s gave %+v", word, forced.Report)
					}
				} else if refusal, ok := errors.AsType[*readout.RefusedError](err); !ok || refusal.Solver != method {
					t.Errorf("forcing %s gave %v", word, err)
				}
			}
		})
	}
	y := targetsOf(rng, wide, 1, 0)
	wantError(t, second(readout.Fit(t.Context(), readout.Auto(1, readout.Alpha(0), readout.ForceQR), wide, y)), "6 rows cannot determine 14")
	y = targetsOf(rng, plain, 1, 0)
	wantError(t, second(readout.Fit(t.Context(), readout.Auto(1, readout.ForceQR, readout.Rcond(0.9)), plain, y)), "1/rcond")
	wantError(t, second(readout.Fit(t.Context(), readout.Auto(1, readout.Alpha(0)), times(1e-200, plain), times(1e200, y))), "weights overflow")
}

// spoilt is a device whose solves are too large by a factor.
type spoilt struct {
	*cpu.Device
	factor float64
}

func (d spoilt) Solve(l backend.Buffer, b *mat.Dense) error {
	b.Scale(d.factor, b)
	return d.Device.Solve(l, b)
}

func TestABadSolveIsCaught(t *testing.T) {
	for _, c := range []struct {
		spread, factor float64
		reason         string
	}{{1, 1.001, "optimality"}, {1e5, 1.6, "stalls in round 2"}, {1e5, 1.4, "stalls in round 10"}} {
		x := graded(seeded(1), 60, 8, c.spread)
		y, dev, alpha := targetsOf(seeded(2), x, 1, 0), readout.Device(spoilt{cpu.New(), c.factor}), readout.Alpha(1e-12)
		if r := solved(t, readout.Auto(1, alpha), x, y, dev).Report; r.Solver != "qr" || !hasAll(r.Fallbacks, c.reason) {
			t.Errorf("%s: the report is %+v", c.reason, r)
		}
		r := solved(t, readout.Auto(1, alpha, readout.ForcePrimal), x, y, dev).Report
		if r.Solver != "primal" || len(r.Fallbacks) > 0 || !strings.Contains(strings.Join(r.Warnings, " "), c.reason) {
			t.Errorf("%s, forced: the report is %+v", c.reason, r)
		}
	}
}

func TestRefinementGoesOnUntilTheWeightsAreRight(t *testing.T) {
	x := graded(seeded(1), 60, 8, 1e5)
	y := targetsOf(seeded(2), x, 1, 0)
	want, _ := exactRidge(x, y, nil, 1e-12, true)
	s := solved(t, readout.Auto(1, readout.Alpha(1e-12)), x, y, readout.Device(spoilt{cpu.New(), 1.05}))
	if miss := distance(s.Weights, want); s.Report.Solver != "primal" || !(miss < 1e-10) {
		t.Errorf("W is off by %.1e, and the report is %+v", miss, s.Report)
	}
}

func TestRcondTruncatesNothingWithAlpha(t *testing.T) {
	x := graded(seeded(1), 30, 5, 100)
	y := targetsOf(seeded(2), x, 1, 0.1)
	want, _ := exactRidge(x, y, nil, 1e-6, true)
	modeltest.Near(t, "W", solved(t, readout.Auto(1, readout.Rcond(0.5), readout.ForceSVD), x, y).Weights, want, 1e-12)
}

// For some orders of the rows Cholesky succeeds by rounding, and refinement
// would then settle on weights that are not of least norm.
func TestRepeatedColumnsInAnyOrder(t *testing.T) {
	lucky := 0
	for seed := range uint64(60) {
		rng := seeded(seed)
		x := modeltest.Noise(rng, 40, 5)
		x.SetCol(4, mat.Col(nil, 1, x))
		s := solved(t, readout.Auto(1, readout.Alpha(0)), x, targetsOf(rng, x, 1, 0.1))
		if a, b := s.Weights.At(1, 0), s.Weights.At(4, 0); math.Abs(a-b) > 1e-12 {
			t.Fatalf("seed %d: equal columns have the weights %v and %v", seed, a, b)
		}
		if strings.Contains(s.Report.Fallbacks[0], "too nearly singular") {
			lucky++
		}
	}
	if lucky == 0 {
		t.Error("Cholesky never succeeded, so the guard is not tested")
	}
}

func TestTheReportIsMeasured(t *testing.T) {
	const alpha = 1e-3
	x := graded(seeded(1), 50, 7, 100)
	y := targetsOf(seeded(2), x, 2, 0.1)
	condition := (1 + alpha) / (1e-4 + alpha)
	for _, method := range []readout.Method{readout.ForcePrimal, readout.ForceDual, readout.ForceQR, readout.ForceSVD} {
		s := solved(t, readout.Auto(2, method, readout.Alpha(alpha), readout.Bias(false)), x, y)
		r, least, most := s.Report, condition*(1-1e-9), condition*(1+1e-9)
		if r.Roundoff != nil {
			most *= 10
		}
		if k := float64(*r.Condition); k < least || k > most || math.Abs(float64(*r.Residual)-distance(predicted(t, s, x), y)) > 1e-12 ||
			*r.Optimality <= 0 || *r.Optimality > 1e-14 || r.Solver != method.String() || r.Rows != 50 || r.Features != 7 {
			t.Errorf("%v: κ is %v, and the report %+v", method, condition, r)
		}
	}
}

// With X = [3·I; 0] of order m, ‖G‖ = (9+α)·√m and ‖X‖² = 9m.
func TestTheBoundsFollowTheirFormulas(t *testing.T) {
	const rows, m, alpha, eps = 50, 4, 7, 0x1p-52
	x, y := mat.NewDense(rows, m, nil), modeltest.Noise(seeded(1), rows, 1)
	for i := range m {
		x.Set(i, i, 3)
	}
	r := solved(t, readout.Auto(1, readout.Alpha(alpha), readout.Bias(false)), x, y).Report
	condition := float64(*r.Condition)
	bound := condition / ((9 + alpha) * math.Sqrt(m))
	if want := (rows*eps*9*m+eps*alpha)*bound + eps*m*condition; math.Abs(float64(*r.Roundoff)/want-1) > 1e-12 {
		t.Errorf("roundoff is %v, want %v", r.Roundoff, want)
	}
	// With fewer rows than features, σmin is 0.
	r = solved(t, readout.SVD(1, readout.Alpha(alpha), readout.Bias(false)), rowsOf(x, 0, 2), rowsOf(y, 0, 2)).Report
	if want := (9.0 + alpha) / alpha; math.Abs(float64(*r.Condition)-want) > 1e-12 {
		t.Errorf("κ of wide features is %v, want %v", r.Condition, want)
	}
}

// Here α alone would bound the inverse, but a hundred times too loosely.
func TestTheBoundOnTheConditionNumberIsTight(t *testing.T) {
	x := graded(seeded(1), 150, 100, 7e6)
	r := solved(t, readout.Auto(1, readout.Alpha(1e-15), readout.Bias(false)), x, targetsOf(seeded(2), x, 1, 0)).Report
	if want := 1 / (1/(7e6*7e6) + 1e-15); r.Solver != "primal" || float64(*r.Condition) < want || float64(*r.Condition) > 10*want {
		t.Errorf("κ is %.1e, and the report %+v", want, r)
	}
}

func TestDegenerateData(t *testing.T) {
	for name, c := range map[string][2]*mat.Dense{
		"one row":           {plus(2, mat.NewDense(1, 3, nil)), plus(5, mat.NewDense(1, 1, nil))},
		"one value":         {plus(2, mat.NewDense(1, 1, nil)), plus(5, mat.NewDense(1, 1, nil))},
		"constant features": {plus(0.1, mat.NewDense(10, 2, nil)), mat.NewDense(10, 1, []float64{1, 9, 2, 8, 3, 7, 4, 6, 5, 5})},
		"constant targets":  {modeltest.Noise(seeded(1), 10, 2), plus(5, mat.NewDense(10, 1, nil))},
	} {
		for _, kind := range []node.Kind{
			readout.Auto(1), readout.Auto(1, readout.Alpha(0)), readout.Auto(1, readout.ForcePrimal), readout.Auto(1, readout.ForceQR),
			readout.SVD(1), readout.SVD(1, readout.Search{}), readout.Pinv(1), readout.CG(1), readout.FISTA(1), readout.IncrementalRidge(1),
		} {
			if s := solved(t, kind, c[0], c[1]); mat.Norm(s.Weights, 2) > 1e-12 || math.Abs(s.Intercept[0]-5) > 1e-12 {
				t.Errorf("%s, %+v: W = %v, b = %v", name, kind, s.Weights, s.Intercept)
			}
		}
	}
}

// Subtracting a rounded mean would leave a tiny singular value in place of the
// one that centring removes.
func TestWideDataFarFromTheOrigin(t *testing.T) {
	x := plus(1e6, modeltest.Noise(seeded(1), 6, 14))
	y := modeltest.Noise(seeded(2), 6, 2)
	want, _ := exactRidge(x, y, nil, 0, true)
	modeltest.Near(t, "W", solved(t, readout.Auto(2, readout.Alpha(0)), x, y).Weights, want, 1e-13)
}

func TestManyTargets(t *testing.T) {
	x := modeltest.Noise(seeded(1), 30, 4)
	y := targetsOf(seeded(2), x, 600, 0.1)
	want := solved(t, readout.Ridge(600), x, y).Weights
	for _, method := range []readout.Method{readout.ForcePrimal, readout.ForceQR, readout.ForceSVD} {
		modeltest.Near(t, method.String(), solved(t, readout.Auto(600, method), x, y).Weights, want, 1e-12)
	}
}

// counted is a readout that counts how often its rows are read, and gives its
// solver a device of another chunk size.
type counted struct {
	readout.Linear
	solver node.Kind
	room   int
	passes *int
}

func (counted) Name() string { return "counted" }

type countedSource struct {
	node.Source
	passes *int
}

func (s countedSource) Chunks(ctx context.Context) iter.Seq2[node.Chunk, error] {
	*s.passes++
	return s.Source.Chunks(ctx)
}

type roomy struct {
	backend.Device
	room int
}

func (d roomy) ChunkBytes() int { return d.room }

func (c counted) Fit(ctx context.Context, dev backend.Device, src node.Source) (node.Fit, error) {
	return c.solver.(node.Learner).Fit(ctx, roomy{dev, c.room}, countedSource{src, c.passes})
}

func TestRowsAreHeldIfTheyFitAndScannedAgainIfNot(t *testing.T) {
	x, y := states(seeded(1), 400, 30)
	weights := slices.Repeat([]float64{0, 1}, 200)
	for _, solver := range []node.Kind{readout.Auto(2), readout.Auto(2, readout.Alpha(1e-20)), readout.CG(2)} {
		var first *readout.Solution
		// The middle room takes the rows that have weight, but not their chunks.
		for _, room := range []int{1 << 20, 2000, 1} {
			dev, passes := &backendtest.Reference{Chunk: 5000}, 0
			s := solved(t, counted{readout.Linear{Width: 2, Bias: true}, solver, room, &passes}, x, y, readout.Device(dev), readout.RowWeights(weights))
			if first == nil {
				first = s
			}
			if (passes == 1) != (s == first) || dev.Live() != 0 || !reflect.DeepEqual(s, first) {
				t.Errorf("%+v with room %d: %d passes, %d buffers left, %+v", solver, room, passes, dev.Live(), s.Report)
			}
		}
	}
}

func TestTheBridge(t *testing.T) {
	x := modeltest.Noise(seeded(1), 40, 5)
	y := targetsOf(seeded(2), x, 1, 0.1)
	for _, on := range []bool{true, false} {
		bridge, narrow := readout.Bridge(on), readout.Precision(backend.Float32)
		stays := []node.Kind{readout.Auto(1, bridge), readout.Auto(1, bridge, readout.ForceDual), readout.Ridge(1, bridge), readout.IncrementalRidge(1, bridge)}
		for i, kind := range append(stays,
			readout.Auto(1, bridge, readout.ForceQR), readout.Auto(1, bridge, readout.ForcePrimal, narrow), readout.Ridge(1, bridge, readout.LU),
			readout.Ridge(1, bridge, narrow), readout.CG(1, bridge), readout.SVD(1, bridge), readout.Pinv(1, bridge), readout.FISTA(1, bridge), readout.RLS(1, bridge),
		) {
			home, dev := solved(t, kind, x, y), new(backendtest.Reference)
			s, err := readout.Fit(t.Context(), kind, x, y, readout.Device(dev))
			moves := i >= len(stays)
			if dev.Live() != 0 || len(home.Report.Fallbacks) > 0 {
				t.Errorf("%+v left %d buffers, and on the CPU reported %+v", kind, dev.Live(), home.Report)
			}
			if moves && !on {
				if !errors.Is(err, readout.ErrNoBridge) {
					t.Errorf("%+v without the bridge: %v", kind, err)
				}
				continue
			}
			modeltest.Check(t, err)
			modeltest.Near(t, kind.Name(), s.Weights, home.Weights, 1e-5)
			if r := s.Report; r.InputDevice != "reference" || (r.SolveDevice == "cpu") != moves || r.SolvePrecision != backend.Float64 ||
				hasAll(r.Fallbacks, `"reference" lacks`) != moves || hasAll(r.Warnings, "used the CPU") != moves || r.Solver != home.Report.Solver {
				t.Errorf("%+v reported %+v", kind, r)
			}
		}
	}
	r := solved(t, readout.Auto(1), times(1e160, x), y, readout.Device(new(backendtest.Reference))).Report
	if !hasAll(r.Fallbacks, "primal: ", "lacks QR") {
		t.Errorf("the fallbacks are %q", r.Fallbacks)
	}
}

// Centring must leave exact zeros of a constant, or α = 0 would fit its rounding error.
func TestAConstantFeatureGetsNoWeight(t *testing.T) {
	for seed := range uint64(20) {
		rng := seeded(seed)
		x := modeltest.Noise(rng, 30+rng.IntN(30), 3)
		x.SetCol(1, slices.Repeat([]float64{rng.Float64()}, x.RawMatrix().Rows))
		y, zero := targetsOf(rng, x, 1, 0.1), readout.Alpha(0)
		for _, kind := range []node.Kind{readout.Auto(1, zero), readout.FISTA(1, zero), readout.Pinv(1)} {
			if w := solved(t, kind, x, y).Weights.At(1, 0); math.Abs(w) > 1e-12 {
				t.Errorf("seed %d: %s gives it the weight %v", seed, kind.Name(), w)
			}
		}
		wantError(t, second(readout.Fit(t.Context(), readout.Ridge(1, zero), x, y)), "too nearly dependent")
	}
}
