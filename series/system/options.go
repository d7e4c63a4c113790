package system

import (
	"fmt"
	"math/bits"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/internal/reals"
	"github.com/echodag/echodag/series"
)

const (
	// maxRows turns a mistyped length into an error instead of a failed allocation.
	maxRows = 100_000_000

	// maxMemory does the same for the number of past values that a system keeps.
	maxMemory = 1_000_000

	// maxValues does the same for the size of a field, and maxPoints for its width.
	maxValues = 3 * maxRows
	maxPoints = 1 << 16

	// transient is how many samples a chaotic system drops by default.
	transient = 1000
)

// An Option changes one setting of a generator. One that the system does not
// have is an error.
type Option func(*settings)

// A setting is a bit in a set of options.
type setting uint

const (
	seed setting = 1 << iota
	start
	step
	substeps
	discard
	delay
	order
	amplitude
	periods
	phase
	offset
	noise
	length
	points
)

var settingNames = []string{
	"seed", "start", "step", "substeps", "discard", "delay", "order", "amplitude", "periods", "phase", "offset", "noise",
	"length", "points",
}

type settings struct {
	given    setting
	jittered bool // whether the default start gets the seeded offset
	scaler   func(*mat.Dense) series.Scaler

	seed                                     uint64
	start                                    []float64
	step, delay, length                      float64
	substeps, discard, order, points         int
	amplitude, periods, phase, offset, noise float64
}

// Start sets the initial state of a chaotic system. It is used exactly, unless
// [Seed] is given too.
func Start(state ...float64) Option {
	state = slices.Clone(state)
	return func(s *settings) { s.start, s.given = state, s.given|start }
}

// Seed seeds the input of [NARMA], the noise of [Sine], or a normal offset of
// standard deviation 0.01 from the initial state of a chaotic system. The
// default is 0; without it, [Henon] and [MackeyGlass] get no offset.
func Seed(n uint64) Option { return func(s *settings) { s.seed, s.given = n, s.given|seed } }

// Step sets the time between two samples of a differential equation.
func Step(dt float64) Option { return func(s *settings) { s.step, s.given = dt, s.given|step } }

// Substeps sets the number of integration steps, or of iterations of [Henon],
// per sample. The default is 1.
func Substeps(n int) Option { return func(s *settings) { s.substeps, s.given = n, s.given|substeps } }

// Discard sets the number of samples dropped while the state settles. The first
// sample of a chaotic system lies one step after the start.
func Discard(n int) Option { return func(s *settings) { s.discard, s.given = n, s.given|discard } }

// Delay sets τ of [MackeyGlass].
func Delay(tau float64) Option { return func(s *settings) { s.delay, s.given = tau, s.given|delay } }

// Order sets m of [NARMA].
func Order(m int) Option { return func(s *settings) { s.order, s.given = m, s.given|order } }

// Length sets the length L of the domain of [KuramotoSivashinsky].
func Length(l float64) Option { return func(s *settings) { s.length, s.given = l, s.given|length } }

// Points sets the number of grid points, and so of columns, of
// [KuramotoSivashinsky]. A power of 2 is quickest.
func Points(n int) Option { return func(s *settings) { s.points, s.given = n, s.given|points } }

// Amplitude sets the amplitude of [Sine].
func Amplitude(a float64) Option {
	return func(s *settings) { s.amplitude, s.given = a, s.given|amplitude }
}

// Periods sets the number of periods in all rows of [Sine].
func Periods(n float64) Option { return func(s *settings) { s.periods, s.given = n, s.given|periods } }

// Phase sets the angle of the first row of [Sine], in radians.
func Phase(angle float64) Option {
	return func(s *settings) { s.phase, s.given = angle, s.given|phase }
}

// Offset sets the mean of [Sine].
func Offset(mean float64) Option {
	return func(s *settings) { s.offset, s.given = mean, s.given|offset }
}

// Noise sets the standard deviation of the normal noise on [Sine].
func Noise(std float64) Option { return func(s *settings) { s.noise, s.given = std, s.given|noise } }

// Raw keeps the system's own units. By default each column of a chaotic system
// is standardized to mean 0 and population standard deviation 1.
func Raw() Option { return func(s *settings) { s.scaler = unscaled } }

// MinMax scales each column to [−1, 1].
func MinMax() Option {
	return func(s *settings) {
		s.scaler = func(m *mat.Dense) series.Scaler { return series.MinMax.Learn(series.Rows(m)) }
	}
}

func (s *settings) random() *rand.Rand { return rand.New(rand.NewPCG(s.seed, 0)) }

func (s *settings) substep() float64 { return s.step / float64(s.substeps) }

func (s *settings) check(rows int, g generator) error {
	foreign, field := s.given&^(g.takes|seed), g.takes&points != 0
	switch {
	case foreign != 0:
		return fmt.Errorf("the system has no setting %q", settingNames[bits.TrailingZeros(uint(foreign))])
	case rows < 1 || rows > maxRows:
		return fmt.Errorf("the number of rows must be between 1 and %d, not %d", maxRows, rows)
	case field && (s.length < 1 || !reals.Finite(s.length)):
		return fmt.Errorf("the length must be finite and at least 1, not %v", s.length)
	case field && (s.points < 4 || s.points > maxPoints):
		return fmt.Errorf("the number of points must be between 4 and %d, not %d", maxPoints, s.points)
	case field && float64(s.points) < s.length/2:
		return fmt.Errorf("%d points cannot resolve a length of %v: use about 1.3 points for each unit of length", s.points, s.length)
	case field && rows > maxValues/s.points:
		return fmt.Errorf("with %d points the number of rows must be at most %d, not %d", s.points, maxValues/s.points, rows)
	case s.given&start != 0 && len(s.start) != g.width(s):
		return fmt.Errorf("the start must have %d values, not %d", g.width(s), len(s.start))
	case !reals.Finite(floats.Sum(s.start)):
		return fmt.Errorf("the start must be finite, not %v", s.start)
	case g.takes&step != 0 && (s.step <= 0 || !reals.Finite(s.step)):
		return fmt.Errorf("the step must be positive and finite, not %v", s.step)
	case s.substeps < 1:
		return fmt.Errorf("the number of substeps must be at least 1, not %d", s.substeps)
	case s.discard < 0 || s.discard > maxRows:
		return fmt.Errorf("the number of discarded samples must be between 0 and %d, not %d", maxRows, s.discard)
	case g.takes&delay != 0 && !(0 < s.delay && s.delay/s.substep() <= maxMemory):
		return fmt.Errorf("the delay must be positive and at most %d substeps of %v, not %v", maxMemory, s.substep(), s.delay)
	case g.takes&order != 0 && (s.order < 1 || s.order > maxMemory):
		return fmt.Errorf("the order must be between 1 and %d, not %d", maxMemory, s.order)
	case s.noise < 0:
		return fmt.Errorf("the noise must be at least 0, not %v", s.noise)
	}
	return nil
}
