package auto

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// tiny keeps a ratio or a logarithm of zero finite.
const tiny = 1e-300

// A blend is the weights of members, by column, stage and member.
type blend struct {
	stages  []int // the last step of each; the last of them also serves later steps
	weights []columns
}

// at returns the weights of the members for step h, counted from 0, of column j.
func (b blend) at(j, h int) []float64 {
	stage, _ := slices.BinarySearch(b.stages, h+1)
	return b.weights[j][min(stage, len(b.stages)-1)]
}

// mix returns the weighted mean of the members' forecasts of column j from an
// origin. Those that are cut short leave their weight to the others, and the
// last resort is the fallback.
func (b blend) mix(members []paths, j, origin int, fallback []float64) []float64 {
	out := slices.Clone(fallback)
	for h := range out {
		// Summing differences keeps a value exact on which all agree.
		var first, sum, total float64
		for m, w := range b.at(j, h) {
			if w == 0 || members[m] == nil {
				continue
			}
			if x := members[m][j][origin]; h < len(x) && !math.IsNaN(x[h]) {
				if total == 0 {
					first = x[h]
				}
				sum, total = sum+w*(x[h]-first), total+w
			}
		}
		if total > 0 {
			out[h] = first + sum/total
		}
	}
	return out
}

// blendOf weighs the trials by their errors at the origins that skip leaves.
func (s *search) blendOf(trials []*trial, skip func(origin int) bool) blend {
	b, span := blend{stages: s.stages}, float64(s.span)
	for j := range s.y {
		losses := make(columns, len(trials))
		for m, t := range trials {
			losses[m] = s.losses(t.paths, j, skip)
		}
		var stages columns
		for _, end := range s.stages {
			scores := make([]float64, len(trials))
			for m, t := range trials {
				// A network has more ways to fit a few rows by luck.
				if scores[m] = losses[m][end-1]; t.network != nil {
					scores[m] *= 1 + 6/span
				}
			}
			// About span/end of the forecasts are independent.
			stages = append(stages, weigh(scores, 5+math.Sqrt(min(span/float64(end), 100))))
		}
		b.weights = append(b.weights, stages)
	}
	return b
}

// weigh returns weights that sum to 1, and fall as a power of the scores. Only
// the best few have any.
func weigh(scores []float64, sharpness float64) []float64 {
	most := 10
	order := make([]int, len(scores))
	for m := range order {
		order[m] = m
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(scores[a], scores[b]) })
	weights, best := make([]float64, len(scores)), scores[order[0]]
	if best == 0 { // nothing can improve on the first that makes no error
		most = 1
	}
	for _, m := range order[:min(most, len(order))] {
		if w := math.Pow((best+tiny)/(scores[m]+tiny), sharpness); w > 0.05 {
			weights[m] = w
		}
	}
	floats.Scale(1/floats.Sum(weights), weights)
	return weights
}

// uses reports whether member m has any weight.
func (b blend) uses(m int) bool {
	return slices.ContainsFunc(slices.Concat(b.weights...), func(w []float64) bool { return w[m] > 0 })
}

// only returns the blend of the given members.
func (b blend) only(members []int) blend {
	out := blend{stages: b.stages}
	for _, stages := range b.weights {
		out.weights = append(out.weights, stages.each(func(all []float64) (kept []float64) {
			for _, m := range members {
				kept = append(kept, all[m])
			}
			return kept
		}))
	}
	return out
}

// heldOut returns forecasts from all origins by blends that were each chosen
// without the part of the origins that they forecast from.
func (s *search) heldOut(trials []*trial, fallback paths) paths {
	const parts = 3
	members := make([]paths, len(trials))
	for m, t := range trials {
		members[m] = t.paths
	}
	out := make(paths, len(s.y))
	for part := range parts {
		within := func(origin int) bool { return origin*parts/len(s.origins) == part }
		b := s.blendOf(trials, within)
		for j := range out {
			for i := range s.origins {
				if within(i) {
					out[j] = append(out[j], b.mix(members, j, i, fallback[j][i]))
				}
			}
		}
	}
	return out
}

// means returns the mean weight of each member over the columns and a horizon.
func (b blend) means(horizon int) []float64 {
	means := make([]float64, len(b.at(0, 0)))
	for j := range b.weights {
		for h := range horizon {
			floats.Add(means, b.at(j, h))
		}
	}
	floats.Scale(1/floats.Sum(means), means)
	return means
}

// reach returns how many steps of a horizon need member m.
func (b blend) reach(m, horizon int) (steps int) {
	for j := range b.weights {
		for h := steps; h < horizon; h++ {
			if b.at(j, h)[m] > 0 {
				steps = h + 1
			}
		}
	}
	return steps
}
