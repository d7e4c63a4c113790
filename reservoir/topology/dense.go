package topology

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/reservoir/internal/bounds"
	"github.com/echodag/echodag/reservoir/internal/draw"
	"github.com/echodag/echodag/reservoir/internal/entries"
)

// checkDense refuses a dense W that is too large.
func checkDense(units int) error { return bounds.Count(float64(units)*float64(units), "units") }

// Dense draws every entry from U(−1, 1).
func Dense() Topology { return Topology{pattern: dense{}} }

type dense struct{}

func (dense) Name() string { return "dense" }

func (dense) String() string { return "dense" }

func (dense) check(units int) error { return checkDense(units) }

func (dense) build(units int, rng *rand.Rand) (*backend.Matrix, error) {
	return &backend.Matrix{Rows: units, Cols: units, Values: draw.Many(units*units, draw.Uniform, rng)}, nil
}

// FastSpectralInitialization draws every entry from U(−a, a) with a = r·√(3/N),
// so that the spectral radius is near r without any eigenvalue being computed
// (Gallicchio 2020). It keeps its own scale.
func FastSpectralInitialization(r float64) Topology { return Topology{pattern: fastSpectral{&r}} }

// A fastSpectral without R is scaled like any other W.
type fastSpectral struct {
	R *float64 `json:"r,omitempty"`
}

func (f fastSpectral) radius() float64 { return *cmp.Or(f.R, new(0.9)) }

func (f fastSpectral) ownScale() bool { return f.R != nil }

func (fastSpectral) Name() string { return "fast_spectral_initialization" }

func (f fastSpectral) String() string { return fmt.Sprintf("fast spectral, r = %.3g", f.radius()) }

func (f fastSpectral) check(units int) error {
	return cmp.Or(bounds.Size("r", f.radius()), checkDense(units))
}

func (f fastSpectral) build(units int, rng *rand.Rand) (*backend.Matrix, error) {
	a := f.radius() * math.Sqrt(3/float64(units))
	return entries.Dense(units, units, func(_, _ int) float64 { return a * draw.Uniform(rng) }), nil
}

// Complete links all pairs of units, undirected. It takes [Loops] (off) and
// [RandomSigns] (on).
func Complete(opts ...Option) Topology {
	c := complete{signs: signs{true}}
	err := slots{loops: &c.Loops, random: &c.Random}.apply(opts)
	return Topology{pattern: c, err: err}
}

// signs chooses between random and alternating signs.
type signs struct {
	Random bool `json:"random"`
}

func (s signs) weights(rng *rand.Rand) func(u, v int) float64 {
	if s.Random {
		return randomSigns(rng)
	}
	return alternatingSigns
}

type complete struct {
	Loops bool `json:"loops"`
	signs
}

func (complete) Name() string { return "complete" }

func (complete) String() string { return "complete" }

func (complete) check(units int) error { return checkDense(units) }

func (c complete) build(units int, rng *rand.Rand) (*backend.Matrix, error) {
	values, weight := make([]float64, units*units), c.weights(rng)
	for i := range units {
		for j := range i + 1 {
			if j < i || c.Loops {
				w := weight(i, j)
				values[i*units+j], values[j*units+i] = w, w
			}
		}
	}
	return &backend.Matrix{Rows: units, Cols: units, Values: values}, nil
}

// SpectralCascade has diagonal blocks of k = 1…M units, so N must be M(M+1)/2.
// Each is complete, with the signs of RandomSigns(false). Block 1 is zero,
// block 2 has spectral radius r, and block k has r(M−k+1)/M. It takes [Loops]
// (off) and keeps its own scale.
func SpectralCascade(r float64, opts ...Option) Topology {
	c := cascade{R: r}
	err := slots{loops: &c.Loops}.apply(opts)
	return Topology{pattern: c, err: err}
}

type cascade struct {
	prescaled
	R     float64 `json:"r"`
	Loops bool    `json:"loops"`
}

func (cascade) Name() string { return "spectral_cascade" }

func (c cascade) String() string { return fmt.Sprintf("spectral cascade, r = %.3g", c.R) }

// blocks returns the largest M with M(M+1)/2 ≤ units.
func (cascade) blocks(units int) int { return (root(8*units+1) - 1) / 2 }

// root returns ⌊√n⌋.
func root(n int) int { return int(math.Sqrt(float64(n))) }

func (c cascade) check(units int) error {
	m := c.blocks(units)
	if below := m * (m + 1) / 2; below != units {
		return fmt.Errorf("units must be M(M+1)/2 for a whole M, such as %d or %d, not %d", below, below+m+1, units)
	}
	return cmp.Or(bounds.Size("r", c.R), bounds.Count(float64(units)*float64(2*m+1)/3, "units"))
}

func (c cascade) build(units int, _ *rand.Rand) (*backend.Matrix, error) {
	m := c.blocks(units)
	l := newLinks(units, units*(2*m+1)/3)
	for first, k := 1, 2; k <= m; first, k = first+k, k+1 {
		target, drawn := c.R, float64(k-1)
		if k > 2 {
			target *= float64(m-k+1) / float64(m)
		}
		if c.Loops {
			// Up to signs the block is all ones, with −1 on the diagonal for odd units. Its
			// leading eigenvector is constant on the even units and on the odd ones.
			even := (k + 1 - first%2) / 2
			drawn = (float64(k-2) + math.Sqrt(float64((k-2)*(k-2)+8*even))) / 2
		}
		for v := first; v < first+k; v++ {
			for u := first; u < first+k; u++ {
				if u != v || c.Loops {
					l.link(u, v, target/drawn*alternatingSigns(u, v))
				}
			}
		}
	}
	return l.Sparse(), nil
}
