package lower

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"gonum.org/v1/gonum/graph/simple"
	"gonum.org/v1/gonum/graph/topo"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/internal/lists"
)

// A segment is a part of a plan that becomes one Gorgonia op.
type segment struct {
	label string
	prog  backend.Program

	// What the program's slots and outputs are in the plan.
	inputs, outputs []backend.Value
	params, states  []int
}

// live returns, in order, the ops that an output or a kept state needs.
func (p *plan) live() []backend.Value {
	seen := map[backend.Value]bool{}
	for queue := slices.Concat(p.Outputs, p.kept); len(queue) > 0; queue = queue[1:] {
		if v := queue[0]; !seen[v] {
			seen[v] = true
			queue = append(queue, p.Ops[v].Args...)
		}
	}
	return slices.Sorted(maps.Keys(seen))
}

// A place is where an op runs. Even stages are maps, one to a stage. Odd
// stages have the scans, told apart by their first op.
type place struct {
	stage int
	scan  backend.Value
}

// place puts each of the live ops, bar the leaves, in the earliest stage that
// has its arguments.
func (p *plan) place(live []backend.Value) map[backend.Value]place {
	feeds := simple.NewDirectedGraph()
	for _, v := range live {
		if !isLeaf(p.Ops[v]) {
			feeds.AddNode(simple.Node(v))
		}
	}
	for _, v := range live {
		for _, arg := range p.Ops[v].Args {
			if arg != v && !isLeaf(p.Ops[arg]) {
				feeds.SetEdge(simple.Edge{F: simple.Node(arg), T: simple.Node(v)})
			}
		}
	}
	places, lines := map[backend.Value]place{}, map[place]bool{}
	for _, component := range slices.Backward(topo.TarjanSCC(feeds)) { // sources first
		members := make([]backend.Value, len(component))
		ready := 0 // the first map that can read all their arguments
		for i, n := range component {
			members[i] = backend.Value(n.ID())
			for _, arg := range p.Ops[members[i]].Args {
				ready = max(ready, places[arg].stage+places[arg].stage%2)
			}
		}
		at := place{stage: ready}
		op := p.Ops[members[0]]
		cycle := len(members) > 1 || slices.Contains(op.Args, members[0])
		switch line, joins := lineOf(op, places); {
		case !cycle && joins && lines[line]:
			at = line
		case cycle || op.Code == backend.Delay:
			at = place{stage: ready + 1, scan: slices.Min(members)}
			lines[at] = !cycle
		}
		for _, v := range members {
			places[v] = at
		}
	}
	return places
}

// lineOf returns the place of op's latest argument, and whether op can join it
// if it is a line of delays. A window of many taps is then one scan.
func lineOf(op backend.Op, places map[backend.Value]place) (line place, joins bool) {
	if op.Code != backend.Delay && op.Code != backend.Concat {
		return line, false
	}
	line = places[slices.MaxFunc(op.Args, func(a, b backend.Value) int { return places[a].stage - places[b].stage })]
	return line, !slices.ContainsFunc(op.Args, func(v backend.Value) bool { return places[v] != line && places[v].stage == line.stage })
}

// cut returns the segments of the live ops, each after those that it reads.
func (p *plan) cut(live []backend.Value) []*segment {
	places := p.place(live)
	members := map[place][]backend.Value{}
	stored := map[backend.Value]bool{}
	for _, v := range p.Outputs {
		stored[v] = true
	}
	for _, v := range live {
		if at, ok := places[v]; ok {
			members[at] = append(members[at], v)
			for _, arg := range p.Ops[v].Args {
				stored[arg] = stored[arg] || places[arg] != at
			}
		}
	}
	var segments []*segment
	for _, at := range slices.SortedFunc(maps.Keys(members), func(a, b place) int {
		return cmp.Or(cmp.Compare(a.stage, b.stage), cmp.Compare(a.scan, b.scan))
	}) {
		segments = append(segments, p.extract(members[at], stored))
	}
	return segments
}

// extract makes a program of the given ops, with the stored ones as outputs.
func (p *plan) extract(members []backend.Value, stored map[backend.Value]bool) *segment {
	s := new(segment)
	local := map[backend.Value]backend.Value{}
	adopt := func(v backend.Value, op backend.Op) {
		switch op.Code {
		case backend.Input:
			op.Index = lists.Intern(&s.inputs, v)
		case backend.Vector, backend.Product:
			op.Index = lists.Intern(&s.params, op.Index)
		case backend.Delay:
			op.Index = lists.Intern(&s.states, op.Index)
		default:
		}
		op.Args, local[v] = nil, backend.Value(len(s.prog.Ops))
		s.prog.Append(op)
	}
	var owners []string
	for _, v := range members {
		for _, arg := range p.Ops[v].Args {
			_, member := slices.BinarySearch(members, arg)
			switch _, known := local[arg]; {
			case member || known:
			case p.Ops[arg].Code == backend.Vector:
				adopt(arg, p.Ops[arg])
			default:
				adopt(arg, backend.Op{Code: backend.Input, Width: p.Width(arg)})
			}
		}
		adopt(v, p.Ops[v])
		lists.Intern(&owners, p.owners[v])
	}
	for _, v := range members {
		for _, arg := range p.Ops[v].Args {
			s.prog.Ops[local[v]].Args = append(s.prog.Ops[local[v]].Args, local[arg])
		}
		if stored[v] {
			s.outputs, s.prog.Outputs = append(s.outputs, v), append(s.prog.Outputs, local[v])
		}
	}
	verb := "map"
	if len(s.states) > 0 {
		verb = "scan"
	}
	s.label = fmt.Sprintf("%s[%s]", verb, strings.Join(owners, ", "))
	return s
}
