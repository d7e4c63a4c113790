package compile_test

import (
	"context"
	"errors"
	"math"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/backend/backendtest"
	"github.com/echodag/echodag/compile"
	"github.com/echodag/echodag/graph"
	"github.com/echodag/echodag/node"
	"github.com/echodag/echodag/ops"
	"github.com/echodag/echodag/readout"
	"github.com/echodag/echodag/reservoir"
	"github.com/echodag/echodag/reservoir/topology"
	"github.com/echodag/echodag/reservoir/weights"
	"github.com/echodag/echodag/series"
)

func TestScalingsByHand(t *testing.T) {
	// After the washout the columns are (−4, 0, 1), with mean −1 and deviation √7, and a constant.
	data := compile.Data{"u": mat.NewDense(4, 2, []float64{1e9, 1e9, -4, 0.1, 0, 0.1, 1, 0.1})}
	for scaling, want := range map[series.Scaling][]float64{
		series.Standard:       {7 / math.Sqrt(7), 2},
		series.MinMax:         {3, 3},
		series.NonCentered:    {1.5, 21},
		series.MeanPreserving: {7.0/3 - 1, 2.1},
		series.Unscaled:       {6, 2.1},
	} {
		g := graph.New(graph.Washout(1), graph.Scale(scaling))
		g.Output(g.Add("f", ops.Concatenate(), g.Input("u", 2)))
		model, err := compiled(t, g).FitTargets(t.Context(), compile.Example{Inputs: data})
		check(t, err)
		got, err := model.Run(t.Context(), compile.Data{"u": mat.NewDense(1, 2, []float64{6, 2.1})})
		check(t, err)
		near(t, scaling.String(), got["f"], mat.NewDense(1, 2, want), 1e-15)
	}
}

func TestUnitsDoNotMatter(t *testing.T) {
	model := compiled(t, classic(30))
	want := forecast(t, fitted(t, model, sample(0, 200, sine)), 20)
	for _, unit := range []float64{0x1p-1000, 0x1p1015} {
		got := forecast(t, fitted(t, model, sample(0, 200, func(t float64) float64 { return unit * sine(t) })), 20)
		got.Scale(1/unit, got)
		near(t, "the forecast", got, want, 1e-12)
	}
	constant := func(float64) float64 { return 0.1 }
	near(t, "a constant's forecast", forecast(t, fitted(t, model, sample(0, 40, constant)), 9), sample(0, 9, constant), 0)
}

func TestFitLeavesItsModelAlone(t *testing.T) {
	blank := compiled(t, classic(10))
	model := fitted(t, blank, sample(0, 80, sine))
	want := forecast(t, model, 5)
	other := sample(0, 70, math.Cos)
	near(t, "a refit", forecast(t, fitted(t, model, other), 5), forecast(t, fitted(t, blank, other), 5), 0)
	other.Set(50, 0, math.Inf(1))
	wantError(t, second(model.Fit(t.Context(), other)), `input "u": row 50, column 0 is +Inf`)
	near(t, "the forecast after other fits", forecast(t, model, 5), want, 0)
	if blank.Fitted() || blank.Param("y.weights") != nil || !model.Fitted() {
		t.Error("the first model was fitted in place")
	}
}

// centring is a user's learner with no targets. It reads its source twice.
type centring struct{}

func (centring) Name() string     { return "centring" }
func (centring) Supervised() bool { return false }

func (centring) Step(b *node.Builder, in []node.Value) ([]node.Value, error) {
	return []node.Value{b.Add(in[0], b.Vector(node.Param{Name: "shift", Rows: in[0].Width()}))}, nil
}

func (centring) Fit(ctx context.Context, dev backend.Device, src node.Source) (node.Fit, error) {
	rows, features, _ := src.Dims()
	shift := mat.NewDense(features, 1, nil)
	for range 2 {
		for c, err := range src.Chunks(ctx) {
			if err != nil {
				return node.Fit{}, err
			}
			sum, err := dev.Cross(c.Features, sample(0, c.Features.Rows, func(float64) float64 { return -0.5 / float64(rows) }))
			if err != nil {
				return node.Fit{}, err
			}
			shift.Add(shift, sum)
		}
	}
	return node.Fit{Params: map[string]*backend.Matrix{"shift": backend.Dense(shift)}}, nil
}

