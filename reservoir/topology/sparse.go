package topology

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/reservoir/internal/bounds"
	"github.com/echodag/echodag/reservoir/internal/draw"
)

// Sparse has each unit read the given number of distinct random units, or all
// if there are fewer, with weights from U(−1, 1).
func Sparse(links int) Topology { return Topology{pattern: sparse{fanIn{links}}} }

// fanIn is the number of units that each unit reads.
type fanIn struct {
	Links int `json:"links"`
}

func (f fanIn) check(units int) error {
	return cmp.Or(bounds.AtLeast("links", f.Links, 1), checkLinks(units, float64(min(f.Links, units)), "links"))
}

// matrix returns the W in which unit i reads the units that pick writes to row.
func (f fanIn) matrix(units int, rng *rand.Rand, pick func(i int, row []int32)) *backend.Matrix {
	links := min(f.Links, units)
	w := &backend.Matrix{Rows: units, Cols: units, RowStart: make([]int32, units+1), Columns: make([]int32, units*links)}
	for i := range units {
		row := w.Columns[i*links:][:links]
		pick(i, row)
		slices.Sort(row)
		w.RowStart[i+1] = int32((i + 1) * links)
	}
	w.Values = draw.Many(len(w.Columns), draw.Uniform, rng)
	return w
}

type sparse struct{ fanIn }

func (sparse) Name() string { return "sparse" }

func (s sparse) String() string { return fmt.Sprintf("sparse, %d links", s.Links) }

func (s sparse) build(units int, rng *rand.Rand) (*backend.Matrix, error) {
	// A partial shuffle picks uniformly from any order, so one deck serves all rows.
	deck := make([]int32, units)
	for i := range deck {
		deck[i] = int32(i)
	}
	return s.matrix(units, rng, func(_ int, row []int32) {
		for k := range row {
			j := k + rng.IntN(units-k)
			deck[k], deck[j] = deck[j], deck[k]
			row[k] = deck[k]
		}
	}), nil
}

// Diagonals draws the given number of distinct offsets o, or all if there are
// fewer. Unit i reads i+o, with a weight from U(−1, 1).
func Diagonals(links int) Topology { return Topology{pattern: diagonals{fanIn{links}}} }

type diagonals struct{ fanIn }

func (diagonals) Name() string { return "diagonals" }

func (d diagonals) String() string { return fmt.Sprintf("%d diagonals", d.Links) }

func (d diagonals) build(units int, rng *rand.Rand) (*backend.Matrix, error) {
	offsets := draw.Subset(int64(units), min(d.Links, units), rng)
	return d.matrix(units, rng, func(i int, row []int32) {
		for k, o := range offsets {
			row[k] = int32((i + int(o)) % units)
		}
	}), nil
}

// Random draws exactly round(density·N²) entries from U(−1, 1), at random places.
func Random(density float64) Topology { return Topology{pattern: random{density}} }

type random struct {
	Density float64 `json:"density"`
}

func (random) Name() string { return "random" }

func (r random) String() string { return fmt.Sprintf("random, density %.3g", r.Density) }

func (r random) check(units int) error {
	return cmp.Or(bounds.Probability("density", r.Density), checkLinks(units, r.Density*float64(units), "density"))
}

func (r random) build(units int, rng *rand.Rand) (*backend.Matrix, error) {
	n := int64(units)
	places := draw.Subset(n*n, int(math.RoundToEven(r.Density*float64(n*n))), rng)
	l := newLinks(units, len(places))
	for _, p := range places {
		l.Add(int(p/n), int(p%n), draw.Uniform(rng))
	}
	return l.Sparse(), nil
}

// Zeros has no links, and so no spectral radius to scale.
func Zeros() Topology { return Topology{pattern: zeros{}} }

type zeros struct{ prescaled }

func (zeros) Name() string { return "zeros" }

func (zeros) String() string { return "no links" }

func (zeros) check(int) error { return nil }

func (zeros) build(units int, _ *rand.Rand) (*backend.Matrix, error) {
	return newLinks(units, 0).Sparse(), nil
}
