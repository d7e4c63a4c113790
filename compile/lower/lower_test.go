package lower

import (
	"context"
	"errors"
	"fmt"
	"math"
	"runtime"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/backend/backendtest"
	"github.com/echodag/echodag/graph"
	"github.com/echodag/echodag/ops"
	"github.com/echodag/echodag/readout"
	"github.com/echodag/echodag/reservoir"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// deep returns a graph in which the cell a has two consumers: the cell b and the readout.
func deep(t *testing.T, dev backend.Device, given ...string) Config {
	g := graph.New()
	a := g.Add("a", reservoir.ESN(4, reservoir.Leak(0.5)), g.Input("u", 1))
	f := g.Add("f", ops.Concatenate(), a, g.Add("b", reservoir.ESN(3, reservoir.Bias(false)), a))
	g.Output(g.Add("y", readout.Ridge(1, readout.Weights(backend.Column([]float64{1, -2, 3, -1, 2, -3, 1}), nil)), f))
	check(t, g.Err())
	c := Config{Graph: g, Device: dev, Params: map[string]*Param{}, Given: given, Outputs: g.Outputs()}
	for _, n := range g.Nodes() {
		for _, p := range n.Step.Params {
			m, err := p.Init(g.Seed().Derive(n.Name))
			check(t, err)
			c.Params[ParamName(n.Name, p.Name)], err = NewParam(dev, c.Precision, m)
			check(t, err)
		}
	}
	return c
}

func TestCyclesBecomeScans(t *testing.T) {
	for want, given := range map[string][]string{
		`%0 = map[a](data u, weights a.feedback, weights a.bias)
%1 = scan[a](%0, weights a.recurrent, state a:state0)
%2 = map[b](%1, weights b.feedback)
%3 = scan[b](%2, weights b.recurrent, state b:state0)
%4 = map[f, y](%1, %3, weights y.weights, weights y.intercept)
`: {"u"},
		`%0 = scan[u, a, b, f, y](weights a.feedback, weights a.bias, weights a.recurrent, weights b.feedback, ` +
			`weights b.recurrent, weights y.weights, weights y.intercept, state u:queue, state a:state0, state b:state0)
`: nil,
	} {
		m, err := New(deep(t, new(backendtest.Reference), given...))
		check(t, err)
		if got := m.String(); got != want {
			t.Errorf("given %v, the graph is\n%s", given, got)
		}
	}
}

// sumOfSquares scores the output "y", and adds its value to *total.
func sumOfSquares(total *float64) Slopes {
	return func(results Arrays) (*Arrays, error) {
		y := results.Data["y"]
		*total += floats.Dot(y, y)
		return &Arrays{Data: map[string][]float64{"y": floats.ScaleTo(make([]float64, len(y)), 2, y)}}, nil
	}
}

func callOf(u ...float64) Call {
	return Call{Steps: len(u), Batch: 1, Data: map[string][]float64{"u": u}}
}

func TestGradientThroughAScanWithTwoConsumers(t *testing.T) {
	dev := new(backendtest.Reference)
	c := deep(t, dev, "u")
	live := dev.Live()
	g, err := NewAdjoint(c, Names{Params: []string{"a.recurrent", "b.bias"}})
	check(t, err)
	run := func() (loss float64, grads *Arrays) {
		for _, call := range []Call{callOf(1), callOf(0.3, -1, 0.5, 0.2, 0.9, -0.4)} { // the buffers have to grow
			loss = 0
			grads, err = g.Run(t.Context(), call, nil, sumOfSquares(&loss))
			check(t, err)
		}
		return loss, grads
	}
	if listing := g.String(); strings.Count(listing, "reverse scan") != 2 || strings.Contains(listing, "reverse map[a]") {
		t.Errorf("each scan, and nothing frozen, should have one backward op:\n%s", listing)
	}
	_, grads := run()
	if len(grads.Params) != 1 {
		t.Errorf("there are %d gradients, but b has no bias", len(grads.Params))
	}
	w := c.Params["a.recurrent"].Matrix
	for k, got := range slices.Clone(grads.Params["a.recurrent"]) {
		at := func(step float64) float64 {
			moved := *w
			moved.Values = slices.Clone(w.Values)
			moved.Values[k] += step
			p, err := NewParam(dev, c.Precision, &moved)
			check(t, err)
			defer p.Free()
			g.Bind(map[string]*Param{"a.recurrent": p})
			loss, _ := run()
			return loss
		}
		if want := (at(1e-6) - at(-1e-6)) / 2e-6; !(math.Abs(got-want) < 1e-7) || want == 0 {
			t.Errorf("weight %d has gradient %v, finite differences give %v", k, got, want)
		}
	}
	if g.Free(); dev.Live() != live {
		t.Errorf("%d resources are left", dev.Live()-live)
	}
	runtime.KeepAlive(c)
}

func TestFrozenCellsCostNoBackwardWork(t *testing.T) {
	g, err := NewAdjoint(deep(t, new(backendtest.Reference), "u"), Names{Params: []string{"y.weights"}})
	check(t, err)
	defer g.Free()
	if strings.Contains(g.String(), "reverse scan") || len(g.Varying()) > 0 {
		t.Errorf("the states %q vary in\n%v", g.Varying(), g)
	}
}

// The length is no part of a lowering, so compiling takes no longer for it.
func TestOneLoweringServesEveryLength(t *testing.T) {
	g, err := NewAdjoint(deep(t, new(backendtest.Reference), "u"), Names{Data: []string{"u"}})
	check(t, err)
	defer g.Free()
	nodes := len(g.machine.graph.AllNodes())
	for _, steps := range []int{1, 1000} {
		grads, err := g.Run(t.Context(), callOf(slices.Repeat([]float64{1}, steps)...), nil, sumOfSquares(new(float64)))
		check(t, err)
		if now := len(g.machine.graph.AllNodes()); now != nodes || len(grads.Data["u"]) != steps {
			t.Errorf("%d steps have %d gradients, from %d nodes in place of %d", steps, len(grads.Data["u"]), now, nodes)
		}
	}
}

// Gorgonia merges nodes whose 32-bit hashes agree, which would put the first
// input's data in place of the second's.
func TestInputsWithClashingHashesStayApart(t *testing.T) {
	hash := func(name string, id int) uint32 {
		label := gorgonia.WithName(fmt.Sprintf("%s #%d", dataLabel(name), id))
		return gorgonia.NewVector(gorgonia.NewGraph(), tensor.Float64, gorgonia.WithShape(1), label).Hashcode()
	}
	a, b := "a27308", "b80448"
	if hash(a, 1) != hash(b, 2) {
		t.Fatal("the names no longer clash; a pair that does is among any 200,000 of each")
	}
	g := graph.New()
	g.Output(g.Add("f", ops.Concatenate(), g.Input(a, 1), g.Input(b, 1)))
	dev := new(backendtest.Reference)
	m, err := New(Config{Graph: g, Device: dev, Given: []string{a, b}, Outputs: g.Outputs()})
	check(t, err)
	out, err := m.Run(t.Context(), Call{Steps: 1, Batch: 1, Data: map[string][]float64{a: {1}, b: {2}}, State: State{}})
	check(t, err)
	got := make([]float64, 2)
	check(t, dev.Download(got, out[0]))
	if !slices.Equal(got, []float64{1, 2}) {
		t.Errorf("got %v", got)
	}
}

// faulty is a device whose programs panic.
type faulty struct{ backendtest.Reference }

func (*faulty) Compile(backend.Precision, *backend.Program) (backend.Executable, error) {
	return panicking{}, nil
}

type panicking struct{}

func (panicking) Run(context.Context, backend.Call) error { panic("oops") }
func (panicking) Free()                                   {}

func TestFailuresInsideTheTapeMachineAreErrors(t *testing.T) {
	call := Call{Steps: 1, Batch: 1, State: State{}}
	m, err := New(deep(t, new(faulty)))
	check(t, err)
	if _, err := m.Run(t.Context(), call); err == nil || err.Error() != "panic: oops" {
		t.Errorf("a panicking op gave %v", err)
	}

	m, err = New(deep(t, new(backendtest.Reference)))
	check(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := m.Run(ctx, call); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled run gave %v", err)
	}
	_, err = m.Run(t.Context(), call)
	check(t, err)
}
