package viz

import (
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/echodag/echodag/graph"
	"github.com/echodag/echodag/internal/safely"
	"github.com/echodag/echodag/node"
)

// The roles differ in outline, so that none depends on colour.
const (
	inputStyle     = `class=input, shape=ellipse, margin=0`
	cellStyle      = `class=cell, style="rounded,filled", fillcolor="#e2e9f1"`
	transformStyle = `class=transform`
	readoutStyle   = `class=readout, penwidth=2`
	outputStyle    = `class=output, shape=plaintext, margin=0.03`

	muted  = "#555555"
	accent = "#8c2d19"
)

// maxSettings bounds the height of a card.
const maxSettings = 12

// A card is what the picture says about an input, a node or an output.
type card struct {
	style    string // DOT attributes
	name     string
	caption  string
	settings []node.Setting
}

func inputCard(in graph.Input) card { return card{style: inputStyle, name: in.Name, caption: "input"} }

func outputCard(i, outputs int) card {
	c := card{style: outputStyle, caption: "output"}
	if outputs > 1 {
		c.caption += " " + strconv.Itoa(i)
	}
	return c
}

func nodeCard(g *graph.Graph, n graph.Node) card {
	c := card{style: transformStyle, name: n.Name}
	// A user's kind that panics loses only what it was asked for.
	var readout bool
	_ = safely.Do(func() error { c.caption = n.Kind.Name(); return nil })
	_ = safely.Do(func() error { readout = node.IsReadout(n.Kind); return nil })
	if d, ok := n.Kind.(node.Describer); ok {
		_ = safely.Do(func() error { c.settings = slices.Clone(d.Describe()); return nil })
	}
	switch {
	case readout:
		c.style, c.caption = readoutStyle, c.caption+" readout"
	case n.Step.Program.Stateful():
		c.style, c.caption = cellStyle, c.caption+" cell"
	}
	if len(c.settings) > maxSettings {
		c.settings = append(c.settings[:maxSettings], node.Setting{Name: "…"})
	}
	if size := sizeOf(g, n); !slices.ContainsFunc(c.settings, func(s node.Setting) bool {
		return s.Value == size.Value && (s.Name == size.Name || s.Name == "units")
	}) {
		c.settings = slices.Insert(c.settings, 0, size)
	}
	if n.Shares() {
		c.settings = append(c.settings, node.Setting{Name: "shares", Value: n.Owner})
	}
	// The layout is free to shuffle the edges.
	if len(n.In) > 1 && !hasDriver(n) {
		c.settings = append(c.settings, node.Setting{Name: "order", Value: strings.Join(n.In, ", ")})
	}
	return c
}

func sizeOf(g *graph.Graph, n graph.Node) node.Setting {
	if len(n.Out) > 1 {
		return node.Setting{Name: "parts", Value: strconv.Itoa(len(n.Out))}
	}
	return node.Setting{Name: "width", Value: strconv.Itoa(g.Width(n.Name))}
}

// hasDriver reports whether n is a cell with a second source.
func hasDriver(n graph.Node) bool { return len(n.In) == 2 && n.Step.Program.Stateful() }

// label returns the card as one of Graphviz's HTML-like labels.
func (c card) label() string {
	// Graphviz centres text by its own measure, which holds only for ASCII.
	align := "left"
	if len(c.settings) == 0 && !strings.ContainsFunc(c.name, func(r rune) bool { return r > unicode.MaxASCII }) {
		align = "center"
	}
	var rows, settings []string
	if c.name != "" {
		rows = append(rows, nameFont.cell(c.name, align))
	}
	rows = append(rows, captionFont.cell(c.caption, align))
	for _, s := range c.settings {
		settings = append(settings, keyFont.cell(s.Name, align)+valueFont.cell(s.Value, align))
	}
	if len(settings) > 0 {
		rows = append(rows, `<td cellpadding="0">`+table(settings)+"</td>")
	}
	return table(rows)
}

func table(rows []string) string {
	return `<table border="0" cellspacing="0" cellpadding="1"><tr>` + strings.Join(rows, "</tr><tr>") + "</tr></table>"
}
