// Package system generates series from dynamical systems.
//
// A series is a matrix with one row per sample and one column per variable.
package system

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
)

// jitter is the standard deviation of the seeded offset from the start.
const jitter = 0.01

// A flow is an ordinary differential equation x' = f(x) with its defaults.
//
// Here and in the vector fields, float64(a*b) stops the compiler from fusing a
// multiplication and an addition. Chaos would magnify the changed rounding
// into another series on another processor.
type flow struct {
	name  string
	start []float64
	step  float64
	field func(dst, x []float64)
}

// sample integrates the flow and returns the given number of rows.
func (f flow) sample(rows int, opts []Option) (*mat.Dense, error) {
	s := settings{start: f.start, step: f.step, substeps: 1, discard: 1000}
	for _, opt := range opts {
		if opt != nil {
			opt(&s)
		}
	}
	if err := s.check(rows, len(f.start)); err != nil {
		return nil, fmt.Errorf("%s: %w", f.name, err)
	}

	x := slices.Clone(s.start)
	if s.seeded || !s.placed {
		random := rand.New(rand.NewPCG(s.seed, 0))
		for i := range x {
			x[i] += float64(jitter * random.NormFloat64())
		}
	}
	advance := f.rk4(s.step / float64(s.substeps))
	out := mat.NewDense(rows, len(x), nil)
	for i := -s.discard; i < rows; i++ {
		for range s.substeps {
			advance(x)
		}
		if !finite(floats.Sum(x)) {
			return nil, fmt.Errorf("%s: the integration diverged at sample %d: use a smaller step or more substeps",
				f.name, i+s.discard+1)
		}
		if i >= 0 {
			out.SetRow(i, x)
		}
	}
	if !s.raw {
		standardize(out)
	}
	return out, nil
}

// rk4 returns a function that advances x by one classical Runge-Kutta step h.
func (f flow) rk4(h float64) func(x []float64) {
	n := len(f.start)
	a, b, c, d := make([]float64, n), make([]float64, n), make([]float64, n), make([]float64, n)
	probe := make([]float64, n)
	slope := func(dst, x, direction []float64, by float64) {
		for i := range x {
			probe[i] = x[i] + float64(by*direction[i])
		}
		f.field(dst, probe)
	}
	return func(x []float64) {
		f.field(a, x)
		slope(b, x, a, h/2)
		slope(c, x, b, h/2)
		slope(d, x, c, h)
		for i := range x {
			x[i] += float64(h / 6 * (a[i] + 2*b[i] + 2*c[i] + d[i]))
		}
	}
}

// standardize gives each column mean 0 and, unless it is constant, population
// standard deviation 1.
func standardize(m *mat.Dense) {
	rows, cols := m.Dims()
	column := make([]float64, rows)
	for j := range cols {
		mean, std := stat.PopMeanStdDev(mat.Col(column, j, m), nil)
		if !(std > 0) {
			std = 1
		}
		for i, v := range column {
			m.Set(i, j, (v-mean)/std)
		}
	}
}

func finite(v float64) bool { return !math.IsNaN(v) && !math.IsInf(v, 0) }
