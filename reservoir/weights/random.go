package weights

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/internal/safely"
	"github.com/echodag/echodag/reservoir/internal/bounds"
	"github.com/echodag/echodag/reservoir/internal/draw"
	"github.com/echodag/echodag/reservoir/internal/entries"
)

// An Option changes a setting of [Uniform], [Normal] or [Bernoulli].
type Option func(*thinning)

// Connectivity keeps max(1, round(cN)) random entries of each column, for c in
// (0, 1]. The others are zero.
func Connectivity(c float64) Option { return func(t *thinning) { t.Connectivity = &c } }

// thinning says how many entries of each column are drawn.
type thinning struct {
	Connectivity *float64 `json:"connectivity,omitempty"`
}

func newThinning(opts []Option) (t thinning) {
	safely.Apply(&t, opts)
	return t
}

func (t thinning) kept(rows int) int {
	if t.Connectivity == nil {
		return rows
	}
	return portion(*t.Connectivity, rows)
}

// portion returns the share c of n, and at least 1.
func portion(c float64, n int) int { return max(1, draw.Share(c, n)) }

// describe adds the connectivity to the name of a distribution.
func (t thinning) describe(distribution string) string {
	if t.Connectivity == nil {
		return distribution
	}
	return fmt.Sprintf("%s on %.3g%%", distribution, 100**t.Connectivity)
}

func (t thinning) checkKept(rows, cols int) error {
	if t.Connectivity != nil {
		if err := bounds.Fraction("connectivity", *t.Connectivity); err != nil {
			return err
		}
	}
	return checkSize(t.kept(rows), cols)
}

// fill returns a matrix whose kept entries come from one.
func (t thinning) fill(rows, cols int, rng *rand.Rand, one func(*rand.Rand) float64) *backend.Matrix {
	kept := t.kept(rows)
	if kept == rows {
		return &backend.Matrix{Rows: rows, Cols: cols, Values: draw.Many(rows*cols, one, rng)}
	}
	l := entries.New(rows, cols, kept*cols)
	for j := range cols {
		for _, i := range draw.Subset(int64(rows), kept, rng) {
			l.Add(int(i), j, one(rng))
		}
	}
	return l.Smallest()
}

// full is part of the patterns that have no settings and store every entry.
type full struct{}

func (full) check(rows, cols int) error { return checkSize(rows, cols) }

// Random draws every entry from U(−1, 1). It is the default.
func Random() Init { return Init{pattern: random{}} }

type random struct{ full }

func (random) Name() string { return "random" }

func (random) String() string { return "U(−1, 1)" }

func (random) build(rows, cols int, rng *rand.Rand) (*backend.Matrix, error) {
	return thinning{}.fill(rows, cols, rng, draw.Uniform), nil
}

// Uniform draws every entry from U(low, high).
func Uniform(low, high float64, opts ...Option) Init {
	return Init{pattern: uniform{low, high, newThinning(opts)}}
}

type uniform struct {
	Low  float64 `json:"low"`
	High float64 `json:"high"`
	thinning
}

func (uniform) Name() string { return "uniform" }

func (u uniform) String() string { return u.describe(fmt.Sprintf("U(%.3g, %.3g)", u.Low, u.High)) }

func (u uniform) check(rows, cols int) error {
	if span := u.High - u.Low; !(span > 0) || math.IsInf(span, 0) {
		return fmt.Errorf("low and high must be finite with low < high, not %v and %v", u.Low, u.High)
	}
	return u.checkKept(rows, cols)
}

func (u uniform) build(rows, cols int, rng *rand.Rand) (*backend.Matrix, error) {
	return u.fill(rows, cols, rng, func(rng *rand.Rand) float64 {
		// The conversion forbids a fused multiply-add, which would round differently.
		return u.Low + float64((u.High-u.Low)*rng.Float64())
	}), nil
}

// Normal draws every entry from a normal distribution.
func Normal(mean, std float64, opts ...Option) Init {
	return Init{pattern: normal{mean, std, newThinning(opts)}}
}

type normal struct {
	Mean float64 `json:"mean"`
	Std  float64 `json:"std"`
	thinning
}

func (normal) Name() string { return "normal" }

func (n normal) String() string { return n.describe(fmt.Sprintf("N(%.3g, %.3g²)", n.Mean, n.Std)) }

func (n normal) check(rows, cols int) error {
	return cmp.Or(bounds.Finite("mean", n.Mean), bounds.Size("std", n.Std), n.checkKept(rows, cols))
}

func (n normal) build(rows, cols int, rng *rand.Rand) (*backend.Matrix, error) {
	return n.fill(rows, cols, rng, func(rng *rand.Rand) float64 { return n.Mean + float64(n.Std*draw.Normal(rng)) }), nil
}

// Bernoulli makes every entry 1 with probability p, and −1 otherwise.
func Bernoulli(p float64, opts ...Option) Init { return Init{pattern: bernoulli{p, newThinning(opts)}} }

type bernoulli struct {
	P float64 `json:"p"`
	thinning
}

func (bernoulli) Name() string { return "bernoulli" }

func (b bernoulli) String() string { return b.describe(fmt.Sprintf("Bernoulli(%.3g)", b.P)) }

func (b bernoulli) check(rows, cols int) error {
	return cmp.Or(bounds.Probability("p", b.P), b.checkKept(rows, cols))
}

func (b bernoulli) build(rows, cols int, rng *rand.Rand) (*backend.Matrix, error) {
	return b.fill(rows, cols, rng, func(rng *rand.Rand) float64 {
		if rng.Float64() < b.P {
			return 1
		}
		return -1
	}), nil
}

// RandomBinary makes every entry 1 or −1, with equal odds.
func RandomBinary() Init { return Init{pattern: randomBinary{}} }

type randomBinary struct{ full }

func (randomBinary) Name() string { return "random_binary" }

func (randomBinary) String() string { return "±1" }

func (randomBinary) build(rows, cols int, rng *rand.Rand) (*backend.Matrix, error) {
	return thinning{}.fill(rows, cols, rng, draw.Sign), nil
}
