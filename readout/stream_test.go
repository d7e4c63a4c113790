package readout_test

import (
	"errors"
	"maps"
	"math"
	"reflect"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/internal/modeltest"
	"github.com/echodag/echodag/node"
	"github.com/echodag/echodag/readout"
)

// fed returns a stream that has seen the rows [from, to), a few at a time.
func fed(t *testing.T, kind node.Kind, x, y *mat.Dense, from, to int) *readout.Stream {
	s, err := readout.NewStream(kind, x.RawMatrix().Cols)
	modeltest.Check(t, err)
	for i, size := from, 1; i < to; i, size = i+size, 1+size%7 {
		modeltest.Check(t, s.Update(t.Context(), rowsOf(x, i, min(i+size, to)), rowsOf(y, i, min(i+size, to))))
	}
	return s
}

func solutionOf(t *testing.T, s *readout.Stream) *readout.Solution {
	t.Helper()
	solution, err := s.Solution(t.Context())
	modeltest.Check(t, err)
	return solution
}

func stateOf(t *testing.T, s *readout.Stream) node.Fit {
	t.Helper()
	state, err := s.State(t.Context())
	modeltest.Check(t, err)
	return state
}

func TestPartsMergeIntoTheWholeFit(t *testing.T) {
	x := modeltest.Noise(seeded(1), 60, 5)
	x.Apply(func(i, _ int, v float64) float64 { return v + float64(i)/10 }, x)
	y := plus(4, targetsOf(seeded(2), x, 2, 0.1))
	for _, bias := range []bool{true, false} {
		want, intercept := exactRidge(x, y, nil, 0.5, bias)
		kind := readout.IncrementalRidge(2, readout.Alpha(0.5), readout.Bias(bias))
		for _, cut := range []int{0, 1, 25, 60} {
			s := fed(t, kind, x, y, 0, cut)
			modeltest.Check(t, s.Merge(fed(t, kind, x, y, cut, 60)))
			got := solutionOf(t, s)
			modeltest.Near(t, "W", got.Weights, want, 1e-12)
			modeltest.Near(t, "b", mat.NewVecDense(2, got.Intercept), mat.NewVecDense(2, intercept), 1e-12)
			if rows := stateOf(t, s).Report.Rows; rows != 60 {
				t.Errorf("the merged stream has %d rows", rows)
			}
			modeltest.Check(t, s.Reset())
			if err := second(s.Solution(t.Context())); !errors.Is(err, readout.ErrNotFitted) {
				t.Errorf("a solution of no rows gave %v", err)
			}
		}
	}
	s := fed(t, readout.IncrementalRidge(2), x, y, 0, 9)
	wantError(t, s.Merge(fed(t, readout.RLS(2), x, y, 0, 9)), "only streams of incremental_ridge")
	wantError(t, s.Merge(fed(t, readout.IncrementalRidge(2), y, y, 0, 9)), "cannot take one of 2")
	wantError(t, second(readout.NewStream(readout.Auto(2), 5)), "cannot go on learning")
}

func TestRLSFollowsItsRecursion(t *testing.T) {
	const lambda, delta, n = 0.9, 0.3, 5
	x := modeltest.Noise(seeded(1), 50, n-1)
	y := plus(2, targetsOf(seeded(2), x, 2, 0.3))
	s := fed(t, readout.RLS(2, readout.Forgetting(lambda), readout.Delta(delta)), x, y, 0, 0)
	w, p := mat.NewDense(n, 2, nil), times(1/delta, mat.NewDiagDense(n, []float64{1, 1, 1, 1, 1}))
	for i := range 50 {
		var guess, miss, g mat.VecDense
		row := mat.NewVecDense(n, append(mat.Row(nil, i, x), 1))
		guess.MulVec(w.T(), row)
		modeltest.Near(t, "the prediction", predicted(t, solutionOf(t, s), rowsOf(x, i, i+1)), guess.T(), 1e-11)
		modeltest.Check(t, s.Update(t.Context(), rowsOf(x, i, i+1), rowsOf(y, i, i+1)))
		miss.SubVec(y.RowView(i), &guess)
		g.MulVec(p, row)
		share := 1 / (lambda + mat.Dot(row, &g))
		w.RankOne(w, share, &g, &miss)
		p.RankOne(p, -share, &g, &g)
		p.Scale(1/lambda, p)
	}
	if r := stateOf(t, s).Report; r.Rows != 50 || math.Abs(r.Alpha-delta*math.Pow(lambda, 50)) > 1e-15 {
		t.Errorf("the report is %+v", r)
	}
}

