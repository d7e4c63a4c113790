package auto

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/internal/ints"
)

// An Interval has the bounds between which each value of a forecast should fall.
type Interval struct {
	Level        float64
	Lower, Upper *mat.Dense

	// Supported is the number of steps, from the first, that have enough
	// held-out errors for the level. Later bounds are extrapolated.
	Supported int
}

// Warning says which bounds are extrapolated. It is empty if none are.
func (i *Interval) Warning() string {
	if steps, _ := i.Lower.Dims(); i.Supported >= steps {
		return ""
	}
	return fmt.Sprintf("there are too few held-out errors to support a %.4g%% interval from step %d on, so those bounds are extrapolated",
		100*i.Level, i.Supported+1)
}

// Interval returns conformal bounds for a level in (0, 1), such as 0.9. The
// half-width at a step is a quantile of the forecaster's held-out errors at that
// step, scaled by how much the series has been moving. It never narrows.
func (f *Forecast) Interval(level float64) (*Interval, error) {
	if !(level > 0 && level < 1) {
		return nil, fmt.Errorf("the level of an interval must be in (0, 1), not %v", level)
	}
	if f.misses == nil {
		return nil, errors.New("the forecast does not come from a forecaster")
	}
	steps, cols := f.Values.Dims()
	out := &Interval{level, mat.NewDense(steps, cols, nil), mat.NewDense(steps, cols, nil), steps}
	for j, misses := range f.misses {
		widths, supported := halfWidths(misses, level, steps)
		out.Supported = min(out.Supported, supported)
		for h, width := range widths {
			v := f.Values.At(h, j)
			out.Lower.Set(h, j, max(v-width*f.spreads[j], f.floors[j]))
			out.Upper.Set(h, j, v+width*f.spreads[j])
		}
	}
	return out, nil
}

// halfWidths returns the bound on the errors at each step, given those from each
// origin, and the number of steps for which they are enough.
func halfWidths(misses columns, level float64, steps int) (widths []float64, supported int) {
	normal := func(level float64) float64 { return math.Sqrt2 * math.Erfinv(level) }
	widths = make([]float64, steps)
	width, last := 0.0, 0
	for h := range widths {
		var sample []float64
		for _, x := range misses {
			if h < len(x) && !math.IsNaN(x[h]) {
				sample = append(sample, x[h])
			}
		}
		if n := len(sample); n > 0 {
			slices.Sort(sample)
			rank := int(math.Ceil(level*float64(n+1) - 1e-9))
			q := sample[min(max(rank, 1), n)-1]
			if rank > n { // beyond the greatest error, assume a normal tail
				q *= normal(level) / normal(float64(n)/float64(n+1))
			} else if supported == h {
				supported++
			}
			width, last = max(width, q), h
		} else if h == 0 { // the spread is the mean size of a step
			width = normal(level) * math.Sqrt(math.Pi/2)
		}
		// Beyond the last error, assume a random walk.
		widths[h] = width * math.Sqrt(float64(h+1)/float64(last+1))
	}
	return widths, supported
}

// misses returns the absolute errors of forecasts from the origins, each in
// units of the spread before its origin.
func (s *search) misses(p paths) paths {
	out := newPaths(len(p), len(s.origins), s.reach)
	for j, y := range s.y {
		for i, origin := range s.origins {
			unit := spread(y[:origin], cmp.Or(movement(y[:origin]), movement(y)), s.window(len(y)))
			for h, v := range s.truth[j][i] {
				out[j][i][h] = math.Abs(p[j][i][h]-v) / unit
			}
		}
	}
	return out
}

// spread returns how much a history has been moving in its last rows. A share of
// its usual movement keeps that above zero.
func spread(history []float64, usual float64, rows int) float64 {
	history = observed(history)
	return cmp.Or(movement(history[max(0, len(history)-rows-1):])+usual/10, 1)
}

// window returns the rows of a spread, given those of the training data: whole seasons.
func (f frame) window(rows int) int {
	longest := f.longest()
	return ints.CeilDiv(max(24, rows/8), longest) * longest
}

// movement returns the mean absolute change from one observed value to the next.
func movement(y []float64) (mean float64) {
	y = observed(y)
	for t := 1; t < len(y); t++ {
		mean += math.Abs(y[t]-y[t-1]) / float64(len(y)-1)
	}
	return mean
}
