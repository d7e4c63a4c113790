package lower

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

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

// sumOfSquares is a Loss of one output.
func sumOfSquares(outputs [][]float64) (loss float64, grads [][]float64) {
	slope := make([]float64, len(outputs[0]))
	for i, y := range outputs[0] {
		loss, slope[i] = loss+y*y, 2*y
	}
	return loss, [][]float64{slope}
}

func TestGradientThroughAScanWithTwoConsumers(t *testing.T) {
	dev := new(backendtest.Reference)
	c := deep(t, dev, "u")
	run := func(c Config) (float64, []float64, string) {
		g, err := NewGradient(c, []string{"a.recurrent"})
		check(t, err)
		defer g.Free()
		var loss float64
		var grads map[string][]float64
		for _, u := range [][]float64{{1}, {0.3, -1, 0.5, 0.2, 0.9, -0.4}} { // the buffers have to grow
			state := State{}
			loss, grads, err = g.Run(t.Context(), Call{Steps: len(u), Batch: 1, Data: map[string][]float64{"u": u}, State: state}, sumOfSquares)
			check(t, err)
			state.Free()
		}
		return loss, grads["a.recurrent"], g.String()
	}
	live := dev.Live()
	_, grads, listing := run(c)
	if dev.Live() != live {
		t.Errorf("%d resources are left", dev.Live()-live)
	}
	if strings.Count(listing, "reverse scan") != 2 || strings.Contains(listing, "reverse map[a]") {
		t.Errorf("each scan, and nothing frozen, should have one backward op:\n%s", listing)
	}
	w := c.Params["a.recurrent"].Matrix
	for k, got := range grads {
		at := func(step float64) float64 {
			moved := *w
			moved.Values = slices.Clone(w.Values)
			moved.Values[k] += step
			var err error
			c.Params["a.recurrent"], err = NewParam(dev, c.Precision, &moved)
			check(t, err)
			loss, _, _ := run(c)
			return loss
		}
		if want := (at(1e-6) - at(-1e-6)) / 2e-6; !(math.Abs(got-want) < 1e-7) || want == 0 {
			t.Errorf("weight %d has gradient %v, finite differences give %v", k, got, want)
		}
	}
	if _, err := NewGradient(c, []string{"b.bias"}); err == nil || !strings.Contains(err.Error(), `no output depends on "b.bias"`) {
		t.Errorf("a gradient for an absent parameter: %v", err)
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
