package auto

import (
	"math"
	"slices"
)

// paths holds forecasts by column, origin and step. NaN marks steps that a
// member does not reach or has diverged at.
type paths []columns

func newPaths(cols, origins, horizon int) paths {
	p := make(paths, cols)
	for j := range p {
		p[j] = newColumns(origins, horizon, math.NaN())
	}
	return p
}

// runsAway reports whether any forecast ends far from scaled data.
func (p paths) runsAway() bool {
	return slices.ContainsFunc(slices.Concat(p...), func(x []float64) bool { return !(math.Abs(x[len(x)-1]) < 100) })
}

// firstLost returns the first step at which any column of the first origin is
// NaN, or else their length.
func (p paths) firstLost() int {
	lost := len(p[0][0])
	for _, column := range p {
		if h := slices.IndexFunc(column[0][:lost], math.IsNaN); h >= 0 {
			lost = h
		}
	}
	return lost
}

// restore brings forecasts back to the units of f, in place, and cuts each
// short where it diverges or where the drivers end.
func (p paths) restore(scales []scale, f frame, origins []int) {
	for j, column := range p {
		s, seen, read := scales[j], extent{low: math.Inf(1), high: math.Inf(-1), growth: math.Inf(1)}, 0
		for i, x := range column {
			for ; read < origins[i]; read++ {
				seen.add(f.y[j][read])
			}
			end := len(x)
			if len(f.drivers) > 0 {
				end = min(end, f.drivers.rows()-read)
			}
			for h, z := range x[:end] {
				effect := s.effectAt(f.drivers, read+h)
				if x[h] = s.invert(z + effect); !seen.allows(s, x[h], effect, h+1, read) {
					end = h
					break
				}
			}
			copy(x[end:], slices.Repeat([]float64{math.NaN()}, len(x)-end))
		}
	}
}

// An extent is how far the observed values of a history go.
type extent struct {
	low, high float64
	growth    float64 // the least ratio of a value to the one before
	last      float64
	count     int
}

func (e *extent) add(v float64) {
	if math.IsNaN(v) {
		return
	}
	if e.count > 0 {
		e.growth = min(e.growth, v/e.last)
	}
	e.low, e.high, e.last, e.count = min(e.low, v), max(e.high, v), v, e.count+1
}

// allows reports whether v is a plausible forecast, so many steps after so many
// rows. The known columns had the given effect on it, in the units of s.
func (e *extent) allows(s scale, v, effect float64, steps, rows int) bool {
	// A short history may be flat, so the range covers the training data's too.
	low, high := min(e.low, s.invert(-1)), max(e.high, s.invert(1))
	if e.low > 0 && e.growth > 1 && e.count >= MinRows/2 { // growth that never paused may go on
		high = min(high*math.Pow(e.growth, float64(steps)), maxMagnitude)
	}
	if s.Power == 1 { // known columns may take the series where it never was
		low, high = low+min(effect*s.Std, 0), high+max(effect*s.Std, 0)
	}
	// The room widens with the step, for a trend.
	room := (high - low) * (2 + 8*float64(steps)/float64(rows))
	return v >= low-room && v <= high+room && !math.IsInf(v, 0)
}
