// Package compile turns a graph into a model, which fits, runs and forecasts.
//
// Data is a gonum matrix with a row for each time and a column for each
// feature, in the caller's own units. Rows and columns count from 0.
package compile

import (
	"fmt"
	"maps"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/compile/lower"
	"github.com/echodag/echodag/graph"
	"github.com/echodag/echodag/internal/safely"
	"github.com/echodag/echodag/node"
	"github.com/echodag/echodag/series"
)

// A Model is a graph with its weights, on a device. It comes from [Graph] or
// [Decode], and never changes: fitting returns a new one. Any number of
// goroutines may use it at once.
type Model struct {
	options
	graph   *graph.Graph
	params  map[string]*lower.Param
	columns map[string][]string

	// What a fit adds.
	scalers map[string]series.Scaler // by input and readout that had data, unless scaling is off
	ranges  map[string]span          // of each readout's targets
	reports map[string]node.Report
	memory  map[string]map[string]*backend.Matrix // of each online readout

	end *ending
}

// Graph draws the weights of g and returns its model. Wiring g further does
// not change the model.
func Graph(g *graph.Graph, opts ...Option) (*Model, error) {
	if err := g.Err(); err != nil {
		return nil, err
	}
	m := &Model{options: defaults(), graph: g.Clone(), params: map[string]*lower.Param{}}
	if err := m.apply(opts); err != nil {
		return nil, err
	}
	for _, n := range m.graph.Nodes() {
		if n.Shares() {
			continue
		}
		m.warn(n.Name, n.Step.Warnings...)
		for _, p := range n.Step.Params {
			if p.Name == "" || p.Init == nil {
				continue
			}
			var w *backend.Matrix
			err := safely.Do(func() (err error) {
				w, err = p.Init(g.SeedOf(n))
				return err
			})
			if err != nil {
				return nil, fmt.Errorf("node %q: parameter %q: %w", n.Name, p.Name, err)
			}
			if err := m.setParam(n.Name, p, w); err != nil {
				return nil, err
			}
		}
	}
	return m, nil
}

// apply sets the options, and refuses a device that cannot run a node's Go function.
func (m *Model) apply(opts []Option) error {
	if err := m.options.apply(opts); err != nil {
		return err
	}
	for _, n := range m.graph.Nodes() {
		if prog := &n.Step.Program; prog.Slots(backend.Invoke) > 0 {
			exe, err := m.device.Compile(m.precision, prog)
			if err != nil {
				return fmt.Errorf("node %q: %w", n.Name, err)
			}
			exe.Free()
		}
	}
	return nil
}

// setParam is for a model under construction.
func (m *Model) setParam(owner string, p node.Param, w *backend.Matrix) (err error) {
	if err = p.Check(w); err == nil {
		m.params[lower.ParamName(owner, p.Name)], err = lower.NewParam(m.device, m.precision, w)
	}
	if err != nil {
		return fmt.Errorf("node %q: %w", owner, err)
	}
	return nil
}

// setParams replaces some of a node's parameters, in a model under construction.
func (m *Model) setParams(n graph.Node, params map[string]*backend.Matrix) error {
	for _, name := range slices.Sorted(maps.Keys(params)) {
		i := slices.IndexFunc(n.Step.Params, func(p node.Param) bool { return p.Name == name })
		if i < 0 || name == "" {
			return fmt.Errorf("node %q has no parameter %q", n.Name, name)
		}
		if err := m.setParam(n.Owner, n.Step.Params[i], params[name]); err != nil {
			return err
		}
	}
	return nil
}

// derive returns a copy whose parameters may be replaced.
func (m *Model) derive() *Model {
	d := *m
	d.params = maps.Clone(m.params)
	return &d
}

// own returns a copy of a map that may be written, even if the map is nil.
func own[V any](shared map[string]V) map[string]V {
	clone := map[string]V{}
	maps.Copy(clone, shared)
	return clone
}

