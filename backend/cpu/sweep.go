package cpu

import (
	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/internal/ints"
	"github.com/echodag/echodag/internal/kernel"
)

// A sweep takes rows through some steps together. The rows are the sequences of
// a batch, the lanes of one sequence or, if the program has no memory, all
// steps of all sequences. It is cut into blocks of rows, each of which a worker
// takes through all steps. Threads share either the blocks or, if there is only
// one, each large level of a step.
type sweep[T kernel.Float] struct {
	steps, rows int

	// Step t of row r is row first + t·perStep + r·perRow of the inputs and outputs.
	first, perStep, perRow int

	from, to state[T] // which may be the same
}

// A state is the rows from first on of some memory, which each Delay lays out
// as a [backend.Call] does for a batch of so many rows.
type state[T kernel.Float] struct {
	data        [][]T // as plan.delays
	rows, first int
}

// row returns the rows of s from r on.
func (s state[T]) row(r int) state[T] { return state[T]{s.data, s.rows, s.first + r} }

// recall returns n rows of the i-th oldest step, in the order of the run, of delay d.
func (e *executable[T]) recall(s state[T], d, i, n int) []T {
	p := &e.places[e.delays[d]]
	if e.prog.Reverse {
		i = p.lag - 1 - i
	}
	return s.data[d][(i*s.rows+s.first)*p.width:][:n*p.width]
}

// wholeBatch returns the sweep of all sequences that starts after so many steps
// of the run.
func (e *executable[T]) wholeBatch(done, steps int, from, to state[T]) sweep[T] {
	s := sweep[T]{steps, e.batch, done * e.batch, e.batch, 1, from, to}
	if e.prog.Reverse {
		s.first, s.perStep = (e.steps-1-done)*e.batch, -e.batch
	}
	return s
}

func (e *executable[T]) perform(s sweep[T]) {
	e.sweep = s
	if e.divide(s.rows); e.block >= s.rows {
		e.runBlock(0, 0)
	} else {
		e.team.Each(ints.CeilDiv(s.rows, e.block), e.blockTask)
	}
}

// A schedule says how a sweep is cut.
type schedule struct {
	block   int   // rows
	parts   []int // for threads, by level
	strides []int // columns between two looks at the context, by stage
}

// blockRows returns the most rows of a block, for values of the given size.
func (p *plan) blockRows(size int) int {
	const (
		grain = 16 // rows, so that products reuse each weight
		bytes = 256 << 10
	)
	width := 1
	for _, s := range p.stores {
		width += s.width
	}
	for _, at := range p.places {
		if at.kind == input || at.kind == output {
			width += at.width
		}
	}
	return max(1, bytes/size/width/grain) * grain
}

// cost estimates the time for one row of an instruction other than a Product.
func (in *instruction) cost() int {
	switch {
	case in.Columns != nil && in.spans == nil:
		return 5 * len(in.Columns)
	case in.Code != backend.Apply:
	case in.Func == backend.Tanh || in.Func == backend.Sigmoid:
		return 14 * in.Width
	case in.power != nil:
		return 50 * in.Width
	}
	return 2 * in.Width
}

// cost estimates the time for one row of some stages.
func (e *executable[T]) cost(l level) (sum int) {
	for _, c := range e.costs[l.first:l.end] {
		sum += c
	}
	return sum
}

// divide sets the schedule for a sweep of so many rows.
func (e *executable[T]) divide(rows int) {
	shared := false
	for i, l := range e.levels {
		if e.parts[i] = 1; e.threads > 1 && rows <= e.maxBlock {
			e.parts[i] = max(1, min(e.threads, e.grains(l), e.cost(l)*rows/costOfPart))
		}
		shared = shared || e.parts[i] > 1
	}
	// Blocks need no barrier, so they are preferred once they fill the registers.
	e.block = rows
	if lanes := e.kernels.Lanes(); rows > 1 && (!shared || rows >= e.threads*lanes) {
		blocks := ints.CeilDiv(ints.CeilDiv(rows, e.maxBlock), e.threads) * e.threads
		e.block = min(rows, ints.CeilDiv(ints.CeilDiv(rows, blocks), lanes)*lanes)
	}
	if e.block < rows {
		clear(e.parts)
	}
	for k, s := range e.stages {
		e.strides[k] = s.width
		if work := e.costs[k] * e.block; s.divisible && work > costOfPoll {
			e.strides[k] = ints.CeilDiv(ints.CeilDiv(s.width, kernel.Grain), ints.CeilDiv(work, costOfPoll)) * kernel.Grain
		}
	}
}

// grain returns the fewest columns that can be computed alone.
func (s stage) grain() int {
	if s.divisible {
		return kernel.Grain
	}
	return s.width
}

// grains returns the most parts that a level can be cut into.
func (p *plan) grains(l level) (n int) {
	for _, s := range p.stages[l.first:l.end] {
		n += ints.CeilDiv(s.width, s.grain())
	}
	return n
}

// edge returns the column at which the stage can be cut nearest to a share of
// its width.
func (s stage) edge(share float64) int {
	at := min(max(share, 0), 1) * float64(s.width)
	below := int(at) / s.grain() * s.grain()
	if above := min(below+s.grain(), s.width); 2*at > float64(below+above) {
		return above
	}
	return below
}
