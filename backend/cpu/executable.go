package cpu

import (
	"cmp"
	"context"
	"errors"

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

// An executable performs a call as one [sweep] or, if it can run in parallel
// over time, as several.
type executable[T kernel.Float] struct {
	*plan
	prog     *backend.Program // nil once freed
	driven   bool             // whether lanes might pay
	maxBlock int              // rows whose places fit the cache
	kernels  *kernel.Set[T]
	team     *team.Team
	workers  []worker[T] // by part

	// Method values are stored, since making one allocates.
	blockTask func(part, i int)
	levelTask func(part int)

	// The call in progress.
	ctx           context.Context
	steps, batch  int
	data          [][]T              // by place: its input, output or vector
	before, after state[T]           // State and Next
	layouts       []kernel.Matrix[T] // by instruction
	scratch       int                // that the products need
	costs         []int              // of one row, by stage
	threads       int

	// The sweep in progress.
	sweep sweep[T]
	schedule
}

func newExecutable[T kernel.Float](set *kernel.Set[T], t *team.Team, prog *backend.Program) *executable[T] {
	e := &executable[T]{plan: newPlan(prog), prog: prog, driven: driven(prog) && !invokes(prog), kernels: set, team: t}
	for i, in := range e.instructions {
		if in.Code == backend.Apply && in.Func >= backend.Power {
			e.instructions[i].power = newPower(in.Func, float64(T(in.Factor)))
		}
	}
	e.maxBlock = e.blockRows(precisionOf[T]().Size())
	e.workers = make([]worker[T], t.Size())
	e.blockTask, e.levelTask = e.runBlock, e.runPart
	e.data, e.layouts = make([][]T, len(e.places)), make([]kernel.Matrix[T], len(e.instructions))
	e.before.data, e.after.data = make([][]T, len(e.delays)), make([][]T, len(e.delays))
	e.costs, e.strides, e.parts = make([]int, len(e.stages)), make([]int, len(e.stages)), make([]int, len(e.levels))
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
	e.ctx, e.steps, e.batch, e.threads = ctx, c.Steps, c.Batch, 1
	if len(e.delays) == 0 { // all steps of all sequences are alike
		e.steps, e.batch = 1, c.Steps*c.Batch
	}
	// One step of one sequence is a matter of latency, where waking cannot pay.
	if rows := c.Steps * c.Batch; rows > 1 && e.cost(level{0, len(e.stages)}) >= costOfWaking/rows {
		e.threads = e.team.Size()
		e.team.Begin()
		defer e.team.End()
	}
	if e.driven && e.batch <= maxLaneBatch && e.steps >= probeShare*e.probeStride() {
		e.runInLanes()
	} else {
		e.perform(e.wholeBatch(0, e.steps, e.before, e.after))
	}
	return cmp.Or(e.takeFailure(), ctx.Err())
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
	for v := range e.places {
		switch p := &e.places[v]; p.kind {
		case input:
			e.data[v] = data(c.Inputs[p.slot])
		case output:
			e.data[v] = data(c.Outputs[p.slot])
		case vector:
			w, ok := openWeights[T](c.Weights[p.slot])
			if !ok {
				return errWeights
			}
			e.data[v] = w.values()
		default:
		}
	}
	e.before.rows, e.after.rows = c.Batch, c.Batch
	for d, v := range e.delays {
		slot := e.places[v].slot
		e.before.data[d], e.after.data[d] = data(c.State[slot]), data(c.Next[slot])
	}
	if !ours {
		return errBuffer
	}
	e.scratch = 0
	for k, s := range e.stages {
		e.costs[k] = 0
		for i := s.first; i < s.end; i++ {
			in := &e.instructions[i]
			if in.Code != backend.Product {
				e.costs[k] += in.cost()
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
			e.layouts[i], e.scratch = m, max(e.scratch, m.Scratch())
			e.costs[k] += m.Cost()
		}
	}
	return nil
}

// unbind lets go of the caller's memory.
func (e *executable[T]) unbind() {
	e.ctx, e.sweep = nil, sweep[T]{}
	clear(e.data)
	clear(e.before.data)
	clear(e.after.data)
	clear(e.layouts)
}
