package main

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/node"
	"github.com/echodag/echodag/series"
	"github.com/echodag/echodag/series/system"
)

func TestGenerate(t *testing.T) {
	inFolder(t, nil)
	want, err := system.Lorenz(50, system.Seed(3))
	if err != nil {
		t.Fatal(err)
	}
	const line = "generate lorenz --steps 50 --seed 3"
	if out := succeed(t, line+" -o x.csv") + succeed(t, line+" -o x.npy"); out != "" {
		t.Errorf("with -o, standard output has %q", out)
	}
	for start, content := range map[string]string{"x,y,z\n": succeed(t, line), "x,y": readFile(t, "x.csv"), "\x93NUMPY": readFile(t, "x.npy")} {
		if !strings.HasPrefix(content, start) || !mat.Equal(parse(t, content).Values, want) {
			t.Errorf("want the generator's bits after %q, got %.60q", start, content)
		}
	}
}

func TestDraw(t *testing.T) {
	// The names mislead, since only content counts.
	inFolder(t, map[string]string{"graph.safetensors": plainGraph, "data.csv": csvOf("a", 0, 50, sine)})
	succeed(t, "fit data.csv --graph graph.safetensors -o model.json")
	succeed(t, "draw graph.safetensors -o g.svg")
	succeed(t, "draw model.json -o m.SVG")
	succeed(t, "draw model.json -o m.dot")
	svg := readFile(t, "g.svg")
	wantParts(t, svg, "<svg", "ridge")
	if readFile(t, "m.SVG") != svg || try(t, "draw - -o -", plainGraph).stdout != svg {
		t.Error("the pictures of one graph differ")
	}
	wantParts(t, readFile(t, "m.dot"), "digraph")
}

type inspection struct {
	Fitted     bool
	Precision  string
	Columns    map[string][]string
	Parameters map[string][]int
	Reports    map[string]node.Report
	Graph      struct{ Seed, Washout int }
}

func inspectJSON(t *testing.T, file string) (s inspection) {
	t.Helper()
	if err := json.Unmarshal([]byte(succeed(t, "inspect --json "+file)), &s); err != nil {
		t.Fatal(err)
	}
	return s
}

func TestInspect(t *testing.T) {
	inFolder(t, map[string]string{"g.json": plainGraph, "cell.json": cellGraph, "data.csv": csvOf("sales", 0, 50, sine)})
	succeed(t, "fit data.csv --graph g.json --precision float32 -o m")
	wantParts(t, succeed(t, "inspect m"), "Fitted model in float32", "washout 20", "sales", "units 30", "y → u", "30 × 30", "cholesky")
	wantParts(t, succeed(t, "inspect g.json"), "Graph: seed 0", "y.weights")
	wantParts(t, succeed(t, "inspect m --lowered"), "Run\n", "scan[h]", "Forecast\n")
	wantParts(t, succeed(t, "inspect cell.json --lowered"), "scan[h]")

	s := inspectJSON(t, "m")
	if !s.Fitted || s.Precision != "float32" || s.Reports["y"].Solver != "cholesky" || !slices.Equal(s.Columns["y"], []string{"sales"}) ||
		!slices.Equal(s.Parameters["y.weights"], []int{30, 1}) || !slices.Equal(s.Parameters["h.bias"], []int{30}) {
		t.Errorf("the model: %+v", s)
	}
	if s := inspectJSON(t, "g.json"); s.Fitted || s.Reports == nil || len(s.Reports) > 0 {
		t.Errorf("the graph: %+v", s)
	}
}

func TestTextStaysText(t *testing.T) {
	const name = "a\x1b[2J\u009b\u202e\a"
	inFolder(t, map[string]string{"g.json": plainGraph, "data.csv": csvOf(name, 0, 50, sine)})
	succeed(t, "fit data.csv --graph g.json -o m")
	shown := printableTable(&series.Table{Names: []string{name}, Time: &series.Times{Name: name, Labels: []string{name}}})
	for _, text := range []string{
		succeed(t, "inspect m"), succeed(t, "inspect m --json"), try(t, "inspect "+name, "").stderr,
		shown.Names[0], shown.Time.Name, shown.Time.Labels[0],
	} {
		wantParts(t, text, `a\u001b[2J\u009b\u202e\u0007`)
	}
	if got := inspectJSON(t, "m").Columns["u"][0]; got != name {
		t.Errorf("JSON has the name %q", got)
	}
	wantHeader(t, succeed(t, "run data.csv --model m"), name) // a pipe gets the name itself
}

func TestInspectWritesToAFile(t *testing.T) {
	inFolder(t, map[string]string{"graph.json": plainGraph})
	succeed(t, "inspect graph.json --json -o about.json")
	if got, want := readFile(t, "about.json"), succeed(t, "inspect graph.json --json"); got != want {
		t.Errorf("the file has\n%s, want\n%s", got, want)
	}
	for _, line := range []string{"inspect graph.json -o text.json", "inspect graph.json --json -o graph.json"} {
		if o := try(t, line, ""); o.code != exitUsage {
			t.Errorf("%s: exit %d", line, o.code)
		}
	}
}
