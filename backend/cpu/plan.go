package cpu

import (
	"slices"

	"github.com/echodag/echodag/backend"
)

// A plan is a program as instructions on places in memory.
type plan struct {
	places []place // the first are the homes of the ops, by Value
	stages []stage
	stores []store
}

// A place holds one value for each row of a block.
type place struct {
	kind  kind
	width int
	slot  int // of the Call
	store int // of the plan
}

type kind uint8

const (
	temporary kind = iota // in a store
	input                 // this step's rows of Inputs[slot]
	output                // this step's rows of Outputs[slot]
	vector                // Weights[slot], the same for every row
	past                  // the oldest step in the ring of State[slot]
	future                // the step of that ring which is being written
	unused                // of an op that another has absorbed
)

// A store is scratch memory. A Delay has a ring of Lag+1 steps, so that the
// step being written is never one that is read.
type store struct{ width, steps int }

// An instruction computes the place dst.
type instruction struct {
	backend.Op // whose Args are places
	dst        int
	factors    [2]float64 // of the terms of an Add
	spans      []span     // of a Gather, unless it is faster value by value
}

// A span is a run of consecutive columns.
type span struct{ from, to, n int }

// A stage is a run of instructions of one width. If it is divisible, any range
// of columns can go through all of them without the other columns.
type stage struct {
	instructions []instruction
	width        int
	divisible    bool
}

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
			p.add(in)
		}
		for _, dst := range copies[i] {
			same := backend.Op{Code: backend.Scale, Width: in.Width, Args: []backend.Value{backend.Value(i)}, Factor: 1}
			p.add(instruction{Op: same, dst: dst})
		}
	}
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
			home.kind, home.store = past, len(p.stores)
			p.stores = append(p.stores, store{op.Width, op.Lag + 1})
		default:
		}
		p.places[i] = home
	}
	copies := make([][]int, len(prog.Ops))
	deliver := func(v backend.Value, to place) {
		if p.places[v].kind == temporary {
			p.places[v] = to
			return
		}
		copies[v] = append(copies[v], len(p.places))
		p.places = append(p.places, to)
	}
	for i, op := range prog.Ops {
		if op.Code == backend.Delay {
			to := p.places[i]
			to.kind = future
			deliver(op.Args[0], to)
		}
	}
	for i, v := range prog.Outputs {
		deliver(v, place{kind: output, width: prog.Width(v), slot: i})
	}
	return copies
}

// add appends an instruction to the last stage, or starts a new one.
func (p *plan) add(in instruction) {
	divisible := elementwise(in.Code) || in.Code == backend.Product
	if n := len(p.stages); n > 0 && divisible {
		last := &p.stages[n-1]
		// A product reads all columns of its operand, so an earlier stage must finish it.
		waits := in.Code == backend.Product &&
			slices.ContainsFunc(last.instructions, func(other instruction) bool { return other.dst == int(in.Args[0]) })
		if last.divisible && last.width == in.Width && !waits {
			last.instructions = append(last.instructions, in)
			return
		}
	}
	p.stages = append(p.stages, stage{[]instruction{in}, in.Width, divisible})
}

// shareStores gives a store to each temporary, reusing those whose values are
// dead, so that a step touches little cache.
func (p *plan) shareStores() {
	// Instruction i writes at time i. An elementwise one may overwrite its own
	// operand. Any other operand lives until all columns of its stage are done.
	dies := make([]int, len(p.places))
	now := 0
	for _, s := range p.stages {
		end := now + len(s.instructions)
		for _, in := range s.instructions {
			until := end
			if elementwise(in.Code) {
				until = now
			}
			for _, v := range in.Args {
				dies[v] = max(dies[v], until)
			}
			now++
		}
	}
	var free []int // for each store after the rings, the time from which it is free
	rings := len(p.stores)
	now = 0
	for _, s := range p.stages {
		for _, in := range s.instructions {
			if home := &p.places[in.dst]; home.kind == temporary {
				k := 0
				for k < len(free) && (free[k] > now || p.stores[rings+k].width != home.width) {
					k++
				}
				if k == len(free) {
					free, p.stores = append(free, 0), append(p.stores, store{home.width, 1})
				}
				home.store, free[k] = rings+k, dies[in.dst]
			}
			now++
		}
	}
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
