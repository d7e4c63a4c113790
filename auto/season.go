package auto

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/dsp/fourier"
	"gonum.org/v1/gonum/floats"
)

const (
	maxSeasons = 3
	maxPeriod  = 2100 // of those that are found: a week in steps of five minutes
)

// sharpen returns the period near the given one that has most power in harmonics
// which stand clear of the noise. The noise in all the others blurs the strength
// of a long period.
func sharpen(x, sums []float64, period int) int {
	rest, best, most := fold(x, sums, period).rest, period, 0.0
	for p := period - period/30; p <= min(period+period/30, len(x)/2); p++ {
		harmonics, chance := foldingOf(rest, p).harmonics(fourier.NewFFT(p))
		var sum float64
		for _, c := range harmonics {
			sum += max(0, power(c)-10*chance) / float64(p*p)
		}
		if sum > most {
			best, most = p, sum
		}
	}
	return best
}

// findSeasons returns the periods of standardised columns, ascending. Those of
// the first few columns serve for all.
func findSeasons(z columns) (seasons []int) {
	for _, x := range z[:min(len(z), 4)] {
		if period := exactPeriod(x); period > 0 {
			seasons = usableSeasons(append(seasons, period), len(x))
			continue
		}
		for x = tamed(x, spikes(x)); len(seasons) < maxSeasons; {
			period := nextSeason(x, seasons)
			if period == 0 || slices.Contains(seasons, period) {
				break
			}
			// A harmonic of a season is part of it.
			seasons = append(slices.DeleteFunc(seasons, func(p int) bool { return period%p == 0 && period <= 4*p }), period)
			slices.Sort(seasons)
		}
	}
	return seasons
}

// exactPeriod returns the shortest period with which a column without gaps
// repeats exactly, at least twice, or 0. That needs no test of significance.
func exactPeriod(x []float64) int {
	for p := 1; p <= min(len(x)/2, maxPeriod); p++ {
		if slices.Equal(x[p:], x[:len(x)-p]) {
			return p
		}
	}
	return 0
}

// nextSeason returns the period that best explains what the others leave, or 0.
func nextSeason(x []float64, others []int) int {
	const weakest, tries = 0.03, 8
	x, _ = deseason(x, others)
	sums, strengths := runningSums(fill(x, 1)), make([]float64, max(2, 1+min(2*len(x)/5, maxPeriod)))
	for p := 2; p < len(strengths); p++ {
		// A season that changes leaves traces at periods near its own.
		if !slices.ContainsFunc(others, func(q int) bool { return q%p == 0 && q <= 4*p || p%q != 0 && q%p != 0 && max(p, q) < 10*min(p, q) }) {
			strengths[p] = fold(x, sums, p).strength()
		}
	}
	// Among many periods, chance favours some.
	needed := 1.5 + math.Sqrt(2*math.Log(float64(len(strengths))))
	for range tries {
		best := floats.MaxIdx(strengths)
		if strengths[best] < weakest {
			break
		}
		// A multiple of a period does about as well as the period. It comes
		// next if it has something of its own.
		for p := 2; p <= best; p++ {
			if off := math.Abs(math.Remainder(float64(best), float64(p))); off <= float64(best/p/2) && off <= float64(p)/50 && strengths[p] > 0.6*strengths[best] &&
				fold(x, sums, p).significance() > needed {
				return sharpen(x, sums, p)
			}
		}
		strengths[best] = 0
	}
	return 0
}

// usableSeasons returns the shortest of the periods that the rows cover twice.
func usableSeasons(periods []int, rows int) []int {
	periods = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(periods))), func(p int) bool { return p < 2 || p > rows/2 })
	return periods[:min(len(periods), maxSeasons)]
}

// timescale returns the lag at which the autocorrelation of standardised
// columns has fallen to a half, or at most an eighth of the rows.
func timescale(z columns) int {
	z, n := z.filled(1), z.rows()
	for lag := 1; lag < n/8; lag++ {
		var products, squares float64
		for _, x := range z {
			products, squares = products+floats.Dot(x[lag:], x[:n-lag]), squares+floats.Dot(x, x)
		}
		if products <= squares/2 {
			return lag
		}
	}
	return max(1, n/8)
}
