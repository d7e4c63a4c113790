package compile_test

import (
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/compile"
	"github.com/echodag/echodag/graph"
	"github.com/echodag/echodag/internal/modeltest"
	"github.com/echodag/echodag/readout"
	"github.com/echodag/echodag/series"
)

func TestWithParamsLeavesTheOldModelAlone(t *testing.T) {
	g := graph.New(graph.Washout(0), graph.Scale(series.Unscaled))
	g.Output(g.Add("y", readout.Auto(1, readout.Alpha(0)), g.Input("u", 1)))
	model, err := compile.Graph(g)
	modeltest.Check(t, err)
	old, err := model.Fit(t.Context(), mat.NewVecDense(4, []float64{1, 2, 3, 4}))
	modeltest.Check(t, err)
	two := backend.Column([]float64{2})
	doubling, err := old.WithParams("y", map[string]*backend.Matrix{"weights": two})
	modeltest.Check(t, err)
	for m, want := range map[*compile.Model][]float64{old: {5, 6}, doubling: {9, 19}} {
		got, err := m.Forecast(t.Context(), 2)
		modeltest.Check(t, err)
		modeltest.Near(t, "the forecast", got, mat.NewVecDense(2, want), 1e-12)
	}
	if len(old.Reports()) != 1 || len(doubling.Reports()) != 0 {
		t.Errorf("the reports are %v and %v", old.Reports(), doubling.Reports())
	}
	for _, c := range []struct {
		node, param string
		value       *backend.Matrix
		want        string
	}{
		{"z", "weights", two, `no node named "z"`},
		{"y", "weight", two, `no parameter "weight"`},
		{"y", "weights", backend.Column([]float64{1, 2}), "want 1×1"},
		{"y", "weights", nil, "no values"},
	} {
		if _, err := old.WithParams(c.node, map[string]*backend.Matrix{c.param: c.value}); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("the error is %v, want %q", err, c.want)
		}
	}
}

func TestParamsOfAnUnfittedModelAreSavedAndTrainedFrom(t *testing.T) {
	model, err := compiled(t, linear([]graph.Option{graph.Scale(series.Unscaled)}, readout.Trainable(true))).
		WithParams("y", map[string]*backend.Matrix{"weights": backend.Column([]float64{2}), "intercept": backend.Column([]float64{1})})
	check(t, err)
	model, _ = trained(t, reloaded(t, model), pairOf(column(1, 2), column(3, 5)), compile.Epochs(1))
	near(t, "the line", outputOf(t, model, column(10)), column(21), 0)
}
