package auto

import (
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/echodag/echodag/internal/modeltest"
)

// trialsOn tries a smoother and a window on 60 rows. The first origin is row 30.
func trialsOn(t *testing.T, y columns) (s *search, trials []*trial) {
	t.Helper()
	s, err := newSearch(t.Context(), frame{y: y, seasons: []int{12}}, 3, new(options))
	modeltest.Check(t, err)
	for _, c := range []candidate{{smoothing: &smoothingStyle{seasons: 1, drift: 1}}, shape{cols: 1}.loop(false, 4, cell{})} {
		trial, err := s.try(t.Context(), c)
		modeltest.Check(t, err)
		trials = append(trials, trial)
	}
	return s, trials
}

func TestAnOriginSeesNoLaterRow(t *testing.T) {
	y := columnsOf(simulate(60, 1, monthly), 0, 60)
	s, before := trialsOn(t, y)
	misses := s.misses(before[0].paths)
	y[0][59] += 30
	s, after := trialsOn(t, y)
	for m := range before {
		if a, b := before[m].paths[0][0], after[m].paths[0][0]; !slices.Equal(a, b) {
			t.Errorf("the last row changes the first forecast of trial %d from %v to %v", m, a, b)
		}
	}
	if a, b := misses[0][0], s.misses(after[0].paths)[0][0]; !slices.Equal(a, b) {
		t.Errorf("the last row changes the first errors from %v to %v", a, b)
	}
}

func TestHeldOutWeightsIgnoreTheirOwnErrors(t *testing.T) {
	s, trials := trialsOn(t, columnsOf(simulate(60, 1, monthly), 0, 60))
	before := s.heldOut(trials, trials[0].paths)[0]
	floats.AddConst(1000, s.truth[0][0])
	after := s.heldOut(trials, trials[0].paths)[0]
	if last := len(before) - 1; !slices.Equal(before[0], after[0]) || slices.Equal(before[last], after[last]) {
		t.Error("the errors from the first origin should change the weights of other origins alone")
	}
}

func TestAClosedLoopReadsTheDriversOfTheRowItPredicts(t *testing.T) {
	drivers := columnsOf(simulate(60, 1, func(_, noise float64) float64 { return noise }), 0, 60)
	n := network{wiring{}, 1, 1, 1, cell{}}.settled()
	variants, err := n.variants(t.Context(), frame{y: drivers, drivers: drivers}, []int{50}, 5, new(options))
	modeltest.Check(t, err)
	if got, want := variants[0].paths[0][0], drivers[0][50:55]; !floats.EqualApprox(got, want, 1e-6) {
		t.Errorf("got %v, want %v", got, want)
	}
}