// With returns the same model, fitted or not, with other options.
func (m *Model) With(opts ...Option) (*Model, error) {
	if err := m.checkMade(); err != nil {
		return nil, err
	}
	d := m.derive()
	err := d.apply(opts)
	if err != nil {
		return nil, err
	}
	for name, p := range m.params {
		if d.params[name], err = lower.NewParam(d.device, d.precision, p.Matrix); err != nil {
			return nil, fmt.Errorf("parameter %q: %w", name, err)
		}
	}
	return d, nil
}

// Adjust returns the same model, with all its weights, under other settings of
// the named node: reservoir.Leak, reservoir.Noise, reservoir.Trainable or
// readout.Trainable. Readouts are not fitted again.
func (m *Model) Adjust(name string, changes ...node.Adjustment) (*Model, error) {
	if err := m.checkMade(); err != nil {
		return nil, err
	}
	g, err := m.graph.Adjusted(name, changes...)
	if err != nil {
		return nil, err
	}
	d := m.derive()
	d.graph = g
	return d, nil
}

// WithParams returns the same model with new values for some parameters of the
// named node, as a [node.Fit] holds them. They act on scaled data, and must not
// change afterwards. The node's report, and what it needs to go on learning, are dropped.
func (m *Model) WithParams(name string, params map[string]*backend.Matrix) (*Model, error) {
	if err := m.checkMade(); err != nil {
		return nil, err
	}
	nodes := m.graph.Nodes()
	i := slices.IndexFunc(nodes, func(n graph.Node) bool { return n.Name == name })
	if i < 0 {
		return nil, fmt.Errorf("there is no node named %q", name)
	}
	d := m.derive()
	d.reports, d.memory = maps.Clone(m.reports), maps.Clone(m.memory)
	delete(d.reports, nodes[i].Owner)
	delete(d.memory, nodes[i].Owner)
	if err := d.setParams(nodes[i], params); err != nil {
		return nil, err
	}
	return d, nil
}

// WithColumns returns the same model with names for the columns of inputs and
// nodes. The model only keeps them, in its file too.
func (m *Model) WithColumns(names map[string][]string) (*Model, error) {
	if err := m.checkMade(); err != nil {
		return nil, err
	}
	d := m.derive()
	d.columns = map[string][]string{}
	for _, value := range slices.Sorted(maps.Keys(names)) {
		if n, width := len(names[value]), m.graph.Width(value); n != width || n == 0 {
			return nil, fmt.Errorf("%d column names for %q, which has width %d", n, value, width)
		}
		d.columns[value] = slices.Clone(names[value])
	}
	return d, nil
}

// Columns returns the names of the columns of an input or node, or nil.
func (m *Model) Columns(value string) []string { return slices.Clone(m.columns[value]) }

// Graph returns a copy of the model's graph.
func (m *Model) Graph() *graph.Graph { return m.graph.Clone() }

// Precision returns the precision in which the model runs.
func (m *Model) Precision() backend.Precision { return m.precision }

// Fitted reports whether the model comes from a fit.
func (m *Model) Fitted() bool { return m.ranges != nil }

// Reports returns how each readout was fitted, by its name. Those that share their
// parameters have one report, the owner's.
func (m *Model) Reports() map[string]node.Report {
	reports := maps.Clone(m.reports)
	for name, r := range reports {
		reports[name] = r.Clone()
	}
	return reports
}

// Params returns the names of the parameters that have values, as
// NODE.PARAMETER, in order.
func (m *Model) Params() []string { return slices.Sorted(maps.Keys(m.params)) }

// Param returns a read-only view of the named parameter, or nil. A vector is
// one column. Parameters act on scaled data.
func (m *Model) Param(name string) mat.Matrix {
	p, ok := m.params[name]
	if !ok {
		return nil
	}
	return view{p.Matrix}
}

// A view hides the type of a matrix, even from the transpose.
type view struct{ m *backend.Matrix }

func (v view) Dims() (rows, cols int) { return v.m.Dims() }
func (v view) At(i, j int) float64    { return v.m.At(i, j) }
func (v view) T() mat.Matrix          { return mat.Transpose{Matrix: v} }

func (v view) DoRowNonZero(i int, fn func(i, j int, v float64)) { v.m.DoRowNonZero(i, fn) }
