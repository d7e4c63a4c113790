package tune_test

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/echodag/echodag/auto/tune"
	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/compile"
	"github.com/echodag/echodag/graph"
	"github.com/echodag/echodag/internal/modeltest"
	"github.com/echodag/echodag/node"
	"github.com/echodag/echodag/readout"
)

// byHand is the standard loss of the MAE over the last quarter of 240 rows, from
// three origins, by a fit for one α and seed and forecasts from whole histories.
func byHand(t *testing.T, file string, series, driver *mat.Dense) float64 {
	t.Helper()
	part := func(m *mat.Dense, from, to int) mat.Matrix { return m.Slice(from, to, 0, m.RawMatrix().Cols) }
	model, err := compile.Graph(decode(t, file))
	modeltest.Check(t, err)
	var drivers []mat.Matrix
	if driver != nil {
		drivers = append(drivers, part(driver, 0, 180))
	}
	model, err = model.Fit(t.Context(), part(series, 0, 180), drivers...)
	modeltest.Check(t, err)
	logs := make([]float64, horizon)
	for _, origin := range []int{181, 201, 220} {
		history, future := compile.Data{"u": part(series, 0, origin)}, compile.Data{}
		if driver != nil {
			history["d"], future["d"] = part(driver, 0, origin), part(driver, origin, 240)
		}
		miss, err := model.Forecast(t.Context(), horizon, compile.History(history), compile.Future(future))
		modeltest.Check(t, err)
		miss.Sub(miss, part(series, origin, origin+horizon))
		for i := range logs {
			logs[i] += math.Log(mat.Norm(miss.RowView(i), 1)/3) / 3
		}
	}
	for i, l := range logs {
		logs[i] = math.Exp(l)
	}
	return stat.Mean(logs, nil)
}

func TestAScoreIsThatOfOrdinaryFitsAndForecasts(t *testing.T) {
	const (
		u, h = `"inputs": [{"name": "u", "width": 3}`, `{"name": "h", "kind": "esn", "units": 20, "leak": 0.3, "in": `
		y    = `{"name": "y", "width": 3, "alpha": ALPHA, "in": ["h"], "kind": `
	)
	for name, body := range map[string]string{
		"auto":          u + `], "nodes": [` + h + `["u"]}, ` + y + `"auto"}], "outputs": ["y"]`,
		"ridge, minmax": u + `], "nodes": [` + h + `["u"]}, ` + y + `"ridge", "bias": false}], "outputs": ["y"], "scaling": "minmax"`,
		"noise":         u + `], "nodes": [` + h + `["u"], "noise": 0.001}, ` + y + `"svd"}], "outputs": ["y"]`,
		"with no sweep": u + `], "nodes": [` + h + `["u"]}, ` + y + `"incremental_ridge"}], "outputs": ["y"]`,
		"an increment":  u + `], "nodes": [` + h + `["u"]}, ` + y + `"auto"}, {"name": "s", "kind": "add", "in": ["u", "y"]}], "outputs": ["s"]`,
		"an ensemble": u + `], "nodes": [` + h + `["u"]}, ` + y + `"auto"}, {"name": "g", "kind": "esn", "units": 9, "in": ["u"]},
			{"name": "y2", "kind": "ridge", "width": 3, "alpha": ALPHA, "in": ["g"]}, {"name": "m", "kind": "mean", "in": ["y", "y2"]}], "outputs": ["m"]`,
		"stacked": u + `], "nodes": [` + h + `["u"]}, ` + y + `"auto"},
			{"name": "y2", "kind": "ridge", "width": 3, "alpha": ALPHA, "in": ["y"]}, {"name": "m", "kind": "mean", "in": ["y", "y2"]}], "outputs": ["m"]`,
		"a driver":       u + `, {"name": "d", "width": 2}], "nodes": [` + h + `["u", "d"]}, ` + y + `"auto"}], "outputs": ["y"]`,
		"a delayed edge": u + `, {"name": "v", "width": 3}], "nodes": [` + h + `["u", "v"]}, ` + y + `"auto"}], "outputs": ["y"], "feedback": [{"from": "y", "to": "u"}, {"from": "y", "to": "v", "delay": 3}]`,
	} {
		t.Run(name, func(t *testing.T) {
			if testing.Short() && name != "a driver" && name != "a delayed edge" {
				t.Skip("the short run has one graph that shares its scan, and one that cannot")
			}
			file := func(seed int, alpha float64) string {
				return fmt.Sprintf(`{"seed": %d, "washout": 20, %s}`, seed, strings.ReplaceAll(body, "ALPHA", fmt.Sprint(alpha)))
			}
			series, drivers := lorenz(t), []mat.Matrix{}
			var driver *mat.Dense
			if name == "a driver" {
				driver = modeltest.Noise(rand.New(rand.NewPCG(1, 1)), 240, 2)
				drivers = append(drivers, driver)
			}
			best, want := 0.0, math.Inf(1)
			for _, alpha := range []float64{1e-4, 1e-2, 1} {
				if score := (byHand(t, file(5, alpha), series, driver) + byHand(t, file(6, alpha), series, driver)) / 2; score < want {
					best, want = alpha, score
				}
			}

			s, err := tune.NewStudy(decode(t, file(5, 3)), horizon, series, drivers...)
			modeltest.Check(t, err)
			s.Space, s.Origins, s.Seeds, s.Loss = ranges(t, "y*.alpha=1,1e-4,1e-2"), 3, 2, tune.Loss{Kind: tune.Standard, Error: tune.MAE}
			r := run(t, s)
			if len(r.Trials) != 1 || math.Abs(r.Best.Score-want) > 1e-7*want {
				t.Errorf("%d trials give %v, want one that gives %v", len(r.Trials), r.Best.Score, want)
			}
			got, err := json.Marshal(r.Graph)
			modeltest.Check(t, err)
			if byHand(t, string(got), series, driver) != byHand(t, file(5, best), series, driver) {
				t.Errorf("the best graph is %s, want α = %v", got, best)
			}
		})
	}
}

