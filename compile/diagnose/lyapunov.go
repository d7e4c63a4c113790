package diagnose

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/compile"
	"github.com/echodag/echodag/graph"
	"github.com/echodag/echodag/internal/safely"
)

// An Exponent is the result of [Lyapunov], per unit of time.
type Exponent struct {
	Value float64

	// StdErr is the standard error of Value among ten parts of the orbit. It
	// says whether the run was long enough, not whether the model is right.
	StdErr float64
}

// From has [Lyapunov] start in the given state, in place of [compile.Model.End].
func From(state compile.State) Option { return Option{"From", func(s *settings) { s.from = &state }} }

// Drivers gives [Lyapunov] a row for each step of the inputs that no edge feeds.
// The exponent is then that of the response to those rows.
func Drivers(data compile.Data) Option {
	return Option{"Drivers", func(s *settings) { s.drivers = data }}
}

const (
	parts = 10 // of the orbit, for the standard error

	// nearness is the distance between the two runs, over the size of their state.
	// It is far above rounding, even through the large weights of a readout.
	nearness = 1e-7
)

// Lyapunov returns the largest Lyapunov exponent of the model in closed loop,
// where dt is the time between two rows, or 1 for a map. It is positive if
// forecasts are chaotic, 0 on a cycle of a flow, and negative if they settle;
// −Inf means that neighbouring states become equal.
//
// A second forecast runs beside the first, and is drawn back to it after each
// step. The exponent is the mean logarithm of the growth of their distance, in all
// that the model remembers: cells, taps and the values on feedback edges. Both run
// in float64, whatever the model's precision.
//
// By default it goes on from the end of the fit ([From]) for 21,000 [Steps], and
// leaves out a [Transient] of 1000. A model with drivers needs [Drivers].
func Lyapunov(ctx context.Context, model *compile.Model, dt float64, opts ...Option) (e Exponent, err error) {
	defer named("Lyapunov exponent", &err)
	s := settings{steps: 21_000, transient: 1000}
	if err := s.configure(model, opts, "Steps", "From", "Drivers"); err != nil {
		return e, err
	}
	if err := s.checkLoop(model.Graph(), dt); err != nil {
		return e, err
	}
	if model, err = model.With(compile.Precision(backend.Float64)); err != nil {
		return e, err
	}
	if s.from == nil {
		end, err := model.End(ctx)
		if err != nil {
			return e, fmt.Errorf("%w; fit it, or give a state to start from", err)
		}
		s.from = &end[len(end)-1]
	}
	runs := newBundle(model, s.drivers, 2)
	defer runs.Close()
	start := compile.State{Memory: s.from.Memory}
	if err := runs.SetState(start, start); err != nil {
		return e, err
	}
	return s.follow(ctx, runs, dt)
}

func (s *settings) checkLoop(g *graph.Graph, dt float64) error {
	switch {
	case len(g.Feedback()) == 0:
		return errors.New("the graph has no closed loop; make output 0 as wide as input 0, or declare a feedback edge")
	case !(dt > 0) || math.IsInf(dt, 0):
		return fmt.Errorf("dt must be finite and above 0, not %v", dt)
	case max(s.steps, 0)-s.transient <= parts:
		return fmt.Errorf("%d steps must leave more than %d after a transient of %d", s.steps, parts, s.transient)
	}
	drivers := g.Drivers()
	for _, name := range slices.Sorted(maps.Keys(s.drivers)) {
		if !slices.Contains(drivers, name) {
			return fmt.Errorf("%q is not a driver; the inputs that no edge feeds are %q", name, drivers)
		}
	}
	for _, name := range drivers {
		if rows, cols := safely.Dims(s.drivers[name]); rows < s.steps || cols != g.Width(name) {
			return fmt.Errorf("driver %q needs a row of width %d for each of the %d steps, but has %d×%d", name, g.Width(name), s.steps, rows, cols)
		}
	}
	return nil
}

// follow runs two equal states. The first step fills in all their memory, and
// only then do they part.
func (s *settings) follow(ctx context.Context, runs *bundle, dt float64) (Exponent, error) {
	var growth, steps [parts]float64
	var pair neighbours
	first := max(s.transient, 1)
	for t := range s.steps {
		if err := runs.read(ctx, t); err != nil {
			return Exponent{}, fmt.Errorf("step %d: %w", t, err)
		}
		states, err := runs.State()
		if err != nil {
			return Exponent{}, err
		}
		here, there := states[0].Memory, states[1].Memory
		if t == 0 {
			pair.part(here, there, s)
		}
		factor := pair.rejoin(here, there)
		if factor == 0 {
			return Exponent{Value: math.Inf(-1)}, nil
		}
		if t >= first {
			i := int(parts * (float64(t-first) / float64(s.steps-first)))
			growth[i], steps[i] = growth[i]+math.Log(factor), steps[i]+1
		}
		if err := runs.SetState(states...); err != nil {
			return Exponent{}, fmt.Errorf("step %d: %w", t, err)
		}
	}
	mean := floats.Sum(growth[:]) / floats.Sum(steps[:])
	floats.Div(growth[:], steps[:])
	return Exponent{mean / dt, stat.StdErr(stat.StdDev(growth[:], nil), parts) / dt}, nil
}

// neighbours keeps the memory of one run near that of another.
type neighbours struct {
	names []string
	least float64 // size of a state, so that the gap does not vanish with it
	gap   float64 // after the last step
}

// part moves there away from here, in a random direction.
func (n *neighbours) part(here, there map[string][]float64, s *settings) {
	n.names = slices.Sorted(maps.Keys(here))
	size, _ := n.measure(here, there)
	n.least, n.gap = cmp.Or(size, 1), 1
	for _, name := range n.names {
		random := s.seed.Stream(name)
		for j := range there[name] {
			there[name][j] += n.least * random.NormFloat64()
		}
	}
}

func (n *neighbours) measure(here, there map[string][]float64) (size, distance float64) {
	for _, name := range n.names {
		size = math.Hypot(size, floats.Norm(here[name], 2))
		distance = math.Hypot(distance, floats.Distance(here[name], there[name], 2))
	}
	return size, distance
}

// rejoin moves there back near here, along the line between them. It returns the
// factor by which their distance grew since the last call.
func (n *neighbours) rejoin(here, there map[string][]float64) float64 {
	size, distance := n.measure(here, there)
	factor := distance / n.gap
	n.gap = nearness * max(size, n.least)
	for _, name := range n.names {
		floats.Sub(there[name], here[name])
		floats.AddScaledTo(there[name], here[name], n.gap/distance, there[name])
	}
	return factor
}