// With forgetting, P grows without bound along the directions that the data
// never take: here a silent feature, a repeated one and a constant one.
func TestRLSSurvivesDirectionsThatAreNeverExcited(t *testing.T) {
	const rows = 20000
	x := modeltest.Noise(seeded(1), rows, 5)
	x.Apply(func(i, j int, v float64) float64 { return []float64{v, v, x.At(i, 0), 0, 3}[j] }, x)
	y := targetsOf(seeded(2), x, 1, 1e-3)
	s := solved(t, readout.RLS(1, readout.Forgetting(0.9)), x, y)
	modeltest.Near(t, "the fit", predicted(t, s, x), y, 1e-3)
	if size := mat.Norm(s.Weights, 2); size > 100 {
		t.Errorf("‖W‖ = %v", size)
	}
}

func TestRLSKeepsItsWeightsWhileTheFeaturesStandStill(t *testing.T) {
	x, w := modeltest.Noise(seeded(1), 5000, 6), modeltest.Noise(seeded(2), 6, 1)
	for i := 100; i < 5000; i++ {
		x.SetRow(i, x.RawRowView(0))
	}
	var y mat.Dense
	y.Mul(x, w)
	y.Add(&y, times(1e-3, modeltest.Noise(seeded(3), 5000, 1)))
	modeltest.Near(t, "W", solved(t, readout.RLS(1, readout.Forgetting(0.9)), x, &y).Weights, w, 2e-3)
}

func TestAStreamResumesWithTheSameBitsAndSurvivesFailures(t *testing.T) {
	x, y := states(seeded(1), 60, 9)
	for _, kind := range []node.Kind{readout.IncrementalRidge(2), readout.RLS(2, readout.Forgetting(0.98)), readout.RLS(2, readout.Bias(false))} {
		s, resumed := fed(t, kind, x, y, 0, 30), fed(t, kind, x, y, 0, 3)
		saved, copied := stateOf(t, s), stateOf(t, s)
		modeltest.Check(t, resumed.Restore(saved))

		huge := mat.DenseCopyOf(x)
		huge.SetRow(58, plus(math.MaxFloat64, x).RawRowView(0))
		huge.SetRow(59, huge.RawRowView(58))
		wantError(t, resumed.Update(t.Context(), huge, y), "overflow")
		wantError(t, resumed.Update(t.Context(), y, y), "2 columns, want 9")
		wantError(t, resumed.Update(t.Context(), x, x), "9 columns, want 2")
		for want, spoil := range map[string]func(map[string]*backend.Matrix){
			"memory has [":    func(m map[string]*backend.Matrix) { delete(m, "rows") },
			"is 2×1, want":    func(m map[string]*backend.Matrix) { m["rows"] = backend.Column([]float64{1, 2}) },
			"has -1 rows":     func(m map[string]*backend.Matrix) { m["rows"] = backend.Column([]float64{-1}) },
			"column 0 is NaN": func(m map[string]*backend.Matrix) { m["rows"] = backend.Column([]float64{math.NaN()}) },
		} {
			bad := node.Fit{Params: saved.Params, Memory: maps.Clone(saved.Memory)}
			spoil(bad.Memory)
			wantError(t, resumed.Restore(bad), want)
		}

		name, complaint := "weight", "a weight of -"
		if kind.Name() == "rls" {
			name, complaint = "root", "diagonal is not positive"
		}
		bad := stateOf(t, s)
		bad.Memory[name].Values[0] *= -1
		wantError(t, resumed.Restore(bad), complaint)

		for _, stream := range []*readout.Stream{s, resumed} {
			modeltest.Check(t, stream.Update(t.Context(), rowsOf(x, 30, 60), rowsOf(y, 30, 60)))
		}
		if !reflect.DeepEqual(stateOf(t, s), stateOf(t, resumed)) || !reflect.DeepEqual(saved, copied) || reflect.DeepEqual(saved, stateOf(t, s)) {
			t.Errorf("%s: the resumed stream differs, or the saved state changed", kind.Name())
		}
	}
}
