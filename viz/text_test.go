package viz

import (
	"fmt"
	"strings"
	"testing"

	"github.com/echodag/echodag/graph"
	"github.com/echodag/echodag/node"
)

// named returns a graph with one node that has name for its name, its kind and
// its setting.
func named(name string) *graph.Graph {
	g := graph.New()
	kind := described{plain(name), []node.Setting{{Name: name, Value: name}}}
	g.Output(g.Add(name, kind, g.Input("the input", 1)))
	return g
}

func transformOf(t *testing.T, items []item) item {
	t.Helper()
	for _, it := range items {
		if it.Class == "node transform" {
			return it
		}
	}
	t.Fatal("the node is missing")
	return item{}
}

func TestNamesStayText(t *testing.T) {
	shown := map[string]string{
		"a\nb\r\t":                             `a\nb\r\t`,
		"\x00\x1b\x7f":                         `\x00\x1b\x7f`,
		"\u202e\u2028\ufffe\U0010ffff":         `\u202e\u2028\ufffe\U0010ffff`,
		"<" + strings.Repeat("é", 1<<16) + ">": "<" + strings.Repeat("é", 59) + "…" + strings.Repeat("é", 58) + ">",
	}
	for _, name := range []string{
		"<b></b>", "</td><script>alert(1)</script>", "<!-- a -->", "<title>a</title>", "]]>", "<", ">",
		`"`, `'`, `"]; a -> b [label="`, "{a|b}", "node", "n1", "%s%d", "// a", "#", "a--b",
		`\`, `\\`, `a\`, `\N \G \E \T \H \L`, `\n\l\r`, strings.Repeat(`\N`, 50),
		"&", "&amp;", "&lt;", "&#65;", "&#x41;", "&alpha;", "&nosuch;", "a&b;", "&#0;",
		" ", " a  b ", `"Helvetica,sans-Serif"`,
		"貯水池", "резервуар", "می\u200cشود", "e\u0301", "😀", strings.Repeat("long_name ", 12),
	} {
		shown[name] = name
	}
	for name, text := range shown {
		for format, items := range pictures(t, named(name)) {
			if got, want := transformOf(t, items).words(""), text+text+"width1"+text+text; got != want {
				t.Errorf("%s shows %.40q as %q, want %q", format, name, got, want)
			}
		}
	}
}

func TestBoxesFitTheirText(t *testing.T) {
	// The widths of one character in common bold fonts, in ems.
	for char, em := range map[string]float64{"W": 0.95, "池": 1, "Ш": 1, "😀": 1} {
		g := graph.New()
		g.Output(g.Add(strings.Repeat(char, 100), plain("k"), g.Input("u", 1)))
		it := transformOf(t, parse(t, svgOf(t, g)))
		var left, right, y float64
		if _, err := fmt.Sscanf(it.Polygon.Points, "%f,%f %f", &right, &y, &left); err != nil {
			t.Fatal(err)
		}
		line := float64(strings.Count(it.Text[0], char)) * em * nameFont.size
		if box := right - left; box < line || box > 250 {
			t.Errorf("a line of %s is %.0f points wide, and its box %.0f", char, line, box)
		}
	}
}
