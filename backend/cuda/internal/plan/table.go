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
	Output int // the output of a Store

	accesses []access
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
		t.compute(v)
		if t.places[v].exchanged() {
			t.send(v)
		}
		for i, x := range s.Outputs {
			if x == v {
				op := t.op(kernel.Store, v)
				op.Output = i
				t.emit(op.reading(t.value(v)))
			}
		}
	}
	t.emit(t.pending...)
	for v, n := range s.Nodes {
		if n.Kind == Delay && t.places[v].host == noHost {
			t.emit(t.op(kernel.Push, v).writing(t.ring(v)).reading(t.value(n.Args[0])))
		}
	}
	placeBarriers(t.body)
	return t
}

func (t *table) emit(ops ...Op) { t.body = append(t.body, ops...) }

// op returns an instruction for node v, with no operands.
func (t *table) op(code kernel.Opcode, v int) Op {
	n := t.Nodes[v]
	op := Op{Node: v, Instruction: kernel.Instruction{
		Code: code, Width: int32(n.Width), Lag: int32(n.Lag), Z: kernel.Absent,
		A: kernel.ScalarOf(t.precision, n.A), B: kernel.ScalarOf(t.precision, n.B),
	}}
	if t.places[v].split {
		op.Flags = kernel.Split
	}
	return op
}

func (t *table) value(v int) region {
	return region{t.places[v].offset, t.extent(v), t.places[v].whole}
}

func (t *table) ring(v int) region {
	return region{t.places[v].ring, t.Nodes[v].Lag * t.extent(v), t.places[v].whole}
}

func (t *table) compute(v int) {
	n, y := t.Nodes[v], t.value(v)
	var args []region
	for k, x := range n.Args {
		args = append(args, t.value(x))
		if n.Kind != Delay && (!t.places[v].split || n.Kind == Product && k == 0) {
			t.receive(x)
		}
	}
	switch n.Kind {
	case Input:
		t.emit(t.op(kernel.Load, v).writing(y))
	case Vector:
		t.setup = append(t.setup, t.op(kernel.Constant, v).writing(y))
	case Delay:
		state := y
		if t.places[v].host == noHost {
			state = t.ring(v)
			t.emit(t.op(kernel.Pop, v).writing(y).reading(state))
		}
		t.setup = append(t.setup, t.op(kernel.State, v).writing(state))
	case Concat:
		for k, x := range n.Args {
			if y.size = args[k].size; y != args[k] {
				t.emit(t.whole(kernel.Copy, x).writing(y).reading(args[k]))
			}
			y.offset += y.size
		}
	case Product:
		op := t.op(kernel.Product, v).writing(y).reading(args...)
		op.Flags &^= kernel.WholeX // every row reads x from its start
		op.Partials = int32(t.reserve(kernel.MaxThreads / kernel.Warp))
		t.emit(op)
	case Map:
		t.emit(t.op(n.Code, v).writing(y).reading(args...))
	}
}

// whole is op for an instruction that covers all of v in every block.
func (t *table) whole(code kernel.Opcode, v int) Op {
	op := t.op(code, v)
	op.Flags &^= kernel.Split
	return op
}

// send starts the exchange of v. Its end is put off, so that other work and
// other exchanges fill the wait.
func (t *table) send(v int) {
	send, receive := t.op(kernel.Send, v).reading(t.value(v)), t.whole(kernel.Receive, v).writing(t.value(v))
	send.Mailbox, receive.Mailbox = int32(t.mailboxWords), int32(t.mailboxWords)
	t.mailboxWords += kernel.MailboxWords(t.precision, t.Nodes[v].Width)
	t.emit(send)
	t.pending = append(t.pending, receive)
}

// receive ends the exchange of v, if one is under way.
func (t *table) receive(v int) {
	if i := slices.IndexFunc(t.pending, func(op Op) bool { return op.Node == v }); i >= 0 {
		t.emit(t.pending[i])
		t.pending = slices.Delete(t.pending, i, i+1)
	}
}
