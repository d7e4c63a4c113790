package cuda

import (
	"context"

	"github.com/echodag/echodag/backend/cuda/internal/kernel"
	"github.com/echodag/echodag/backend/cuda/internal/plan"
	"github.com/echodag/echodag/backend/internal/lanes"
)

// Package lanes explains how a scan runs in parallel over time. Here the lanes
// are further sequences of the persistent kernel, which put idle processors to
// work. The host compares them.

// A state is a host's copy of what allocState has room for.
type state []float64

// A course is a run on its way, with the true state after the steps that are done.
type course struct {
	*run
	alone        *plan.Scan // for one lane
	done         int
	truth, peaks state
}

// scanInLanes performs r, in lanes if its program turns out to forget.
func (e *executable) scanInLanes(ctx context.Context, r *run) {
	c := &course{run: r, alone: e.scan, peaks: make(state, r.batch*r.StateSize())}
	if warmUp := c.probe(ctx, e.job.Probe(e.scan, r.steps)); warmUp > 0 {
		if e.crowded == nil {
			e.crowded = e.job.Crowded()
		}
		// The first lane warms up on steps before it, and one step is left to write Next.
		start := max(c.done, warmUp)
		if s, count := e.job.Lanes(e.crowded, e.scan, r.steps-start-1, warmUp); s != nil {
			c.advance(ctx, start-c.done)
			c.cross(ctx, s, sweep{first: start, steps: (r.steps - start - 1) / count, lanes: count}, warmUp)
		}
	}
	if r.pause(ctx) {
		rest := r.whole()
		rest.first, rest.steps, rest.before = c.done, r.steps-c.done, r.stageState(c.truth, 1)
		r.scan(ctx, e.scan, rest)
	}
}

// probe runs the first leg, and the others beside a twin, until their distance
// calls for a warm-up. It returns that, or zero.
func (c *course) probe(ctx context.Context, legs []int) (warmUp int) {
	c.truth, c.done = c.endOf(ctx, c.alone, sweep{steps: legs[0], lanes: 1, before: c.whole().before}), legs[0]
	twin := make(state, len(c.truth))
	lanes.Oppose(twin, c.truth)
	for _, steps := range legs[1:] {
		twin = c.follow(ctx, c.alone, sweep{first: c.done, steps: steps, lanes: 1, quiet: true}, twin)
		c.advance(ctx, steps)
		if warmUp = lanes.WarmUp(c.precision, c.distance(twin), c.done-legs[0]); warmUp > 0 {
			break
		}
	}
	// A lane that is late costs far more than a longer warm-up of all.
	return warmUp + warmUp/4
}

// advance takes steps from the true state.
func (c *course) advance(ctx context.Context, steps int) {
	if steps > 0 {
		c.truth = c.follow(ctx, c.alone, sweep{first: c.done, steps: steps, lanes: 1}, c.truth)
		c.done += steps
	}
}

// cross runs the lanes of w end to end, and mends those that start wrongly.
func (c *course) cross(ctx context.Context, s *plan.Scan, w sweep, warmUp int) {
	w.apart = w.steps
	early := w
	early.first, early.steps, early.quiet = w.first-warmUp, warmUp, true
	starts := c.follow(ctx, s, early, make(state, w.lanes*len(c.truth)))
	ends := c.follow(ctx, s, w, starts)

	// A comparison stops the GPU, so each that fails in a row doubles the lanes to rerun.
	for k, rerun := 0, 1; k < w.lanes && c.ok(); k = (c.done - w.first) / w.steps {
		if c.distance(c.lane(starts, k)) <= lanes.Tolerance(c.precision) {
			c.truth, c.done, rerun = c.lane(ends, k), c.done+w.steps, 1
		} else {
			c.advance(ctx, min(rerun, w.lanes-k)*w.steps)
			rerun *= 2
		}
	}
}

// distance is [lanes.Distance] from the truth, for the whole batch.
func (c *course) distance(guess state) (worst float64) {
	at := 0
	for _, n := range c.Nodes {
		for range n.Lag * c.batch {
			worst = max(worst, lanes.Distance(c.truth[at:][:n.Width], guess[at:], c.peaks[at:]))
			at += n.Width
		}
	}
	return worst
}

// lane returns the state of the k-th of the lanes in all.
func (c *course) lane(all state, k int) state {
	one, count := make(state, 0, len(c.truth)), len(all)/len(c.truth)
	for _, n := range c.Nodes {
		for range n.Lag {
			size := c.batch * n.Width
			one, all = append(one, all[k*size:][:size]...), all[count*size:]
		}
	}
	return one
}

// follow gives other calls their turn, and then runs w from a state on the host.
func (r *run) follow(ctx context.Context, s *plan.Scan, w sweep, from state) state {
	if !r.pause(ctx) {
		return from
	}
	defer r.release(len(r.scratch))
	w.before = r.stageState(from, w.lanes)
	return r.endOf(ctx, s, w)
}

// endOf runs w and returns its last state.
func (r *run) endOf(ctx context.Context, s *plan.Scan, w sweep) state {
	after, all := r.allocState(w.lanes)
	w.after = after
	r.scan(ctx, s, w)
	end := make(state, w.lanes*r.batch*r.StateSize())
	r.downloadValues(end, all.Data, r.precision)
	return end
}

// stageState returns a scratch copy of a state of so many lanes.
func (r *run) stageState(s state, count int) []kernel.View {
	views, all := r.allocState(count)
	r.upload(all.Data, encode(r.precision, s))
	return views
}
