// Package graph wires nodes into a symbolic DAG.
//
// A graph holds no weights and no data. Widths follow from the wiring. The
// first mistake is kept, with the line that made it, and comes out of
// [Graph.Err] and of whatever takes the graph, so wiring needs no checks.
package graph

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/echodag/echodag/internal/safely"
	"github.com/echodag/echodag/node"
)

// MaxNodes is the most nodes that a graph may have. The time that Gorgonia
// takes to compile a graph grows with their square.
const MaxNodes = 4096

// A Graph is a DAG of named inputs and nodes, with feedback edges. Make one
// with [New]. It may be read, but not wired, by many goroutines at once.
type Graph struct {
	settings
	inputs   []Input
	nodes    []Node
	outputs  []string
	feedback []Edge

	// widths has every name in use: 0 for a node of several outputs.
	widths map[string]int
	// order lists the nodes so that sources come first.
	order []int
	err   error
}

// An Input is a place where data enters.
type Input struct {
	Name  string `json:"name"`
	Width int    `json:"width"`
}

// A Node is a kind wired into a graph. It is read-only.
type Node struct {
	Name string
	Kind node.Kind
	In   []string // the values that it reads
	Out  []string // its Name, or NAME.0, NAME.1, … if it has several outputs
	Step *node.Step

	// Owner is the node whose kind and parameters it uses: itself, unless it
	// comes from [Graph.Share].
	Owner string
}

// Shares reports whether the node uses the parameters of another.
func (n Node) Shares() bool { return n.Owner != n.Name }

// An Edge delivers the value From to the input To, Delay steps later.
type Edge struct {
	From  string `json:"from"`
	To    string `json:"to"`
	Delay int    `json:"delay"`
}

// A Value stands for an input or for the output of a node.
type Value struct {
	graph *Graph
	name  string
}

// Name returns the name under which data and results refer to the value.
func (v Value) Name() string { return v.name }

// Width returns the number of columns, or 0 after a wiring error.
func (v Value) Width() int {
	if v.graph == nil {
		return 0
	}
	return v.graph.Width(v.name)
}

// Part returns output i of a node. Part 0 of a node with one output is that output.
func (v Value) Part(i int) Value {
	if v.graph == nil {
		return v
	}
	return Value{v.graph, v.graph.resolve(partName(v.name, i))}
}

// resolve returns NAME for NAME.0 if that node has one output, and else the name itself.
func (g *Graph) resolve(name string) string {
	base := strings.TrimSuffix(name, ".0")
	if _, known := g.widths[name]; !known && g.widths[base] > 0 {
		return base
	}
	return name
}

func partName(name string, i int) string { return name + "." + strconv.Itoa(i) }

// New returns an empty graph.
func New(opts ...Option) *Graph {
	g := &Graph{settings: defaults()}
	safely.Apply(&g.settings, opts)
	g.wire(nil, func([]string) error { return g.check() })
	return g
}

// Input declares an input with the given number of columns.
func (g *Graph) Input(name string, width int) Value {
	g.wire(nil, func([]string) error { return g.input(Input{name, width}) })
	return Value{g, name}
}

// Add adds a node that reads the values in.
func (g *Graph) Add(name string, kind node.Kind, in ...Value) Value {
	g.wire(in, func(names []string) error { return g.add(name, kind, names) })
	return Value{g, name}
}

// Output appends values to the graph's results.
func (g *Graph) Output(values ...Value) { g.wire(values, g.output) }

// Feed delivers from to the input to, delay ≥ 1 steps later. Only such edges
// close a cycle. If a graph declares none, output 0 feeds input 0 after one
// step.
//
// In a forecast the input reads the edge. Elsewhere it reads its data, and
// the edge if it is given none. An edge from a readout carries the true values
// where they are known: in a fit, and wherever the readout feeds, after one
// step, an input that has data.
func (g *Graph) Feed(from, to Value, delay int) {
	g.wire([]Value{from, to}, func(names []string) error { return g.feed(Edge{names[0], names[1], delay}) })
}

// wire makes a change on behalf of an exported method, and keeps the first
// error with the line that called that method.
func (g *Graph) wire(values []Value, change func(names []string) error) {
	if g.err != nil {
		return
	}
	names := make([]string, len(values))
	for i, v := range values {
		if names[i] = v.name; v.graph != g {
			g.err = fmt.Errorf("the value %q does not belong to this graph", v.name)
		}
	}
	if g.err == nil {
		g.err = change(names)
	}
	if g.err == nil {
		return
	}
	if _, file, line, ok := runtime.Caller(2); ok {
		g.err = fmt.Errorf("%s:%d: %w", filepath.Base(file), line, g.err)
	}
}

