package auto

import (
	"cmp"
	"context"
	"math"
	"slices"
)

// run tries the candidates, in rounds. The trials start with the baselines.
func (s *search) run(ctx context.Context, shape shape) (trials []*trial, err error) {
	tried := map[string]bool{}
	round := func(task string, list []candidate) {
		list = slices.DeleteFunc(list, func(c candidate) bool {
			again := tried[c.name]
			tried[c.name] = true
			return again
		})
		if err == nil {
			var more []*trial
			more, err = each(ctx, task, list, s.progress, s.try)
			trials = append(trials, slices.DeleteFunc(more, func(t *trial) bool { return t == nil })...)
		}
	}
	if round("search", shape.basic()); err != nil {
		return nil, err
	}
	dynamics := s.hasDynamics(trials)
	last := shape.reservoirs(dynamics)
	if dynamics && len(probesOf(trials)) > 0 {
		const moves, finalists = 4, 2
		for range moves {
			round("refine", shape.neighbours(probesOf(trials)[0].network.cell))
		}
		probes := probesOf(trials)
		for _, t := range probes[:min(finalists, len(probes))] {
			last = append(last, shape.enlarged(t.network.cell))
		}
	}
	round("reservoirs", last)
	return trials, err
}

// probesOf returns the closed loops with a reservoir, the best first.
func probesOf(trials []*trial) []*trial {
	probes := slices.DeleteFunc(slices.Clone(trials), func(t *trial) bool { return !t.nonlinear() || t.network.size == 0 })
	slices.SortStableFunc(probes, func(a, b *trial) int { return cmp.Compare(a.demerit, b.demerit) })
	return probes
}

// hasDynamics reports whether, at some stage, a nonlinear closed loop is far
// ahead of everything else.
func (s *search) hasDynamics(trials []*trial) bool {
	const lead, exact = 0.7, 1e-10
	best := map[bool][]float64{}
	for _, nonlinear := range []bool{false, true} {
		best[nonlinear] = slices.Repeat([]float64{math.Inf(1)}, len(s.stages))
	}
	for _, t := range trials {
		for k, loss := range s.overall(t.paths, s.stages) {
			best[t.nonlinear()][k] = min(best[t.nonlinear()][k], loss)
		}
	}
	for k := range s.stages {
		if best[true][k] < lead*best[false][k] && best[false][k] > exact {
			return true
		}
	}
	return false
}
