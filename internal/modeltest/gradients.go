package modeltest

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/compile"
	"github.com/echodag/echodag/compile/lower"
)

// configOf returns the lowering of a model's outputs, with no data given. A
// parameter with zeros is made sparse.
func configOf(t *testing.T, dev backend.Device, model *compile.Model) lower.Config {
	c := lower.Config{Graph: model.Graph(), Device: dev, Params: map[string]*lower.Param{}, Outputs: model.Graph().Outputs()}
	for _, name := range model.Params() {
		m := backend.Dense(model.Param(name))
		if m.Cols > 1 && slices.Contains(m.Values, 0) {
			sparse := &backend.Matrix{Rows: m.Rows, Cols: m.Cols, RowStart: make([]int32, m.Rows+1)}
			for _, e := range m.Entries() {
				if e.Value != 0 {
					sparse.Values, sparse.Columns = append(sparse.Values, e.Value), append(sparse.Columns, int32(e.Col))
				}
				sparse.RowStart[e.Row+1] = int32(len(sparse.Values))
			}
			m = sparse
		}
		var err error
		c.Params[name], err = lower.NewParam(dev, backend.Float64, m)
		Check(t, err)
	}
	return c
}

// squaredError is the sum over the outputs of their mean squared errors.
func squaredError(targets [][]float64) lower.Loss {
	return func(outputs [][]float64) (loss float64, grads [][]float64) {
		for i, y := range outputs {
			e := floats.SubTo(make([]float64, len(y)), y, targets[i])
			loss += floats.Dot(e, e) / float64(len(e))
			floats.Scale(2/float64(len(e)), e)
			grads = append(grads, e)
		}
		return loss, grads
	}
}

// Gradients compares the gradients of random graphs, with open and closed
// feedback, with finite differences.
func Gradients(t *testing.T, dev backend.Device) {
	for seed := range seeds(30) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			rng := rand.New(rand.NewPCG(seed, 6))
			s := randomSpec(rng)
			model, _ := s.fit(t, rng, compile.Device(dev))
			c := configOf(t, dev, model)
			call := lower.Call{Steps: 1 + rng.IntN(7), Batch: 1 + rng.IntN(3), Data: map[string][]float64{}, State: lower.State{}}
			defer call.State.Free()
			noise := func(name string) []float64 {
				return Noise(rng, call.Steps*call.Batch, c.Graph.Width(name)).RawMatrix().Data
			}
			for _, name := range s.given {
				c.Given, call.Data[name] = append(c.Given, name), noise(name)
			}
			var targets [][]float64
			for _, name := range c.Outputs {
				targets = append(targets, noise(name))
			}
			// Every node is behind an output, and input 0 behind a node.
			wrt := slices.DeleteFunc(model.Params(), func(string) bool { return rng.IntN(3) == 0 })
			checkGradients(t, c, call, append(wrt, s.given[0]), squaredError(targets), rng)
		})
	}
}

func checkGradients(t *testing.T, c lower.Config, call lower.Call, wrt []string, loss lower.Loss, rng *rand.Rand) {
	machine, err := lower.NewGradient(c, wrt)
	Check(t, err)
	defer machine.Free()
	_, grads, err := machine.Run(t.Context(), call, loss)
	Check(t, err)

	// moved returns the loss after a move of one array, by the forward pass alone.
	moved := func(name string, step float64, direction []float64) float64 {
		c, call := c, call
		c.Params, call.Data, call.State = maps.Clone(c.Params), maps.Clone(call.Data), lower.State{}
		defer call.State.Free()
		if strings.Contains(name, ".") {
			m := *c.Params[name].Matrix
			m.Values = floats.AddScaledTo(make([]float64, len(direction)), m.Values, step, direction)
			c.Params[name], err = lower.NewParam(c.Device, c.Precision, &m)
			Check(t, err)
		} else {
			call.Data[name] = floats.AddScaledTo(make([]float64, len(direction)), call.Data[name], step, direction)
		}
		forward, err := lower.New(c)
		Check(t, err)
		defer forward.Free()
		buffers, err := forward.Run(t.Context(), call)
		Check(t, err)
		outputs := make([][]float64, len(buffers))
		for i, b := range buffers {
			outputs[i] = make([]float64, call.Steps*call.Batch*c.Graph.Width(c.Outputs[i]))
			Check(t, c.Device.Download(outputs[i], b))
		}
		value, _ := loss(outputs)
		return value
	}
	for _, name := range wrt {
		const h = 1e-7
		direction := Noise(rng, 1, 1+len(grads[name])).RawMatrix().Data[1:] // a sparse matrix may have no links
		got, want := floats.Dot(grads[name], direction), (moved(name, h, direction)-moved(name, -h, direction))/(2*h)
		if !(math.Abs(got-want) <= 1e-6*max(1, math.Abs(want))) {
			t.Errorf("%s: the gradient gives %v, finite differences %v, in\n%v", name, got, want, machine)
		}
	}
}
