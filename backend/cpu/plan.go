package cpu

import (
	"slices"

	"github.com/echodag/echodag/backend"
)

// A plan is a program as instructions on places in memory.
type plan struct {
	places []place // the first are the homes of the ops, by Value
	moving []int   // the places that are elsewhere at each step
	delays []int   // the places of kind past
	stores []store // the first are the rings
	rings  int

	instructions []instruction
	stages       []stage
	levels       []level
}

// A place holds one value for each row of a block.
type place struct {
	kind  kind
	width int
	slot  int // of the Call
	store int // of the plan
	age   int // steps since its row of a ring was written
	lag   int // steps in State[slot]
}

type kind uint8

const (
	temporary kind = iota // in a store
	input                 // this step's rows of Inputs[slot]
	output                // this step's rows of Outputs[slot]
	vector                // Weights[slot], the same for every row
	past                  // the oldest step of State[slot], in a ring
	future                // the step of a ring that is being written
	unused                // of an op that another has absorbed
)

// A store is scratch memory. A Delay has a ring of Lag+1 steps, so that the
// step being written is never one that is read. A Delay of that Delay lengthens
// the ring, so that a chain of taps copies nothing.
type store struct{ width, steps int }

// An instruction computes the place dst.
type instruction struct {
	backend.Op // whose Args are places
	dst        int
	factors    [2]float64 // of the terms of an Add
	spans      []span     // of a Gather, unless it is faster value by value
	power      *power     // of an Apply that is one
}

// A span is a run of consecutive columns.
type span struct{ from, to, n int }

func newPlan(prog *backend.Program) *plan {
	p := &plan{places: make([]place, len(prog.Ops))}
	copies := p.assignHomes(prog)
	readers := make([]int, len(prog.Ops))
	for _, v := range prog.Outputs {
		readers[v]++
	}
	for _, op := range prog.Ops {
		for _, v := range op.Args {
			readers[v]++
		}
	}
	list := make([]instruction, len(prog.Ops))
	for i, op := range prog.Ops {
		op.Args = slices.Clone(op.Args)
		in := instruction{Op: op, dst: i, factors: [2]float64{1, 1}}
		if op.Code == backend.Gather {
			in.spans = spansOf(op.Columns)
		}
		for k, v := range op.Args {
			// A leak, a·x + b·z, takes one pass in place of three.
			if term := prog.Ops[v]; op.Code == backend.Add && term.Code == backend.Scale && readers[v] == 1 {
				in.Args[k], in.factors[k], p.places[v].kind = term.Args[0], term.Factor, unused
			}
		}
		list[i] = in
	}
	for i, in := range list {
		if computed(in.Code) && p.places[i].kind != unused {
			p.instructions = append(p.instructions, in)
		}
		for _, dst := range copies[i] {
			same := backend.Op{Code: backend.Scale, Width: in.Width, Args: []backend.Value{backend.Value(i)}, Factor: 1}
			p.instructions = append(p.instructions, instruction{Op: same, dst: dst})
		}
	}
	for v, at := range p.places {
		if at.kind == input || at.kind == output || at.kind == past || at.kind == future {
			p.moving = append(p.moving, v)
		}
	}
	p.arrange()
	p.shareStores()
	return p
}

func computed(c backend.Code) bool {
	return c != backend.Input && c != backend.Vector && c != backend.Delay
}

func elementwise(c backend.Code) bool {
	return c == backend.Add || c == backend.Mul || c == backend.Scale || c == backend.Apply
}

// assignHomes has each op computed where it must end up, if it can be. It
// returns, for each op, the further places that need a copy.
func (p *plan) assignHomes(prog *backend.Program) [][]int {
	for i, op := range prog.Ops {
		home := place{width: op.Width, slot: op.Index}
		switch op.Code {
		case backend.Input:
			home.kind = input
		case backend.Vector:
			home.kind = vector
		case backend.Delay:
			home.kind, home.store, home.age, home.lag = past, len(p.stores), op.Lag, op.Lag
			if x := p.places[op.Args[0]]; x.kind == past && x.age == p.stores[x.store].steps-1 {
				home.store, home.age = x.store, x.age+op.Lag
			} else {
				p.stores = append(p.stores, store{width: op.Width})
			}
			p.stores[home.store].steps, p.delays = home.age+1, append(p.delays, i)
		default:
		}
		p.places[i] = home
	}
	p.rings = len(p.stores)
	copies := make([][]int, len(prog.Ops))
	deliver := func(v backend.Value, to place) {
		if p.places[v].kind == temporary {
			p.places[v] = to
			return
		}
		copies[v] = append(copies[v], len(p.places))
		p.places = append(p.places, to)
	}
	for _, v := range p.delays {
		if d := p.places[v]; d.age == d.lag {
			deliver(prog.Ops[v].Args[0], place{kind: future, width: d.width, store: d.store})
		}
	}
	for i, v := range prog.Outputs {
		deliver(v, place{kind: output, width: prog.Width(v), slot: i})
	}
	return copies
}

// spansOf returns the runs in columns, or nil if they are too short to repay a
// call of copy each.
func spansOf(columns []int) []span {
	const shortest = 8
	var spans []span
	for i, j := range columns {
		if i > 0 && j == columns[i-1]+1 {
			spans[len(spans)-1].n++
		} else {
			spans = append(spans, span{j, i, 1})
		}
	}
	if len(spans) > max(1, len(columns)/shortest) {
		return nil
	}
	return spans
}
