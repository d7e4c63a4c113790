package main

import (
	"context"
	"maps"
	"slices"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/compile"
	"github.com/echodag/echodag/compile/lower"
	"github.com/echodag/echodag/graph"
	"github.com/echodag/echodag/node"
)

type inspectCmd struct {
	File    input `arg:"" help:"A model file or a graph file, or - for standard input."`
	JSON    bool  `xor:"form" help:"Print JSON: the graph, precision, columns, parameter shapes and reports."`
	Lowered bool  `xor:"form" help:"Print the ops of the Gorgonia graphs that run the model."`
	textFlag
}

func (c *inspectCmd) Run(ctx context.Context, con *console) error {
	if err := c.checkText(con, c.JSON, c.File); err != nil {
		return err
	}
	s, err := c.File.readEither(con)
	if err != nil {
		return err
	}
	var d account = summarize(s.graph, s.model)
	if s.forecaster != nil || s.classifier != nil {
		d = overviewOf(s)
	}
	switch {
	case c.JSON:
		return c.Output.writeJSON(ctx, con, d)
	case c.Lowered:
		text, err := d.lowered()
		if err != nil {
			return c.File.blame(err)
		}
		return c.Output.print(ctx, con, text)
	}
	return c.Output.print(ctx, con, d.text())
}

// An account is what inspect tells of a file. It also encodes as JSON.
type account interface {
	text() string
	lowered() (string, error)
}

func (s summary) lowered() (string, error) { return lowered(s.Graph, s.model) }

func lowered(g *graph.Graph, model *compile.Model) (text string, err error) {
	if model == nil {
		if model, err = compile.Graph(g); err != nil {
			return "", err
		}
	}
	run, forecast, err := model.Lowered()
	text = "Run\n" + run
	if forecast != "" {
		text += "\nForecast\n" + forecast
	}
	return text, err
}

// A summary is what inspect tells of a model or a graph.
type summary struct {
	Fitted     bool                   `json:"fitted"`
	Precision  *backend.Precision     `json:"precision,omitempty"` // nil for a graph
	Columns    map[string][]string    `json:"columns"`
	Parameters map[string][]int       `json:"parameters"` // their shapes
	Reports    map[string]node.Report `json:"reports"`
	Graph      *graph.Graph           `json:"graph"`

	model *compile.Model
}

// summarize draws no weights. The model is nil for a graph file.
func summarize(g *graph.Graph, model *compile.Model) summary {
	s := summary{Graph: g, model: model, Columns: map[string][]string{}, Parameters: map[string][]int{}, Reports: map[string]node.Report{}}
	for _, n := range g.Nodes() {
		for _, p := range n.Step.Params {
			shape := []int{p.Rows}
			if p.Cols > 0 {
				shape = append(shape, p.Cols)
			}
			if p.Name != "" {
				s.Parameters[lower.ParamName(n.Owner, p.Name)] = shape
			}
		}
	}
	if model == nil {
		return s
	}
	s.Fitted, s.Precision = model.Fitted(), new(model.Precision())
	maps.Copy(s.Reports, model.Reports())
	for _, name := range slices.Concat(allInputs(g), g.Readouts(), g.Outputs()) {
		if columns := model.Columns(name); columns != nil {
			s.Columns[name] = columns
		}
	}
	return s
}
