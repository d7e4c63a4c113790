package diagnose_test

import (
	"context"
	"math"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/compile"
	"github.com/echodag/echodag/compile/diagnose"
	"github.com/echodag/echodag/graph"
	"github.com/echodag/echodag/graph/preset"
	"github.com/echodag/echodag/internal/modeltest"
	"github.com/echodag/echodag/node"
	"github.com/echodag/echodag/ops"
	"github.com/echodag/echodag/reservoir"
)

var check = modeltest.Check

func compiled(t *testing.T, g *graph.Graph) *compile.Model {
	t.Helper()
	model, err := compile.Graph(g)
	check(t, err)
	return model
}

// lone has the node "h" on the input "u", of width 1.
func lone(t *testing.T, kind node.Kind) *compile.Model {
	t.Helper()
	g := graph.New()
	g.Output(g.Add("h", kind, g.Input("u", 1)))
	return compiled(t, g)
}

func within(t *testing.T, what string, got, want, tol float64) {
	t.Helper()
	if !(math.Abs(got-want) <= tol) {
		t.Errorf("%s is %v, want %v within %v", what, got, want, tol)
	}
}

func TestRefusals(t *testing.T) {
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	cell, wide, stateless := lone(t, reservoir.ESN(1)), lone(t, reservoir.ESN(3)), lone(t, ops.Pad(1))
	unfitted, batch := compiled(t, preset.Classic(1, 5)), []compile.Data{{"u": mat.NewDense(5, 1, nil)}}
	zero := diagnose.From(compile.State{})
	memory := func(m *compile.Model, opt diagnose.Option) error {
		_, err := diagnose.MemoryCapacity(t.Context(), m, opt)
		return err
	}
	echo := func(m *compile.Model, batch []compile.Data, opt diagnose.Option) error {
		_, err := diagnose.EchoStateIndex(t.Context(), m, batch, opt)
		return err
	}
	lyapunov := func(ctx context.Context, m *compile.Model, dt float64, opt diagnose.Option) error {
		_, err := diagnose.Lyapunov(ctx, m, dt, opt)
		return err
	}
	for want, err := range map[string]error{
		"the model is nil":                  memory(nil, diagnose.Option{}),
		"capacity: it has no option Window": memory(cell, diagnose.Window(1)),
		"delays must":                       memory(cell, diagnose.Delays(0)),
		"share must":                        memory(cell, diagnose.HeldOut(1)),
		"use more steps":                    memory(cell, diagnose.Steps(205)),
		"limit":                             memory(cell, diagnose.Steps(1<<40)),
		"alpha":                             memory(cell, diagnose.Alpha(-1)),
		`no value named "k"`:                memory(cell, diagnose.Of("k")),
		"capacity: the graph has no cell":   memory(stateless, diagnose.Option{}),
		"index: the graph has no cell":      echo(stateless, batch, diagnose.Option{}),
		"batch is empty":                    echo(cell, nil, diagnose.Option{}),
		`no input named "x"`:                echo(cell, []compile.Data{{"x": batch[0]["u"]}}, diagnose.Option{}),
		"leaves none of its 5 rows":         echo(cell, batch, diagnose.Transient(5)),
		"transient must":                    echo(cell, batch, diagnose.Transient(-1)),
		"window must":                       echo(cell, batch, diagnose.Window(0)),
		"iterations must":                   echo(cell, batch, diagnose.Iterations(0)),
		"no closed loop":                    lyapunov(t.Context(), wide, 1, zero),
		"dt must":                           lyapunov(t.Context(), cell, 0, zero),
		"must leave more than 10":           lyapunov(t.Context(), cell, 1, diagnose.Steps(1000)),
		"not fitted":                        lyapunov(t.Context(), unfitted, 1, diagnose.Option{}),
		`"u" is not a driver`:               lyapunov(t.Context(), cell, 1, diagnose.Drivers(batch[0])),
		"canceled":                          lyapunov(cancelled, cell, 1, zero),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
