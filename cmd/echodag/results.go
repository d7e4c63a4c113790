package main

import (
	"cmp"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/compile"
	"github.com/echodag/echodag/series"
)

// resultTable puts a model's outputs side by side. The times may be nil.
func resultTable(model *compile.Model, data *dataset, results compile.Results, times *series.Times) *series.Table {
	g := model.Graph()
	outputs := layout(g.Outputs())
	rows, _ := results[outputs[0]].Dims()
	table := &series.Table{Values: mat.NewDense(rows, outputs.width(g), nil), Time: times}
	for _, name := range outputs {
		from := len(table.Names)
		table.Names = append(table.Names, outputNames(model, data, name)...)
		table.Values.Slice(0, rows, from, len(table.Names)).(*mat.Dense).Copy(results[name])
	}
	makeDistinct(table)
	return table
}

// outputNames names an output's columns after what they estimate, or else
// after their node.
func outputNames(model *compile.Model, data *dataset, output string) []string {
	g, known := model.Graph(), model.Columns(output)
	for _, e := range g.Feedback() {
		// An output that learned an input estimates whatever fills that input now.
		if e.From == output && known != nil && slices.Equal(known, model.Columns(e.To)) && data.names[e.To] != nil {
			known = data.names[e.To]
			break
		}
	}
	names := make([]string, g.Width(output))
	for j := range names {
		switch {
		case known != nil && known[j] != "":
			names[j] = known[j]
		case len(names) == 1:
			names[j] = output
		default:
			names[j] = fmt.Sprintf("%s_%d", output, j)
		}
	}
	return names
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
