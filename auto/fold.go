package auto

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/dsp/fourier"
	"gonum.org/v1/gonum/floats"
)

// A folding is a series, less its moving average over a period, summed by phase.
type folding struct {
	rest        []float64 // NaN where the series is, or the average reaches past it
	sum, counts []float64
	squares     float64
}

// fold takes a series x, with gaps, and the running sums of its filled values.
func fold(x, sums []float64, period int) folding {
	rest := make([]float64, len(x))
	// An even period takes half of the values at both ends.
	far, near := period/2, (period-1)/2
	for t, v := range x {
		rest[t] = math.NaN()
		if t >= far && t+far < len(x) {
			rest[t] = v - (sums[t+far+1]-sums[t-near]+sums[t+near+1]-sums[t-far])/float64(2*period)
		}
	}
	return foldingOf(rest, period)
}

func foldingOf(rest []float64, period int) folding {
	f := folding{rest, make([]float64, period), make([]float64, period), 0}
	for cycle := range slices.Chunk(rest, period) {
		for phase, v := range cycle {
			if !math.IsNaN(v) {
				f.sum[phase], f.counts[phase], f.squares = f.sum[phase]+v, f.counts[phase]+1, f.squares+v*v
			}
		}
	}
	return f
}

// noise returns what the means leave.
func (f folding) noise() []float64 {
	means, noise := f.means(), slices.Clone(f.rest)
	for t := range noise {
		noise[t] -= means[t%len(means)]
	}
	return noise
}

// tamed returns x with the outliers among its noise cut down to size.
func tamed(x, noise []float64) []float64 {
	limit, known := 0.0, observed(noise)
	for _, v := range known {
		limit += 4 * math.Abs(v) / float64(len(known))
	}
	x = slices.Clone(x)
	for t, v := range noise {
		if math.Abs(v) > limit {
			x[t] -= v - math.Copysign(limit, v)
		}
	}
	return x
}

// spikes returns how far each value is from the median of it and its neighbours.
func spikes(x []float64) []float64 {
	out := make([]float64, len(x))
	for t := 1; t+1 < len(x); t++ {
		out[t] = x[t] - min(max(x[t], min(x[t-1], x[t+1])), max(x[t-1], x[t+1]))
	}
	return out
}

// runningSums returns the sum of the first t values, for t up to len(x).
func runningSums(x []float64) []float64 {
	sums := make([]float64, len(x)+1)
	floats.CumSum(sums[1:], x)
	return sums
}

// means returns the mean at each phase, less the mean of those. It is 0 at a
// phase that was never observed.
func (f folding) means() []float64 {
	means := floats.DivTo(make([]float64, len(f.sum)), f.sum, f.counts)
	centre, _ := moments(means)
	for i, mean := range means {
		if means[i] = 0; f.counts[i] > 0 {
			means[i] = mean - centre
		}
	}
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
	noise := observed(f.noise())
	rows, period, memory := floats.Sum(f.counts), float64(len(f.sum)), 1.0
	for lag := 1; lag < min(len(f.sum)/2, len(noise), 200); lag++ {
		r := floats.Dot(noise[lag:], noise[:len(noise)-lag]) / (floats.Dot(noise, noise) + tiny)
		memory += 2 * r * r
	}
	a, b := 2/(9*max(1, (period-1)/memory)), 2/(9*max(1, (rows-period)/memory))
	root := math.Cbrt(1 + season/variance*rows/(period-1))
	return ((1-b)*root - (1 - a)) / math.Sqrt(a+b*root*root)
}

// harmonics returns the Fourier coefficients of the means, and the power that
// noise would give to each.
func (f folding) harmonics(fft *fourier.FFT) (coefficients []complex128, chance float64) {
	_, noise := f.parts()
	p := float64(len(f.sum))
	return fft.Coefficients(nil, f.means()), noise * p * p / max(floats.Sum(f.counts), 1)
}

func power(c complex128) float64 { return real(c)*real(c) + imag(c)*imag(c) }

// profile returns the seasonal part of x at each phase. Each harmonic is shrunk
// by the share of it that noise would explain.
func profile(x []float64, period int) []float64 {
	if len(x) < 2*period {
		return make([]float64, period)
	}
	f, fft := fold(x, runningSums(fill(x, period)), period), fourier.NewFFT(period)
	harmonics, chance := foldingOf(tamed(f.rest, f.noise()), period).harmonics(fft)
	for k, c := range harmonics {
		harmonics[k] *= complex(max(0, 1-chance/(power(c)+tiny))/float64(period), 0)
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
