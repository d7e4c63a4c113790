package compile_test

import (
	"testing"

	"github.com/echodag/echodag/compile"
	"github.com/echodag/echodag/graph"
	"github.com/echodag/echodag/reservoir"
)

func TestProbeShowsInnerNodesUnscaled(t *testing.T) {
	headless := graph.New()
	headless.Output(headless.Add("h", reservoir.ESN(7, reservoir.Radius(0.5)), headless.Input("u", 1)))
	data := compile.Data{"u": column(0.3, -1, 0.5, 2)}
	want, err := compiled(t, headless).Run(t.Context(), data)
	check(t, err)
	unfitted := compiled(t, classic(7))
	for _, model := range []*compile.Model{unfitted, fitted(t, unfitted, sample(0, 60, sine))} {
		got, err := model.Probe(t.Context(), data, "h", "f")
		check(t, err)
		near(t, "the cell", got["h"], want["h"], 1e-15)
		near(t, "the input", got["f"].ColView(0), data["u"], 0)
	}
	wantError(t, second(unfitted.Probe(t.Context(), data, "y")), "fit")
	wantError(t, second(unfitted.Probe(t.Context(), data, "z")), `no value named "z"`)
	wantError(t, second(unfitted.Probe(t.Context(), data)), "the name of a node")
}
