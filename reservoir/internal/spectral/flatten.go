package spectral

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/echodag/echodag/backend"
)

// flatten overwrites a balanced block A with a D⁻¹AD whose powers grow at a steady
// rate, and reports whether it found one.
//
// A wave that runs round a long, narrow, directed graph gains and loses like a
// random walk, by e⁵⁰ on 5000 units. Where it gains it passes for an eigenvector
// with too large an eigenvalue. Balancing cannot see this, since it depends on
// which paths cancel. So D is measured: the peak that each unit reaches while a
// wave goes round a few times.
func flatten(a *backend.Matrix, tol float64) bool {
	const (
		minLength = 24      // a shorter graph leaves no room for such a gain
		maxSteps  = 1 << 15 // more than the tight tolerance needs, enough for the loose
		maxRounds = 20
		harmless  = 10 // log of a gain
	)
	depth, d := period(a)
	length := slices.Max(depth)
	if length/d < minLength || undirected(a) {
		return true
	}
	steps := min(4*length/stride*stride, maxSteps)
	for range maxRounds {
		peak := peaks(a, steps)
		for k, e := range a.Entries() {
			a.Values[k] *= peak[e.Col] / peak[e.Row]
		}
		if math.Log(floats.Max(peak)/floats.Min(peak)) < max(harmless, float64(steps)*tol/2) {
			return true
		}
	}
	return false
}

// peaks returns the largest size of each entry of (A/g)ᵏx over k ≤ steps, where g
// is the mean growth of a random x over those steps.
func peaks(a *backend.Matrix, steps int) []float64 {
	c := newProduct(a)
	rate := c.power(start(a.Rows), steps) / float64(steps)
	peak := slices.Repeat([]float64{1 / math.Sqrt(float64(a.Rows))}, a.Rows)
	x, gain := start(a.Rows), 0.0
	for range steps / stride {
		gain += c.power(x, stride) - stride*rate
		scale := math.Exp(min(gain, 200)) // the next round takes the rest
		for i, v := range x {
			if size := scale * math.Abs(v); size > peak[i] {
				peak[i] = size
			}
		}
	}
	return peak
}

// undirected reports whether |A| is symmetric.
func undirected(a *backend.Matrix) bool {
	for _, e := range a.Entries() {
		if math.Abs(e.Value) != math.Abs(a.At(e.Col, e.Row)) {
			return false
		}
	}
	return true
}
