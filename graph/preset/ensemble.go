package preset

import (
	"fmt"
	"slices"

	"github.com/echodag/echodag/graph"
	"github.com/echodag/echodag/ops"
)

// Ensemble returns size copies of any graph, coupled through the [Aggregator] of
// their first outputs, which is named "output". A fit to a series teaches each
// member the next row separately, and a forecast feeds them all the aggregate.
//
// It has the inputs, the seed, the washout and the scaling of the member. The
// names of copy i start "memberI/", and so each draws other weights.
func Ensemble(member *graph.Graph, size int, opts ...Option) *graph.Graph {
	s := apply(0, opts)
	if member.Err() != nil {
		return member
	}
	s.graph = slices.Insert(s.graph, 0, graph.Seed(int64(member.Seed())), graph.Washout(member.Washout()), graph.Scale(member.Scaling()))
	w := s.begin("Ensemble", membersPart)
	if most := (graph.MaxNodes - 2) / max(len(member.Nodes()), 1); size < 1 || size > most {
		return w.refused(fmt.Errorf("an ensemble of this graph has 1 to %d members, not %d", most, size))
	}
	values := map[string]graph.Value{} // of the latest copy, by their names in the member
	for _, in := range member.Inputs() {
		values[in.Name] = w.g.Input(in.Name, in.Width)
	}
	first := member.Outputs()[0]
	var members []graph.Value
	for i := range size {
		w.copy(fmt.Sprintf("member%d/", i), member, values)
		members = append(members, values[first])
	}
	output := w.g.Add("output", w.aggregator, members...)
	w.g.Output(output)
	if w.spread {
		w.g.Output(w.g.Add("spread", ops.Spread(), members...))
	}
	if w.members {
		w.g.Output(members...)
	}
	for _, e := range member.Feedback() {
		switch {
		case member.NeedsData(e.To): // the edge is not declared
		case e.From == first:
			w.g.Feed(output, values[e.To], e.Delay)
		default:
			w.refuse(fmt.Errorf("members have their inputs in common, so only their first output may feed one, not %q", e.From))
		}
	}
	return w.g
}

// copy adds the nodes of a member, and records their outputs in values.
func (w wiring) copy(prefix string, member *graph.Graph, values map[string]graph.Value) {
	for _, n := range member.Sorted() {
		if n.Step.Seed != nil {
			w.refuse(fmt.Errorf("node %q has a seed of its own, so all members would be alike; seed the graph instead", n.Name))
		}
		var in []graph.Value
		for _, name := range n.In {
			in = append(in, values[name])
		}
		if n.Shares() {
			values[n.Name] = w.g.Share(prefix+n.Name, values[n.Owner], in...)
		} else {
			values[n.Name] = w.g.Add(prefix+n.Name, n.Kind, in...)
		}
		for i, name := range n.Out {
			if name != n.Name {
				values[name] = values[n.Name].Part(i)
			}
		}
	}
}
