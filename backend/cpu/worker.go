package cpu

import (
	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/internal/ints"
	"github.com/echodag/echodag/internal/kernel"
)

// A worker is the memory of one thread.
type worker[T kernel.Float] struct {
	views   []kernel.Block[T] // by place, for the step in progress
	stores  []kernel.Block[T] // with a row for each step of a ring
	heads   []int             // the row that each ring is writing
	rows    int               // that the stores can hold
	scratch []T
	level   int // that the team is sharing

	wide    []float64 // the argument and the result of a Go function
	failure error     // of one
}

// reserve grows the stores to hold a block.
func (w *worker[T]) reserve(p *plan, rows int) {
	const line = 16 // values that fill whole cache lines
	if rows <= w.rows {
		return
	}
	w.views, w.stores = make([]kernel.Block[T], len(p.places)), make([]kernel.Block[T], len(p.stores))
	for i, s := range p.stores {
		pitch := ints.CeilDiv(rows*s.width, line) * line
		w.stores[i] = kernel.NewBlock(s.steps, pitch, kernel.Aligned[T](s.steps*pitch))
	}
	w.heads, w.rows = make([]int, p.rings, p.rings+line), rows // the spare room keeps other threads' data away
}

// aged returns the row of a ring that was written so many steps ago.
func (w *worker[T]) aged(store, age int) []T {
	ring, i := &w.stores[store], w.heads[store]-age
	if i < 0 {
		i += ring.Rows
	}
	return ring.Data[i*ring.Stride:]
}

// turn moves the rings on by a step.
func (w *worker[T]) turn() {
	for i := range w.heads {
		if w.heads[i]++; w.heads[i] == w.stores[i].Rows {
			w.heads[i] = 0
		}
	}
}

// runBlock takes the i-th block of the sweep through all its steps.
func (e *executable[T]) runBlock(part, i int) {
	w, s, top := &e.workers[part], &e.sweep, i*e.block
	rows := min(e.block, s.rows-top)
	w.reserve(e.plan, e.block)
	for v := range e.places {
		p, view := &e.places[v], &w.views[v]
		view.Rows, view.Cols, view.Stride = rows, p.width, p.width
		switch p.kind {
		case temporary:
			view.Data = w.stores[p.store].Data
		case vector:
			view.Data, view.Stride = e.data[v], 0
		case input, output:
			view.Stride *= s.perRow
		default:
		}
	}
	for d, v := range e.delays {
		for p, i := &e.places[v], 0; i < p.lag; i++ {
			copy(w.aged(p.store, p.age-i), e.recall(s.from.row(top), d, i, rows))
		}
	}
	for t := range s.steps {
		if e.ctx.Err() != nil {
			return
		}
		e.step(w, s.first+t*s.perStep+top*s.perRow)
	}
	for d, v := range e.delays {
		for p, i := &e.places[v], 0; i < p.lag; i++ {
			copy(e.recall(s.to.row(top), d, i, rows), w.aged(p.store, p.age-i))
		}
	}
}

// step computes the block that starts at the given row of the inputs and outputs.
func (e *executable[T]) step(w *worker[T], row int) {
	for _, v := range e.moving {
		if p := &e.places[v]; p.kind == input || p.kind == output {
			w.views[v].Data = e.data[v][row*p.width:]
		} else {
			w.views[v].Data = w.aged(p.store, p.age)
		}
	}
	for i, l := range e.levels {
		if e.parts[i] > 1 {
			w.level = i
			e.team.Do(e.parts[i], e.levelTask)
			continue
		}
		for k := l.first; k < l.end; k++ {
			e.runStage(w.views, w, k, 0, e.stages[k].width)
		}
	}
	w.turn()
}

// runPart computes one thread's share of the level that worker 0 is at. The
// stages lie end to end, and are cut into parts of equal cost.
func (e *executable[T]) runPart(part int) {
	owner := &e.workers[0]
	l, parts := e.levels[owner.level], e.parts[owner.level]
	total := e.cost(l)
	from, to := part*total/parts, (part+1)*total/parts
	for k := l.first; k < l.end && to > 0; k++ {
		s, cost := e.stages[k], e.costs[k]
		if lo, hi := s.edge(float64(from)/float64(cost)), s.edge(float64(to)/float64(cost)); lo < hi {
			e.runStage(owner.views, &e.workers[part], k, lo, hi)
		}
		from, to = from-cost, to-cost
	}
}

// runStage computes columns lo to hi−1 of stage k, with the scratch of w.
func (e *executable[T]) runStage(views []kernel.Block[T], w *worker[T], k, lo, hi int) {
	if e.block > 1 && len(w.scratch) < e.scratch {
		w.scratch = kernel.Aligned[T](e.scratch)
	}
	s := &e.stages[k]
	for {
		end := min(hi, lo+e.strides[k])
		for i := s.first; i < s.end; i++ {
			switch in, m := &e.instructions[i], e.layouts[i]; {
			case m != nil:
				y, x := &views[in.dst], &views[in.Args[0]]
				if y.Rows == 1 && end-lo == s.width {
					m.MulVec(y.Data[:y.Cols], x.Data[:x.Cols])
				} else {
					m.Mul(*y, *x, lo, end, w.scratch)
				}
			case s.divisible:
				combine(e.kernels, in, views, lo, end)
			case in.Code == backend.Invoke:
				w.invoke(in, views)
			default:
				rearrange(in, views)
			}
		}
		if lo = end; lo == hi || e.ctx.Err() != nil {
			return
		}
	}
}
