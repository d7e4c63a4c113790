package compile_test

import (
	"math"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/compile"
	"github.com/echodag/echodag/graph"
	"github.com/echodag/echodag/internal/modeltest"
	"github.com/echodag/echodag/ops"
	"github.com/echodag/echodag/readout"
	"github.com/echodag/echodag/reservoir"
	"github.com/echodag/echodag/reservoir/weights"
)

var (
	check = modeltest.Check
	near  = modeltest.Near
)

// sample returns f at the times [from, to) as a column.
func sample(from, to int, f func(t float64) float64) *mat.Dense {
	x := mat.NewDense(to-from, 1, nil)
	x.Apply(func(i, _ int, _ float64) float64 { return f(float64(from + i)) }, x)
	return x
}

func sine(t float64) float64 { return 50 + 10*math.Sin(0.4*t) }

func column(values ...float64) *mat.Dense { return mat.NewDense(len(values), 1, values) }

// classic has the input "u", any drivers, the cell "h" and the readout "y".
func classic(units int, drivers ...string) *graph.Graph {
	g := graph.New(graph.Washout(30))
	in := []graph.Value{g.Input("u", 1)}
	for _, name := range drivers {
		in = append(in, g.Input(name, 1))
	}
	h := g.Add("h", reservoir.ESN(units, reservoir.Radius(0.5)), in...)
	g.Output(g.Add("y", readout.Ridge(1), g.Add("f", ops.Concatenate(), append(in, h)...)))
	return g
}

// linear has the readout "y" directly on the input "u".
func linear(opts []graph.Option, ridge ...readout.RidgeOption) *graph.Graph {
	g := graph.New(append([]graph.Option{graph.Washout(0)}, opts...)...)
	g.Output(g.Add("y", readout.Ridge(1, ridge...), g.Input("u", 1)))
	return g
}

func compiled(t testing.TB, g *graph.Graph, opts ...compile.Option) *compile.Model {
	t.Helper()
	model, err := compile.Graph(g, opts...)
	check(t, err)
	return model
}

func fitted(t testing.TB, model *compile.Model, series mat.Matrix, drivers ...mat.Matrix) *compile.Model {
	t.Helper()
	model, err := model.Fit(t.Context(), series, drivers...)
	check(t, err)
	return model
}

func forecast(t testing.TB, model *compile.Model, horizon int, opts ...compile.ForecastOption) *mat.Dense {
	t.Helper()
	future, err := model.Forecast(t.Context(), horizon, opts...)
	check(t, err)
	return future
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got the error %v, want %s", err, want)
	}
}

func second[T any](_ T, err error) error { return err }

func ones(units int) weights.Init {
	return weights.Matrix(column(slices.Repeat([]float64{1}, units)...))
}
