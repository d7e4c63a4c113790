package modeltest

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/backend"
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

// A spec is a random graph in a form that the oracle reads without the graph package.
type spec struct {
	width   map[string]int
	inputs  []string
	given   []string // the inputs that have data outside a forecast
	nodes   []nodeSpec
	outputs []string
	edges   []graph.Edge
	washout int
	scaled  bool
}

type role uint8

const (
	cell role = iota
	join
	head
	layer
	transform
)

type nodeSpec struct {
	name       string
	role       role
	in         []string
	bias       bool
	leak       []float64
	activation reservoir.Activation
	kind       node.Kind
	formula    formula // of a transform
}

const alpha = 20 // large, so that loops through readouts stay tame

// randomSpec draws a graph. Its seed also picks a transform, so that a run of
// seeds meets them all.
func randomSpec(rng *rand.Rand, seed uint64) *spec {
	s := &spec{width: map[string]int{}, washout: rng.IntN(6), scaled: rng.IntN(3) > 0}
	for i := range 1 + rng.IntN(3) {
		name := fmt.Sprint("u", i)
		s.inputs, s.width[name] = append(s.inputs, name), 1+rng.IntN(2)
	}
	names, read := slices.Clone(s.inputs), map[string]bool{}
	count := 3 + rng.IntN(6)
	special := 1 + rng.IntN(count-2)
	for i := range count {
		n := nodeSpec{name: fmt.Sprint("n", i), role: role(rng.IntN(4)), bias: rng.IntN(4) > 0}
		n.in = []string{names[len(names)-1-rng.IntN(min(2, len(names)))]}
		switch i {
		case 0:
			n.role, n.in = cell, s.inputs[:1:1]
		case count - 1:
			n.role = head
		case special:
			n.role = layer
		}
		for n.role < head && len(n.in) < 2+int(n.role) && rng.IntN(3) > 0 {
			n.in = append(n.in, names[rng.IntN(len(names))])
		}
		s.choose(rng, &n)
		for _, name := range n.in {
			read[name] = true
		}
		s.nodes, names = append(s.nodes, n), append(names, n.name)
		if i == special {
			after := s.transform(seed)
			s.nodes, names, read[n.name] = append(s.nodes, after), append(names, after.name), true
		}
	}
	last := names[len(names)-1]
	for _, name := range slices.Backward(names) {
		if !read[name] || rng.IntN(5) == 0 {
			s.outputs = append(s.outputs, name)
		}
	}
	s.edges, s.given = []graph.Edge{{From: last, To: "u0", Delay: 1}}, []string{"u0"}
	for _, input := range s.inputs[1:] {
		sources := slices.DeleteFunc(slices.Clone(names), func(n string) bool { return s.width[n] != s.width[input] })
		fed := rng.IntN(4) > 0
		if fed {
			s.edges = append(s.edges, graph.Edge{From: sources[rng.IntN(len(sources))], To: input, Delay: 1 + rng.IntN(3)})
		}
		if !fed || rng.IntN(3) == 0 {
			s.given = append(s.given, input)
		}
	}
	return s
}

// choose draws the settings of a node, whose role and sources are known.
func (s *spec) choose(rng *rand.Rand, n *nodeSpec) {
	switch n.role {
	case cell:
		units := []int{1, 2, 5, 19}[rng.IntN(4)]
		n.activation, n.leak = reservoir.Activation(rng.IntN(4)), []float64{1}
		if rng.IntN(3) > 0 {
			n.leak = make([]float64, []int{1, units}[rng.IntN(2)])
			for i := range n.leak {
				n.leak[i] = 0.2 + 0.8*rng.Float64()
			}
		}
		pattern := []topology.Topology{topology.Sparse(3), topology.Dense(), topology.ErdosRenyi(1)}[rng.IntN(2+min(units/19, 1))]
		s.width[n.name], n.kind = units, reservoir.ESN(units, reservoir.Radius(0.5), reservoir.Topology(pattern),
			reservoir.FeedbackInit(weights.Random().Scale(0.4)), reservoir.Leak(n.leak...),
			reservoir.Activate(n.activation), reservoir.Bias(n.bias), reservoir.Trainable(n.bias))
	case join:
		for _, name := range n.in {
			s.width[n.name] += s.width[name]
		}
		n.kind = ops.Concatenate()
	case layer:
		n.activation, s.width[n.name] = reservoir.Activation(rng.IntN(4)), 1+rng.IntN(3)
		n.kind = ops.Dense(s.width[n.name], n.activation, ops.Bias(n.bias))
	default:
		s.width[n.name] = s.width["u0"]
		n.kind = readout.Ridge(s.width[n.name], readout.Alpha(alpha), readout.Bias(n.bias), readout.Trainable(true),
			readout.Factorization(rng.IntN(2)))
	}
}

