package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/echodag/echodag/compile"
	"github.com/echodag/echodag/graph"
)

// A layout lists the values of a graph that a file's columns fill, in order.
type layout []string

func (l layout) width(g *graph.Graph) int {
	sum := 0
	for _, name := range l {
		sum += g.Width(name)
	}
	return sum
}

// inputsWhere returns the inputs of g that keep accepts.
func inputsWhere(g *graph.Graph, keep func(name string) bool) layout {
	var l layout
	for _, in := range g.Inputs() {
		if keep(in.Name) {
			l = append(l, in.Name)
		}
	}
	return l
}

func allInputs(g *graph.Graph) layout { return inputsWhere(g, func(string) bool { return true }) }

// seriesLayouts returns the layouts that have input 0: all the inputs, and then
// without the others that feedback edges feed.
func seriesLayouts(g *graph.Graph) []layout {
	first := g.Inputs()[0].Name
	return []layout{
		allInputs(g),
		inputsWhere(g, func(name string) bool { return name == first || g.NeedsData(name) }),
	}
}

// inputLayouts adds the layout that leaves input 0 to its edge too. Each is
// part of the one before, so a number of columns can fit in only one way.
func inputLayouts(g *graph.Graph) []layout {
	return append(seriesLayouts(g), inputsWhere(g, g.NeedsData))
}

// fill shares out the columns by the first layout that is as wide as the table.
// The role says, in an error, what the values are.
func (d *dataset) fill(g *graph.Graph, role string, layouts ...layout) error {
	i := slices.IndexFunc(layouts, func(l layout) bool { return l.width(g) == d.width() })
	if i < 0 {
		return d.file.blame(fmt.Errorf("it has %s, but the graph's %s take %s", d.found(), role, wanted(g, layouts)))
	}
	d.values, d.names = compile.Data{}, map[string][]string{}
	from := 0
	for _, name := range layouts[i] {
		to := from + g.Width(name)
		d.values[name] = cmp.Or(d.filled, d.Values).Slice(0, d.rows(), from, to)
		if d.Names != nil {
			d.names[name] = d.Names[from:to]
		}
		from = to
	}
	return nil
}

func (d *dataset) found() string {
	text := plural(d.width(), "column")
	if d.Names != nil {
		text += " (" + quoted(d.Names) + ")"
	}
	return text
}

func wanted(g *graph.Graph, layouts []layout) string {
	var choices []string
	for _, l := range layouts {
		var parts []string
		for _, name := range l {
			parts = append(parts, fmt.Sprintf("%q of width %d", name, g.Width(name)))
		}
		if len(l) > 0 {
			choices = append(choices, fmt.Sprintf("%d (%s)", l.width(g), strings.Join(parts, ", ")))
		}
	}
	return strings.Join(slices.Compact(choices), " or ")
}

// quoted lists the first few names for a message.
func quoted(names []string) string {
	const most = 20
	var parts []string
	for _, name := range names[:min(len(names), most)] {
		parts = append(parts, fmt.Sprintf("%q", name))
	}
	if len(names) > most {
		parts = append(parts, "…")
	}
	return strings.Join(parts, ", ")
}

// knownColumns returns the model's names for the first layout that it names in
// full, if they are findable.
func knownColumns(model *compile.Model, layouts ...layout) []string {
	for _, l := range layouts {
		var names []string
		for _, value := range l {
			names = append(names, model.Columns(value)...)
		}
		if len(names) == l.width(model.Graph()) {
			return findable(names)
		}
	}
	return nil
}

// findable returns names, or nil if they are blank or repeat, and so cannot find columns.
func findable(names []string) []string {
	if distinct := slices.Compact(slices.Sorted(slices.Values(names))); len(distinct) < len(names) || slices.Contains(names, "") {
		return nil
	}
	return names
}

// folded returns names without their order, letter case and padding.
func folded(names []string) []string {
	plain := make([]string, len(names))
	for i, name := range names {
		plain[i] = strings.ToLower(strings.TrimSpace(name))
	}
	slices.Sort(plain)
	return plain
}
