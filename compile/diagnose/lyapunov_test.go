package diagnose_test

import (
	"errors"
	"math"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag"
	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/compile"
	"github.com/echodag/echodag/compile/diagnose"
	"github.com/echodag/echodag/graph"
	"github.com/echodag/echodag/graph/preset"
	"github.com/echodag/echodag/series/system"
)

func decoded(t *testing.T, keys string) *compile.Model {
	t.Helper()
	g, err := graph.Decode(strings.NewReader("{"+keys+"}"), echodag.Kinds())
	check(t, err)
	return compiled(t, g)
}

func TestLyapunovOfALorenzModel(t *testing.T) {
	if testing.Short() {
		t.Skip("the orbit must be long")
	}
	data, err := system.Lorenz(5000, system.Raw())
	check(t, err)
	model, err := compiled(t, preset.Classic(3, 300)).Fit(t.Context(), data)
	check(t, err)
	e, err := diagnose.Lyapunov(t.Context(), model, system.LorenzStep)
	check(t, err)
	within(t, "the exponent", e.Value, 0.906, 0.05*0.906)
	within(t, "its standard error", e.StdErr, 0.02, 0.018)
}

// x ← 1 − 1.4x² + 0.3·(the x before) is the Hénon map. One model keeps that past
// in a tap, and the other on a feedback edge.
func TestLyapunovOfTheHenonMap(t *testing.T) {
	data, err := system.Henon(300, system.Raw())
	check(t, err)
	for _, keys := range []string{
		`"inputs": [{"name": "x", "width": 1}], "outputs": ["y"], "nodes": [
			{"name": "f", "kind": "ngrc", "in": ["x"]}, {"name": "y", "kind": "svd", "in": ["f"], "width": 1, "alpha": 1e-12}]`,
		`"inputs": [{"name": "x", "width": 1}, {"name": "old", "width": 1}], "outputs": ["y"], "nodes": [
			{"name": "s", "kind": "extended_square", "in": ["x"]}, {"name": "f", "kind": "concatenate", "in": ["s", "old"]},
			{"name": "y", "kind": "svd", "in": ["f"], "width": 1}],
			"feedback": [{"from": "y", "to": "x", "delay": 1}, {"from": "y", "to": "old", "delay": 2}]`,
	} {
		model, err := decoded(t, keys).Fit(t.Context(), data.ColView(0))
		check(t, err)
		model, err = model.With(compile.Precision(backend.Float32))
		check(t, err)
		e, err := diagnose.Lyapunov(t.Context(), model, 1, diagnose.Steps(4000), diagnose.Transient(50))
		check(t, err)
		within(t, "the exponent", e.Value, system.HenonLyapunov, 0.02)
	}
}

// A loop of gain a and delay k has the exponent ln|a|/k.
func TestLyapunovOfLinearLoops(t *testing.T) {
	measure := func(gain string, opts ...diagnose.Option) (diagnose.Exponent, error) {
		model := decoded(t, `"scaling": "off", "inputs": [{"name": "x", "width": 1}, {"name": "d", "width": 1}], "outputs": ["y"],
			"nodes": [{"name": "f", "kind": "concatenate", "in": ["x", "d"]},
				{"name": "y", "kind": "ridge", "in": ["f"], "width": 1, "bias": false, "weights": [[`+gain+`], [1]]}],
			"feedback": [{"from": "y", "to": "x", "delay": 3}]`)
		return diagnose.Lyapunov(t.Context(), model, 0.5, append(opts, diagnose.From(compile.State{}), diagnose.Steps(330), diagnose.Transient(30))...)
	}
	rest, driven := diagnose.Drivers(compile.Data{"d": mat.NewDense(330, 1, nil)}), diagnose.Drivers(compile.Data{"d": noise(330)["u"]})
	for gain, want := range map[string]float64{"-0.5": math.Log(0.5), "1": 0, "1.5": math.Log(1.5)} {
		for _, drivers := range []diagnose.Option{rest, driven} {
			e, err := measure(gain, drivers)
			check(t, err)
			within(t, "the exponent for "+gain, e.Value, want/3/0.5, 1e-7)
		}
	}
	if e, err := measure("0", driven); err != nil || !math.IsInf(e.Value, -1) {
		t.Errorf("a loop that forgets at once gives %v and %v", e, err)
	}
	if _, err := measure("1e10", driven); !errors.As(err, new(*compile.DivergenceError)) {
		t.Errorf("a loop that overflows gives %v", err)
	}
	if _, err := measure("1"); err == nil || !strings.Contains(err.Error(), `driver "d" needs`) {
		t.Errorf("without its driver: %v", err)
	}
}
