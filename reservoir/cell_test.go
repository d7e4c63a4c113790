package reservoir_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/compile"
	"github.com/echodag/echodag/graph"
	"github.com/echodag/echodag/internal/modeltest"
	"github.com/echodag/echodag/node"
	"github.com/echodag/echodag/reservoir"
	"github.com/echodag/echodag/reservoir/topology"
	"github.com/echodag/echodag/reservoir/weights"
)

// lone compiles the cell "h" on the inputs "0", "1", … of the given widths.
func lone(kind node.Kind, widths ...int) (*compile.Model, error) {
	g := graph.New()
	var in []graph.Value
	for i, width := range widths {
		in = append(in, g.Input(fmt.Sprint(i), width))
	}
	g.Output(g.Add("h", kind, in...))
	return compile.Graph(g)
}

func refused(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want %s", err, want)
	}
}

// dot returns row i of w times x.
func dot(w mat.Matrix, i int, x []float64) (sum float64) {
	for j, v := range x {
		sum += w.At(i, j) * v
	}
	return sum
}

func TestCellsFollowTheirFormulas(t *testing.T) {
	const units, rows = 23, 40
	type terms struct{ h, p, wh, wth, oh float64 }
	for i, c := range []struct {
		kind node.Kind
		next func(terms) float64
	}{
		{reservoir.ES2N(units), func(v terms) float64 { return 0.9*math.Tanh(v.p+v.wh) + 0.1*v.oh }},
		{
			reservoir.ES2N(units, reservoir.Beta(0.2), reservoir.Activate(reservoir.ReLU)),
			func(v terms) float64 { return 0.2*max(v.p+v.wh, 0) + 0.8*v.oh },
		},
		{reservoir.Residual(units), func(v terms) float64 { return 0.5*v.oh + 0.9*math.Tanh(v.p+v.wh) }},
		{
			reservoir.Residual(units, reservoir.Alpha(0), reservoir.Beta(-2)),
			func(v terms) float64 { return -2 * math.Tanh(v.p+v.wh) },
		},
		{reservoir.EuSN(units), func(v terms) float64 { return v.h + 0.01*math.Tanh(v.p+v.wh-v.wth-0.01*v.h) }},
		{
			reservoir.EuSN(units, reservoir.Dt(0.3), reservoir.Gamma(0.5), reservoir.Topology(topology.Dense())),
			func(v terms) float64 { return v.h + 0.3*math.Tanh(v.p+v.wh-v.wth-0.5*v.h) },
		},
	} {
		model, err := lone(c.kind, 2, 3)
		modeltest.Check(t, err)
		rng := rand.New(rand.NewPCG(uint64(i), 0))
		x, u := modeltest.Noise(rng, rows, 2), modeltest.Noise(rng, rows, 3)
		got, err := model.Run(t.Context(), compile.Data{"0": x, "1": u})
		modeltest.Check(t, err)
		want, h, w := mat.NewDense(rows, units, nil), make([]float64, units), model.Param("h.recurrent")
		for step := range rows {
			for j := range units {
				v := terms{h: h[j], wh: dot(w, j, h), wth: dot(w.T(), j, h), p: model.Param("h.bias").At(j, 0)}
				v.p += dot(model.Param("h.feedback"), j, x.RawRowView(step)) + dot(model.Param("h.driver"), j, u.RawRowView(step))
				if o := model.Param("h.orthogonal"); o != nil {
					v.oh = dot(o, j, h)
				}
				want.Set(step, j, c.next(v))
			}
			h = want.RawRowView(step)
		}
		modeltest.Near(t, fmt.Sprint("case ", i), got["h"], want, 1e-12)
	}
}

func TestRotationIsOrthogonalFixedAndItsOwn(t *testing.T) {
	opts := []reservoir.Option{reservoir.Topology(topology.Orthogonal(1)), reservoir.Trainable(true)}
	esn, err := lone(reservoir.ESN(9, opts...), 1)
	modeltest.Check(t, err)
	model, err := lone(reservoir.ES2N(9, opts...), 1)
	modeltest.Check(t, err)
	var inverse mat.Dense
	o := model.Param("h.orthogonal")
	modeltest.Check(t, inverse.Inverse(o))
	modeltest.Near(t, "the inverse of O", &inverse, o.T(), 1e-14)
	if mat.EqualApprox(o, model.Param("h.recurrent"), 0.1) {
		t.Error("O is W")
	}
	for _, name := range esn.Params() {
		modeltest.Near(t, name, model.Param(name), esn.Param(name), 0)
	}
	for _, p := range model.Graph().Nodes()[0].Step.Params {
		if p.Trainable == (p.Name == "orthogonal") {
			t.Errorf("%s is trainable: %v", p.Name, p.Trainable)
		}
	}
}

