package main

import (
	"cmp"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/compile"
	"github.com/echodag/echodag/graph"
	"github.com/echodag/echodag/series"
)

// estimated returns, by output, the names of the columns that it estimates. A
// value that learned an input estimates whatever fills that input now. A model
// without names does not say what it learned, but a closed loop takes its
// readouts, and a next row made of them, for the inputs that they feed.
func estimated(model *compile.Model, data *dataset, closedLoop bool) map[string][]string {
	g, names := model.Graph(), map[string][]string{}
	for _, name := range g.Outputs() {
		names[name] = model.Columns(name)
	}
	_, err := model.Predicts()
	for _, e := range slices.Backward(g.Feedback()) {
		known := model.Columns(e.From)
		learned := known != nil && slices.Equal(known, model.Columns(e.To))
		taken := known == nil && closedLoop && (slices.Contains(g.Readouts(), e.From) || err == nil && e.From == g.Outputs()[0])
		if (learned || taken) && data.names[e.To] != nil {
			names[e.From] = data.names[e.To]
		}
	}
	return names
}

// resultTable puts the outputs side by side. A column that has no name is
// called after its node. The times may be nil.
func resultTable(g *graph.Graph, results compile.Results, names map[string][]string, times *series.Times) *series.Table {
	outputs := layout(g.Outputs())
	rows, _ := results[outputs[0]].Dims()
	table := &series.Table{Values: mat.NewDense(rows, outputs.width(g), nil), Time: times}
	for _, name := range outputs {
		from, width := len(table.Names), g.Width(name)
		table.Names = append(table.Names, columnNames(name, names[name], width)...)
		table.Values.Slice(0, rows, from, from+width).(*mat.Dense).Copy(results[name])
	}
	makeDistinct(table)
	return table
}

// columnNames returns the names, which may be nil, with the node's for the blank ones.
func columnNames(node string, names []string, width int) []string {
	all := make([]string, width)
	copy(all, names)
	for j, name := range all {
		if all[j] = cmp.Or(name, node); name == "" && width > 1 {
			all[j] = fmt.Sprintf("%s_%d", node, j)
		}
	}
	return all
}

// makeDistinct numbers the names that repeat one before them, the time's included.
func makeDistinct(t *series.Table) {
	own, taken := map[string]bool{}, map[string]bool{}
	for _, name := range t.Names {
		own[name] = true
	}
	if t.Time != nil {
		taken[cmp.Or(t.Time.Name, "time")] = true
	}
	for j, name := range t.Names {
		for n := 2; taken[t.Names[j]] || t.Names[j] != name && own[t.Names[j]]; n++ {
			t.Names[j] = fmt.Sprintf("%s_%d", name, n)
		}
		taken[t.Names[j]] = true
	}
}
