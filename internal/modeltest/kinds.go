package modeltest

import (
	"fmt"
	"strings"
	"testing"

	"github.com/echodag/echodag"
	"github.com/echodag/echodag/graph"
	"github.com/echodag/echodag/node"
)

// samples has, by kind, the keys of nodes in a graph file. The inputs are named
// after their widths.
var samples = map[string][]string{
	"esn": {
		`"in": ["2"], "units": 12`,
		`"in": ["1", "6"], "units": 3, "leak": [0.2, 0.5, 1], "activation": "relu", "noise": 0.1, "trainable": true`,
	},
	"es2n":     {`"in": ["2"], "units": 12`, `"in": ["1", "6"], "units": 3, "beta": 1, "noise": 0.1, "trainable": true`},
	"residual": {`"in": ["2"], "units": 12`, `"in": ["1", "2"], "units": 3, "alpha": 0, "activation": "sigmoid"`},
	"eusn":     {`"in": ["2"], "units": 40, "dt": 0.3, "trainable": true`, `"in": ["1", "2"], "units": 3, "gamma": 0, "noise": 0.1`},
	"legendre": {`"in": ["2"], "order": 4, "window": 5`, `"in": ["1"], "order": 1, "dt": 0.5`},
	"ngrc": {
		`"in": ["2"]`,
		`"in": ["2"], "taps": 4, "spacing": 3, "degree": 1, "constant": false`,
		`"in": ["1"], "taps": 3, "degree": 4, "cumulative": true, "linear": false`,
		`"in": ["2"], "taps": 1, "degree": 1, "constant": false`,
	},
	"concatenate":       {`"in": ["1"]`, `"in": ["2", "6", "1"]`},
	"add":               {`"in": ["2", "2", "2"]`},
	"select":            {`"in": ["6"], "columns": [5, 0, 0]`},
	"partition":         {`"in": ["6"], "parts": 3, "overlap": 1`, `"in": ["1"], "parts": 1`},
	"pad":               {`"in": ["2"], "value": 0`},
	"selective_dropout": {`"in": ["2"], "mask": [false, true]`, `"in": ["1"], "mask": [true]`, `"in": ["1"], "mask": [false]`},
	"extended_square":   {`"in": ["2"]`},
	"partial_square":    {`"in": ["6"], "fraction": 0.5`, `"in": ["2"], "count": 0`},
	"nlat2":             {`"in": ["6"]`, `"in": ["1"]`},
	"nlat3":             {`"in": ["6"]`},
	"power":             {`"in": ["2"], "exponent": 3`, `"in": ["2"], "exponent": 0`, `"in": ["2"], "exponent": 1.5, "signed": true`},
	"selective_power":   {`"in": ["6"], "index": 1, "exponent": 2, "signed": true`},
	"standardize":       {`"in": ["2"]`, `"in": ["2"], "mean": [1, 2], "std": [3, 4], "eps": 0`},
	"unstandardize":     {`"in": ["2"], "mean": [1, 2], "std": [3, 4]`},
	"dense":             {`"in": ["6"], "width": 2, "activation": "tanh"`},
	"mean":              {`"in": ["2", "2", "2"]`},
	"median":            {`"in": ["2", "2", "2", "2"]`, `"in": ["6"]`},
	"zscore_mean":       {`"in": ["2", "2", "2"], "threshold": 1`},
	"iqr_mean":          {`"in": ["2", "2", "2", "2"], "threshold": 0.2`, `"in": ["1"]`},
	"spread":            {`"in": ["2", "2", "2"]`},
}

var readoutSamples = []string{`"in": ["6"], "width": 2`, `"in": ["1"], "width": 1, "bias": false`}

// EachKind calls check with a few samples of every built-in kind, each with the
// kind's defaults and the widths of its sources. With -short there is one sample.
func EachKind(t *testing.T, check func(t *testing.T, kind, defaults node.Kind, widths []int) error) {
	for _, defaults := range echodag.Kinds() {
		t.Run(defaults.Name(), func(t *testing.T) {
			list := samples[defaults.Name()]
			if node.IsReadout(defaults) {
				list = append(list, readoutSamples...)
			}
			if len(list) == 0 {
				t.Fatal("the kind has no sample")
			}
			if testing.Short() {
				list = list[:1]
			}
			for _, keys := range list {
				kind, widths := decode(t, defaults, keys)
				if err := check(t, kind, defaults, widths); err != nil {
					t.Errorf("%s: %v", keys, err)
				}
			}
		})
	}
}

func decode(t *testing.T, defaults node.Kind, keys string) (kind node.Kind, widths []int) {
	g, err := graph.Decode(strings.NewReader(fmt.Sprintf(`{
		"inputs": [{"name": "1", "width": 1}, {"name": "2", "width": 2}, {"name": "6", "width": 6}],
		"nodes": [{"name": "n", "kind": %q, %s}], "outputs": ["1"]}`, defaults.Name(), keys)), []node.Kind{defaults})
	Check(t, err)
	n := g.Nodes()[0]
	for _, source := range n.In {
		widths = append(widths, g.Width(source))
	}
	return n.Kind, widths
}
