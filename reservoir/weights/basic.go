package weights

import (
	"fmt"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/node"
)

// Random draws every entry from U(−1, 1). It is the default.
func Random() Init { return Init{pattern: random{}} }

type random struct{}

func (random) Name() string { return "random" }

func (random) check(_, _ int) error { return nil }

func (random) build(rows, cols int, rng *rand.Rand) (*backend.Matrix, error) {
	return uniform{-1, 1}.build(rows, cols, rng)
}

// Uniform draws every entry from U(low, high).
func Uniform(low, high float64) Init { return Init{pattern: uniform{low, high}} }

type uniform struct {
	Low  float64 `json:"low"`
	High float64 `json:"high"`
}

func (uniform) Name() string { return "uniform" }

func (u uniform) check(_, _ int) error {
	if span := u.High - u.Low; !(span > 0) || math.IsInf(span, 0) {
		return fmt.Errorf("low and high must be finite with low < high, not %v and %v", u.Low, u.High)
	}
	return nil
}

func (u uniform) build(rows, cols int, rng *rand.Rand) (*backend.Matrix, error) {
	m := &backend.Matrix{Rows: rows, Cols: cols, Values: make([]float64, rows*cols)}
	for i := range m.Values {
		// The conversion forbids a fused multiply-add, which would round differently.
		m.Values[i] = u.Low + float64((u.High-u.Low)*rng.Float64())
	}
	return m, nil
}

// Matrix takes a copy of w.
func Matrix(w mat.Matrix) Init { return Init{pattern: explicit{node.RowsOf(w)}} }

type explicit struct {
	Values node.Rows `json:"values,omitempty"`
}

func (explicit) Name() string { return "matrix" }

func (e explicit) check(rows, cols int) error {
	_, err := e.build(rows, cols, nil)
	return err
}

func (e explicit) build(rows, cols int, _ *rand.Rand) (*backend.Matrix, error) {
	return e.Values.Matrix(rows, cols)
}
