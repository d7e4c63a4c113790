package reservoir_test

import (
	"math"
	"math/cmplx"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/compile"
	"github.com/echodag/echodag/graph"
	"github.com/echodag/echodag/internal/modeltest"
	"github.com/echodag/echodag/reservoir"
	"github.com/echodag/echodag/reservoir/topology"
	"github.com/echodag/echodag/reservoir/weights"
)

// build compiles a driven cell of the given name.
func build(seed int64, name string, units int, opts ...reservoir.Option) (*compile.Model, error) {
	g := graph.New(graph.Seed(seed))
	g.Output(g.Add(name, reservoir.ESN(units, opts...), g.Input("x", 2), g.Input("u", 2)))
	return compile.Graph(g)
}

func TestRadiusMatchesEigenvalues(t *testing.T) {
	rotation := topology.Matrix(mat.NewDense(2, 2, []float64{0, -3, 3, 0}))
	for i, c := range []struct {
		units int
		want  float64
		opts  []reservoir.Option
	}{
		{120, 0.9, nil},
		{1, 0.9, nil},
		{60, 1.3, []reservoir.Option{reservoir.Topology(topology.Dense()), reservoir.Radius(1.3)}},
		{90, 0.9, []reservoir.Option{reservoir.Topology(topology.ErdosRenyi(0.05))}},
		{90, 0.9, []reservoir.Option{reservoir.Topology(topology.ErdosRenyi(0.1, topology.Directed(false)))}},
		{5, 0, []reservoir.Option{reservoir.Radius(0)}},
		{2, 3, []reservoir.Option{reservoir.Topology(rotation)}},
		{2, 0.5, []reservoir.Option{reservoir.Topology(rotation), reservoir.Radius(0.5)}},
		{1, 1, []reservoir.Option{reservoir.Topology(topology.ErdosRenyi(1)), reservoir.Unscaled()}},
	} {
		model, err := build(int64(i), "h", c.units, c.opts...)
		modeltest.Check(t, err)
		var eigen mat.Eigen
		eigen.Factorize(model.Param("h.recurrent"), mat.EigenNone)
		got := 0.0
		for _, v := range eigen.Values(nil) {
			got = max(got, cmplx.Abs(v))
		}
		if !(math.Abs(got-c.want) <= 1e-6*c.want) {
			t.Errorf("case %d has radius %v, want %v", i, got, c.want)
		}
	}
}

func TestEachMatrixHasItsOwnStream(t *testing.T) {
	base, err := build(1, "h", 12)
	modeltest.Check(t, err)
	if mat.Equal(base.Param("h.feedback"), base.Param("h.driver")) {
		t.Error("the feedback and the driver have the same weights")
	}
	for _, c := range []struct {
		seed    int64
		name    string
		opt     reservoir.Option
		redrawn string
	}{
		{1, "h", reservoir.Leak(0.5), ""},
		{1, "h", reservoir.BiasScale(0.5), "bias"},
		{1, "h", reservoir.Topology(topology.Default().Seed(3)), "recurrent"},
		{1, "h", reservoir.DriverInit(weights.Random().Seed(3)), "driver"},
		{1, "h", reservoir.FeedbackInit(weights.Uniform(0, 1)), "feedback"},
		{2, "h", reservoir.Leak(1), "bias recurrent driver feedback"},
		{1, "k", reservoir.Leak(1), "bias recurrent driver feedback"},
		{2, "k", reservoir.Seed(int64(graph.New(graph.Seed(1)).Seed().Derive("h"))), ""},
	} {
		model, err := build(c.seed, c.name, 12, c.opt)
		modeltest.Check(t, err)
		for _, p := range []string{"bias", "recurrent", "driver", "feedback"} {
			if same := mat.Equal(model.Param(c.name+"."+p), base.Param("h."+p)); same == strings.Contains(c.redrawn, p) {
				t.Errorf("where %q should be redrawn, %s is the same: %v", c.redrawn, p, same)
			}
		}
	}
}

// These draws are a promise: a seed gives the same weights in every release.
func TestDrawsArePinned(t *testing.T) {
	for _, c := range []struct {
		pattern topology.Topology
		param   string
		want    []float64 // row 2
	}{
		{topology.Sparse(2), "h.recurrent", []float64{0.7662468137809082, 0, 0, -0.030610847823349774}},
		{topology.Dense(), "h.recurrent", []float64{0.06090470350764354, -0.514343996855823, -0.38166622046297505, -0.604599277036959}},
		{topology.ErdosRenyi(0.5), "h.recurrent", []float64{-1, 0, -1, 1}},
		{topology.Dense(), "h.feedback", []float64{-0.7642534055088539, -0.977110228816674}},
		{topology.Dense(), "h.driver", []float64{0.05814611069338915, 0.030556470987257223}},
		{topology.Dense(), "h.bias", []float64{0.43554153599169454}},
	} {
		model, err := build(7, "h", 4, reservoir.Topology(c.pattern), reservoir.Unscaled())
		modeltest.Check(t, err)
		if got := mat.Row(nil, 2, model.Param(c.param)); !slices.Equal(got, c.want) {
			t.Errorf("%s with %v: %#v", c.param, c.pattern, got)
		}
	}
}

func TestSettingsOutOfRange(t *testing.T) {
	nan := math.NaN()
	for want, opt := range map[string]reservoir.Option{
		"leak must be in (0, 1], not 0":            reservoir.Leak(0),
		"leak must be in (0, 1], not 1.5":          reservoir.Leak(1, 1, 1.5),
		"leak must be in (0, 1], not NaN":          reservoir.Leak(nan),
		"leak has 2 values for 3 units":            reservoir.Leak(1, 1),
		"leak has 0 values":                        reservoir.Leak(),
		"spectral_radius must be finite":           reservoir.Radius(-1),
		"bias_scale must be finite":                reservoir.BiasScale(math.Inf(1)),
		"bias_values has 0 values for 3 units":     reservoir.BiasValues(nil),
		"bias_values: the value in row 1":          reservoir.BiasValues([]float64{0, nan, 0}),
		"unknown activation 9":                     reservoir.Activate(9),
		"links must be at least 1":                 reservoir.Topology(topology.Sparse(0)),
		"p must be in [0, 1]":                      reservoir.Topology(topology.ErdosRenyi(1.1)),
		"the topology is the zero value":           reservoir.Topology(topology.Topology{}),
		"the matrix has 0 rows, want 3×3":          reservoir.Topology(topology.Matrix((*mat.Dense)(nil))),
		"radius is 0 and cannot be scaled to 0.9":  reservoir.Topology(topology.ErdosRenyi(0)),
		"low and high must be finite":              reservoir.DriverInit(weights.Uniform(1, 1)),
		"scaling must be finite":                   reservoir.FeedbackInit(weights.Random().Scale(nan)),
		"source of width 2: row 0 of the matrix h": reservoir.FeedbackInit(weights.Matrix(mat.NewDense(3, 1, nil))),
	} {
		_, err := build(0, "h", 3, opt)
		if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), `node "h"`) {
			t.Errorf("got %v, want the node and %s", err, want)
		}
	}
	for units, want := range map[int]string{0: "units must be in", 1 << 40: "units must be in", 1 << 20: "more than the limit"} {
		if _, err := build(0, "h", units, reservoir.Topology(topology.Dense())); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%d units: got %v, want %s", units, err, want)
		}
	}
}
