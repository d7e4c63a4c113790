package echodag_test

import (
	"slices"
	"testing"

	"github.com/echodag/echodag"
	"github.com/echodag/echodag/internal/modeltest"
)

func TestRecipeWiring(t *testing.T) {
	for features, recipe := range map[int]echodag.Recipe{
		503: echodag.ESN(nil),
		20:  echodag.ESN(echodag.Units(20), echodag.InputToReadout(false), echodag.Readout(nil), echodag.Reservoir(nil)),
	} {
		g := recipe.Graph(3, 2)
		modeltest.Check(t, g.Err())
		readout := g.Nodes()[len(g.Nodes())-1]
		if g.Width(readout.In[0]) != features || g.Width("output") != 2 || !slices.Equal(g.Outputs(), []string{readout.Name}) {
			t.Errorf("the readout reads width %d, want %d", g.Width(readout.In[0]), features)
		}
	}
	if _, err := echodag.ESN().Fit(t.Context(), nil); err == nil {
		t.Error("a nil series was fitted")
	}
}
