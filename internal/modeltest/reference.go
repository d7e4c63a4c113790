package modeltest

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag"
	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/compile"
	"github.com/echodag/echodag/compile/lower"
	"github.com/echodag/echodag/graph"
	"github.com/echodag/echodag/node"
	"github.com/echodag/echodag/testdata"
)

type tables map[string][][]float64

func dense(rows [][]float64) *mat.Dense {
	return mat.NewDense(len(rows), len(rows[0]), slices.Concat(rows...))
}

func (t tables) data() compile.Data {
	d := compile.Data{}
	for name, rows := range t {
		d[name] = dense(rows)
	}
	return d
}

type referenceCase struct {
	Tolerance float64
	Graph     json.RawMessage
	Horizon   int
	Loss      float64
	Gradients map[string]json.RawMessage

	Train, Targets, Inputs, Future, Expect tables
}

// Reference runs the cases of testdata/reference.
func Reference(t *testing.T, dev backend.Device) {
	files, err := fs.Glob(testdata.Reference, "reference/*.json")
	Check(t, err)
	for _, file := range files {
		name := strings.TrimSuffix(path.Base(file), ".json")
		t.Run(name, func(t *testing.T) {
			text, err := testdata.Reference.ReadFile(file)
			Check(t, err)
			var c referenceCase
			Check(t, json.Unmarshal(text, &c))
			model, err := compile.Graph(c.graph(t), compile.Device(dev))
			Check(t, err)
			if c.Gradients != nil {
				c.checkGradients(t, dev, model)
				return
			}
			got := c.results(t, model)
			if len(c.Expect) == 0 {
				t.Fatal("the case expects nothing")
			}
			for output, want := range c.Expect {
				Near(t, output, got[output], dense(want), c.Tolerance)
			}
		})
	}
}

// graph decodes the case's graph, or skips the case if it needs another kind.
func (c referenceCase) graph(t *testing.T) *graph.Graph {
	kinds := echodag.Kinds()
	if !slices.ContainsFunc(kinds, func(k node.Kind) bool { return k.Name() == "power" }) && (c.Horizon > 0 || c.Gradients != nil) {
		kinds = append(kinds, wholePower{}, selectiveSquare{})
	}
	var file map[string]json.RawMessage
	var nodes []map[string]json.RawMessage
	Check(t, errors.Join(json.Unmarshal(c.Graph, &file), json.Unmarshal(file["nodes"], &nodes)))
	for _, n := range nodes {
		if !slices.ContainsFunc(kinds, func(k node.Kind) bool { return `"`+k.Name()+`"` == string(n["kind"]) }) {
			t.Skipf("there is no kind %s", n["kind"])
		}
		delete(n, "trainable") // lower.NewGradient is given the names instead
	}
	var err error
	file["nodes"], err = json.Marshal(nodes)
	Check(t, err)
	text, err := json.Marshal(file)
	Check(t, err)
	g, err := graph.Decode(bytes.NewReader(text), kinds)
	Check(t, err)
	return g
}

func (c referenceCase) results(t *testing.T, model *compile.Model) (got compile.Results) {
	var err error
	if c.Horizon > 0 {
		var train []mat.Matrix
		for _, in := range model.Graph().Inputs() {
			train = append(train, dense(c.Train[in.Name]))
		}
		model, err = model.Fit(t.Context(), train[0], train[1:]...)
		Check(t, err)
		all, err := model.ForecastBatch(t.Context(), c.Horizon, compile.Start{History: c.Inputs.data(), Future: c.Future.data()})
		Check(t, err)
		return all[0]
	}
	if c.Train != nil {
		model, err = model.FitTargets(t.Context(), compile.Example{Inputs: c.Train.data(), Targets: c.Targets.data()})
		Check(t, err)
	}
	got, err = model.Run(t.Context(), c.Inputs.data())
	Check(t, err)
	return got
}

func (c referenceCase) checkGradients(t *testing.T, dev backend.Device, model *compile.Model) {
	if c.Horizon > 0 {
		t.Skip("a gradient does not flow from a forecast into its history")
	}
	config, call := configOf(t, dev, model), lower.Call{Batch: 1, Data: map[string][]float64{}, State: lower.State{}}
	defer call.State.Free()
	for name, rows := range c.Inputs {
		config.Given, call.Steps, call.Data[name] = append(config.Given, name), len(rows), slices.Concat(rows...)
	}
	machine, err := lower.NewGradient(config, model.Params())
	Check(t, err)
	defer machine.Free()
	loss, grads, err := machine.Run(t.Context(), call, squaredError([][]float64{slices.Concat(c.Targets[config.Outputs[0]]...)}))
	Check(t, err)
	Near(t, "the loss", dense([][]float64{{loss}}), dense([][]float64{{c.Loss}}), c.Tolerance)
	for name, text := range c.Gradients {
		want := make([][]float64, 1)
		if json.Unmarshal(text, &want[0]) != nil {
			Check(t, json.Unmarshal(text, &want))
		}
		Near(t, name, dense([][]float64{grads[name]}), dense([][]float64{slices.Concat(want...)}), c.Tolerance)
	}
}

// wholePower is x^Exponent for a positive whole exponent, as a user would write it.
type wholePower struct{ Exponent int }

func (wholePower) Name() string { return "power" }

func (p wholePower) Step(b *node.Builder, in []node.Value) ([]node.Value, error) {
	y := in[0]
	for range p.Exponent - 1 {
		y = b.Mul(y, in[0])
	}
	return []node.Value{y}, nil
}

// selectiveSquare squares the columns that have the parity of Index.
type selectiveSquare struct{ Index, Exponent int }

func (selectiveSquare) Name() string { return "selective_power" }

func (s selectiveSquare) Step(b *node.Builder, in []node.Value) ([]node.Value, error) {
	if s.Exponent != 2 {
		return nil, errors.New("the exponent must be 2")
	}
	x := in[0]
	columns := make([]int, x.Width())
	for j := range columns {
		if columns[j] = j; j%2 == s.Index%2 {
			columns[j] += x.Width()
		}
	}
	return []node.Value{b.Gather(b.Concat(x, b.Mul(x, x)), columns)}, nil
}
