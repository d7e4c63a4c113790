package cpu

import (
	"github.com/echodag/echodag/internal/kernel"
)

// A worker is the memory of one thread.
type worker[T kernel.Float] struct {
	views   []kernel.Block[T] // by place, for the step in progress
	stores  []kernel.Block[T] // with a row for each step of a ring
	rows    int               // that the stores can hold
	scratch []T
	stage   int // that the team is sharing
}

// reserve grows the stores to hold a block.
func (w *worker[T]) reserve(p *plan, rows int) {
	const line = 16 // values that fill whole cache lines
	if rows <= w.rows {
		return
	}
	w.views, w.stores = make([]kernel.Block[T], len(p.places)), make([]kernel.Block[T], len(p.stores))
	for i, s := range p.stores {
		pitch := pieces(rows*s.width, line) * line
		w.stores[i] = kernel.NewBlock(s.steps, pitch, kernel.Aligned[T](s.steps*pitch))
	}
	w.rows = rows
}

// runBlock takes the i-th block of rows through all steps.
func (e *executable[T]) runBlock(part, i int) {
	w, first := &e.workers[part], i*e.block
	rows := min(e.block, e.rows-first)
	w.reserve(e.plan, e.block)
	for v, p := range e.places {
		view := kernel.Block[T]{Rows: rows, Cols: p.width, Stride: p.width}
		switch p.kind {
		case temporary:
			view.Data = w.stores[p.store].Data
		case vector:
			view.Data, view.Stride = e.data[v].from, 0
		case past:
			ring := w.stores[p.store]
			for age := range ring.Rows - 1 {
				copy(ring.Row(age), e.at(e.data[v].from, age, ring.Rows-1, first, p.width)[:rows*p.width])
			}
		default:
		}
		w.views[v] = view
	}
	for t := range e.steps {
		if e.ctx.Err() != nil {
			return
		}
		e.advance(w, t, first)
		for k := range e.stages {
			if parts := e.schedules[k].parts; parts > 1 {
				w.stage = k
				e.team.Do(parts, e.stageTask)
			} else {
				e.runStage(w, w, k, 0, e.stages[k].width)
			}
		}
	}
	for v, p := range e.places {
		if p.kind == past {
			ring := w.stores[p.store]
			for age := range ring.Rows - 1 {
				copy(e.at(e.data[v].to, age, ring.Rows-1, first, p.width)[:rows*p.width], ring.Row((e.steps+age)%ring.Rows))
			}
		}
	}
}

// at returns a sequence or state of n steps from the given row of the step that
// comes t-th in the order of the run.
func (e *executable[T]) at(data []T, t, n, row, width int) []T {
	if e.prog.Reverse {
		t = n - 1 - t
	}
	return data[(t*e.rows+row)*width:]
}

// advance points the views that move at step t.
func (e *executable[T]) advance(w *worker[T], t, first int) {
	for v := range e.places {
		switch p := &e.places[v]; p.kind {
		case input:
			w.views[v].Data = e.at(e.data[v].from, t, e.steps, first, p.width)
		case output:
			w.views[v].Data = e.at(e.data[v].to, t, e.steps, first, p.width)
		case past:
			ring := &w.stores[p.store]
			w.views[v].Data = ring.Row(t % ring.Rows)
		case future:
			ring := &w.stores[p.store]
			w.views[v].Data = ring.Row((t + ring.Rows - 1) % ring.Rows)
		default:
		}
	}
}

// runPart computes one thread's columns of the stage that worker 0 is at.
func (e *executable[T]) runPart(part int) {
	owner := &e.workers[0]
	width, parts := e.stages[owner.stage].width, e.schedules[owner.stage].parts
	grains := pieces(width, kernel.Grain)
	edge := func(part int) int { return min(width, part*grains/parts*kernel.Grain) }
	e.runStage(owner, &e.workers[part], owner.stage, edge(part), edge(part+1))
}

// runStage computes columns lo to hi−1 of stage k on the views of owner, with
// the scratch of w.
func (e *executable[T]) runStage(owner, w *worker[T], k, lo, hi int) {
	if e.block > 1 && len(w.scratch) < e.scratch {
		w.scratch = kernel.Aligned[T](e.scratch)
	}
	list, matrices := e.stages[k].instructions, e.matrices[k]
	for {
		end := min(hi, lo+e.schedules[k].stride)
		for i := range list {
			in := &list[i]
			switch {
			case matrices[i] != nil:
				matrices[i].Mul(owner.views[in.dst], owner.views[in.Args[0]], lo, end, w.scratch)
			case e.stages[k].divisible:
				combine(e.kernels, in, owner.views, lo, end)
			default:
				rearrange(in, owner.views)
			}
		}
		if lo = end; lo == hi || e.ctx.Err() != nil {
			return
		}
	}
}
