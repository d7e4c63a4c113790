package main

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/echodag/echodag/node"
)

// text lays out a summary for people, as a heading and a few tables.
func (s summary) text() string {
	g := s.Graph
	what := "Graph"
	switch {
	case s.Fitted:
		what = fmt.Sprintf("Fitted model in %v", s.Precision)
	case s.Precision != nil:
		what = fmt.Sprintf("Unfitted model in %v", s.Precision)
	}
	return fmt.Sprintf("%s: seed %d, washout %d, scaling %v\n", what, g.Seed(), g.Washout(), g.Scaling()) +
		tabulate([]string{"INPUT", "WIDTH", "COLUMNS"}, s.valueRows(allInputs(g))) +
		tabulate([]string{"NODE", "KIND", "WIDTH", "READS", "SETTINGS"}, s.nodeRows()) +
		tabulate([]string{"OUTPUT", "WIDTH", "COLUMNS"}, s.valueRows(g.Outputs())) +
		tabulate([]string{"FEEDBACK", "DELAY"}, s.feedbackRows()) +
		tabulate([]string{"PARAMETER", "SHAPE"}, s.parameterRows()) +
		tabulate([]string{"FIT", "SOLVER", "ALPHA", "ROWS", "FEATURES", "COMPUTED", "SOLVED"}, s.reportRows()) +
		tabulate([]string{"FIT", "CONDITION", "ROUNDOFF", "OPTIMALITY", "RESIDUAL", "REFINEMENTS", "ITERATIONS"}, s.accuracyRows()) +
		tabulate([]string{"FIT", "NOTE"}, s.noteRows())
}

// tabulate aligns rows under a header, after an empty line. No rows, no table.
func tabulate(header []string, rows [][]string) string {
	if len(rows) == 0 {
		return ""
	}
	var b strings.Builder
	w := tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0)
	for _, row := range slices.Insert(rows, 0, header) {
		_, _ = fmt.Fprintln(w, strings.Join(allPrintable(row), "\t")) // a Builder cannot fail
	}
	_ = w.Flush()
	return "\n" + b.String()
}

// joined lists items in one cell.
func joined(items []string) string { return cmp.Or(strings.Join(items, ", "), "-") }

func (s summary) valueRows(names []string) (rows [][]string) {
	for _, name := range names {
		rows = append(rows, []string{name, strconv.Itoa(s.Graph.Width(name)), joined(s.Columns[name])})
	}
	return rows
}

func (s summary) nodeRows() (rows [][]string) {
	for _, n := range s.Graph.Sorted() {
		var widths, settings []string
		for _, name := range n.Out {
			widths = append(widths, strconv.Itoa(s.Graph.Width(name)))
		}
		if n.Shares() {
			settings = []string{"shares " + n.Owner}
		} else if kind, ok := n.Kind.(node.Describer); ok {
			for _, setting := range kind.Describe() {
				settings = append(settings, setting.Name+" "+setting.Value)
			}
		}
		rows = append(rows, []string{n.Name, n.Kind.Name(), joined(widths), joined(n.In), joined(settings)})
	}
	return rows
}

func (s summary) feedbackRows() (rows [][]string) {
	for _, e := range s.Graph.Feedback() {
		rows = append(rows, []string{e.From + " → " + e.To, strconv.Itoa(e.Delay)})
	}
	return rows
}

func (s summary) parameterRows() (rows [][]string) {
	for _, name := range slices.Sorted(maps.Keys(s.Parameters)) {
		var sizes []string
		for _, n := range s.Parameters[name] {
			sizes = append(sizes, strconv.Itoa(n))
		}
		rows = append(rows, []string{name, strings.Join(sizes, " × ")})
	}
	return rows
}

func (s summary) reportRows() (rows [][]string) {
	for _, name := range slices.Sorted(maps.Keys(s.Reports)) {
		r := s.Reports[name]
		solver, alpha := r.Solver, fmt.Sprintf("%.4g", r.Alpha)
		if r.RequestedSolver != "" && r.RequestedSolver != solver {
			solver += " (by " + r.RequestedSolver + ")"
		}
		if r.AlphaBy != "" {
			alpha += " (by " + r.AlphaBy + ")"
		}
		rows = append(rows, []string{
			name, solver, alpha, strconv.Itoa(r.Rows), strconv.Itoa(r.Features),
			fmt.Sprintf("%v on %s", r.InputPrecision, r.InputDevice),
			fmt.Sprintf("%v on %s", r.SolvePrecision, r.SolveDevice),
		})
	}
	return rows
}

// accuracyRows leaves out the fits that measured nothing.
func (s summary) accuracyRows() (rows [][]string) {
	for _, name := range slices.Sorted(maps.Keys(s.Reports)) {
		r := s.Reports[name]
		if r.Residual == nil && r.Iterations == 0 {
			continue
		}
		row := []string{name}
		for _, m := range []*node.Measure{r.Condition, r.Roundoff, r.Optimality, r.Residual} {
			cell := "-"
			if m != nil {
				cell = m.String()
			}
			row = append(row, cell)
		}
		rows = append(rows, append(row, strconv.Itoa(r.Refinements), strconv.Itoa(r.Iterations)))
	}
	return rows
}

func (s summary) noteRows() (rows [][]string) {
	for _, name := range slices.Sorted(maps.Keys(s.Reports)) {
		for _, reason := range s.Reports[name].Fallbacks {
			rows = append(rows, []string{name, "fallback: " + reason})
		}
		for _, warning := range s.Reports[name].Warnings {
			rows = append(rows, []string{name, "warning: " + warning})
		}
	}
	return rows
}
