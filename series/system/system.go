// Package system generates series from dynamical systems.
//
// A series is a matrix with one row per sample and one column per variable.
//
// Throughout, float64(a*b) stops the compiler from fusing a multiplication and
// an addition. Chaos would magnify the changed rounding into another series on
// another processor.
package system

import (
	"cmp"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/echodag/echodag/internal/reals"
	"github.com/echodag/echodag/internal/safely"
	"github.com/echodag/echodag/series"
)

// jitter is the standard deviation of the seeded offset from the start.
const jitter = 0.01

// A generator is a system with its default settings.
type generator struct {
	name     string
	defaults settings
	takes    setting

	// remedy says how to keep the system from diverging.
	remedy string

	// begin returns the function that moves the state x on by one substep.
	begin func(s *settings, x []float64) (advance func())
}

// width returns the number of columns.
func (g generator) width(s *settings) int { return cmp.Or(s.points, len(g.defaults.start)) }

// sample runs the system and returns the given number of rows.
func (g generator) sample(rows int, opts []Option) (*mat.Dense, error) {
	s := g.defaults
	s.substeps = 1
	safely.Apply(&s, opts)
	if err := s.check(rows, g); err != nil {
		return nil, fmt.Errorf("%s: %w", g.name, err)
	}
	x := make([]float64, g.width(&s))
	copy(x, s.start)
	if g.takes&start != 0 && (s.given&seed != 0 || s.jittered && s.given&start == 0) {
		random := s.random()
		for i := range x {
			x[i] += float64(jitter * random.NormFloat64())
		}
	}
	advance := g.begin(&s, x)
	out := mat.NewDense(rows, len(x), nil)
	for i := -s.discard; i < rows; i++ {
		for range s.substeps {
			advance()
		}
		if !reals.Finite(floats.Sum(x)) {
			return nil, fmt.Errorf("%s: the series diverged at sample %d: %s", g.name, i+s.discard+1, g.remedy)
		}
		if i >= 0 {
			out.SetRow(i, x)
		}
	}
	scaler := s.scaler(out)
	for row := range series.Rows(out) {
		scaler.Scale(row)
	}
	return out, nil
}

func unscaled(*mat.Dense) series.Scaler { return nil }

// standard gives each column mean 0 and, unless it is constant, population
// standard deviation 1.
func standard(m *mat.Dense) series.Scaler {
	rows, cols := m.Dims()
	column, scaler := make([]float64, rows), make(series.Scaler, cols)
	for j := range scaler {
		mean, std := stat.PopMeanStdDev(mat.Col(column, j, m), nil)
		if !(std > 0) {
			std = 1
		}
		scaler[j] = series.Measure{Centre: mean, Unit: std}
	}
	return scaler
}

// pooled is [standard] with one mean and deviation for all columns.
func pooled(m *mat.Dense) series.Scaler {
	raw := m.RawMatrix()
	return slices.Repeat(standard(mat.NewDense(len(raw.Data), 1, raw.Data)), raw.Cols)
}