func TestAUsersLearnerSeesTheRowsAfterEachWashout(t *testing.T) {
	g := graph.New(graph.Washout(2))
	g.Output(g.Add("c", centring{}, g.Input("u", 1)))
	model, err := compiled(t, g, compile.Device(&backendtest.Reference{Chunk: 16})).FitTargets(t.Context(),
		compile.Example{Inputs: compile.Data{"u": column(99, 99, 1, 2, 3)}},
		compile.Example{Inputs: compile.Data{"u": column(99, 99, 10)}})
	check(t, err)
	near(t, "the forecast", forecast(t, model, 3), column(6, 2, -2), 1e-15)
}

func TestOverflowIsBlamedOnItsFirstNode(t *testing.T) {
	wire := func(ridge ...readout.RidgeOption) *compile.Model {
		g := graph.New(graph.Washout(0), graph.Scale(series.Unscaled))
		h := g.Add("h", reservoir.ESN(1, reservoir.Activate(reservoir.Identity), reservoir.Bias(false),
			reservoir.Topology(topology.Matrix(column(1e100))), reservoir.FeedbackInit(weights.Matrix(column(1)))), g.Input("u", 1))
		g.Output(g.Add("y", readout.Ridge(1, ridge...), g.Add("f", ops.Concatenate(), h)))
		return compiled(t, g, compile.Device(&backendtest.Reference{Chunk: 1})) // a step to a chunk
	}
	series := column(1, 0, 0, 0, 0, 0, 0, 0)
	for _, err := range []error{
		second(wire().Fit(t.Context(), series)),
		second(wire(readout.Weights(column(1), nil)).Run(t.Context(), compile.Data{"u": series})),
	} {
		if e := new(compile.DivergenceError); !errors.As(err, &e) || e.Node != "h" || e.Step != 4 {
			t.Errorf("got the error %v", err)
		}
	}
}

