package tune_test

import (
	"encoding/json"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/auto/tune"
	"github.com/echodag/echodag/graph"
	"github.com/echodag/echodag/graph/preset"
	"github.com/echodag/echodag/internal/modeltest"
	"github.com/echodag/echodag/node"
)

// blank makes the rows [from, to) of a study's series missing.
func blank(s *tune.Study, from, to int) {
	for _, row := range s.Data["u"][from:to] {
		for j := range row {
			row[j] = node.Measure(math.NaN())
		}
	}
}

// A linear readout learns a rotation exactly, unless it is fitted to or scored on
// a filled value. The forecasts start at rows 181 and 220.
func TestMissingValuesAreNeitherFittedNorScored(t *testing.T) {
	circle := mat.NewDense(240, 2, nil)
	for i := range 240 {
		circle.SetRow(i, []float64{math.Sin(float64(i)), math.Cos(float64(i))})
	}
	circle.Set(70, 1, math.NaN())
	circle.Set(230, 0, math.NaN())
	s, err := tune.NewStudy(decode(t, `{"washout": 0, "inputs": [{"name": "u", "width": 2}],
		"nodes": [{"name": "y", "kind": "auto", "in": ["u"], "width": 2}], "outputs": ["y"]}`), horizon, circle)
	modeltest.Check(t, err)
	blank(s, 30, 33)
	blank(s, 184, 187)
	blank(s, 223, 225)
	s.Origins, s.Loss = 2, tune.Loss{Kind: tune.ForecastHorizon, Threshold: new(1e-9)}

	// As a worker gets it.
	file, err := json.Marshal(s)
	modeltest.Check(t, err)
	s = new(tune.Study)
	modeltest.Check(t, json.Unmarshal(file, s))
	if got := run(t, s).Best.Score; got != -horizon {
		t.Errorf("the forecasts last %v steps, want %d", -got, horizon)
	}
	s.Loss = tune.Loss{Kind: tune.Standard}
	if got := run(t, s).Best.Score; !(got < 1e-9) {
		t.Errorf("the mean error is %v", got)
	}

	// Where a history ends in a gap, the forecast must not see the value after it.
	score := func(next node.Measure) float64 {
		s.Origins, s.Horizon, s.Loss = 1, 2, tune.Loss{Kind: tune.Standard, Error: tune.MAE}
		blank(s, 237, 240)
		s.Data["u"][239][0] = next
		return run(t, s).Best.Score
	}
	if rise := score(20) - score(10); math.Abs(rise-10) > 1e-9 {
		t.Errorf("a truth that is 10 further off adds %v to the error", rise)
	}
}

func TestTheDefaultSpaceTiesMembersAndPatches(t *testing.T) {
	washout := preset.Graph(graph.Washout(20))
	for _, c := range []struct {
		graph        *graph.Graph
		cell, output string
	}{
		{preset.Ensemble(preset.Classic(3, 12, washout), 3), "member[0-9]*/reservoir", "member[0-9]*/output"},
		{preset.Local(3, 1, 1, 12, washout), "patch0/reservoir", "patch0/output"},
	} {
		s, err := tune.NewStudy(c.graph, horizon, lorenz(t))
		modeltest.Check(t, err)
		s.Trials, s.Seeds, s.Origins = 1, 1, 2
		r := run(t, s)
		var paths []string
		for _, searched := range r.Space {
			paths = append(paths, searched.Path)
		}
		if want := []string{c.cell + ".spectral_radius", c.cell + ".leak", c.cell + ".feedback_init.scaling", c.output + ".alpha"}; !slices.Equal(paths, want) {
			t.Errorf("the space is %q, want %q", paths, want)
		}
		// Alone, the best α takes an ordinary fit.
		s.Graph, err = json.Marshal(r.Graph)
		modeltest.Check(t, err)
		s.Space = ranges(t, "washout=20")
		if alone := run(t, s).Best.Score; math.Abs(alone-r.Best.Score) > 1e-6*math.Abs(alone) {
			t.Errorf("the winner scores %v, and %v on its own", r.Best.Score, alone)
		}
	}
}
