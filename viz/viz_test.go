package viz

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/echodag/echodag/graph"
	"github.com/echodag/echodag/node"
	"github.com/echodag/echodag/ops"
	"github.com/echodag/echodag/readout"
	"github.com/echodag/echodag/reservoir"
)

var formats = map[string]func(io.Writer, *graph.Graph) error{"SVG": SVG, "DOT": DOT}

func twoReservoirs() *graph.Graph {
	g := graph.New()
	u := g.Input("u", 3)
	fast := g.Add("fast", reservoir.ESN(300), u)
	slow := g.Add("slow", reservoir.ESN(200, reservoir.Leak(0.2)), u)
	g.Output(g.Add("next", readout.Ridge(3), g.Add("both", ops.Concatenate(), u, fast, slow)))
	return g
}

func TestBuiltInKinds(t *testing.T) {
	var got string
	for _, it := range parse(t, svgOf(t, twoReservoirs())) {
		got += it.Class + ": " + strings.TrimSpace(it.words("|")) + "\n"
	}
	for _, want := range []string{
		"node cell: slow|esn cell|units|200|",
		"|leak|0.2|",
		"node transform: both|concatenate|width|503|order|u, fast, slow\n",
		"node readout: next|ridge readout|width|3|",
		"edge: 503\n",
		"edge feedback: 3 (delay 1)\n",
	} {
		if !strings.Contains(got, want) {
			t.Errorf("%q is missing from\n%s", want, got)
		}
	}
}

func TestWiring(t *testing.T) {
	g := graph.New()
	u, d, e := g.Input("u", 3), g.Input("d", 2), g.Input("e", 4)
	p := g.Add("p", split{"split"}, u)
	h := g.Add("h", lag{"lag"}, p.Part(0), p.Part(1))
	m := g.Add("m", lag{"lag"}, u, d, u)
	g.Share("twin", p, m)
	g.Output(h, p.Part(1))
	g.Feed(m, u, 2)
	g.Feed(p.Part(1), d, 7)
	g.Feed(e, e, 1)
	checkPicture(t, g,
		"node input: u|input", "node input: d|input", "node input: e|input",
		"node transform: p|split|parts|2", "edge: 3",
		"node cell: h|lag cell|width|1", "edge: 1 (part 0)", "edge: 2 (part 1, driver)",
		"node cell: m|lag cell|width|3|order|u, d, u", "edge: 3", "edge: 2", "edge: 3",
		"node transform: twin|split|parts|2|shares|p", "edge: 3",
		"node output: output 0", "edge: 1", "node output: output 1", "edge: 2 (part 1)",
		"edge feedback: 3 (delay 2)", "edge feedback: 2 (part 1, delay 7)", "edge feedback: 4 (delay 1)")
}

func TestArrows(t *testing.T) {
	// The inputs are numbered first, then the nodes, then the outputs.
	want := []string{"n1 -> n2", "n1 -> n3", "n1 -> n4", "n2 -> n4", "n3 -> n4", "n4 -> n5", "n5 -> n6", "n1 -> n5 back"}
	var got []string
	for line := range strings.Lines(string(source(twoReservoirs()))) {
		if ends, attributes, _ := strings.Cut(line, " ["); strings.Contains(ends, "->") {
			if strings.Contains(attributes, "dir=back") {
				ends += " back"
			}
			got = append(got, ends)
		}
	}
	if !slices.Equal(got, want) {
		t.Errorf("the edges are %q, want %q", got, want)
	}
}

func TestUsersKinds(t *testing.T) {
	many := slices.Repeat([]node.Setting{{Name: "k", Value: "v"}}, 1000)
	g := graph.New()
	v := g.Add("a", panicky{readout.Ridge(1).(node.Learner)}, g.Input("u", 2))
	v = g.Add("b", described{"", []node.Setting{{}, {Name: "<&>", Value: "\xff\x01"}}}, v)
	g.Output(g.Add("c", described{"long", many}, v))
	checkPicture(t, g,
		"node input: u|input", "edge: 2",
		"node transform: a|width|1", "edge: 1",
		"node transform: b|width|1|<&>|\ufffd\\x01", "edge: 1",
		"node transform: c|long|width|1|"+strings.Repeat("k|v|", maxSettings)+"…", "edge: 1",
		"node output: output")
	if slices.ContainsFunc(many, func(s node.Setting) bool { return s.Name != "k" }) {
		t.Error("drawing changed the kind's settings")
	}
}

