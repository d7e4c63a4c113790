package graph_test

import (
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/echodag/echodag/graph"
	"github.com/echodag/echodag/node"
	"github.com/echodag/echodag/ops"
	"github.com/echodag/echodag/readout"
	"github.com/echodag/echodag/reservoir"
	"github.com/echodag/echodag/series"
)

// halves is a user's kind with two outputs.
type halves struct {
	Swap bool `json:"swap"`
}

func (halves) Name() string { return "halves" }

func (h halves) Step(b *node.Builder, in []node.Value) ([]node.Value, error) {
	if in[0].Width() != 3 {
		return nil, errors.New("it needs width 3")
	}
	out := []node.Value{b.Gather(in[0], []int{0}), b.Gather(in[0], []int{1, 2})}
	if h.Swap {
		slices.Reverse(out)
	}
	return out, nil
}

func TestWidthsFollowTheWiring(t *testing.T) {
	g := graph.New()
	u := g.Input("u", 3)
	p := g.Add("p", halves{}, u)
	h := g.Add("h", reservoir.ESN(7), p.Part(0), p.Part(1))
	f := g.Add("f", ops.Concatenate(), u, h, p.Part(1))
	g.Output(g.Add("y", readout.Ridge(3), f), f)
	if err := g.Err(); err != nil {
		t.Fatal(err)
	}
	if got := []int{p.Part(0).Width(), p.Part(1).Width(), h.Width(), f.Width()}; !slices.Equal(got, []int{1, 2, 7, 12}) {
		t.Errorf("the widths are %v", got)
	}
	if got := g.Feedback(); !slices.Equal(got, []graph.Edge{{From: "y", To: "u", Delay: 1}}) || !g.NeedsData("u") {
		t.Errorf("the default feedback is %v", got)
	}
	if g.Scaling() != series.Standard || g.Washout() != 100 {
		t.Errorf("the defaults are scaling %v and washout %d", g.Scaling(), g.Washout())
	}
}

func TestWiringErrorsNameTheCauseAndTheLine(t *testing.T) {
	cell := reservoir.ESN(4)
	for want, wire := range map[string]func(g *graph.Graph, u graph.Value){
		`the name "u" is used twice`: func(g *graph.Graph, u graph.Value) { g.Add("u", cell, u) },
		`the name "p.1" is used twice`: func(g *graph.Graph, u graph.Value) {
			g.Input("p.1", 1)
			g.Add("p", halves{}, u)
		},
		`the name "" is empty`:                func(g *graph.Graph, u graph.Value) { g.Add("", cell, u) },
		`input "v": width 0 is outside`:       func(g *graph.Graph, _ graph.Value) { g.Input("v", 0) },
		`node "h": the kind is nil`:           func(g *graph.Graph, u graph.Value) { g.Add("h", nil, u) },
		`node "p": panic: runtime error`:      func(g *graph.Graph, _ graph.Value) { g.Add("p", halves{}) },
		`node "p" has several outputs`:        func(g *graph.Graph, u graph.Value) { g.Output(g.Add("p", halves{}, u)) },
		`no input or node named "u.1"`:        func(g *graph.Graph, u graph.Value) { g.Add("h", cell, u.Part(1)) },
		`does not belong to this graph`:       func(g *graph.Graph, _ graph.Value) { g.Output(graph.New().Input("u", 3)) },
		`"u" is an output twice`:              func(g *graph.Graph, u graph.Value) { g.Output(u, u) },
		`"h" has width 4 but "u" has width 3`: func(g *graph.Graph, u graph.Value) { g.Feed(g.Add("h", cell, u), u, 1) },
		`"h" is not an input`:                 func(g *graph.Graph, u graph.Value) { g.Feed(u, g.Add("h", cell, u), 1) },
		`delay 1073741824 is outside`:         func(g *graph.Graph, u graph.Value) { g.Feed(u, u, 1<<30) },
		`a graph has at most 4096 nodes`: func(g *graph.Graph, u graph.Value) {
			for i := range graph.MaxNodes + 1 {
				g.Add(strconv.Itoa(i), ops.Concatenate(), u)
			}
		},
		`delay 0 is outside`:                    func(g *graph.Graph, u graph.Value) { g.Feed(u, u, 0) },
		`"u" already has a feedback edge`:       func(g *graph.Graph, u graph.Value) { g.Feed(u, u, 1); g.Feed(u, u, 2) },
		`node "f": there is no source to conca`: func(g *graph.Graph, _ graph.Value) { g.Add("f", ops.Concatenate()) },
	} {
		g := graph.New()
		u := g.Input("u", 3)
		wire(g, u)
		g.Add("later", nil, graph.Value{}) // only the first error is kept
		err := g.Err()
		if err == nil || !strings.Contains(err.Error(), want) || !regexp.MustCompile(`^graph_test.go:\d+: `).MatchString(err.Error()) {
			t.Errorf("got %v, want this file's line and %s", err, want)
		}
	}
	for want, g := range map[string]*graph.Graph{
		"washout -1 is negative": graph.New(graph.Washout(-1)),
		"unknown scaling 9":      graph.New(graph.Scale(9)),
		"has no input":           new(graph.Graph),
		"is nil":                 nil,
	} {
		if err := g.Err(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestCloneIsApart(t *testing.T) {
	g := graph.New()
	u := g.Input("u", 1)
	g.Output(u)
	c := g.Clone()
	g.Output(g.Add("h", reservoir.ESN(2), u))
	c.Input("h", 5)
	if c.Err() != nil || len(c.Nodes()) != 0 || len(c.Outputs()) != 1 || len(g.Inputs()) != 1 || g.Width("h") != 2 {
		t.Errorf("the clone has %v and %v; the original %v", c.Nodes(), c.Outputs(), g.Inputs())
	}
}

func TestTheOnlyPartGoesByEitherName(t *testing.T) {
	g := graph.New()
	if part := g.Add("p", ops.Partition(1, 0), g.Input("u", 2)).Part(0); part.Name() != "p" || part.Width() != 2 {
		t.Errorf("part 0 is %q, of width %d", part.Name(), part.Width())
	}
	g, err := graph.Decode(strings.NewReader(`{"inputs": [{"name": "u", "width": 2}], "outputs": ["p.0", "q"],
		"nodes": [{"name": "q", "kind": "pad", "in": ["p.0"]}, {"name": "p", "kind": "partition", "in": ["u"], "parts": 1}]}`), ops.Kinds())
	if err != nil || g.Outputs()[0] != "p" || g.Width("q") != 3 {
		t.Errorf("got %v", err)
	}
}
