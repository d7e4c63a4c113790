package cpu

import (
	"context"
	"errors"
	"slices"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/internal/kernel"
	"github.com/echodag/echodag/internal/kernel/team"
)

// Compile implements [backend.Device].
func (d *Device) Compile(p backend.Precision, prog *backend.Program) (backend.Executable, error) {
	if prog == nil {
		return nil, errors.New("cpu: the program is nil")
	}
	if err := prog.Check(); err != nil {
		return nil, err
	}
	t, err := d.newTeam()
	if err != nil {
		return nil, err
	}
	switch p {
	case backend.Float64:
		return newExecutable(d.wide, t, prog), nil
	case backend.Float32:
		return newExecutable(d.narrow, t, prog), nil
	}
	return nil, errPrecision
}

// An executable cuts a call into blocks of rows, each of which a worker takes
// through all steps. The rows are the sequences of the batch or, if the program
// has no memory, all steps of all sequences. Threads share either the blocks or,
// if there is only one, the columns of each large stage.
type executable[T kernel.Float] struct {
	*plan
	prog     *backend.Program // nil once freed
	stateful bool
	maxBlock int // rows whose places fit the cache
	kernels  *kernel.Set[T]
	team     *team.Team
	workers  []worker[T] // by part

	// Method values are stored, since making one allocates.
	blockTask func(part, i int)
	stageTask func(part int)

	// The call in progress.
	ctx                context.Context
	steps, rows, block int
	data               []binding[T]         // by place
	matrices           [][]kernel.Matrix[T] // by stage and instruction
	scratch            int                  // that the products need
	schedules          []schedule           // by stage
}

// A binding is the memory of the Call that a place names. For a Delay, from is
// its State and to its Next.
type binding[T kernel.Float] struct{ from, to []T }

// A schedule says how the columns of a stage are cut.
type schedule struct {
	cost   int // of one row
	parts  int // for threads
	stride int // columns between two looks at the context
}

// Blocks have a multiple of blockGrain rows, so that products reuse each weight.
const (
	blockGrain = 16
	blockBytes = 256 << 10
)

func newExecutable[T kernel.Float](set *kernel.Set[T], t *team.Team, prog *backend.Program) *executable[T] {
	e := &executable[T]{plan: newPlan(prog), prog: prog, stateful: prog.Stateful(), kernels: set, team: t}
	e.workers = make([]worker[T], t.Size())
	e.blockTask, e.stageTask = e.runBlock, e.runPart
	e.data, e.schedules = make([]binding[T], len(e.places)), make([]schedule, len(e.stages))
	for _, s := range e.stages {
		e.matrices = append(e.matrices, make([]kernel.Matrix[T], len(s.instructions)))
	}
	width := 1
	for _, s := range e.stores {
		width += s.width
	}
	for _, p := range e.places {
		if p.kind == input || p.kind == output {
			width += p.width
		}
	}
	e.maxBlock = max(1, blockBytes/precisionOf[T]().Size()/width/blockGrain) * blockGrain
	return e
}

func (e *executable[T]) Free() { *e = executable[T]{} }

func (e *executable[T]) Run(ctx context.Context, c backend.Call) (err error) {
	if e.prog == nil {
		return errors.New("cpu: the executable is freed")
	}
	defer contain(&err)
	if err := c.Check(precisionOf[T](), e.prog); err != nil {
		return err
	}
	defer e.unbind()
	if err := e.bind(&c); err != nil {
		return err
	}
	e.ctx, e.steps, e.rows = ctx, c.Steps, c.Batch
	if !e.stateful {
		e.steps, e.rows = 1, c.Steps*c.Batch
	}
	if e.schedule() {
		e.team.Begin()
		defer e.team.End()
	}
	if e.block >= e.rows {
		e.runBlock(0, 0)
	} else {
		e.team.Each(pieces(e.rows, e.block), e.blockTask)
	}
	return ctx.Err()
}

// bind finds the memory and the layouts of a call that has passed its Check.
func (e *executable[T]) bind(c *backend.Call) error {
	ours := true
	data := func(b backend.Buffer) []T {
		if own, ok := b.(*buffer[T]); ok {
			return own.data
		}
		ours = false
		return nil
	}
	for i, p := range e.places {
		switch b := &e.data[i]; p.kind {
		case input:
			b.from = data(c.Inputs[p.slot])
		case output:
			b.to = data(c.Outputs[p.slot])
		case past:
			b.from, b.to = data(c.State[p.slot]), data(c.Next[p.slot])
		case vector:
			w, ok := openWeights[T](c.Weights[p.slot])
			if !ok {
				return errWeights
			}
			b.from = w.values()
		default:
		}
	}
	if !ours {
		return errBuffer
	}
	e.scratch = 0
	for i, s := range e.stages {
		cost := 0
		for k := range s.instructions {
			in := &s.instructions[k]
			if in.Code != backend.Product {
				cost += in.cost()
				continue
			}
			w, ok := openWeights[T](c.Weights[in.Index])
			if !ok {
				return errWeights
			}
			layout := w.plain
			if in.Transposed {
				layout = w.transposed
			}
			m := layout()
			e.matrices[i][k], e.scratch = m, max(e.scratch, m.Scratch())
			cost += m.Cost()
		}
		e.schedules[i].cost = cost
	}
	return nil
}

// unbind lets go of the caller's memory.
func (e *executable[T]) unbind() {
	e.ctx = nil
	clear(e.data)
	for _, list := range e.matrices {
		clear(list)
	}
}

// cost estimates the time for one row of an instruction other than a Product.
func (in *instruction) cost() int {
	switch {
	case in.Code != backend.Apply:
	case in.Func == backend.Tanh || in.Func == backend.Sigmoid:
		return 14 * in.Width
	case in.Func >= backend.Power:
		return 300 * in.Width
	}
	return 2 * in.Width
}

// schedule cuts the call into blocks and parts, and reports whether it is long
// enough for threads.
func (e *executable[T]) schedule() (long bool) {
	cost := 0.0
	for _, s := range e.schedules {
		cost += float64(s.cost)
	}
	// One step of one sequence is a matter of latency, where waking cannot pay.
	long = e.steps*e.rows > 1 && cost*float64(e.steps*e.rows) >= costOfWaking
	threads, lanes := 1, e.kernels.Lanes()
	if long {
		threads = e.team.Size()
	}

	// Blocks need no barrier, so they are preferred once they fill the lanes.
	e.block = e.rows
	wide := func(s schedule) bool { return s.cost >= 2*costOfPart/e.rows }
	if e.rows > e.maxBlock || e.rows >= threads*lanes || !slices.ContainsFunc(e.schedules, wide) {
		blocks := pieces(pieces(e.rows, e.maxBlock), threads) * threads
		e.block = min(e.rows, pieces(pieces(e.rows, blocks), lanes)*lanes)
	}
	for i := range e.schedules {
		s, width := &e.schedules[i], e.stages[i].width
		s.parts, s.stride = 1, width
		if !e.stages[i].divisible {
			continue
		}
		grains, work := pieces(width, kernel.Grain), s.cost*e.block
		if e.block == e.rows {
			s.parts = max(1, min(threads, grains, work/costOfPart))
		}
		if work > costOfPoll {
			s.stride = pieces(grains, pieces(work, costOfPoll)) * kernel.Grain
		}
	}
	return long
}

// pieces returns the number of pieces of the given size that cover n.
func pieces(n, size int) int { return (n + size - 1) / size }
