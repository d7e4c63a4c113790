package system

import (
	"math"

	"gonum.org/v1/gonum/mat"
)

// Henon returns rows samples (x, y) of the Hénon map
//
//	(x, y) ← (1 − 1.4x² + y, 0.3x).
//
// By default it starts at (0, 0), drops 1000 samples and standardizes the rest.
func Henon(rows int, opts ...Option) (*mat.Dense, error) {
	return generator{
		name:     "henon",
		defaults: settings{start: []float64{0, 0}, discard: transient, scaler: standard},
		takes:    start | substeps | discard,
		remedy:   "start nearer to (0, 0)",
		begin: func(_ *settings, x []float64) func() {
			return func() { x[0], x[1] = 1-float64(1.4*x[0]*x[0])+x[1], 0.3*x[0] }
		},
	}.sample(rows, opts)
}

// NARMA returns rows samples (u, y) of the driven system of [Order] m
//
//	y[t+1] = 0.3y[t] + 0.05y[t]·Σ_{i<m} y[t−i] + 1.5u[t]u[t−m+1] + 0.1,  t ≥ m,
//
// where u is uniform on [0, 0.5) and earlier y are 0. By default m is 10 and 200
// samples are dropped; the rest keep their units. Some draws of u make the
// recurrence diverge, the sooner the higher the order, and that is an error.
func NARMA(rows int, opts ...Option) (*mat.Dense, error) {
	begin := func(s *settings, x []float64) func() {
		random, m, t := s.random(), s.order, -1
		u, y := make([]float64, m), make([]float64, m) // the last m values, by t mod m
		return func() {
			if t >= m {
				var sum float64
				for _, v := range y {
					sum += v
				}
				x[1] = float64(0.3*x[1]) + float64(0.05*x[1]*sum) + float64(1.5*x[0]*u[(t+1)%m]) + 0.1
			}
			t++
			x[0] = random.Float64() / 2
			u[t%m], y[t%m] = x[0], x[1]
		}
	}
	return generator{
		name:     "narma",
		defaults: settings{start: []float64{0, 0}, order: 10, discard: 200, scaler: unscaled},
		takes:    discard | order,
		remedy:   "use another seed, fewer rows or a lower order",
		begin:    begin,
	}.sample(rows, opts)
}

// Sine returns one column of
//
//	offset + amplitude·sin(2π·periods·t/rows + phase) + noise,  t = 0, 1, …
//
// By default the amplitude is 1, there are 20 periods, and the others are 0.
func Sine(rows int, opts ...Option) (*mat.Dense, error) {
	begin := func(s *settings, x []float64) func() {
		random, t := s.random(), 0.0
		return func() {
			angle := 2*math.Pi*s.periods*t/float64(rows) + s.phase
			x[0] = s.offset + float64(s.amplitude*math.Sin(angle)) + float64(s.noise*random.NormFloat64())
			t++
		}
	}
	return generator{
		name:     "sine",
		defaults: settings{start: []float64{0}, amplitude: 1, periods: 20, scaler: unscaled},
		takes:    amplitude | periods | phase | offset | noise,
		remedy:   "keep the amplitude, periods, phase, offset and noise finite",
		begin:    begin,
	}.sample(rows, opts)
}
