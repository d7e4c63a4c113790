// Package weights draws the matrices through which a reservoir reads its
// sources. Each has a row for each unit and a column for each source column.
package weights

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/internal/strictjson"
	"github.com/echodag/echodag/node"
)

// An Init is a recipe for an input matrix. Its settings are checked when its
// reservoir is added to a graph.
type Init struct {
	head    head
	pattern pattern
}

// head has the keys that every initialiser takes.
type head struct {
	Scaling *float64   `json:"scaling,omitempty"`
	Seed    *node.Seed `json:"seed,omitempty"`
}

type pattern interface {
	Name() string
	check(rows, cols int) error
	build(rows, cols int, rng *rand.Rand) (*backend.Matrix, error)
}

// patterns holds every pattern with its defaults.
var patterns = []pattern{Random().pattern, Uniform(-1, 1).pattern, explicit{}}

// Scale returns w with the matrix multiplied by factor.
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
	switch s := w.head.Scaling; {
	case w.pattern == nil:
		return errors.New("the initialiser is the zero value")
	case rows < 1 || cols < 1:
		return fmt.Errorf("a %d×%d matrix is empty", rows, cols)
	case s != nil && (math.IsNaN(*s) || math.IsInf(*s, 0)):
		return fmt.Errorf("scaling must be finite, not %v", *s)
	}
	if err := node.CheckSize(rows, cols); err != nil {
		return err
	}
	return w.pattern.check(rows, cols)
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
	if err == nil && w.head.Scaling != nil {
		floats.Scale(*w.head.Scaling, m.Values)
	}
	return m, err
}

// MarshalJSON returns the form of w in a graph file.
func (w Init) MarshalJSON() ([]byte, error) { return strictjson.MarshalKind(w.head, w.pattern) }

// UnmarshalJSON is the inverse of MarshalJSON.
func (w *Init) UnmarshalJSON(data []byte) (err error) {
	*w = Init{}
	if w.pattern, err = strictjson.UnmarshalKind(data, &w.head, patterns); err != nil {
		return fmt.Errorf("input initialiser: %w", err)
	}
	return nil
}
