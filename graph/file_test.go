package graph_test

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/echodag/echodag"
	"github.com/echodag/echodag/graph"
)

const sample = `{"format": 1, "seed": -7, "washout": 0, "scaling": "minmax",
 "inputs": [{"name": "u", "width": 3}, {"name": "v", "width": 2}],
 "nodes": [
  {"name": "y", "kind": "ridge", "in": ["f"], "width": 3, "alpha": 0, "solver": "lu"},
  {"name": "f", "kind": "concatenate", "in": ["p.0", "h", "z"]},
  {"name": "z", "kind": "ridge", "in": ["v"], "width": 2, "weights": [[1, 2], [3, 4]], "intercept": [5, 6]},
  {"name": "h", "kind": "esn", "in": ["u", "v"], "units": 2, "leak": [0.5, 1], "bias_scale": 0, "seed": 0,
   "spectral_radius": "off", "activation": "relu", "topology": {"kind": "erdos_renyi", "loops": false, "seed": 4},
   "feedback_init": {"kind": "uniform", "scaling": 0.2}, "driver_init": {"kind": "matrix", "values": [[1, 0], [0, 1]]}},
  {"name": "p", "kind": "halves", "in": ["u"], "swap": true}],
 "outputs": ["y", "p.1"],
 "feedback": [{"from": "y", "to": "u"}, {"from": "z", "to": "v", "delay": 3}]}`

const canonical = `{"format":1,"seed":-7,"washout":0,"scaling":"minmax",` +
	`"inputs":[{"name":"u","width":3},{"name":"v","width":2}],"nodes":[` +
	`{"name":"y","in":["f"],"kind":"ridge","width":3,"bias":true,"alpha":0,"solver":"lu"},` +
	`{"name":"f","in":["p.0","h","z"],"kind":"concatenate"},` +
	`{"name":"z","in":["v"],"kind":"ridge","width":2,"bias":true,"weights":[[1,2],[3,4]],"intercept":[5,6],` +
	`"alpha":0.000001,"solver":"cholesky"},` +
	`{"name":"h","in":["u","v"],"kind":"esn","units":2,"spectral_radius":"off","leak":[0.5,1],"activation":"relu",` +
	`"bias":true,"bias_scale":0,"seed":0,"topology":{"seed":4,"kind":"erdos_renyi","p":0.1,"directed":true,"loops":false},` +
	`"feedback_init":{"scaling":0.2,"kind":"uniform","low":-1,"high":1},"driver_init":{"kind":"matrix","values":[[1,0],[0,1]]}},` +
	`{"name":"p","in":["u"],"kind":"halves","swap":true}],"outputs":["y","p.1"],` +
	`"feedback":[{"from":"y","to":"u","delay":1},{"from":"z","to":"v","delay":3}]}`

func decode(text string) (*graph.Graph, error) {
	return graph.Decode(strings.NewReader(text), append(echodag.Kinds(), halves{}))
}

func TestFileKeepsEverySetting(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(sample)
	if err != nil {
		t.Fatal(err)
	}
	pointed := strings.NewReplacer(`"units": 2`, `"units": 2.0`, `"delay": 3`, `"delay": 3.00`, "0.5", "0.50", "0.2", "2.0e-1").Replace(sample)
	for _, text := range []string{sample, canonical, pointed, "\ufeff" + strings.ReplaceAll(sample, "\n", "\r\n"), utf16} {
		g, err := decode(text)
		if err != nil {
			t.Fatal(err)
		}
		if got, err := g.MarshalJSON(); string(got) != canonical {
			t.Fatalf("got %s, %v", got, err)
		}
		var order []string
		for _, n := range g.Sorted() {
			order = append(order, n.Name)
		}
		if !slices.Equal(order, []string{"p", "h", "z", "f", "y"}) || !slices.Equal(g.Readouts(), []string{"y", "z"}) {
			t.Errorf("the order is %v, with the readouts %v", order, g.Readouts())
		}
	}
}

