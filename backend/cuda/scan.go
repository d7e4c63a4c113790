package cuda

import (
	"context"

	"github.com/echodag/echodag/backend/cuda/internal/driver"
	"github.com/echodag/echodag/backend/cuda/internal/kernel"
	"github.com/echodag/echodag/backend/cuda/internal/plan"
)

// scan runs the steps in the persistent kernel.
func (r *run) scan(ctx context.Context, s *plan.Scan) {
	length := max(1, int(r.pieceCycles/max(1, s.Cycles)))
	pieces := kernel.CeilDiv(r.steps, length)
	table := make([]kernel.Instruction, len(s.Ops))
	mailboxBytes := 2 * s.Teams * s.Crews * s.MailboxWords * 8
	args := kernel.Scan{
		Table: r.alloc(len(table) * kernel.InstructionBytes), Setup: s.Setup, Length: len(table),
		Mailboxes: r.alloc(mailboxBytes), MailboxWords: s.MailboxWords, FrameSize: s.FrameSize,
		Team: s.Team, LogCrew: s.LogCrew(), Batch: r.batch, Reverse: kernel.BoolOf(r.Reverse),
	}
	// One block may end a piece before another has begun it, so a piece must not
	// write the states that it reads. They alternate with spares, and end in Next.
	spares := make([]driver.Pointer, len(r.Nodes))
	for v, n := range r.Nodes {
		if n.Kind == plan.Delay && pieces > 1 {
			spares[v] = r.alloc(n.Lag * r.batch * n.Width * r.precision.Size())
		}
	}
	stateAfter := func(v, piece int) driver.Pointer {
		switch {
		case piece < 0:
			return r.bindings[v].data.Data
		case (pieces-piece)%2 == 0:
			return spares[v]
		}
		return r.bindings[v].next.Data
	}

	for piece := 0; piece < pieces && (piece == 0 || r.pause(ctx)); piece++ {
		args.Steps = min(length, r.steps-piece*length)
		for i, op := range s.Ops {
			table[i] = r.instruction(op, r.firstRow(piece*length, args.Steps))
			if op.Code == kernel.State {
				table[i].Data, table[i].Next = stateAfter(op.Node, piece-1), stateAfter(op.Node, piece)
			}
		}
		r.upload(args.Table, kernel.Bytes(table))
		for args.FirstSequence = 0; args.FirstSequence < r.batch; args.FirstSequence += s.Teams * s.Crews {
			teams := min(s.Teams, kernel.CeilDiv(r.batch-args.FirstSequence, s.Crews))
			r.zero(args.Mailboxes, mailboxBytes)
			r.launch(args.Launch(r.precision, teams, s.Crews, s.SharedBytes))
		}
	}
}

// firstRow returns the earliest row of the n steps that follow those done.
func (r *run) firstRow(done, n int) int {
	if r.Reverse {
		return (r.steps - done - n) * r.batch
	}
	return done * r.batch
}

// instruction gives op its addresses, with sequences starting at the given row.
func (r *run) instruction(op plan.Op, row int) kernel.Instruction {
	in, b := op.Instruction, r.bindings[op.Node]
	switch op.Code {
	case kernel.Constant, kernel.Load:
		in.Data = b.data.From(r.precision, row, 0).Data
	case kernel.Store:
		in.Data = r.outputs[op.Output].From(r.precision, row, 0).Data
	case kernel.Product:
		in.W = b.matrix.gpu
	default:
	}
	return in
}