func TestDroppingAnAlphaEarlyChangesNothing(t *testing.T) {
	alphas := []string{"1e-5", "10", "1e-7", "1e-3"}
	for kind := range tune.Lyapunov + 1 {
		if testing.Short() && kind != tune.EFH {
			continue
		}
		study := func(alphas ...string) *tune.Result {
			s := newStudy(t, strings.Replace(plain, `"auto"`, `"ridge"`, 1), "y.alpha="+strings.Join(alphas, ","))
			s.Seeds, s.Loss.Kind = 2, kind
			return run(t, s)
		}
		want := tune.Trial{Score: math.Inf(1)}
		for _, alpha := range alphas {
			if alone := study(alpha).Best; alone.Score < want.Score {
				want = alone
			}
		}
		if got := study(alphas...).Best; !reflect.DeepEqual(got, want) {
			t.Errorf("%v: the best is %v, want %v", kind, got, want)
		}
	}
}

// A tally is a kind that counts how often its weight is drawn, and panics if told to.
type tally struct {
	Panic bool `json:"panic"`
	draws *int
}

func (tally) Name() string { return "tally" }

func (k tally) Step(b *node.Builder, in []node.Value) ([]node.Value, error) {
	offset := node.Param{Name: "offset", Rows: in[0].Width(), Init: func(node.Seed) (*backend.Matrix, error) {
		if *k.draws++; k.Panic {
			panic("as told")
		}
		return backend.Column(make([]float64, in[0].Width())), nil
	}}
	return []node.Value{b.Add(in[0], b.Vector(offset))}, nil
}

func tallied(t *testing.T, kind tally, space ...string) *tune.Study {
	t.Helper()
	g := graph.New(graph.Washout(0))
	g.Output(g.Add("y", readout.Auto(3), g.Add("t", kind, g.Input("u", 3))))
	s, err := tune.NewStudy(g, horizon, lorenz(t))
	modeltest.Check(t, err)
	s.Space = ranges(t, space...)
	return s
}

func TestAlphaCostsNoFurtherModel(t *testing.T) {
	kind := tally{draws: new(int)}
	run(t, tallied(t, kind, "y.alpha=1e-9:1:log"), tune.Kinds(kind))
	if *kind.draws != 3 {
		t.Errorf("ten α and three seeds took %d models, want 3", *kind.draws)
	}
}

func TestTwinsRunOnceAndAPanicIsABadScore(t *testing.T) {
	kind := tally{draws: new(int)}
	s := tallied(t, kind, "t.panic=true,false")
	s.Seeds = 1
	r := run(t, s, tune.Kinds(kind), tune.On(tune.Local(1)))
	if *kind.draws != 2 || len(r.Trials) != 96 {
		t.Errorf("%d trials of two choices took %d models", len(r.Trials), *kind.draws)
	}
	for i, trial := range r.Trials {
		panicked := trial.Settings.String() == "t.panic=true"
		if trial.Number != i || math.IsInf(trial.Score, 1) != panicked || strings.Contains(trial.Failure, "as told") != panicked || !panicked && i < r.Best.Number {
			t.Errorf("trial %d is %+v, and the best is %d", i, trial, r.Best.Number)
		}
	}
}

// The fitted rows grow by a tenth each, and so does a forecast unless α damps it.
func TestADivergenceIsABadScore(t *testing.T) {
	data := mat.NewDense(400, 1, nil)
	data.Apply(func(i, _ int, _ float64) float64 { return math.Pow(1.1, float64(min(i, 100))) }, data)
	g := graph.New(graph.Washout(0))
	g.Output(g.Add("y", readout.Auto(1), g.Input("u", 1)))
	s, err := tune.NewStudy(g, 200, data)
	modeltest.Check(t, err)
	s.Holdout, s.Origins, s.Space = 0.75, 2, ranges(t, "y.alpha=1e-6,100")
	if r := run(t, s); r.Best.Settings.String() != "y.alpha=100" || len(r.Warnings) != 1 {
		t.Errorf("the best is %+v, with the warnings %q", r.Best, r.Warnings)
	}
	s.Space = ranges(t, "y.alpha=1e-6,1e-5")
	_, err = s.Run(t.Context())
	wantError(t, err, "every trial failed", `node "y" diverged`)
}

func TestACancelledTrialIsNoFailure(t *testing.T) {
	e, err := tune.NewEvaluator(newStudy(t, plain))
	modeltest.Check(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err = e.Score(ctx, tune.Trial{}, 1)
	wantError(t, err, context.Canceled.Error())
}
