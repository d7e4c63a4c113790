package cuda

import (
	"context"

	"github.com/echodag/echodag/backend/cuda/internal/kernel"
	"github.com/echodag/echodag/backend/cuda/internal/plan"
	"github.com/echodag/echodag/internal/ints"
)

// A piece is the steps and sequences of one launch of the persistent kernel.
type piece struct {
	firstStep, firstSequence int
	before, after            []kernel.View // states, by node
}

// scan runs the steps in the persistent kernel.
func (r *run) scan(ctx context.Context, s *plan.Scan) {
	length := max(1, int(r.pieceCycles/s.Cycles))
	rounds := ints.CeilDiv(r.steps, length)

	// One block may end a piece before another has begun it, so a piece must not
	// write the states that it reads. They alternate with spares, and end in Next.
	p := piece{before: make([]kernel.View, len(r.Nodes))}
	states := [2][]kernel.View{make([]kernel.View, len(r.Nodes)), make([]kernel.View, len(r.Nodes))}
	for v, n := range r.Nodes {
		p.before[v], states[0][v] = r.bindings[v].data, r.bindings[v].next
		if n.Kind == plan.Delay && rounds > 1 {
			states[1][v] = r.allocRows(n.Lag*r.batch, n.Width)
		}
	}

	table := make([]kernel.Instruction, len(s.Ops))
	sequences := s.Teams * s.Crews
	mailboxBytes := 2 * sequences * s.MailboxWords * 8
	args := kernel.Scan{
		Table: r.alloc(len(table) * kernel.InstructionBytes), Setup: int32(s.Setup), Length: int32(len(table)),
		Mailboxes: r.alloc(mailboxBytes), MailboxWords: int32(s.MailboxWords), FrameSize: int32(s.FrameSize),
		Team: int32(s.Team), Crew: int32(s.Crew),
	}
	for round := 0; round < rounds && (round == 0 || r.pause(ctx)); round++ {
		p.firstStep, p.after = round*length, states[(rounds-1-round)%2]
		for p.firstSequence = 0; p.firstSequence < r.batch; p.firstSequence += sequences {
			for i, op := range s.Ops {
				table[i] = r.instruction(op, p)
			}
			args.Steps, args.Sequences = int32(min(length, r.steps-p.firstStep)), int32(min(sequences, r.batch-p.firstSequence))
			r.upload(args.Table, kernel.Bytes(table))
			r.zero(args.Mailboxes, mailboxBytes)
			r.launch(args.Launch(r.precision, s.Crews, s.SharedBytes))
		}
		p.before = p.after
	}
}

// instruction gives op its addresses.
func (r *run) instruction(op plan.Op, p piece) kernel.Instruction {
	data, row := r.bindings[op.Source].data, r.row(p.firstStep, r.steps)
	var out kernel.View
	switch {
	case op.Code == kernel.State:
		data, out, row = p.before[op.Node], p.after[op.Node], r.row(0, int(op.Lag))
	case op.Flags&kernel.Store != 0:
		out = r.outputs[op.Output]
	}
	in := op.Instruction
	in.Data = data.From(r.precision, row+p.firstSequence, 0).Data
	in.Out = out.From(r.precision, row+p.firstSequence, 0).Data
	in.Stride = (r.row(1, 2) - r.row(0, 2)) * int(op.Width)
	in.W = r.bindings[op.Node].matrix.gpu
	return in
}
