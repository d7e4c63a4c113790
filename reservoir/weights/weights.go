// Package weights draws the matrices through which a reservoir reads its
// sources. Each is N×M, with a row i for each unit and a column j for each source
// column. A seed gives the same draw on every platform.
package weights

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/internal/strictjson"
	"github.com/echodag/echodag/node"
	"github.com/echodag/echodag/reservoir/internal/bounds"
)

// An Init is a recipe for an input matrix. Its settings are checked when its
// reservoir is added to a graph.
type Init struct {
	head    head
	pattern pattern
	err     error // of the constructor
}

// head has the keys that all initialisers share.
type head struct {
	Scaling *float64   `json:"scaling,omitempty"`
	Seed    *node.Seed `json:"seed,omitempty"`
}

type pattern interface {
	Name() string
	String() string
	check(rows, cols int) error
	build(rows, cols int, rng *rand.Rand) (*backend.Matrix, error)
}

// patterns holds every pattern with its defaults.
var patterns = []pattern{
	random{}, Uniform(-1, 1).pattern, Normal(0, 1).pattern, Bernoulli(0.5).pattern, randomBinary{},
	chessboard{}, zeros{}, pseudoDiagonal{}, Chebyshev(0.3, 5.9, 3.8).pattern, BinaryBalanced(1, true).pattern,
	ChainOfNeurons().pattern, anchors{}, dendrocycle{Width: 1}, ringWindow{}, Informed(0.5).pattern,
	explicit{}, function{},
}

var errZero = errors.New("the initialiser is the zero value")

// Scale returns w with the matrix multiplied by factor, in place of any earlier
// factor. [Zeros] and [ChainOfNeurons] take none.
func (w Init) Scale(factor float64) Init {
	w.head.Scaling = &factor
	return w
}

// Seed returns w with a seed of its own in place of the reservoir's.
func (w Init) Seed(seed int64) Init {
	w.head.Seed = new(node.Seed(seed))
	return w
}

// Check reports a setting that does not suit a matrix of the given size.
func (w Init) Check(rows, cols int) error {
	if w.pattern == nil {
		return errZero
	}
	if min(rows, cols) < 1 || max(rows, cols) > node.MaxWidth {
		return fmt.Errorf("the sides of a matrix must be in [1, %d], not %d×%d", node.MaxWidth, rows, cols)
	}
	return cmp.Or(w.err, w.checkScaling(), w.pattern.check(rows, cols))
}

func (w Init) checkScaling() error {
	if w.head.Scaling == nil {
		return nil
	}
	switch w.pattern.(type) {
	case zeros, chain:
		return fmt.Errorf("%s takes no scaling", w.pattern.Name())
	case anchors, ringWindow:
		return bounds.Positive("scaling", *w.head.Scaling)
	}
	return bounds.Finite("scaling", *w.head.Scaling)
}

// checkSize refuses a matrix that is too large with the given number of weights
// in each column.
func checkSize(each, cols int) error {
	return bounds.Count(float64(each)*float64(cols), "units or the width of the source")
}

// Build draws a new matrix from the named stream of the seed.
func (w Init) Build(rows, cols int, seed node.Seed, stream string) (*backend.Matrix, error) {
	if err := w.Check(rows, cols); err != nil {
		return nil, err
	}
	if w.head.Seed != nil {
		seed = *w.head.Seed
	}
	m, err := w.pattern.build(rows, cols, seed.Stream(stream))
	if err != nil {
		return nil, err
	}
	if w.head.Scaling != nil {
		floats.Scale(*w.head.Scaling, m.Values)
	}
	if err := m.Check(); err != nil {
		return nil, fmt.Errorf("the settings of %q overflow: %w", w, err)
	}
	return m, nil
}

// String describes w in a few words.
func (w Init) String() string {
	if w.head.Scaling != nil {
		return fmt.Sprintf("%v × %.3g", w.pattern, *w.head.Scaling)
	}
	return fmt.Sprint(w.pattern)
}

// MarshalJSON returns the form of w in a graph file.
func (w Init) MarshalJSON() ([]byte, error) {
	if w.pattern == nil {
		return nil, errZero
	}
	if w.err != nil {
		return nil, w.err
	}
	return strictjson.MarshalKind(w.head, w.pattern)
}

// UnmarshalJSON is the inverse of MarshalJSON.
func (w *Init) UnmarshalJSON(data []byte) (err error) {
	*w = Init{}
	if w.pattern, err = strictjson.UnmarshalKind(data, &w.head, patterns); err != nil {
		return fmt.Errorf("input initialiser: %w", err)
	}
	return nil
}