func TestSVGStandsAlone(t *testing.T) {
	svg := string(svgOf(t, twoReservoirs()))
	for text, want := range map[string]bool{`<polygon fill="white"`: true, ",Arial,": true, "DOCTYPE": false, "<title>": false} {
		if strings.Contains(svg, text) != want {
			t.Errorf("the picture has %q: %v", text, !want)
		}
	}
}

func TestSameBytesFromManyGoroutines(t *testing.T) {
	g := twoReservoirs()
	var wg sync.WaitGroup
	for name, write := range formats {
		var want bytes.Buffer
		if err := write(&want, g); err != nil {
			t.Fatal(err)
		}
		for range 8 {
			wg.Go(func() {
				var got bytes.Buffer
				if err := write(&got, g); err != nil || !bytes.Equal(got.Bytes(), want.Bytes()) {
					t.Errorf("%s differs; error %v", name, err)
				}
			})
		}
	}
	wg.Wait()
}

// grid returns a graph of the given numbers of layers and of nodes in each,
// whose nodes also read the input if skip is set.
func grid(layers, width int, skip bool) *graph.Graph {
	g := graph.New()
	u := g.Input("u", 1)
	var v graph.Value
	for column := range width {
		v = u
		for layer := range layers {
			in := []graph.Value{v}
			if skip {
				in = append(in, u)
			}
			v = g.Add(fmt.Sprint(layer, column), plain("k"), in...)
		}
	}
	g.Output(v)
	return g
}

func TestRefusals(t *testing.T) {
	twice := twoReservoirs()
	twice.Input("u", 1)
	stacked := graph.New()
	v := stacked.Input("u", 1)
	stacked.Output(v)
	for i := range 100 {
		next := stacked.Input(fmt.Sprint(i), 1)
		stacked.Feed(v, next, 1)
		v = next
	}
	for want, g := range map[string]*graph.Graph{
		"is nil":                            nil,
		"no input":                          graph.New(),
		"used twice":                        twice,
		"501 inputs and nodes, and":         grid(1, 500, false),
		"71 inputs and nodes in 71 layers":  grid(70, 1, false),
		"101 inputs and nodes in 101 layer": stacked,
		"edges span 1033 layers":            grid(43, 1, true),
	} {
		for name, write := range formats {
			var b bytes.Buffer
			if err := write(&b, g); err == nil || !strings.Contains(err.Error(), want) || b.Len() > 0 {
				t.Errorf("%s wrote %d bytes with error %v, want none and %q", name, b.Len(), err, want)
			}
		}
	}
}

func TestLargestGraphs(t *testing.T) {
	before := svgOf(t, twoReservoirs())
	for _, g := range []*graph.Graph{grid(69, 1, false), grid(1, 499, false)} {
		// Each node has one edge; the input and the output have one each too.
		if got, want := len(parse(t, svgOf(t, g))), 2*len(g.Nodes())+4; got != want {
			t.Errorf("the picture has %d items, want %d", got, want)
		}
	}
	if !bytes.Equal(svgOf(t, twoReservoirs()), before) {
		t.Error("a large graph spoiled the next picture")
	}
}

func TestFailingWriter(t *testing.T) {
	r, w := io.Pipe()
	full := errors.New("the disk is full")
	r.CloseWithError(full)
	for name, write := range formats {
		if err := write(w, twoReservoirs()); !errors.Is(err, full) {
			t.Errorf("%s returned %v", name, err)
		}
	}
}

func TestGraphvizFailure(t *testing.T) {
	before := svgOf(t, twoReservoirs())
	if out, err := render([]byte("digraph {"), svgFormat); err == nil {
		t.Errorf("bad source gave %q", out)
	}
	if out, err := render(source(twoReservoirs()), format{"png", "\x89PNG", ""}); err == nil {
		t.Errorf("a format that is not loaded gave %d bytes", len(out))
	}
	if !bytes.Equal(svgOf(t, twoReservoirs()), before) {
		t.Error("a failure spoiled the next picture")
	}
}

func TestEngineIsKept(t *testing.T) {
	svgOf(t, twoReservoirs())
	first := engine.context
	if svgOf(t, twoReservoirs()); engine.context != first {
		t.Error("each picture leaks a context")
	}
}

func TestContextsAreMadeInUsedMemory(t *testing.T) {
	want := svgOf(t, twoReservoirs())
	for i := range 20 {
		engine.context = nil
		if !bytes.Equal(svgOf(t, twoReservoirs()), want) {
			t.Fatalf("context %d draws another picture", i)
		}
	}
}
