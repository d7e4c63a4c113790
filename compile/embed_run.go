package compile

import (
	"context"
	"fmt"
	"slices"

	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/echodag/echodag/compile/lower"
	"github.com/echodag/echodag/series"
)

// A terminal is an array that passes between a model and a caller's Gorgonia graph.
type terminal struct {
	role  terminalRole
	name  string
	shape tensor.Shape
}

type terminalRole uint8

const (
	dataTerminal terminalRole = iota
	stateTerminal
	paramTerminal
)

func (t terminal) in(a *lower.Arrays) map[string][]float64 {
	return [...]map[string][]float64{dataTerminal: a.Data, stateTerminal: a.State, paramTerminal: a.Params}[t.role]
}

// arraysOf names values, which has an array for each terminal.
func arraysOf(terminals []terminal, values [][]float64) *lower.Arrays {
	a := &lower.Arrays{Data: map[string][]float64{}, State: map[string][]float64{}, Params: map[string][]float64{}}
	for i, t := range terminals {
		t.in(a)[t.name] = values[i]
	}
	return a
}

// pack joins the arrays of the terminals, with zeros for those that are absent.
// It passes each row of data, with its scaler, to convert.
func (r *embeddedRun) pack(terminals []terminal, a *lower.Arrays, convert func(series.Scaler, []float64)) []float64 {
	packed := make([]float64, sizeOf(terminals))
	for i, part := range unpack(terminals, packed) {
		copy(part, terminals[i].in(a)[terminals[i].name])
		r.convert(terminals[i], part, convert)
	}
	return packed
}

func unpack(terminals []terminal, packed []float64) (parts [][]float64) {
	for _, t := range terminals {
		parts, packed = append(parts, packed[:t.shape.TotalSize()]), packed[t.shape.TotalSize():]
	}
	return parts
}

func (r *embeddedRun) convert(t terminal, values []float64, convert func(series.Scaler, []float64)) {
	if t.role == dataTerminal {
		for row := range slices.Chunk(values, t.shape[1]) {
			convert(r.scalers[t.name], row)
		}
	}
}

func sizeOf(terminals []terminal) (n int) {
	for _, t := range terminals {
		n += t.shape.TotalSize()
	}
	return n
}

// An embeddedRun is one op in the caller's graph, with one for its derivative.
// Each has a single result, so it packs its arrays into a vector.
type embeddedRun struct {
	*Embedding
	steps    int
	in, out  []terminal
	children gorgonia.Nodes // by terminal in

	config  lower.Config
	scalers map[string]series.Scaler
	machine *lower.Adjoint
	node    *gorgonia.Node

	// The forward op keeps a copy of what it read, which stock ops may overwrite.
	read    *lower.Arrays
	weights map[string]*lower.Param
	derived bool
}

// addNodes returns a node for each terminal out.
func (r *embeddedRun) addNodes() (_ gorgonia.Nodes, err error) {
	forward := &hostOp{label: "echodag", shape: tensor.Shape{sizeOf(r.out)}, do: r.forward}
	forward.diff = func(self, grad *gorgonia.Node) (gorgonia.Nodes, error) {
		// It reads self only so as to run after it.
		packed, err := (&hostOp{label: "reverse echodag", shape: tensor.Shape{sizeOf(r.in)}, do: r.backward}).apply(r.dtype, grad, self)
		if err != nil {
			return nil, err
		}
		return split(packed, r.in)
	}
	if r.node, err = forward.apply(r.dtype, r.children...); err != nil {
		return nil, err
	}
	return split(r.node, r.out)
}

func (r *embeddedRun) forward(values [][]float64) (packed []float64, err error) {
	if r.freed {
		return nil, errFreed
	}
	for i, t := range r.in {
		r.convert(t, values[i], series.Scaler.Scale)
	}
	r.freeWeights()
	r.read = arraysOf(r.in, values)
	for name, values := range r.read.Params {
		w := *r.model.params[name].Matrix
		w.Values = values
		p, err := lower.NewParam(r.model.device, r.model.precision, &w)
		if err != nil {
			return nil, fmt.Errorf("parameter %q: %w", name, err)
		}
		r.weights[name] = p
	}
	_, err = r.pass(func(results lower.Arrays) (*lower.Arrays, error) {
		for _, name := range r.config.Outputs {
			if i, width := firstNonFinite(results.Data[name]), r.model.graph.Width(name); i >= 0 {
				return nil, &DivergenceError{name, i / width % r.batch, i / width / r.batch, i % width, results.Data[name][i]}
			}
		}
		packed = r.pack(r.out, &results, series.Scaler.Unscale)
		return nil, nil
	})
	return packed, err
}

func (r *embeddedRun) freeWeights() {
	for _, p := range r.weights {
		p.Free()
	}
	r.weights = map[string]*lower.Param{}
}

// backward runs the model forwards again, and then backwards.
func (r *embeddedRun) backward(values [][]float64) ([]float64, error) {
	if err := r.derive(); err != nil {
		return nil, err
	}
	slopes := unpack(r.out, values[0])
	for i, t := range r.out {
		r.convert(t, slopes[i], pullBack)
	}
	grads, err := r.pass(func(lower.Arrays) (*lower.Arrays, error) { return arraysOf(r.out, slopes), nil })
	if err != nil {
		return nil, err
	}
	return r.pack(r.in, grads, func(s series.Scaler, grad []float64) {
		for j, m := range s {
			grad[j] /= m.Unit
		}
	}), nil
}

// derive lowers the model again, once, with respect to just the nodes that
// gorgonia.Grad has given a derivative. An op is not told which those are.
func (r *embeddedRun) derive() error {
	if r.derived {
		return nil
	}
	var names [3][]string
	for i, t := range r.in {
		if r.children[i].Deriv() != nil {
			names[t.role] = append(names[t.role], t.name)
		}
	}
	machine, err := lower.NewAdjoint(r.config, lower.Names{Data: names[dataTerminal], State: names[stateTerminal], Params: names[paramTerminal]})
	if err == nil {
		r.machine.Free()
		r.machine, r.derived = machine, true
	}
	return err
}

func (r *embeddedRun) pass(loss lower.Slopes) (*lower.Arrays, error) {
	r.machine.Bind(r.weights)
	return r.machine.Run(context.Background(), lower.Call{Steps: r.steps, Batch: r.batch, Data: r.read.Data}, r.read.State, loss)
}