func (g *Graph) declare(name string, width int) error {
	if name == "" || !utf8.ValidString(name) {
		return fmt.Errorf("the name %q is empty or is not UTF-8", name)
	}
	if _, taken := g.widths[name]; taken {
		return fmt.Errorf("the name %q is used twice", name)
	}
	if g.widths == nil {
		g.widths = map[string]int{}
	}
	g.widths[name] = width
	return nil
}

func (g *Graph) lookup(name string) (width int, err error) {
	width, ok := g.widths[name]
	switch {
	case !ok:
		return 0, fmt.Errorf("there is no input or node named %q", name)
	case width == 0:
		return 0, fmt.Errorf("node %q has several outputs; choose one, such as %q", name, partName(name, 0))
	}
	return width, nil
}

func (g *Graph) input(in Input) error {
	if in.Width < 1 || in.Width > node.MaxWidth {
		return fmt.Errorf("input %q: width %d is outside [1, %d]", in.Name, in.Width, node.MaxWidth)
	}
	g.inputs = append(g.inputs, in)
	return g.declare(in.Name, in.Width)
}

func (g *Graph) add(name string, kind node.Kind, in []string) error {
	return g.insert(name, in, func(widths []int) (Node, error) {
		step, err := node.Trace(kind, widths)
		if err == nil {
			err = g.checkFunction(kind, step)
		}
		return Node{Kind: kind, Step: step, Owner: name}, err
	})
}

// insert adds a node with the kind, step and owner of the one that like returns
// for the widths of the sources.
func (g *Graph) insert(name string, in []string, like func(widths []int) (Node, error)) (err error) {
	if len(g.nodes) == MaxNodes {
		return fmt.Errorf("node %q: a graph has at most %d nodes", name, MaxNodes)
	}
	widths := make([]int, len(in))
	for i := range in {
		in[i] = g.resolve(in[i])
		if widths[i], err = g.lookup(in[i]); err != nil {
			return fmt.Errorf("node %q: %w", name, err)
		}
	}
	n, err := like(widths)
	if err != nil {
		return fmt.Errorf("node %q: %w", name, err)
	}
	step := n.Step
	n.Name, n.In, n.Out = name, in, nil
	if err := g.declare(name, 0); err != nil {
		return err
	}
	if outputs := step.Program.Outputs; len(outputs) == 1 {
		n.Out, g.widths[name] = []string{name}, step.Program.Width(outputs[0])
	} else {
		for i, v := range outputs {
			n.Out = append(n.Out, partName(name, i))
			if err := g.declare(n.Out[i], step.Program.Width(v)); err != nil {
				return err
			}
		}
	}
	g.order, g.nodes = append(g.order, len(g.nodes)), append(g.nodes, n)
	return nil
}

func (g *Graph) output(names []string) error {
	for _, name := range names {
		name = g.resolve(name)
		if _, err := g.lookup(name); err != nil {
			return fmt.Errorf("outputs: %w", err)
		}
		if slices.Contains(g.outputs, name) {
			return fmt.Errorf("%q is an output twice", name)
		}
		g.outputs = append(g.outputs, name)
	}
	return nil
}

func (g *Graph) feed(e Edge) error {
	e.From = g.resolve(e.From)
	width, err := g.lookup(e.From)
	switch {
	case err != nil:
	case !slices.ContainsFunc(g.inputs, func(in Input) bool { return in.Name == e.To }):
		err = fmt.Errorf("%q is not an input", e.To)
	case width != g.widths[e.To]:
		err = fmt.Errorf("%q has width %d but %q has width %d", e.From, width, e.To, g.widths[e.To])
	case e.Delay < 1 || e.Delay > node.MaxWidth/width:
		err = fmt.Errorf("delay %d is outside [1, %d]", e.Delay, node.MaxWidth/width)
	case feeds(g.feedback, e.To):
		err = fmt.Errorf("%q already has a feedback edge", e.To)
	}
	if err != nil {
		return fmt.Errorf("feedback from %q to %q: %w", e.From, e.To, err)
	}
	g.feedback = append(g.feedback, e)
	return nil
}

// Err returns the first wiring error, or says that the graph is incomplete.
func (g *Graph) Err() error {
	switch {
	case g == nil:
		return errors.New("the graph is nil")
	case g.err != nil:
		return g.err
	case len(g.inputs) == 0:
		return errors.New("the graph has no input")
	case len(g.outputs) == 0:
		return errors.New("the graph has no output")
	}
	return nil
}

// Clone returns a copy that further wiring of g does not change.
func (g *Graph) Clone() *Graph {
	if g == nil {
		return nil
	}
	c := *g
	c.inputs, c.nodes, c.outputs = slices.Clip(g.inputs), slices.Clip(g.nodes), slices.Clip(g.outputs)
	c.feedback, c.order, c.widths = slices.Clip(g.feedback), slices.Clip(g.order), maps.Clone(g.widths)
	return &c
}
