package topology

import (
	"errors"
	"math/rand/v2"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/reservoir/internal/given"
)

// Matrix takes a copy of w as W, and keeps its own scale. A [mat.Banded], a
// [mat.NonZeroDoer], a [mat.RowNonZeroDoer] and any matrix of over 65,536 entries
// are kept sparse if that is smaller, in a graph file too.
func Matrix(w mat.Matrix) Topology {
	m, err := given.Copy(w)
	return Topology{pattern: explicit{Matrix: m}, err: err}
}

type explicit struct {
	prescaled
	given.Matrix
}

func (e explicit) check(units int) error {
	_, err := e.Build(units, units)
	return err
}

func (e explicit) build(units int, _ *rand.Rand) (*backend.Matrix, error) {
	return e.Build(units, units)
}

// Func calls f for W whenever a graph is compiled, and copies the result as
// [Matrix] does; the reservoir then scales it. f takes its random numbers from rng,
// so that the seed determines them.
//
// Files and pictures hold only the name. A saved model loads without f, but a
// graph that was read from a file cannot draw new weights.
func Func(name string, f func(units int, rng *rand.Rand) (mat.Matrix, error)) Topology {
	p := function{given.Func{Label: name}}
	if f == nil {
		return Topology{pattern: p, err: errors.New("the function is nil")}
	}
	p.Draw = func(units, _ int, rng *rand.Rand) (mat.Matrix, error) { return f(units, rng) }
	return Topology{pattern: p}
}

type function struct{ given.Func }

func (function) check(int) error { return nil }

func (f function) build(units int, rng *rand.Rand) (*backend.Matrix, error) {
	return f.Build(units, units, rng)
}
