package auto

import (
	"math"
	"math/cmplx"
	"slices"

	"gonum.org/v1/gonum/dsp/fourier"
	"gonum.org/v1/gonum/floats"
)

const (
	maxSeasons = 3
	maxPeriod  = 2100 // of those that are found: a week in steps of five minutes
)

// A folding is a series, less its moving average over a period, summed by phase.
type folding struct {
	rest        []float64 // NaN where the series is, or the average reaches past it
	sum, counts []float64
	squares     float64
}

// fold takes a series x, with gaps, and the running sums of its filled values.
func fold(x, sums []float64, period int) folding {
	f := folding{make([]float64, len(x)), make([]float64, period), make([]float64, period), 0}
	// An even period takes half of the values at both ends.
	far, near, phase := period/2, (period-1)/2, 0
	for t, v := range x {
		f.rest[t] = math.NaN()
		if t >= far && t+far < len(x) && !math.IsNaN(v) {
			f.rest[t] = v - (sums[t+far+1]-sums[t-near]+sums[t+near+1]-sums[t-far])/float64(2*period)
			f.sum[phase] += f.rest[t]
			f.counts[phase]++
			f.squares += f.rest[t] * f.rest[t]
		}
		if phase++; phase == period {
			phase = 0
		}
	}
	return f
}

// runningSums returns the sum of the first t values, for t up to len(x).
func runningSums(x []float64) []float64 {
	sums := make([]float64, len(x)+1)
	floats.CumSum(sums[1:], x)
	return sums
}

// means returns the mean at each phase, less the mean of those.
func (f folding) means() []float64 {
	means := make([]float64, len(f.sum))
	for i, sum := range f.sum {
		means[i] = sum / max(f.counts[i], 1)
	}
	floats.AddConst(-floats.Sum(means)/float64(len(means)), means)
	return means
}

// parts returns the variance of the season and that of the noise. The floor on
// the noise keeps rounding error from having a season.
func (f folding) parts() (season, noise float64) {
	means, rows, explained := f.means(), floats.Sum(f.counts), 0.0
	for i, mean := range means {
		explained += mean * (2*f.sum[i] - f.counts[i]*mean)
	}
	period := float64(len(means))
	noise = max(0, f.squares-explained)/max(rows-period, 1) + 1e-12
	return floats.Dot(means, means)/period - noise*(period-1)/max(rows, 1), noise
}

// strength returns the share of the variance that the phase explains.
func (f folding) strength() float64 {
	season, noise := f.parts()
	return max(season, 0) / (max(season, 0) + noise)
}

// significance returns by how many deviations the season is stronger than
// chance would make it: Paulson's normal approximation to the F ratio, with
// fewer degrees of freedom for correlated noise.
func (f folding) significance() float64 {
	season, variance := f.parts()
	means, noise := f.means(), make([]float64, len(f.rest))
	for t, v := range f.rest {
		if !math.IsNaN(v) {
			noise[t] = v - means[t%len(means)]
		}
	}
	rows, period, memory := floats.Sum(f.counts), float64(len(f.sum)), 1.0
	for lag := 1; lag < min(len(f.sum)/2, 200); lag++ {
		r := floats.Dot(noise[lag:], noise[:len(noise)-lag]) / (floats.Dot(noise, noise) + tiny)
		memory += 2 * r * r
	}
	a, b := 2/(9*max(1, (period-1)/memory)), 2/(9*max(1, (rows-period)/memory))
	root := math.Cbrt(1 + season/variance*rows/(period-1))
	return ((1-b)*root - (1 - a)) / math.Sqrt(a+b*root*root)
}

// profile returns the seasonal part of x at each phase. Each harmonic is shrunk
// by the share of it that noise would explain.
func profile(x []float64, period int) []float64 {
	if len(x) < 2*period {
		return make([]float64, period)
	}
	f := fold(x, runningSums(fill(x, period)), period)
	_, noise := f.parts()
	fft, p := fourier.NewFFT(period), float64(period)
	harmonics, chance := fft.Coefficients(nil, f.means()), noise*p*p/max(floats.Sum(f.counts), 1)
	for k, c := range harmonics {
		power := real(c * cmplx.Conj(c))
		harmonics[k] *= complex(max(0, 1-chance/(power+tiny))/p, 0)
	}
	return fft.Sequence(nil, harmonics)
}

// deseason returns x less the profiles of the periods, and those.
func deseason(x []float64, periods []int) (rest []float64, profiles [][]float64) {
	rest = slices.Clone(x)
	for _, p := range periods {
		season := profile(rest, p)
		for t := range rest {
			rest[t] -= season[t%p]
		}
		profiles = append(profiles, season)
	}
	return rest, profiles
}

// findSeasons returns the periods of standardised columns, ascending. Those of
// the first few columns serve for all.
func findSeasons(z columns) (seasons []int) {
	for _, x := range z[:min(len(z), 4)] {
		for len(seasons) < maxSeasons {
			period := nextSeason(x, seasons)
			if period == 0 {
				break
			}
			seasons = append(seasons, period)
			slices.Sort(seasons)
		}
	}
	return seasons
}

// nextSeason returns the period that best explains what the others leave, or 0.
func nextSeason(x []float64, others []int) int {
	const weakest, tries = 0.03, 8
	x, _ = deseason(x, others)
	sums, strengths := runningSums(fill(x, 1)), make([]float64, max(2, 1+min(2*len(x)/5, maxPeriod)))
	for p := 2; p < len(strengths); p++ {
		// A season that changes leaves traces at periods near its own.
		if !slices.ContainsFunc(others, func(q int) bool { return p == q || p%q != 0 && q%p != 0 && max(p, q) < 10*min(p, q) }) {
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
				return p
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
