package system

import "gonum.org/v1/gonum/mat"

const (
	// LorenzStep is the default time between two samples of [Lorenz].
	LorenzStep = 0.02

	// LorenzLyapunov is the largest Lyapunov exponent of [Lorenz], per unit of time.
	LorenzLyapunov = 0.9056
)

// Lorenz returns rows samples (x, y, z) of the Lorenz-63 system
//
//	x' = 10(y − x),  y' = x(28 − z) − y,  z' = xy − 8z/3.
//
// By default it starts near (1, 1, 1), takes one Runge-Kutta step of
// [LorenzStep] per sample, drops 1000 samples and standardizes the rest.
func Lorenz(rows int, opts ...Option) (*mat.Dense, error) {
	return flow{
		name:  "lorenz",
		start: []float64{1, 1, 1},
		step:  LorenzStep,
		field: func(dst, state []float64) {
			x, y, z := state[0], state[1], state[2]
			dst[0] = 10 * (y - x)
			dst[1] = float64(x*(28-z)) - y
			dst[2] = float64(x*y) - float64(8.0/3*z)
		},
	}.sample(rows, opts)
}
