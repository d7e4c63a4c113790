package compile_test

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/compile"
	"github.com/echodag/echodag/graph"
	"github.com/echodag/echodag/internal/modeltest"
	"github.com/echodag/echodag/ops"
	"github.com/echodag/echodag/readout"
	"github.com/echodag/echodag/reservoir"
)

func TestGapsAreFilledOnTime(t *testing.T) {
	model := fitted(t, compiled(t, classic(40)), sample(0, 400, sine))
	truth := sample(1000, 1100, sine)
	holed, mask := mat.DenseCopyOf(truth), slices.Repeat([]bool{true}, 100)
	for _, gap := range [][2]int{{40, 57}, {65, 82}, {90, 100}} {
		for row := gap[0]; row < gap[1]; row++ {
			holed.Set(row, 0, math.NaN())
			mask[row] = false
		}
	}
	filled, observed, err := model.FillGaps(t.Context(), compile.Data{"u": holed}, 8, 17, compile.FirstGap(40))
	check(t, err)
	near(t, "the filled series", filled, truth, 1e-4) // One row early or late is off by up to 4.
	if !slices.Equal(observed, mask) || !math.IsNaN(holed.At(40, 0)) {
		t.Errorf("the mask is %v, or the data changed", observed)
	}
}

// Each gap is the forecast whose history is the filled series before it.
func TestGapsAreForecasts(t *testing.T) {
	echoing := graph.New(graph.Washout(30))
	u, d, old := echoing.Input("u", 1), echoing.Input("d", 1), echoing.Input("old", 1)
	h := echoing.Add("h", reservoir.ESN(12, reservoir.Radius(0.5)), echoing.Add("both", ops.Concatenate(), u, old), d)
	y := echoing.Add("y", readout.Ridge(1, readout.Alpha(0.1)), h)
	echoing.Output(y, h)
	echoing.Feed(y, u, 1)
	echoing.Feed(y, old, 3)

	rng := rand.New(rand.NewPCG(1, 0))
	x, driver := modeltest.Noise(rng, 200, 1), modeltest.Noise(rng, 200, 1)
	for _, g := range []*graph.Graph{classic(12, "d"), echoing} {
		model, err := compiled(t, g).FitTargets(t.Context(), compile.Example{
			Inputs: compile.Data{"u": x, "d": driver}, Targets: compile.Data{"y": modeltest.Noise(rng, 200, 1)},
		})
		check(t, err)
		for _, c := range []struct{ teacher, predict int }{{1, 1}, {5, 4}, {2, 7}, {3, math.MaxInt}} {
			const rows = 26
			data := compile.Data{"u": x.Slice(0, rows, 0, 1), "d": driver.Slice(0, rows, 0, 1)}
			filled, observed, err := model.FillGaps(t.Context(), data, c.teacher, c.predict)
			check(t, err)
			want, mask := mat.DenseCopyOf(data["u"]), slices.Repeat([]bool{true}, rows)
			for from, to := c.teacher, 0; from < rows; from = to + c.teacher {
				to = from + min(c.predict, rows-from)
				history := compile.Data{"u": want.Slice(0, from, 0, 1), "d": driver.Slice(0, from, 0, 1)}
				gap := forecast(t, model, to-from, compile.History(history), compile.Future(compile.Data{"d": driver.Slice(from, rows, 0, 1)}))
				copy(want.RawMatrix().Data[from:], gap.RawMatrix().Data)
				clear(mask[from:to])
			}
			near(t, "the filled series", filled, want, 1e-12)
			if !slices.Equal(observed, mask) {
				t.Errorf("%+v has the mask %v", c, observed)
			}
		}
	}
}

func TestGapsStopAtADivergence(t *testing.T) {
	doubling := fitted(t, compiled(t, linear(nil, readout.Alpha(0))), column(1, 2, 4, 8))
	// The targets span [2, 8], so the bound is 608.
	for first, rows := range map[float64]int{10: 6, 400: 1} {
		x := mat.NewDense(20, 1, nil)
		x.Set(0, 0, first)
		filled, observed, err := doubling.FillGaps(t.Context(), compile.Data{"u": x}, 1, 15)
		if failure, ok := errors.AsType[*compile.DivergenceError](err); !ok || failure.Step != rows || len(observed) != rows {
			t.Fatalf("from %v: got %d rows and %v", first, len(observed), err)
		}
		near(t, "the rows before", filled, sample(0, rows, func(t float64) float64 { return first * math.Exp2(t) }), 1e-12)
	}
}

func TestGapsRefusals(t *testing.T) {
	x := sample(0, 60, sine)
	unfitted := compiled(t, classic(5, "d"))
	model := fitted(t, unfitted, x, x)
	fill := func(ctx context.Context, m *compile.Model, u, d mat.Matrix, teacher, predict int) error {
		_, _, err := m.FillGaps(ctx, compile.Data{"u": u, "d": d}, teacher, predict)
		return err
	}
	holed := mat.DenseCopyOf(x)
	holed.Set(12, 0, math.NaN())
	wantError(t, fill(t.Context(), model, x, x, 60, 1), "no room for a gap")
	wantError(t, fill(t.Context(), model, x, x, 5, 0), "at least 1 row")
	wantError(t, fill(t.Context(), model, holed, x, 5, 5), `input "u": row 12`)
	wantError(t, fill(t.Context(), model, x, holed, 10, 5), `input "d": row 12`)
	wantError(t, fill(t.Context(), model, nil, x, 5, 5), "no rows")
	wantError(t, fill(t.Context(), unfitted, x, x, 5, 5), "fit")
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	wantError(t, fill(cancelled, model, x, x, 5, 5), "canceled")
}
