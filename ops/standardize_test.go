package ops_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/echodag/echodag/backend/backendtest"
	"github.com/echodag/echodag/compile"
	"github.com/echodag/echodag/graph"
	"github.com/echodag/echodag/internal/modeltest"
	"github.com/echodag/echodag/ops"
)

func fitStandardize(t *testing.T, x *mat.Dense, weights []float64, opts ...ops.StandardizeOption) (*compile.Model, error) {
	g := alone(ops.Standardize(opts...), x.RawMatrix().Cols, graph.Washout(0))
	model, err := compile.Graph(g, compile.Device(&backendtest.Reference{Chunk: 500}))
	modeltest.Check(t, err)
	return model.FitTargets(t.Context(), compile.Example{Inputs: compile.Data{"x": x}, Weights: weights})
}

func TestStandardizeLearnsWeightedStatisticsAtAnyOffset(t *testing.T) {
	const rows, offset = 200, 1e12
	rng := rand.New(rand.NewPCG(1, 2))
	x, small, weights := mat.NewDense(rows, 3, nil), make([]float64, rows), make([]float64, rows)
	for i := range rows {
		small[i], weights[i] = float64(rng.IntN(1000))/64, float64(i%4)
		x.SetRow(i, []float64{small[i], offset + small[i], 0.1})
	}
	model, err := fitStandardize(t, x, weights)
	modeltest.Check(t, err)
	mean, std := stat.PopMeanStdDev(small, weights)
	modeltest.Near(t, "std", model.Param("y.std").T(), rowOf(std, std, 0), 1e-14)

	out, err := model.Run(t.Context(), compile.Data{"x": x})
	modeltest.Check(t, err)
	back, err := ops.Restore(model, "y", out["y"])
	modeltest.Check(t, err)
	for j, centre := range []float64{mean, offset + mean, 0.1} {
		modeltest.Near(t, "the mean", rowOf(model.Param("y.mean").At(j, 0)), rowOf(centre), 1e-14)
		want := mat.NewDense(rows, 1, nil)
		want.Apply(func(i, _ int, _ float64) float64 { return (x.At(i, j) - centre) / (std + 1e-8) }, want)
		modeltest.Near(t, "the output", out["y"].ColView(j), want, 1e-14)
		modeltest.Near(t, "the inverse", back.ColView(j), x.ColView(j), 1e-15)
	}
}

func TestStandardizeKeepsWhatIsGiven(t *testing.T) {
	x := mat.NewDense(2, 1, []float64{1, 5})
	for want, opts := range map[[2]float64][]ops.StandardizeOption{
		{3, 2}: nil, {7, 2}: {ops.Mean(7)}, {3, 9}: {ops.Std(9)}, {7, 9}: {ops.Mean(7), ops.Std(9)},
	} {
		model, err := fitStandardize(t, x, nil, opts...)
		modeltest.Check(t, err)
		if got := [2]float64{model.Param("y.mean").At(0, 0), model.Param("y.std").At(0, 0)}; got != want {
			t.Errorf("mean and std are %v, want %v", got, want)
		}
	}
}

func TestUnstandardizeUndoesStandardize(t *testing.T) {
	given := []ops.StandardizeOption{ops.Mean(3, -1), ops.Std(0, 40), ops.Eps(0.25)}
	g := graph.New()
	g.Output(g.Add("back", ops.Unstandardize(given...), g.Add("y", ops.Standardize(given...), g.Input("x", 2))))
	x := modeltest.Noise(rand.New(rand.NewPCG(1, 2)), 5, 2)
	modeltest.Near(t, "the round trip", transform(t, g, x), x, 1e-15)
}

func TestStandardizeFailures(t *testing.T) {
	x := mat.NewDense(2, 2, []float64{1, 7, 2, 7})
	model, err := fitStandardize(t, x, nil)
	modeltest.Check(t, err)
	errorOf := func(_ *mat.Dense, err error) error { return err }
	_, constant := fitStandardize(t, x, nil, ops.Eps(0))
	for want, err := range map[string]error{
		"column 1 has a std of 0":       constant,
		`no standardize node named "x"`: errorOf(ops.Restore(model, "x", x)),
		`no standardize node named "y"`: errorOf(ops.Restore((*compile.Model)(nil), "y", x)),
		"the data is 1×1":               errorOf(ops.Restore(model, "y", rowOf(1))),
		"the data is 0×0":               errorOf(ops.Restore(model, "y", nil)),
	} {
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
