package topology

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/node"
)

func uniform(n int, rng *rand.Rand) []float64 {
	values := make([]float64, n)
	for i := range values {
		values[i] = 2*rng.Float64() - 1
	}
	return values
}

// Sparse has each unit read the given number of distinct random units, or all
// if there are fewer, with weights from U(−1, 1).
func Sparse(links int) Topology { return Topology{pattern: sparse{links}} }

type sparse struct {
	Links int `json:"links"`
}

func (sparse) Name() string { return "sparse" }

func (s sparse) String() string { return fmt.Sprintf("sparse, %d links", s.Links) }

func (s sparse) check(units int) error {
	if s.Links < 1 {
		return fmt.Errorf("links must be at least 1, not %d", s.Links)
	}
	return node.CheckSize(units, min(s.Links, units))
}

func (s sparse) build(units int, rng *rand.Rand) (*backend.Matrix, error) {
	links := min(s.Links, units)
	w := &backend.Matrix{Rows: units, Cols: units, RowStart: make([]int32, units+1), Columns: make([]int32, units*links)}
	// A partial shuffle picks uniformly from any order, so one deck serves all rows.
	deck := make([]int32, units)
	for i := range deck {
		deck[i] = int32(i)
	}
	for i := range units {
		row := w.Columns[i*links:][:links]
		for k := range row {
			j := k + rng.IntN(units-k)
			deck[k], deck[j] = deck[j], deck[k]
			row[k] = deck[k]
		}
		slices.Sort(row)
		w.RowStart[i+1] = int32((i + 1) * links)
	}
	w.Values = uniform(len(w.Columns), rng)
	return w, nil
}

// Dense draws every entry from U(−1, 1).
func Dense() Topology { return Topology{pattern: dense{}} }

type dense struct{}

func (dense) Name() string { return "dense" }

func (dense) String() string { return "dense" }

func (dense) check(units int) error { return node.CheckSize(units, units) }

func (dense) build(units int, rng *rand.Rand) (*backend.Matrix, error) {
	return &backend.Matrix{Rows: units, Cols: units, Values: uniform(units*units, rng)}, nil
}

// Matrix takes a copy of w as W. It keeps its own scale unless the reservoir
// is given a spectral radius.
func Matrix(w mat.Matrix) Topology { return Topology{pattern: explicit{node.RowsOf(w)}} }

type explicit struct {
	Values node.Rows `json:"values,omitempty"`
}

func (explicit) Name() string { return "matrix" }

func (explicit) String() string { return "given matrix" }

func (e explicit) check(units int) error {
	_, err := e.build(units, nil)
	return err
}

func (e explicit) build(units int, _ *rand.Rand) (*backend.Matrix, error) {
	return e.Values.Matrix(units, units)
}
