package auto

import (
	"fmt"
	"slices"
	"strings"

	"github.com/echodag/echodag/compile"
	"github.com/echodag/echodag/graph"
	"github.com/echodag/echodag/node"
)

// Models returns the models of the members, by their names in the [Report]. They
// work on scaled data. Baselines and smoothers have none.
func (f *Forecaster) Models() map[string]*compile.Model {
	models := map[string]*compile.Model{}
	for _, m := range f.members {
		if m.model != nil {
			models[m.Name] = m.model
		}
	}
	return models
}

// Graph returns a diagram of the forecaster, to draw and not to compile. It has
// the graph of each member that has weight within the horizon, numbered as in
// the [Report], and a node for each thing that the forecaster does round them.
func (f *Forecaster) Graph() *graph.Graph {
	g, cols := graph.New(), len(f.y)
	in := []graph.Value{g.Input(seriesName, cols)}
	if len(f.known) > 0 {
		in = append(in, g.Input(knownName, len(f.known)))
	}
	mean := box{kind: "weighted mean", width: cols}
	var ends []graph.Value
	for i, r := range f.report.Members {
		if m := slices.IndexFunc(f.members, func(m *member) bool { return m.Name == r.Name }); m >= 0 && r.Weight > 0 {
			number := fmt.Sprint("#", i+1)
			ends = append(ends, f.members[m].draw(g, " "+number, in))
			mean.settings = append(mean.settings, node.Setting{Name: number, Value: fmt.Sprintf("%.1f%%", 100*r.Weight)})
		}
	}
	g.Output(g.Add("forecast", mean, ends...))
	return g
}

// draw adds the member's nodes, and returns the last.
func (m *member) draw(g *graph.Graph, suffix string, in []graph.Value) graph.Value {
	cols := in[0].Width()
	if m.Period > 0 {
		return g.Add("baseline"+suffix, box{"repeat", cols, []node.Setting{{Name: "period", Value: fmt.Sprint(m.Period)}}}, in[0])
	}
	prepare := box{kind: "standardise", width: cols}
	if slices.ContainsFunc(m.Scales, func(s scale) bool { return s.Power != 1 }) {
		prepare.kind = "compress"
	}
	if m.Wiring == nil {
		method, _, _ := strings.Cut(m.Name, ",")
		return g.Add("smoother"+suffix, box{"smoothing", cols, []node.Setting{{Name: "method", Value: method}}}, g.Add("scale"+suffix, prepare, in...))
	}
	own := m.model.Graph()
	if prepare.width = own.Width(seriesName); m.Wiring.Level > 0 {
		prepare.settings = []node.Setting{{Name: "less the mean of", Value: plural(m.Wiring.Level, "row")}}
	}
	values := map[string]graph.Value{seriesName: g.Add("scale"+suffix, prepare, in...)}
	if width := own.Width(knownName); width > 0 {
		values[knownName] = g.Add("drivers"+suffix, box{kind: "encode", width: width}, in[1])
	}
	for _, n := range own.Sorted() {
		var sources []graph.Value
		for _, name := range n.In {
			sources = append(sources, values[name])
		}
		values[n.Name] = g.Add(n.Name+suffix, n.Kind, sources...)
	}
	return values[m.Wiring.output()]
}

// A box stands in a diagram for work that is done outside any model.
type box struct {
	kind     string
	width    int
	settings []node.Setting
}

func (b box) Name() string             { return b.kind }
func (b box) Describe() []node.Setting { return b.settings }

func (b box) Step(builder *node.Builder, _ []node.Value) ([]node.Value, error) {
	return []node.Value{builder.Constant(make([]float64, b.width))}, nil
}
