package modeltest

import (
	"bytes"
	"encoding/json"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag"
	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/compile"
	"github.com/echodag/echodag/compile/optim"
	"github.com/echodag/echodag/graph"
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
				c.checkGradients(t, model)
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

// graph decodes the case's graph. Training takes the length of a forecast's
// history from the washout.
func (c referenceCase) graph(t *testing.T) *graph.Graph {
	text := c.Graph
	if c.Gradients != nil && c.Horizon > 0 {
		var file map[string]json.RawMessage
		Check(t, json.Unmarshal(text, &file))
		file["washout"] = json.RawMessage(strconv.Itoa(c.washout()))
		var err error
		text, err = json.Marshal(file)
		Check(t, err)
	}
	g, err := graph.Decode(bytes.NewReader(text), echodag.Kinds())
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

// checkGradients takes one step of plain descent at a rate of 1, which moves
// each parameter by its gradient.
func (c referenceCase) checkGradients(t *testing.T, model *compile.Model) {
	example := compile.Example{Inputs: c.Inputs.data(), Targets: c.Targets.data()}
	opts := []compile.TrainOption{compile.Optimizer(optim.SGD(1, 0)), compile.Epochs(1)}
	if c.Horizon > 0 {
		// The rows of the history but its last are the washout. No forecast may read a filler.
		filler := func(rows int, like [][]float64) [][]float64 {
			return slices.Repeat([][]float64{slices.Repeat([]float64{1e3}, len(like[0]))}, rows)
		}
		for name, rows := range c.Inputs {
			future := c.Future[name]
			example.Inputs[name] = dense(slices.Concat(rows, future, filler(c.Horizon-1-len(future), rows)))
		}
		for name, rows := range c.Targets {
			example.Targets[name] = dense(slices.Concat(filler(c.washout(), rows), rows))
		}
		opts = append(opts, compile.Horizon(c.Horizon))
	}
	trained, record, err := model.Train(t.Context(), []compile.Example{example}, opts...)
	Check(t, err)
	Near(t, "the loss", dense([][]float64{{record.Epochs[0].Loss}}), dense([][]float64{{c.Loss}}), c.Tolerance)
	for name, text := range c.Gradients {
		want := make([][]float64, 1)
		if json.Unmarshal(text, &want[0]) != nil {
			Check(t, json.Unmarshal(text, &want))
		}
		var got mat.Dense
		got.Sub(model.Param(name), trained.Param(name))
		Near(t, name, dense([][]float64{got.RawMatrix().Data}), dense([][]float64{slices.Concat(want...)}), c.Tolerance)
	}
}

func (c referenceCase) washout() int { return len(c.Inputs["u"]) - 1 }
