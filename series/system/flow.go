package system

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"
)

// The default times between two samples.
const (
	LorenzStep      = 0.02
	RosslerStep     = 0.05
	MackeyGlassStep = 1.0

	KuramotoSivashinskyStep = 0.25
)

// The largest Lyapunov exponents by which forecasts are customarily scored, per
// unit of time or, for Hénon, per iteration.
const (
	LorenzLyapunov      = 0.9056
	RosslerLyapunov     = 0.0714
	HenonLyapunov       = 0.419
	MackeyGlassLyapunov = 0.0086 // for a delay of 17

	KuramotoSivashinskyLyapunov = 0.09 // for a length of 100
)

const refine = "use a smaller step or more substeps"

// Lorenz returns rows samples (x, y, z) of the Lorenz-63 system
//
//	x' = 10(y − x),  y' = x(28 − z) − y,  z' = xy − 8z/3.
//
// By default it starts near (1, 1, 1), takes one Runge-Kutta step of
// [LorenzStep] per sample, drops 1000 samples and standardizes the rest.
func Lorenz(rows int, opts ...Option) (*mat.Dense, error) {
	return flow("lorenz", LorenzStep, func(dst, state []float64) {
		x, y, z := state[0], state[1], state[2]
		dst[0] = 10 * (y - x)
		dst[1] = float64(x*(28-z)) - y
		dst[2] = float64(x*y) - float64(8.0/3*z)
	}).sample(rows, opts)
}

// Rossler returns rows samples (x, y, z) of the Rössler system
//
//	x' = −y − z,  y' = x + 0.2y,  z' = 0.2 + z(x − 5.7),
//
// with the defaults of [Lorenz] and a step of [RosslerStep].
func Rossler(rows int, opts ...Option) (*mat.Dense, error) {
	return flow("rossler", RosslerStep, func(dst, state []float64) {
		x, y, z := state[0], state[1], state[2]
		dst[0] = -y - z
		dst[1] = x + float64(0.2*y)
		dst[2] = 0.2 + float64(z*(x-5.7))
	}).sample(rows, opts)
}

// flow solves x' = field(x) by the classical Runge-Kutta method.
func flow(name string, dt float64, field func(dst, x []float64)) generator {
	begin := func(s *settings, x []float64) func() {
		h := s.substep()
		var a, b, c, d, probe [3]float64
		slope := func(dst, direction *[3]float64, by float64) {
			for i := range x {
				probe[i] = x[i] + float64(by*direction[i])
			}
			field(dst[:], probe[:])
		}
		return func() {
			field(a[:], x)
			slope(&b, &a, h/2)
			slope(&c, &b, h/2)
			slope(&d, &c, h)
			for i := range x {
				x[i] += float64(h / 6 * (a[i] + 2*b[i] + 2*c[i] + d[i]))
			}
		}
	}
	return generator{
		name:     name,
		defaults: settings{start: []float64{1, 1, 1}, jittered: true, step: dt, discard: transient, scaler: standard},
		takes:    start | step | substeps | discard,
		remedy:   refine,
		begin:    begin,
	}
}

// MackeyGlass returns rows samples of the delay equation
//
//	x' = 0.2·xτ/(1 + xτ¹⁰) − 0.1x,  xτ = x(t − τ),
//
// by Euler's method. By default the [Delay] τ is 17, x has been 1.2 until the
// start, the step is [MackeyGlassStep], 1000 samples are dropped and the rest
// are standardized. Where τ falls between two substeps, xτ is interpolated.
func MackeyGlass(rows int, opts ...Option) (*mat.Dense, error) {
	begin := func(s *settings, x []float64) func() {
		h := s.substep()
		lag, share := math.Modf(s.delay / h)
		past, now := slices.Repeat(x, int(lag)+2), 0
		return func() {
			past[now] = x[0]
			now = (now + 1) % len(past)
			older, newer := past[now], past[(now+1)%len(past)]
			v := newer + float64(share*(older-newer))
			v5 := v * v * v * v * v
			x[0] += float64(h * (0.2*v/(1+float64(v5*v5)) - float64(0.1*x[0])))
		}
	}
	return generator{
		name:     "mackey-glass",
		defaults: settings{start: []float64{1.2}, step: MackeyGlassStep, delay: 17, discard: transient, scaler: standard},
		takes:    start | step | substeps | discard | delay,
		remedy:   refine,
		begin:    begin,
	}.sample(rows, opts)
}
