package cuda

import (
	"context"

	"github.com/echodag/echodag/backend/cuda/internal/kernel"
	"github.com/echodag/echodag/backend/cuda/internal/plan"
	"github.com/echodag/echodag/internal/ints"
)

// A sweep is some steps of a run, counted in its direction. Each of its lanes
// has the whole batch, and begins so many steps after the lane before.
type sweep struct {
	first, steps  int
	lanes, apart  int
	before, after []kernel.View // by node: states, with the batches of the lanes side by side
	quiet         bool          // it stores no outputs
}

// whole returns the sweep of all steps, from State to Next.
func (r *run) whole() sweep {
	w := sweep{steps: r.steps, lanes: 1}
	for _, b := range r.bindings {
		w.before, w.after = append(w.before, b.data), append(w.after, b.next)
	}
	return w
}

// scan runs a sweep in the persistent kernel.
func (r *run) scan(ctx context.Context, s *plan.Scan, w sweep) {
	defer r.release(len(r.scratch))
	length := max(1, int(r.pieceCycles/s.Cycles))
	pieces, sequences, atOnce := ints.CeilDiv(w.steps, length), w.lanes*r.batch, s.Teams*s.Crews

	// One block may end a piece before another has begun it, so a piece must not
	// write the states that it reads. They alternate with spares, and end in after.
	states := [2][]kernel.View{w.after}
	if pieces > 1 {
		states[1], _ = r.allocState(w.lanes)
	}

	table := make([]kernel.Instruction, len(s.Ops))
	mailboxBytes := 2 * atOnce * s.MailboxWords * 8
	args := kernel.Scan{
		Table: r.alloc(len(table) * kernel.InstructionBytes), Setup: int32(s.Setup), Length: int32(len(table)),
		Mailboxes: r.alloc(mailboxBytes), MailboxWords: int32(s.MailboxWords), FrameSize: int32(s.FrameSize),
		Team: int32(s.Team), Crew: int32(s.Crew), Batch: int32(r.batch), LaneRows: w.apart * r.stride(),
	}
	for k := 0; k < pieces && (k == 0 || r.pause(ctx)); k++ {
		w.after, args.Steps = states[(pieces-1-k)%2], int32(min(length, w.steps))
		for i, op := range s.Ops {
			table[i] = r.instruction(op, w)
		}
		r.upload(args.Table, kernel.Bytes(table))
		for first := 0; first < sequences; first += atOnce {
			args.First, args.End = int32(first), int32(min(first+atOnce, sequences))
			r.zero(args.Mailboxes, mailboxBytes)
			r.launch(args.Launch(r.precision, s.Crews, s.SharedBytes))
		}
		w.first, w.steps, w.before = w.first+length, w.steps-length, w.after
	}
}

// stride returns the rows from one step to the next.
func (r *run) stride() int { return r.row(1, 2) - r.row(0, 2) }

// allocState returns room for a state of so many lanes, by node and as a whole.
func (r *run) allocState(lanes int) (views []kernel.View, all kernel.View) {
	all, views = r.allocRows(r.StateSize(), lanes*r.batch), make([]kernel.View, len(r.Nodes))
	offset := 0
	for v, n := range r.Nodes {
		views[v] = kernel.View{Data: all.From(r.precision, offset, 0).Data, Stride: n.Width}
		offset += n.Lag * n.Width
	}
	return views, all
}

// instruction gives op its addresses.
func (r *run) instruction(op plan.Op, w sweep) kernel.Instruction {
	in, data, row, stride := op.Instruction, r.bindings[op.Source].data, r.row(w.first, r.steps), r.stride()
	var out kernel.View
	switch {
	case op.Code == kernel.State:
		data, out = w.before[op.Node], w.after[op.Node]
		row, stride = w.lanes*r.row(0, int(op.Lag)), w.lanes*stride
	case w.quiet:
		in.Flags &^= kernel.Store
	case op.Flags&kernel.Store != 0:
		out = r.outputs[op.Output]
	}
	in.Data, in.Out = data.From(r.precision, row, 0).Data, out.From(r.precision, row, 0).Data
	in.Stride, in.W = stride*int(op.Width), r.bindings[op.Node].matrix.gpu
	return in
}
