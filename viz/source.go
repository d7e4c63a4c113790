package viz

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"

	"github.com/echodag/echodag/graph"
)

// The background is opaque so that the picture can be read on a dark page.
const preamble = `digraph echodag {
graph [bgcolor=white, pad=0.15, nodesep=0.3, ranksep=0.3]
node [shape=box, fontname=Helvetica, fontsize=10, color="#222222", penwidth=0.8, margin="0.1,0.06", width=0, height=0]
edge [fontname=Helvetica, fontsize=9, color="#222222", penwidth=0.8, arrowsize=0.6]
`

// A drawing is DOT source in the making. Its nodes go by number, so that
// users' names appear in labels only.
type drawing struct {
	text    bytes.Buffer
	graph   *graph.Graph
	nodes   int
	origins map[string]origin // by the name of the value
}

// An origin is the place where a value is made.
type origin struct {
	node int
	part string // says which output, if the node has several
}

// source returns the DOT source of a sound graph.
func source(g *graph.Graph) []byte {
	d := drawing{graph: g, origins: map[string]origin{}}
	d.text.WriteString(preamble)
	for _, in := range g.Inputs() {
		d.origins[in.Name] = origin{node: d.node(inputCard(in))}
	}
	for _, n := range g.Sorted() {
		d.step(n)
	}
	for i, name := range g.Outputs() {
		d.edge(name, d.node(outputCard(i, len(g.Outputs()))), "")
	}
	for _, e := range g.Feedback() {
		d.feedback(e)
	}
	d.text.WriteString("}\n")
	return d.text.Bytes()
}

func (d *drawing) node(c card) int {
	d.nodes++
	fmt.Fprintf(&d.text, "n%d [%s, label=<%s>]\n", d.nodes, c.style, c.label())
	return d.nodes
}

func (d *drawing) step(n graph.Node) {
	id := d.node(nodeCard(d.graph, n))
	for i, name := range n.In {
		note := ""
		if i == 1 && hasDriver(n) {
			note = "driver"
		}
		d.edge(name, id, note)
	}
	for i, name := range n.Out {
		o := origin{node: id}
		if len(n.Out) > 1 {
			o.part = "part " + strconv.Itoa(i)
		}
		d.origins[name] = o
	}
}

func (d *drawing) edge(value string, to int, note string) {
	fmt.Fprintf(&d.text, "n%d -> n%d [label=%q]\n", d.origins[value].node, to, d.edgeLabel(value, note))
}

// feedback draws e backwards, with the arrow at its tail: the layout then has
// no cycle to break, and keeps a lane free for the edge.
func (d *drawing) feedback(e graph.Edge) {
	fmt.Fprintf(&d.text, "n%d -> n%d [label=%q, class=feedback, dir=back, weight=0, style=dashed, color=%q, fontcolor=%[4]q]\n",
		d.origins[e.To].node, d.origins[e.From].node, d.edgeLabel(e.From, "delay "+strconv.Itoa(e.Delay)), accent)
}

// edgeLabel returns the width of a value, with its part and a note if it has them.
func (d *drawing) edgeLabel(value, note string) string {
	label := strconv.Itoa(d.graph.Width(value))
	if notes := strings.Trim(d.origins[value].part+", "+note, ", "); notes != "" {
		label += " (" + notes + ")"
	}
	return " " + label + " " // the spaces keep it off the line
}