func TestBadInputIsNamed(t *testing.T) {
	ctx, x := t.Context(), sample(0, 50, sine)
	blank := compiled(t, classic(4, "d"))
	model := fitted(t, blank, x, x)
	both, short := compile.Data{"u": x, "d": x}, sample(0, 30, sine)
	example := compile.Example{Inputs: both, Targets: compile.Data{"y": x}}
	unscaled := compiled(t, linear([]graph.Option{graph.Scale(series.Unscaled)}))
	given := compiled(t, linear(nil, readout.Weights(column(1), nil)))
	wide, headless, twin := graph.New(), graph.New(), graph.New()
	wide.Output(wide.Add("y", readout.Ridge(2), wide.Input("u", 1)))
	headless.Output(headless.Add("h", reservoir.ESN(1), headless.Input("u", 1)))
	late := graph.New()
	u := late.Input("u", 1)
	y := late.Add("y", readout.Ridge(1), u)
	late.Output(y)
	late.Feed(y, u, 2)
	twin.Output(twin.Add("z", readout.Ridge(1), twin.Add("y", readout.Ridge(1), twin.Input("u", 1))))

	for _, c := range []struct {
		err  error
		want string
	}{
		{second(compile.Graph(nil)), "the graph is nil"},
		{second(compile.Graph(wide, compile.Device(nil))), "the device is nil"},
		{second(compile.Graph(wide, compile.Precision(7))), "unknown precision 7"},
		{second(model.With(compile.Bound(math.NaN()))), "the bound must be at least 0"},
		{second(model.WithColumns(map[string][]string{"u": {"a", "b"}})), `2 column names for "u", which has width 1`},

		{second(blank.Fit(ctx, x)), `input "d" is given no data`},
		{second(blank.Fit(ctx, x, x, x)), "2 drivers are given"},
		{second(blank.Fit(ctx, nil, x)), `input "u": the data has no rows`},
		{second(blank.Fit(ctx, (*mat.Dense)(nil), x)), `input "u": the data has no rows`},
		{second(blank.Fit(ctx, x.T(), x)), `input "u": the data has width 50, want 1`},
		{second(blank.Fit(ctx, x, short)), `input "u" has 50 rows, but "d" has 30`},
		{second(blank.Fit(ctx, sample(0, 31, sine), sample(0, 31, sine))), "too few rows: the series has 31"},
		{second(compiled(t, wide).Fit(ctx, x)), `output "y" has width 2`},
		{second(compiled(t, headless).Fit(ctx, x)), `output "h" is not a readout`},
		{second(compiled(t, late).Fit(ctx, x)), `feeds input "u" after 2 steps`},
		{second(compiled(t, twin).Fit(ctx, x)), "each needs targets of its own"},

		{second(blank.FitTargets(ctx)), "at least one example"},
		{second(blank.FitTargets(ctx, example, compile.Example{Inputs: both})), `example 1: readout "y" is given no targets`},
		{second(blank.FitTargets(ctx, compile.Example{Inputs: both, Targets: compile.Data{"y": x, "h": x}})), `no readout named "h"`},
		{second(blank.FitTargets(ctx, compile.Example{Inputs: both, Targets: compile.Data{"y": short}})), `readout "y" has 30 rows`},
		{second(blank.FitTargets(ctx, compile.Example{Inputs: compile.Data{"u": short, "d": short}, Targets: compile.Data{"y": short}})), "too few rows"},

		{second(blank.Run(ctx, both)), `node "y" is not fitted`},
		{second(unscaled.Run(ctx, compile.Data{"u": x})), `node "y" is not fitted`},
		{second(given.Run(ctx, compile.Data{"u": x})), `scaling "standard" is learned by a fit`},
		{second(model.Run(ctx, compile.Data{"u": x, "d": x, "e": x})), `no input named "e"`},
		{second(model.Run(ctx, nil)), `input "u" is given no data`},

		{second(blank.Forecast(ctx, 1)), `node "y" is not fitted`},
		{second(unscaled.Forecast(ctx, 1)), `node "y" is not fitted`},
		{second(compiled(t, headless).Forecast(ctx, 1)), "give a history"},
		{second(compiled(t, wide).Forecast(ctx, 1)), `output "y", of width 2, into input "u", of width 1`},
		{second(model.Forecast(ctx, 0)), "the horizon must be at least 1"},
		{second(model.Forecast(ctx, math.MaxInt)), "too large"},
		{second(model.ForecastBatch(ctx, 1)), "no start"},
		{second(model.Forecast(ctx, 3)), `input "d" is a driver, and a horizon of 3 needs 2 future rows`},
		{second(model.Forecast(ctx, 32, compile.Future(compile.Data{"d": short}))), "needs 31 rows, not 30"},
		{second(model.Forecast(ctx, 3, compile.Future(compile.Data{"d": column(1, math.NaN())}))), `future of input "d": row 1, column 0 is NaN`},
		{second(model.Forecast(ctx, 3, compile.Future(both))), `"u" is not a driver`},
		{second(model.Forecast(ctx, 1, compile.History(compile.Data{"u": x}))), `history: input "d" is given no data`},
	} {
		wantError(t, c.err, c.want)
	}
}

// lagging is a centring with a memory, and a parameter that its fit leaves alone.
type lagging struct{ centring }

func (l lagging) Step(b *node.Builder, in []node.Value) ([]node.Value, error) {
	gain := node.Param{Name: "gain", Rows: 1, Init: node.Given(backend.Column([]float64{2}))}
	return l.centring.Step(b, []node.Value{b.Mul(b.Vector(gain), b.Delay(in[0], 1))})
}

func TestALearnersOwnMemoryIsKept(t *testing.T) {
	g := graph.New(graph.Washout(0), graph.Scale(series.Unscaled))
	g.Output(g.Add("c", lagging{}, g.Input("u", 1)))
	model, err := compiled(t, g).FitTargets(t.Context(), compile.Example{Inputs: compile.Data{"u": column(1, 5, 3)}})
	check(t, err)
	near(t, "the forecast", forecast(t, model, 3), column(7, 3, 11), 1e-15)
}

// The readout's old weights must not stand in for its targets on the loop through "copy".
func TestARefitForgetsTheReadoutInItsLoop(t *testing.T) {
	g := graph.New(graph.Washout(5))
	u, v := g.Input("u", 1), g.Input("v", 1)
	y := g.Add("y", readout.Ridge(1, readout.Alpha(0.1)), g.Add("h", reservoir.ESN(6), u, v))
	g.Output(y)
	g.Feed(y, u, 1)
	g.Feed(g.Add("copy", ops.Concatenate(), y), v, 2)
	blank, series := compiled(t, g), sample(0, 60, sine)
	refitted := fitted(t, fitted(t, blank, sample(0, 40, math.Cos)), series)
	near(t, "the weights", refitted.Param("y.weights"), fitted(t, blank, series).Param("y.weights"), 0)
}
