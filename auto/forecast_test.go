package auto

import (
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/internal/modeltest"
)

func TestTheTrainingDataIsTheDefaultHistory(t *testing.T) {
	data := simulate(96, 1, monthly, walk())
	f := mustFit(t, data, 6)
	long := mustForecast(t, f, 30, History(data, nil)).Values
	modeltest.Near(t, "the shorter forecast", mustForecast(t, f, 3).Values, rowsOf(long, 0, 3), 1e-12)
	_, err := f.Forecast(t.Context(), 3, History(data.ColView(0), nil))
	wantError(t, err, "the history has 1 column, but the forecaster has 2")
}

func TestAHistoryMayStartAtAnyPhase(t *testing.T) {
	data := simulate(240, 1, monthly)
	f := mustFit(t, rowsOf(data, 0, 96), 3)
	for _, from := range []int{101, 150, 175} {
		if got := errorOn(t, mustForecast(t, f, 36, History(rowsOf(data, from, 204), nil)), data, 204); !(got < 1.6) {
			t.Errorf("from row %d: the error is %.3g", from, got)
		}
	}
}

// Less than two seasons cannot be decomposed, but one can be repeated.
func TestAHistoryOfLittleMoreThanASeason(t *testing.T) {
	data := simulate(240, 1, monthly)
	f := mustFit(t, rowsOf(data, 0, 96), 12)
	if got := errorOn(t, mustForecast(t, f, 12, History(rowsOf(data, 190, 204), nil)), data, 204); !(got < 3) {
		t.Errorf("the error is %.3g", got)
	}
	got := mustForecast(t, f, 2, History(rowsOf(data, 203, 204), nil))
	if got.Values.At(1, 0) != data.At(203, 0) || len(got.Dropped) == 0 || !strings.Contains(got.Dropped[0].String(), "rows of history") {
		t.Errorf("one row gave %v, without %v", got.Values.RawMatrix().Data, got.Dropped)
	}
}

// alone returns a forecaster whose only member is the given candidate.
func alone(t *testing.T, data mat.Matrix, c candidate, alpha float64) *Forecaster {
	t.Helper()
	rows, cols := data.Dims()
	y := columnsOf(data, 0, rows)
	s, err := newSearch(t.Context(), frame{y: y}, 1, new(options))
	modeltest.Check(t, err)
	m, err := s.fit(t.Context(), trial{candidate: c, variant: variant{tuning: tuning{alpha: alpha}}}, len(s.folds), rows)
	modeltest.Check(t, err)
	f := &Forecaster{members: []*member{m}, blend: blend{stages: []int{1}}, fallback: 1, negative: slices.Repeat([]bool{true}, cols), y: y}
	for range cols {
		f.blend.weights = append(f.blend.weights, columns{{1}})
	}
	return f
}

func TestAMemberThatDivergesIsDropped(t *testing.T) {
	f := alone(t, logistic(200), shape{cols: 1}.candidateOf(network{wiring{Joint: true}, 1, 1, 2, cell{}}, ranged), 0)
	if got := mustForecast(t, f, 50); len(got.Dropped) > 0 {
		t.Errorf("on the attractor, it dropped %v", got.Dropped)
	}
	// From above 1 the map runs off to minus infinity.
	got := mustForecast(t, f, 50, History(mat.NewDense(1, 1, []float64{1.1}), nil))
	if len(got.Dropped) != 1 || !strings.Contains(got.Dropped[0].Reason, "diverges") || got.Values.At(1, 0) != 1.1 || got.Values.At(49, 0) != 1.1 {
		t.Errorf("it gave %v, without %v", got.Values.RawMatrix().Data, got.Dropped)
	}
}

func TestALogarithmIsDroppedForAHistoryWithZeros(t *testing.T) {
	f := alone(t, simulate(60, 1, monthly), candidate{name: "log", units: compressed, smoothing: &smoothingStyle{}}, 0)
	got := mustForecast(t, f, 1, History(mat.NewDense(3, 1, []float64{5, 0, 4}), nil))
	if len(got.Dropped) != 1 || got.Values.At(0, 0) != 4 {
		t.Errorf("it gave %v, without %v", got.Values.RawMatrix().Data, got.Dropped)
	}
}
