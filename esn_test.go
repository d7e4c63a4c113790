package echodag_test

import (
	"slices"
	"testing"

	"github.com/echodag/echodag"
	"github.com/echodag/echodag/internal/modeltest"
	"github.com/echodag/echodag/readout"
	"github.com/echodag/echodag/reservoir"
	"github.com/echodag/echodag/reservoir/topology"
	"github.com/echodag/echodag/reservoir/weights"
	"github.com/echodag/echodag/series/metric"
	"github.com/echodag/echodag/series/system"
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

// On clean data the solve limits the forecast: at α = 1e-6 this network lasts
// less than half as long.
func TestLorenzForTwentyLyapunovTimes(t *testing.T) {
	if testing.Short() {
		t.Skip("ten fits of 500 units")
	}
	const rows, horizon = 5000, 2000
	recipe := echodag.ESN(echodag.Readout(readout.Alpha(1e-22), readout.ForceSVD), echodag.Reservoir(
		reservoir.Topology(topology.Sparse(10)), reservoir.Radius(0.3), reservoir.FeedbackInit(weights.Uniform(-0.2, 0.2)),
	))
	var times []float64
	for i := range 10 {
		data, err := system.Lorenz(rows+horizon, system.Start(float64(1+i), 1, 1), system.Substeps(10), system.Raw())
		modeltest.Check(t, err)
		train := data.Slice(0, rows, 0, 3)
		model, err := recipe.Fit(t.Context(), train)
		modeltest.Check(t, err)
		forecast, err := model.Forecast(t.Context(), horizon)
		modeltest.Check(t, err)
		steps, err := metric.ValidSteps(forecast, data.Slice(rows, rows+horizon, 0, 3), metric.Threshold(0.5), metric.Pooled(), metric.Reference(train))
		modeltest.Check(t, err)
		times = append(times, metric.LyapunovTimes(steps, system.LorenzStep, system.LorenzLyapunov))
	}
	slices.Sort(times)
	median := (times[4] + times[5]) / 2
	if t.Logf("median %.1f of %.1f", median, times); median < 20 {
		t.Error("the median is under 20 Lyapunov times")
	}
}