func (s *spec) graph() *graph.Graph {
	scaling := series.Unscaled
	if s.scaled {
		scaling = series.Standard
	}
	g, values := graph.New(graph.Washout(s.washout), graph.Scale(scaling)), map[string]graph.Value{}
	for _, name := range s.inputs {
		values[name] = g.Input(name, s.width[name])
	}
	for _, n := range s.nodes {
		var in []graph.Value
		for _, name := range n.in {
			in = append(in, values[name])
		}
		name, _, parted := strings.Cut(n.name, ".")
		if values[n.name] = g.Add(name, n.kind, in...); parted {
			values[n.name] = values[n.name].Part(1)
		}
	}
	for _, name := range s.outputs {
		g.Output(values[name])
	}
	for _, e := range s.edges {
		g.Feed(values[e.From], values[e.To], e.Delay)
	}
	return g
}

func (s *spec) heads() (names []string) {
	for _, n := range s.nodes {
		if n.role == head {
			names = append(names, n.name)
		}
	}
	return names
}

// data draws series whose scalings differ.
func (s *spec) data(rng *rand.Rand, names []string, rows int) compile.Data {
	d := compile.Data{}
	for i, name := range names {
		x := Noise(rng, rows, s.width[name])
		x.Apply(func(_, j int, v float64) float64 { return v*float64(1+(i+j)%3)/2 + float64(len(names)-i)/2 }, x)
		d[name] = x
	}
	return d
}

// fit fits the graph to a few random examples.
func (s *spec) fit(t *testing.T, rng *rand.Rand, opts ...compile.Option) (*compile.Model, []compile.Example) {
	var examples []compile.Example
	for range 1 + rng.IntN(3) {
		rows := 12 + 5*rng.IntN(2)
		examples = append(examples, compile.Example{Inputs: s.data(rng, s.given, rows), Targets: s.data(rng, s.heads(), rows)})
	}
	model, err := compile.Graph(s.graph(), opts...)
	Check(t, err)
	model, err = model.FitTargets(t.Context(), examples...)
	Check(t, err)
	return model, examples
}

// RandomGraphs compares the fits, runs and forecasts of random graphs with a
// plain loop, in both precisions.
func RandomGraphs(t *testing.T, dev backend.Device) {
	for seed := range seeds(100) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			rng := rand.New(rand.NewPCG(seed, 5))
			s, precision, tol := randomSpec(rng, seed), backend.Float64, 1e-11
			if seed%4 == 3 {
				precision, tol = backend.Float32, 1e-4
			}
			model, examples := s.fit(t, rng, compile.Device(dev), compile.Precision(precision))
			o := newOracle(s, model, examples)
			compare := func(what string, got compile.Results, want map[string]*mat.Dense) {
				for _, name := range s.outputs {
					Near(t, what+" of "+name, got[name], want[name], tol)
				}
			}

			inputs := s.data(rng, s.given, 1+rng.IntN(9))
			got, err := model.Run(t.Context(), inputs)
			Check(t, err)
			compare("the run", got, o.run(inputs))

			horizon, length := 1+rng.IntN(6), 1+rng.IntN(7)
			starts := make([]compile.Start, 4)
			for i := range starts {
				if starts[i].Future = s.data(rng, s.drivers(), horizon); i < 2 {
					starts[i].History = s.data(rng, s.given, length)
				}
			}
			forecasts, err := model.ForecastBatch(t.Context(), horizon, starts...)
			Check(t, err)
			for i, start := range starts {
				compare(fmt.Sprint("forecast ", i), forecasts[i], o.forecast(start, horizon))
			}
		})
	}
}

func (s *spec) edgeTo(input string) (graph.Edge, bool) {
	i := slices.IndexFunc(s.edges, func(e graph.Edge) bool { return e.To == input })
	return s.edges[max(i, 0)], i >= 0
}

func (s *spec) drivers() []string {
	return slices.DeleteFunc(slices.Clone(s.inputs), func(name string) bool {
		_, fed := s.edgeTo(name)
		return fed
	})
}
