package diagnose

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strconv"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/compile"
	"github.com/echodag/echodag/internal/safely"
	"github.com/echodag/echodag/node"
)

// An Echo is what [EchoStateIndex] finds for one cell.
type Echo struct {
	Index float64

	// Distances is nil without [KeepDistances]. It has a matrix for each
	// sequence, with a row for each step that counts and a column for each run.
	Distances []*mat.Dense
}

// Iterations sets the number of runs from random states in [EchoStateIndex].
func Iterations(n int) Option { return Option{"Iterations", func(s *settings) { s.iterations = n }} }

// Window has [EchoStateIndex] count only so many steps at the end of each sequence.
func Window(steps int) Option { return Option{"Window", func(s *settings) { s.window = steps }} }

// Relative has [EchoStateIndex] divide each distance by ‖h‖ + 1e-12.
func Relative() Option { return Option{"Relative", func(s *settings) { s.relative = true }} }

// KeepDistances has [EchoStateIndex] return each distance, beside their mean.
func KeepDistances() Option { return Option{"KeepDistances", func(s *settings) { s.distances = true }} }

// EchoStateIndex drives the model with each sequence of a batch, from the zero
// state h and from standard normal states h′. For each cell with a state, by name,
// it returns the mean of ‖h − h′‖ over sequences, runs and steps. Near 0, the cell
// forgets where it started.
//
// The batch is as for [compile.Session.Run], so a model with a readout must be
// fitted. By default there are 10 [Iterations], and every step counts, even the
// first few, in which no cell has forgotten: see [Transient] and [Window].
func EchoStateIndex(ctx context.Context, model *compile.Model, batch []compile.Data, opts ...Option) (_ map[string]Echo, err error) {
	defer named("echo-state index", &err)
	s := settings{iterations: 10, window: math.MaxInt}
	if err := s.configure(model, opts, "Iterations", "Window", "Relative", "KeepDistances"); err != nil {
		return nil, err
	}
	echoes := map[string]Echo{}
	for _, n := range cells(model.Graph()) {
		echoes[n.Name] = Echo{}
	}
	switch {
	case len(echoes) == 0:
		return nil, errNoCell
	case len(batch) == 0:
		return nil, errors.New("the batch is empty")
	case s.iterations < 1 || s.iterations > maxIterations:
		return nil, fmt.Errorf("the number of iterations must be in [1, %d], not %d", maxIterations, s.iterations)
	case s.window < 1:
		return nil, fmt.Errorf("the window must be at least 1, not %d", s.window)
	}
	counted := 0
	for i, data := range batch {
		distances, err := s.separation(ctx, model, data, s.seed.Derive(strconv.Itoa(i)))
		if err != nil {
			return nil, fmt.Errorf("sequence %d: %w", i, err)
		}
		var rows int
		for name, d := range distances {
			echo := echoes[name]
			if echo.Index += mat.Sum(d); s.distances {
				echo.Distances = append(echo.Distances, d)
			}
			echoes[name], rows = echo, d.RawMatrix().Rows
		}
		counted += rows
	}
	for name, echo := range echoes {
		echo.Index /= float64(counted) * float64(s.iterations)
		echoes[name] = echo
	}
	return echoes, nil
}

const maxIterations = 10_000

// separation returns the distances that count for one sequence, by cell.
func (s *settings) separation(ctx context.Context, model *compile.Model, data compile.Data, seed node.Seed) (map[string]*mat.Dense, error) {
	// A plain run checks the data, and its errors name the row.
	if _, err := model.Run(ctx, data); err != nil {
		return nil, err
	}
	var rows int
	for _, x := range data {
		rows, _ = safely.Dims(x)
	}
	if s.transient >= rows {
		return nil, fmt.Errorf("a transient of %d leaves none of its %d rows", s.transient, rows)
	}
	first := max(s.transient, rows-s.window)
	if err := node.CheckSize(rows-first, s.iterations); err != nil {
		return nil, err
	}
	runs := newBundle(model, data, 1+s.iterations)
	defer runs.Close()
	if err := runs.scatter(seed, s.iterations); err != nil {
		return nil, err
	}
	distances := map[string]*mat.Dense{}
	for _, n := range cells(model.Graph()) {
		distances[n.Name] = mat.NewDense(rows-first, s.iterations, nil)
	}
	for t := range rows {
		if err := runs.read(ctx, t); err != nil {
			return nil, err
		}
		if t < first {
			continue
		}
		states, err := runs.State()
		if err != nil {
			return nil, err
		}
		for name, d := range distances {
			h, unit := states[0].Memory[name], 1.0
			if s.relative {
				unit = floats.Norm(h, 2) + 1e-12
			}
			for i, other := range states[1:] {
				d.Set(t-first, i, floats.Distance(h, other.Memory[name], 2)/unit)
			}
		}
	}
	return distances, nil
}

// scatter starts run 0 at zero, and n others from random states.
func (b *bundle) scatter(seed node.Seed, n int) error {
	if err := b.Randomize(int64(seed), n); err != nil {
		return err
	}
	states, err := b.State()
	if err != nil {
		return err
	}
	return b.SetState(append([]compile.State{{}}, states...)...)
}
