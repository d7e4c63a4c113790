package cpu

import (
	"slices"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/backend/internal/lanes"
)

// Package lanes explains how a scan runs in parallel over time. Here it turns
// matrix × vector into matrix × matrix, and threads need no barrier.

const (
	maxLaneBatch = 3 // a larger batch fills the registers as it is

	// The probe runs 1/probeShare of the steps at most, which is all that a
	// program loses if it never forgets.
	probeShare = 24

	// There are as many lanes as keep their warm-ups to 1/warmUpShare of the
	// steps, within these bounds.
	warmUpShare, minLanes, maxLanes = 5, 8, 64
)

// driven reports whether a program has an input to follow, and a product on a
// cycle, which is what lanes make faster.
func driven(prog *backend.Program) bool {
	if prog.Slots(backend.Input) == 0 || !prog.Stateful() {
		return false
	}
	return slices.ContainsFunc(prog.Ops, func(product backend.Op) bool {
		same := func(op backend.Op) bool { return op.Code == backend.Product && op.Index == product.Index }
		return product.Code == backend.Product && prog.Varied(same)[product.Args[0]]
	})
}

// probeStride returns the steps between two comparisons of the probe. A state
// cannot agree sooner than its longest delay, and takes that long to copy.
func (p *plan) probeStride() int {
	stride := 8
	for _, ring := range p.stores[:p.rings] {
		stride = max(stride, ring.steps-1)
	}
	return stride
}

// newState returns the zero state of so many rows.
func (e *executable[T]) newState(rows int) state[T] {
	s := state[T]{rows: rows}
	for _, v := range e.delays {
		s.data = append(s.data, make([]T, e.places[v].lag*rows*e.places[v].width))
	}
	return s
}

// assign copies the first row of a state.
func (e *executable[T]) assign(dst, src state[T]) {
	for d, v := range e.delays {
		for i := range e.places[v].lag {
			copy(e.recall(dst, d, i, 1), e.recall(src, d, i, 1))
		}
	}
}

// distance is [lanes.Distance] for the first rows of two states.
func (e *executable[T]) distance(truth, guess, peaks state[T]) (worst float64) {
	for d, v := range e.delays {
		for i := range e.places[v].lag {
			worst = max(worst, lanes.Distance(e.recall(truth, d, i, 1), e.recall(guess, d, i, 1), e.recall(peaks, d, i, 1)))
		}
	}
	return worst
}

// runInLanes performs the call. Next holds the true state all along.
func (e *executable[T]) runInLanes() {
	peaks := e.newState(e.batch)
	done, warmUp := e.probe(peaks)
	left := e.steps - done
	if warmUp == 0 || left < (minLanes+1)*warmUp {
		e.perform(e.wholeBatch(done, left, e.after, e.after))
		return
	}
	count := min(max(left/warmUpShare/warmUp/minLanes, 1)*minLanes, maxLanes)
	odd := (left - warmUp) % count
	e.perform(e.wholeBatch(done, odd, e.after, e.after))
	c := cut{count: count, start: done + odd, length: (left - warmUp) / count, marks: []int{0, warmUp}}
	for gap := e.probeStride(); gap < c.length; gap *= 2 {
		c.marks = append(c.marks, warmUp+gap)
	}
	c.marks = append(c.marks, warmUp+c.length)
	for b := range e.batch {
		e.scanLanes(c, b, peaks.row(b))
	}
}

// probe starts the run, and a little later a twin. It returns the warm-up that
// their distance calls for, or zero if that does not fall soon.
func (e *executable[T]) probe(peaks state[T]) (done, warmUp int) {
	stride, twin := e.probeStride(), e.newState(e.batch)
	e.perform(e.wholeBatch(0, stride, e.before, e.after))
	for d, values := range twin.data {
		lanes.Oppose(values, e.after.data[d])
	}
	for done = stride; done <= e.steps/probeShare && e.ctx.Err() == nil; {
		e.perform(e.wholeBatch(done, stride, twin, twin)) // first, so that its outputs are overwritten
		e.perform(e.wholeBatch(done, stride, e.after, e.after))
		done += stride
		gap := 0.0
		for b := range e.batch {
			gap = max(gap, e.distance(e.after.row(b), twin.row(b), peaks.row(b)))
		}
		if warmUp = lanes.WarmUp(precisionOf[T](), gap, done-stride); warmUp > 0 {
			return done, warmUp
		}
	}
	return done, 0
}

// A cut makes lanes of the steps from start on. Lane k begins k·length steps
// later, and its state is kept at each of the marks, counted from there. Its
// warm-up ends at marks[1], where the lane before it ends.
type cut struct {
	count, start, length int
	marks                []int
}

// scanLanes takes sequence b to its end.
func (e *executable[T]) scanLanes(c cut, b int, peaks state[T]) {
	// Rows must ascend in memory.
	rowOf := func(lane int) int {
		if e.prog.Reverse {
			return c.count - 1 - lane
		}
		return lane
	}
	// leg is the sweep from mark m to the next, of rows that begin with the given lane.
	leg := func(lane, rows, m int, from, to state[T]) sweep[T] {
		s := e.wholeBatch(c.start+lane*c.length+c.marks[m], c.marks[m+1]-c.marks[m], from, to)
		s.rows, s.first, s.perRow = rows, s.first+b, c.length*e.batch
		return s
	}
	truth, last := e.after.row(b), len(c.marks)-1
	kept := []state[T]{e.newState(c.count)}
	e.assign(kept[0].row(rowOf(0)), truth)
	for m := range last { // the legs after a warm-up overwrite its outputs
		kept = append(kept, e.newState(c.count))
		e.perform(leg(rowOf(0), c.count, m, kept[m], kept[m+1]))
	}
	e.assign(truth, kept[last].row(rowOf(0)))
	for lane := 1; lane < c.count; lane++ {
		for m := 1; m < last; m++ {
			if e.distance(truth, kept[m].row(rowOf(lane)), peaks) <= lanes.Tolerance(precisionOf[T]()) {
				e.assign(truth, kept[last].row(rowOf(lane)))
				break
			}
			e.perform(leg(lane, 1, m, truth, truth))
		}
	}
}
