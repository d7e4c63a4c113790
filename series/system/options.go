package system

import (
	"fmt"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// maxRows turns a mistyped length into an error instead of a failed allocation.
const maxRows = 100_000_000

// An Option changes one setting of a generator.
type Option func(*settings)

type settings struct {
	start             []float64
	seed              uint64
	step              float64
	substeps, discard int
	placed, seeded    bool // whether Start and Seed were given
	raw               bool
}

// Start sets the initial state. It is used exactly, unless [Seed] is given too.
func Start(state ...float64) Option {
	state = slices.Clone(state)
	return func(s *settings) { s.start, s.placed = state, true }
}

// Seed seeds the normal offset, of standard deviation 0.01, that is added to
// the initial state. The default is 0.
func Seed(seed uint64) Option {
	return func(s *settings) { s.seed, s.seeded = seed, true }
}

// Step sets the time between two samples. The default depends on the system.
func Step(dt float64) Option {
	return func(s *settings) { s.step = dt }
}

// Substeps sets the number of Runge-Kutta steps per sample. The default is 1.
func Substeps(n int) Option {
	return func(s *settings) { s.substeps = n }
}

// Discard sets the number of samples dropped while the state settles on the
// attractor. The default is 1000. The first sample lies one step after the start.
func Discard(n int) Option {
	return func(s *settings) { s.discard = n }
}

// Raw keeps the system's own units. By default each column is standardized to
// mean 0 and population standard deviation 1.
func Raw() Option {
	return func(s *settings) { s.raw = true }
}

func (s *settings) check(rows, variables int) error {
	switch {
	case rows < 1 || rows > maxRows:
		return fmt.Errorf("the number of rows must be between 1 and %d, not %d", maxRows, rows)
	case len(s.start) != variables:
		return fmt.Errorf("the start must have %d values, not %d", variables, len(s.start))
	case !finite(floats.Sum(s.start)):
		return fmt.Errorf("the start must be finite, not %v", s.start)
	case s.step <= 0 || !finite(s.step):
		return fmt.Errorf("the step must be positive and finite, not %v", s.step)
	case s.substeps < 1:
		return fmt.Errorf("the number of substeps must be at least 1, not %d", s.substeps)
	case s.discard < 0:
		return fmt.Errorf("the number of discarded samples must be at least 0, not %d", s.discard)
	}
	return nil
}