// The Jacobian at rest of an undamped cell with dt = 1 is I + W − Wᵀ.
func TestEuSNIsAntisymmetricWithItsRadius(t *testing.T) {
	const units, small = 60, 1e-7
	for _, pattern := range []topology.Topology{topology.Default(), topology.Dense(), topology.MultiCycle(3, 1)} {
		model, err := lone(reservoir.EuSN(units, reservoir.Topology(pattern), reservoir.Radius(1.7),
			reservoir.Dt(1), reservoir.Gamma(0), reservoir.Bias(false)), 1)
		modeltest.Check(t, err)
		a := mat.NewDense(units, units, nil)
		for j := range units {
			h := make([]float64, units)
			h[j] = small
			_, err := model.StepFrom(a.RawRowView(j), compile.State{Memory: map[string][]float64{"h": h}}, []float64{0})
			modeltest.Check(t, err)
			a.Set(j, j, a.At(j, j)-small)
		}
		a.Scale(1/small, a)
		var negated mat.Dense
		negated.Scale(-1, a)
		modeltest.Near(t, "the transpose", a.T(), &negated, 1e-12)
		var svd mat.SVD // An antisymmetric matrix is normal.
		svd.Factorize(a, mat.SVDNone)
		if got := svd.Values(nil)[0]; !(math.Abs(got-1.7) < 2e-6) {
			t.Errorf("%v has the radius %v", pattern, got)
		}
	}
}

func TestCellsRefuseWhatTheyDoNotTake(t *testing.T) {
	for want, kind := range map[string]node.Kind{
		`"esn" has no setting "beta"`:         reservoir.ESN(4, reservoir.Beta(1)),
		`"es2n" has no setting "alpha"`:       reservoir.ES2N(4, reservoir.Alpha(0)),
		`"es2n" has no setting "leak"`:        reservoir.ES2N(4, reservoir.Leak()),
		`"residual" has no setting "gamma"`:   reservoir.Residual(4, reservoir.Gamma(0)),
		`"eusn" has no setting "activation"`:  reservoir.EuSN(4, reservoir.Activate(reservoir.Tanh)),
		"beta must be in (0, 1], not 0":       reservoir.ES2N(4, reservoir.Beta(0)),
		"alpha must be finite":                reservoir.Residual(4, reservoir.Alpha(math.NaN())),
		"dt must be finite and above 0":       reservoir.EuSN(4, reservoir.Dt(0)),
		"gamma must be finite and at least 0": reservoir.EuSN(4, reservoir.Gamma(-1)),
		"it is symmetric":                     reservoir.EuSN(4, reservoir.Topology(topology.Complete())),
		"O: topology":                         reservoir.ES2N(1 << 20),
		"more than the limit":                 reservoir.Residual(40000),
		"order must be in [1, 2048], not 0":   reservoir.Legendre(0),
		"window must be finite and above 0":   reservoir.Legendre(4, reservoir.Window(0)),
		"dt/window must be at most 1048576":   reservoir.Legendre(4, reservoir.SampleTime(1e7)),
	} {
		_, err := lone(kind, 1)
		refused(t, err, want)
	}
	_, err := lone(reservoir.Legendre(2000), 1000)
	refused(t, err, "lower order")
	_, err = lone(reservoir.Legendre(2), 1, 1)
	refused(t, err, "one source")
	_, err = graph.Decode(strings.NewReader(`{"inputs": [{"name": "u", "width": 1}], "outputs": ["h"],
		"nodes": [{"name": "h", "kind": "eusn", "in": ["u"], "units": 4, "leak": 1}]}`), reservoir.Kinds())
	refused(t, err, `no setting "leak"`)
}

func TestAdjustTakesTheRatesOfTheCell(t *testing.T) {
	model, err := lone(reservoir.Residual(5), 1)
	modeltest.Check(t, err)
	adjusted, err := model.Adjust("h", reservoir.Alpha(0), reservoir.Noise(0.1))
	modeltest.Check(t, err)
	fresh, err := lone(reservoir.Residual(5, reservoir.Alpha(0), reservoir.Noise(0.1)), 1)
	modeltest.Check(t, err)
	var got, want bytes.Buffer
	modeltest.Check(t, adjusted.Encode(&got))
	modeltest.Check(t, fresh.Encode(&want))
	if !bytes.Equal(got.Bytes(), want.Bytes()) {
		t.Error("the adjusted model is not the one compiled with those settings")
	}
	_, err = model.Adjust("h", reservoir.Leak(0.5))
	refused(t, err, `no setting "leak"`)
	_, err = model.Adjust("h", reservoir.Activate(reservoir.Tanh))
	refused(t, err, "only alpha, beta, noise and trainable")
}

func TestCellsInFilesAndPictures(t *testing.T) {
	const shared = `"bias":true,"bias_scale":1,"topology":{"kind":"sparse","links":10},"feedback_init":{"kind":"random"}}`
	for want, kind := range map[string]node.Kind{
		`{"units":3,"leak":1,"activation":"tanh",` + shared:   reservoir.ESN(3),
		`{"units":3,"beta":0.9,"activation":"tanh",` + shared: reservoir.ES2N(3),
		`{"units":3,"dt":0.01,"gamma":0,` + shared:            reservoir.EuSN(3, reservoir.Gamma(0)),
	} {
		if got, err := json.Marshal(kind); err != nil || string(got) != want {
			t.Errorf("got %s and %v, want %s", got, err, want)
		}
	}
	for want, kind := range map[string]node.Kind{
		"{radius 0.9} {alpha 0.5} {beta 0.9} {activation tanh}": reservoir.Residual(3),
		"{gamma 0.01} {topology":                                reservoir.EuSN(3),
		"{feedback " + weights.Normal(0, 2).String():            reservoir.ESN(3, reservoir.FeedbackInit(weights.Normal(0, 2))),
		"{order 3} {window 100} {dt 1}":                         reservoir.Legendre(3),
	} {
		got := fmt.Sprint(kind.(node.Describer).Describe())
		if !strings.Contains(got, want) || strings.Contains(got, "feedback") != strings.Contains(want, "feedback") {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
