package plan

import (
	"slices"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/backend/cuda/internal/kernel"
)

// An Op is an instruction that has yet to be given its addresses on the GPU.
type Op struct {
	kernel.Instruction
	Node   int // the node that it serves
	Source int // the node whose values are its Data
	Output int // the output that is its Out

	accesses []access
	terms    []Op
}

// A table is the instructions of a step for a team of some size.
type table struct {
	*frame
	precision    backend.Precision
	setup, body  []Op
	mailboxWords int
	pending      []Op // the Receive of each value that is on its way
}

func newTable(s *Step, p backend.Precision, team int) *table {
	t := &table{frame: newFrame(s, team), precision: p}
	for v := range s.Nodes {
		var outputs []int
		for i, x := range s.Outputs {
			if x == v {
				outputs = append(outputs, i)
			}
		}
		if op, ok := t.compute(v); ok {
			outputs = t.deliver(op, outputs)
		}
		for _, i := range outputs {
			t.receive(v)
			op := t.op(kernel.Copy, v)
			op.reads(t.value(v))
			op.Flags, op.Output = op.Flags|kernel.Store, i
			t.body = append(t.body, op)
		}
	}
	t.body = append(t.body, t.pending...)
	for v, n := range s.Nodes {
		if n.Kind == Delay && t.places[v].host == noHost {
			t.move(t.op(kernel.Push, v), t.ring(v), t.value(n.Args[0]))
		}
	}
	placeBarriers(t.body)
	return t
}

// op returns an instruction for node v, with no operands.
func (t *table) op(code kernel.Opcode, v int) Op {
	n := t.Nodes[v]
	op := Op{Node: v, Source: v, Instruction: kernel.Instruction{
		Code: code, Func: n.Code, Width: int32(n.Width), Lag: int32(n.Lag),
		Y: kernel.Absent, Z: kernel.Absent, C: kernel.Absent,
		A: kernel.ScalarOf(t.precision, n.A), B: kernel.ScalarOf(t.precision, n.B),
	}}
	if t.places[v].split {
		op.Flags = kernel.Split
	}
	return op
}

// whole is op for an instruction that covers all of v in every block.
func (t *table) whole(code kernel.Opcode, v int) Op {
	op := t.op(code, v)
	op.Flags &^= kernel.Split
	return op
}

func (t *table) value(v int) region {
	return region{t.places[v].offset, t.extent(v), t.places[v].whole}
}

func (t *table) ring(v int) region {
	return region{t.places[v].ring, t.Nodes[v].Lag * t.extent(v), t.places[v].whole}
}

// move adds op, which takes x to y.
func (t *table) move(op Op, y, x region) {
	op.writes(y)
	op.reads(x)
	t.body = append(t.body, op)
}

// compute adds what node v needs, except for the instruction that yields its
// value. It returns that, if there is one.
func (t *table) compute(v int) (op Op, ok bool) {
	n, p := t.Nodes[v], t.places[v]
	if p.fetched || p.folded {
		return Op{}, false
	}
	if n.Kind != Delay {
		for _, x := range t.operands(v) {
			t.receive(x)
		}
	}
	switch n.Kind {
	case Input:
		return t.op(kernel.Load, v), true
	case Vector:
		op = t.op(kernel.Constant, v)
		op.writes(t.value(v))
		t.setup = append(t.setup, op)
	case Delay:
		return t.delay(v)
	case Concat:
		y := t.value(v)
		for _, x := range n.Args {
			if y.size = t.Nodes[x].Width; y != t.value(x) {
				t.move(t.whole(kernel.Copy, x), y, t.value(x))
			}
			y.offset += y.size
		}
	case Product:
		return t.product(v), true
	case Map:
		op = t.op(n.Code, v)
		if op.reads(t.value(n.Args[0])); len(n.Args) > 1 {
			op.Z = op.use(t.value(n.Args[1]), false, kernel.WholeZ)
		}
		return op, true
	}
	return Op{}, false
}

func (t *table) delay(v int) (pop Op, ok bool) {
	p, rows := t.places[v], t.value(v)
	if ok = p.host == noHost && p.ring != p.offset; ok {
		rows = t.ring(v)
	}
	state, pop := t.op(kernel.State, v), t.op(kernel.Pop, v)
	state.Flags |= kernel.Store
	state.writes(rows)
	t.setup = append(t.setup, state)
	pop.reads(rows)
	return pop, ok
}

func (t *table) product(v int) Op {
	n, op := t.Nodes[v], t.op(kernel.Product, v)
	op.Partials = int32(t.reserve(kernel.MaxThreads / kernel.Warp))
	op.X = op.use(t.value(n.Args[0]), false, 0) // every row reads x from its start
	last := n
	for _, folded := range t.terms(v)[1:] {
		term := t.op(kernel.Product, folded)
		last = t.Nodes[folded]
		term.X = op.use(t.value(last.Args[0]), false, 0)
		op.Terms, op.terms = op.Terms+1, append(op.terms, term)
	}
	switch {
	case !last.HasZ:
	case t.places[last.Args[1]].fetched:
		op.Flags, op.Source = op.Flags|kernel.Fetch, last.Args[1]
	default:
		op.Z = op.use(t.value(last.Args[1]), false, kernel.WholeZ)
	}
	if n.HasC {
		op.C = op.use(t.value(n.Args[len(n.Args)-1]), false, kernel.WholeC)
	}
	return op
}

// deliver adds op, with the places that its result goes to. It returns the
// outputs that are yet to be stored.
func (t *table) deliver(op Op, outputs []int) []int {
	v := op.Node
	if t.places[v].exchanged() {
		// The Receive is put off, so that other work and other exchanges fill the wait.
		receive := t.whole(kernel.Receive, v)
		receive.writes(t.value(v))
		op.Flags |= kernel.Send
		op.Mailbox, receive.Mailbox = int32(t.mailboxWords), int32(t.mailboxWords)
		// A block must have read all of one step's mailbox before it sends the next.
		op.use(t.value(v), false, 0)
		t.mailboxWords += kernel.MailboxWords(t.precision, t.Nodes[v].Width)
		t.pending = append(t.pending, receive)
	} else {
		op.writes(t.value(v))
	}
	if len(outputs) > 0 {
		op.Flags, op.Output, outputs = op.Flags|kernel.Store, outputs[0], outputs[1:]
	}
	t.body = append(append(t.body, op), op.terms...)
	return outputs
}

// receive ends the exchange of v, if one is under way.
func (t *table) receive(v int) {
	if i := slices.IndexFunc(t.pending, func(op Op) bool { return op.Node == v }); i >= 0 {
		t.body = append(t.body, t.pending[i])
		t.pending = slices.Delete(t.pending, i, i+1)
	}
}