func TestFileErrors(t *testing.T) {
	for _, c := range [][3]string{
		{`"format": 1`, `"format": 2, "novelty": 1`, "has format 2"},
		{`"washout"`, `"wash_out"`, `unknown key "wash_out"`},
		{`"washout": 0`, `"washout": -2`, "washout -2 is negative"},
		{`"minmax"`, `"zscore"`, `unknown scaling "zscore"; choose from standard,`},
		{`"units": 2`, `"unit": 2`, `node "h": kind "esn": unknown key "unit"`},
		{`"units": 2`, `"units": 2.5`, `node "h": kind "esn": "units": found number 2.5 where a whole number belongs`},
		{`"units": 2`, `"units": "2"`, `"units": found string where a whole number belongs`},
		{`"units": 2`, `"units": 2, "Units": 3`, `line 7: the key "Units" is given twice`},
		{`"units": 2`, `"units": 2,`, `line 7: invalid character ','`},
		{`[3, 4]`, `[3, null]`, `line 6: null is not a value`},
		{`[3, 4]`, `[3, 1e999]`, `where a finite number belongs`},
		{`"loops"`, `"links"`, `node "h": kind "esn": topology: kind "erdos_renyi": unknown key "links"`},
		{`"leak": [0.5, 1]`, `"leak": "0.5"`, `leak must be a number or a list`},
		{`"off"`, `"of"`, `spectral_radius must be a number or "off"`},
		{`"relu"`, `"gelu"`, `node "h": kind "esn": unknown activation "gelu"`},
		{`"kind": "concatenate"`, `"kind": "concat"`, `node "f": unknown kind "concat"; choose from esn,`},
		{`"kind": "concatenate",`, ``, `node "f": no kind is given`},
		{`"name": "f",`, ``, `node number 2 has no "name"`},
		{`"name": "f"`, `"name": "y"`, `the name "y" is used twice`},
		{`"name": "f"`, `"name": "v"`, `the name "v" is used twice`},
		{`"in": ["v"]`, `"in": ["y"]`, `the nodes ["y" "f" "z"] form a cycle`},
		{`"in": ["u"]`, `"in": ["p.0"]`, `the nodes ["p"] form a cycle`},
		{`"in": ["v"]`, `"in": ["w"]`, `node "z": there is no input or node named "w"`},
		{`"in": ["v"]`, `"in": "v"`, `node "z": "in": found string where a list belongs`},
		{`"in": ["v"]`, `"in": ["u"]`, `node "z": weights, for a source of width 3 and a readout of width 2`},
		{`["y", "p.1"]`, `["y", "p.2"]`, `outputs: there is no input or node named "p.2"`},
		{`["y", "p.1"]`, `[]`, `the graph has no output`},
		{`"delay": 3`, `"delay": 0`, `feedback from "z" to "v": delay 0`},
		{`"delay": 3`, `"lag": 3`, `feedback: unknown key "lag"`},
		{sample, ``, `line 1: unexpected end`},
		{sample, `[]`, `found array where an object belongs`},
		{sample, sample + "}", `after top-level value`},
	} {
		if _, err := decode(strings.Replace(sample, c[0], c[1], 1)); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("with %.40s: got %v, want %s", c[1], err, c[2])
		}
	}
}

// FuzzDecode checks that whatever decodes also encodes, and is then stable.
func FuzzDecode(f *testing.F) {
	f.Add(sample)
	f.Fuzz(func(t *testing.T, text string) {
		g, err := decode(text)
		if err != nil {
			return
		}
		first, err := g.MarshalJSON()
		if err != nil {
			t.Fatal(err)
		}
		if g, err = decode(string(first)); err != nil {
			t.Fatal(err)
		}
		if second, err := g.MarshalJSON(); !bytes.Equal(first, second) {
			t.Fatalf("%s became %s, %v", first, second, err)
		}
	})
}
