package weights

import (
	"errors"
	"math/rand/v2"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/reservoir/internal/given"
)

// Matrix takes a copy of w. A [mat.Banded], a [mat.NonZeroDoer], a
// [mat.RowNonZeroDoer] and any matrix of over 65,536 entries are kept sparse if
// that is smaller, in a graph file too.
func Matrix(w mat.Matrix) Init {
	m, err := given.Copy(w)
	return Init{pattern: explicit{m}, err: err}
}

type explicit struct{ given.Matrix }

func (e explicit) check(rows, cols int) error {
	_, err := e.Build(rows, cols)
	return err
}

func (e explicit) build(rows, cols int, _ *rand.Rand) (*backend.Matrix, error) {
	return e.Build(rows, cols)
}

// Func calls f for the matrix whenever a graph is compiled, and copies the result
// as [Matrix] does. f takes its random numbers from rng, so that the seed
// determines them.
//
// Files hold only the name. A saved model loads without f, but a graph that was
// read from a file cannot draw new weights.
func Func(name string, f func(rows, cols int, rng *rand.Rand) (mat.Matrix, error)) Init {
	w := Init{pattern: function{given.Func{Label: name, Draw: f}}}
	if f == nil {
		w.err = errors.New("the function is nil")
	}
	return w
}

type function struct{ given.Func }

func (function) check(_, _ int) error { return nil }

func (f function) build(rows, cols int, rng *rand.Rand) (*backend.Matrix, error) {
	return f.Build(rows, cols, rng)
}
