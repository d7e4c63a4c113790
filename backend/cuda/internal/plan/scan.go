package plan

import (
	"cmp"
	"slices"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/backend/cuda/internal/driver"
	"github.com/echodag/echodag/backend/cuda/internal/kernel"
	"github.com/echodag/echodag/internal/ints"
)

// A Job is a step with all else that decides how it is best run.
type Job struct {
	*Step
	GPU       driver.Properties
	Precision backend.Precision
	Batch     int
	Matrices  []*backend.Matrix // by node: the W of each Product, transposed if need be
}

// A Shape is an arrangement of threads. Each number is a power of two.
type Shape struct {
	Team  int // blocks in a team
	Crews int // crews in a block
	Crew  int // threads in a crew
}

// A Scan is one way for the persistent kernel to run a job.
type Scan struct {
	Shape
	Ops                     []Op
	Setup                   int // the number of Ops that run before the first step
	FrameSize, MailboxWords int
	SharedBytes             int
	Teams                   int     // in one launch; a larger batch takes several
	Cycles                  float64 // an estimate for one step of the whole batch

	round float64 // and of as many sequences as the GPU runs at once
}

// Scans returns every scan that fits the GPU, likely fastest first.
func (j Job) Scans() []*Scan {
	var scans []*Scan
	for team := 1; team == 1 || j.GPU.Cooperative && team <= j.GPU.Processors; team *= 2 {
		t := newTable(j.Step, j.Precision, team)
		for crews := 1; crews < 2*j.Batch; crews *= 2 {
			for crew := kernel.Warp; crew*crews <= kernel.MaxThreads; crew *= 2 {
				if s := j.scan(t, Shape{team, crews, crew}); s != nil {
					scans = append(scans, s)
				}
			}
		}
	}
	slices.SortStableFunc(scans, func(a, b *Scan) int { return cmp.Compare(a.Cycles, b.Cycles) })
	return scans
}

// scan returns nil if the frames do not fit in shared memory.
func (j Job) scan(t *table, shape Shape) *Scan {
	bytes := (len(t.setup)+len(t.body))*kernel.InstructionBytes + shape.Crews*t.size*j.Precision.Size()
	if t.size > kernel.MaxFrame || bytes > j.GPU.SharedBytes {
		return nil
	}
	s := &Scan{
		Shape: shape, Ops: slices.Concat(t.setup, t.body), Setup: len(t.setup),
		FrameSize: t.size, MailboxWords: t.mailboxWords, SharedBytes: bytes, round: loopCycles,
	}
	terms := make([]term, len(s.Ops))
	var order []int
	for i := range s.Ops {
		if op := &s.Ops[i]; op.Code == kernel.Product {
			terms[i], order = j.term(op, shape), append(order, i)
		}
	}
	slices.SortStableFunc(order, func(a, b int) int { return terms[a].entries - terms[b].entries })
	for _, i := range order {
		j.settle(s, terms[i])
	}
	for i := s.Setup; i < len(s.Ops); i += 1 + int(s.Ops[i].Terms) {
		if op := &s.Ops[i]; op.Code == kernel.Product {
			s.round += j.chooseLanes(shape, terms[i:][:1+op.Terms])
		}
		s.round += j.cycles(shape, &s.Ops[i])
	}
	j.spread(s, j.Batch)
	return s
}

// capacity returns the number of sequences that give each processor a block.
func (j Job) capacity(s Shape) int { return j.GPU.Processors / s.Team * s.Crews }

// spread fits s to a number of sequences.
func (j Job) spread(s *Scan, sequences int) {
	s.Cycles = s.round * float64(ints.CeilDiv(sequences, j.capacity(s.Shape)))
	if s.Team > 1 {
		// Blocks that wait for each other must run at once, each on a processor.
		sequences = min(sequences, j.capacity(s.Shape))
	}
	s.Teams = ints.CeilDiv(sequences, s.Crews)
}

// share returns the most elements of op that a block has.
func (s Shape) share(op *Op) int {
	if op.Flags&kernel.Split == 0 {
		return int(op.Width)
	}
	return ints.CeilDiv(int(op.Width), s.Team)
}

// A term is a W·x in the table, with the most rows and entries of W that a block has.
type term struct {
	*Op
	rows, entries int
	sparse        bool
}

func (j Job) term(op *Op, shape Shape) term {
	m := j.Matrices[op.Node]
	p := term{Op: op, rows: shape.share(op), sparse: m.Sparse()}
	if p.sparse {
		op.Flags |= kernel.Sparse
	}
	switch {
	case !p.sparse:
		p.entries = p.rows * m.Cols
	case op.Flags&kernel.Split == 0:
		p.entries = len(m.Values)
	default:
		for rank := range shape.Team {
			p.entries = max(p.entries, int(m.RowStart[m.Rows*(rank+1)/shape.Team]-m.RowStart[m.Rows*rank/shape.Team]))
		}
	}
	return p
}

// chooseLanes gives a product its quickest number of lanes, and returns its cycles.
func (j Job) chooseLanes(shape Shape, terms []term) (best float64) {
	// A row gets more than a warp only if all rows then take one turn.
	for log := 0; 1<<log <= kernel.Warp || terms[0].rows<<log <= shape.Crew; log++ {
		if cycles := j.productCycles(shape, terms, log); log == 0 || cycles < best {
			best, terms[0].LogLanes = cycles, int32(log)
		}
	}
	return best
}

// settle moves the weights of p to shared memory if there is room.
func (j Job) settle(s *Scan, p term) {
	size := j.Precision.Size()
	values := ints.CeilDiv(s.SharedBytes, size) * size
	starts := values + p.entries*size
	columns, end := starts, starts
	if p.sparse {
		columns += 4 * (p.rows + 1)
		end = columns + 2*p.entries
	}
	if end <= j.GPU.SharedBytes {
		p.ValuesAt, p.StartsAt, p.ColumnsAt = int32(values), int32(starts), int32(columns)
		p.Flags |= kernel.Resident
		s.SharedBytes = end
	}
}

// Best returns the scan that is likely fastest, or nil if none fits or a launch
// for each node at each step is likely faster.
func (j Job) Best() *Scan {
	if scans := j.Scans(); len(scans) > 0 && scans[0].Cycles < j.StepwiseCycles() {
		return scans[0]
	}
	return nil
}
