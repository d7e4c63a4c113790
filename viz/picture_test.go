package viz

import (
	"bytes"
	"encoding/xml"
	"slices"
	"strings"
	"testing"

	"github.com/echodag/echodag/graph"
	"github.com/echodag/echodag/node"
)

// An item is a node or an edge of a parsed picture.
type item struct {
	Class string   `xml:"class,attr"`
	Text  []string `xml:"text"`
	Path  struct {
		Dashes string `xml:"stroke-dasharray,attr"`
	} `xml:"path"`
	Polygon struct {
		Points string `xml:"points,attr"`
	} `xml:"polygon"`
}

// words returns the item's lines joined by sep. Graphviz keeps a run of spaces
// by making them unbreakable.
func (it item) words(sep string) string {
	return strings.ReplaceAll(strings.Join(it.Text, sep), "\u00a0", " ")
}

func parse(t *testing.T, svg []byte) []item {
	t.Helper()
	var picture struct {
		Items []item `xml:"g>g"`
	}
	if err := xml.Unmarshal(svg, &picture); err != nil {
		t.Fatalf("%v in\n%s", err, svg)
	}
	return picture.Items
}

func svgOf(t *testing.T, g *graph.Graph) []byte {
	t.Helper()
	var b bytes.Buffer
	if err := SVG(&b, g); err != nil {
		t.Fatal(err)
	}
	return b.Bytes()
}

// pictures returns g as SVG draws it, and as Graphviz draws what DOT writes.
func pictures(t *testing.T, g *graph.Graph) map[string][]item {
	t.Helper()
	var dot bytes.Buffer
	if err := DOT(&dot, g); err != nil {
		t.Fatal(err)
	}
	redrawn, err := render(dot.Bytes(), svgFormat)
	if err != nil {
		t.Fatalf("%v in\n%s", err, &dot)
	}
	return map[string][]item{"SVG": parse(t, svgOf(t, g)), "DOT": parse(t, redrawn)}
}

// checkPicture wants exactly the given items, each as "class: line|line".
func checkPicture(t *testing.T, g *graph.Graph, want ...string) {
	t.Helper()
	slices.Sort(want)
	for format, items := range pictures(t, g) {
		var got []string
		for _, it := range items {
			got = append(got, it.Class+": "+strings.TrimSpace(it.words("|")))
			if dashed := it.Path.Dashes != ""; dashed != (it.Class == "edge feedback") {
				t.Errorf("%s: %s is dashed: %v", format, got[len(got)-1], dashed)
			}
		}
		if slices.Sort(got); !slices.Equal(got, want) {
			t.Errorf("%s shows\n%s\nwant\n%s", format, strings.Join(got, "\n"), strings.Join(want, "\n"))
		}
	}
}

// A plain is a user's kind that passes on its first source.
type plain string

func (k plain) Name() string { return string(k) }

func (plain) Step(_ *node.Builder, in []node.Value) ([]node.Value, error) { return in[:1], nil }

type described struct {
	plain
	settings []node.Setting
}

func (k described) Describe() []node.Setting { return k.settings }

type panicky struct{ node.Learner }

func (panicky) Name() string             { panic("no name") }
func (panicky) Supervised() bool         { panic("no answer") }
func (panicky) Describe() []node.Setting { panic("no settings") }

type lag struct{ plain }

func (lag) Step(b *node.Builder, in []node.Value) ([]node.Value, error) {
	return []node.Value{b.Delay(in[0], 1)}, nil
}

type split struct{ plain }

func (split) Step(b *node.Builder, in []node.Value) ([]node.Value, error) {
	return []node.Value{b.Gather(in[0], []int{0}), b.Gather(in[0], []int{1, 2})}, nil
}
