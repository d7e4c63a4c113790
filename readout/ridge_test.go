package readout_test

import (
	"errors"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/backend/backendtest"
	"github.com/echodag/echodag/compile"
	"github.com/echodag/echodag/graph"
	"github.com/echodag/echodag/internal/modeltest"
	"github.com/echodag/echodag/node"
	"github.com/echodag/echodag/readout"
	"github.com/echodag/echodag/series"
)

var solvers = []readout.Factorization{readout.Cholesky, readout.LU}

// fit fits a lone readout, in chunks of a few rows.
func fit(t *testing.T, x, y *mat.Dense, opts ...readout.RidgeOption) (*compile.Model, error) {
	g := graph.New(graph.Washout(0), graph.Scale(series.Unscaled))
	g.Output(g.Add("y", readout.Ridge(y.RawMatrix().Cols, opts...), g.Input("x", x.RawMatrix().Cols)))
	model, err := compile.Graph(g, compile.Device(&backendtest.Reference{Chunk: 1000}))
	if err != nil {
		return nil, err
	}
	return model.FitTargets(t.Context(), compile.Example{Inputs: compile.Data{"x": x}, Targets: compile.Data{"y": y}})
}

// Raw sums of squares would lose all digits of features 1e8 from the origin.
func TestRecoversALinearMapFarFromTheOrigin(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	x, w := modeltest.Noise(rng, 200, 5), modeltest.Noise(rng, 5, 2)
	x.Apply(func(i, j int, v float64) float64 { return math.Round(1024*v)/1024 + float64(i*j)/8 }, x) // with a trend
	var y mat.Dense
	y.Mul(x, w)
	x.Apply(func(_, _ int, v float64) float64 { return v + 1e8 }, x)
	for _, solver := range solvers {
		model, err := fit(t, x, &y, readout.Alpha(0), solver)
		modeltest.Check(t, err)
		modeltest.Near(t, "W", model.Param("y.weights"), w, 1e-7)
		got := model.Reports()["y"]
		if got.Solver != solver.String() || got.Rows != 200 || got.Features != 5 || (got.SolveDevice == "cpu") != (solver == readout.LU) {
			t.Errorf("the report is %+v", got)
		}
	}
}

func TestWithoutAlphaTheFeaturesNeedFullRank(t *testing.T) {
	for seed := range uint64(40) {
		rng := rand.New(rand.NewPCG(seed, 2))
		x, y := modeltest.Noise(rng, 30, 4), modeltest.Noise(rng, 30, 1)
		for i := range 30 {
			x.Set(i, 3, x.At(i, 0)-float64(seed%2)*x.At(i, 1)/3)
		}
		for _, solver := range solvers {
			_, err := fit(t, x, y, readout.Alpha(0), solver)
			if !errors.As(err, new(*readout.SingularError)) || !strings.Contains(err.Error(), `node "y"`) {
				t.Fatalf("seed %d, %v: got %v", seed, solver, err)
			}
			_, err = fit(t, x, y, solver)
			modeltest.Check(t, err)
		}
	}
}

func TestUnitsOfTheFeaturesAreNotIllConditioning(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 3))
	x := modeltest.Noise(rng, 40, 3)
	y := mat.DenseCopyOf(x)
	x.Apply(func(_, j int, v float64) float64 { return v * math.Pow(1e30, float64(j-1)) }, x)
	for _, solver := range solvers {
		model, err := fit(t, x, y, readout.Alpha(0), solver)
		modeltest.Check(t, err)
		got, err := model.Run(t.Context(), compile.Data{"x": x})
		modeltest.Check(t, err)
		modeltest.Near(t, "the fit", got["y"], y, 1e-13)
	}
}

func TestErrorsNameTheSetting(t *testing.T) {
	x, y := mat.NewDense(2, 2, []float64{1, 2, 3, 5}), mat.NewDense(2, 1, []float64{1, 2})
	for want, opts := range map[string][]readout.RidgeOption{
		"alpha must be finite and at least 0, not -1":  {readout.Alpha(-1)},
		"alpha must be finite and at least 0, not NaN": {readout.Alpha(math.NaN())},
		"unknown solver 5":                    {readout.Factorization(5)},
		"the matrix has 2 values, want 1":     {readout.Weights(x, nil)},
		`"intercept" is 2×1, want 1×1`:        {readout.Weights(y, []float64{1, 2})},
		"intercept is given, but bias is off": {readout.Weights(y, []float64{1}), readout.Bias(false)},
	} {
		if _, err := fit(t, x, y, opts...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	x.Scale(1e200, x)
	for _, solver := range solvers {
		for _, targets := range []*mat.Dense{x, y} {
			if _, err := fit(t, x, targets, solver); err == nil || !strings.Contains(err.Error(), "scale the data") {
				t.Errorf("%v on huge features: %v", solver, err)
			}
		}
	}
}

// Now and then rounding leaves such a system with pivots that look sound.
func TestWithoutAlphaTheRowsMustOutnumberTheFeatures(t *testing.T) {
	zero := readout.Alpha(0)
	for seed := range uint64(100) {
		x, y := modeltest.Noise(seeded(seed), 5, 5), modeltest.Noise(seeded(seed), 5, 1)
		for _, kind := range []node.Kind{readout.Ridge(1, zero), readout.IncrementalRidge(1, zero), readout.CG(1, zero)} {
			wantError(t, second(readout.Fit(t.Context(), kind, x, y)), "too nearly dependent")
		}
		solved(t, readout.Ridge(1, zero, readout.Bias(false)), x, y)
	}
}
