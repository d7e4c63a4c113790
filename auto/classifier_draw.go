package auto

import (
	"fmt"
	"slices"

	"github.com/echodag/echodag/graph"
	"github.com/echodag/echodag/node"
)

// Graph returns a diagram of the classifier, to draw and not to compile. One
// node stands for all the banks of filters in its [Classifier.Model].
func (c *Classifier) Graph() *graph.Graph {
	g, classes := graph.New(), len(c.report.Classes)
	in := g.Add("values and changes", box{kind: "standardise", width: 2 * c.report.Channels}, g.Input(sequenceName, c.report.Channels))
	sources, banks, units := map[string][]graph.Value{}, 0, 0
	nodes := c.encoder.model.Graph().Nodes()
	for _, p := range c.encoder.pools {
		switch p.View {
		case filterView:
			banks, units = banks+1, units+p.units
		case reservoirView:
			n := nodes[slices.IndexFunc(nodes, func(n graph.Node) bool { return slices.Contains(n.Out, p.Source) })]
			sources[p.View] = append(sources[p.View], g.Add(n.Name, n.Kind, in))
		default:
			sources[p.View] = []graph.Value{in}
		}
	}
	sources[filterView] = []graph.Value{g.Add("filter banks", box{"delay lines", units, []node.Setting{{Name: "banks", Value: fmt.Sprint(banks)}}}, in)}
	var votes []graph.Value
	for _, v := range c.report.Views {
		pooled := g.Add(v.Name, box{kind: "pool over time", width: v.Fit.Features}, sources[v.Name]...)
		votes = append(votes, g.Add(v.Name+" readout", box{"ridge", classes, []node.Setting{
			{Name: "alpha", Value: fmt.Sprintf("%.2g", v.Fit.Alpha)}, {Name: "weight", Value: fmt.Sprintf("%.1f%%", 100*v.Weight)},
		}}, pooled))
	}
	g.Output(g.Add("probabilities", box{kind: "softmax", width: classes}, votes...))
	return g
}
