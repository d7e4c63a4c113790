package topology

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/reservoir/internal/bounds"
	"github.com/echodag/echodag/reservoir/internal/draw"
	"github.com/echodag/echodag/reservoir/internal/portable"
)

// KleinbergSmallWorld puts the units on a square torus, row by row, and links each
// both ways to its four neighbours. Each then adds long links to k units that it
// has no link to, with probability in proportion to d^−q for the Manhattan
// distance d. It takes [Directed] (off) and [Weighted].
func KleinbergSmallWorld(q float64, k int, opts ...Option) Topology {
	w := kleinberg{Q: q, K: k, distanceWeights: distanceWeights{Beta: 2}}
	err := slots{directed: &w.Directed, distance: &w.distanceWeights}.apply(opts)
	return Topology{pattern: w, err: err}
}

type distanceWeights struct {
	Weighted bool    `json:"weighted"`
	Beta     float64 `json:"beta"`
}

type kleinberg struct {
	Q        float64 `json:"q"`
	K        int     `json:"k"`
	Directed bool    `json:"directed"`
	distanceWeights
}

func (kleinberg) Name() string { return "kleinberg_small_world" }

func (w kleinberg) String() string { return fmt.Sprintf("Kleinberg, q = %.3g, k = %d", w.Q, w.K) }

func (w kleinberg) check(units int) error {
	side := root(units)
	if side*side != units {
		return fmt.Errorf("units must be a square, such as %d or %d, not %d", side*side, (side+1)*(side+1), units)
	}
	// Powers of the distances, and their sum, must stay within a float64.
	limit := math.Floor(680 / portable.Log(float64(max(side, 2))))
	within := fmt.Sprintf("in [−%v, %[1]v] for %d units", limit, units)
	each := float64(w.K)
	if !w.Directed {
		each *= 2
	}
	return cmp.Or(
		bounds.Require(math.Abs(w.Q) <= limit, "q", within, w.Q),
		bounds.Require(math.Abs(w.Beta) <= limit, "beta", within, w.Beta),
		bounds.AtLeast("k", w.K, 0), checkLinks(units, min(4+each, float64(units)), "k"))
}

func (w kleinberg) build(units int, rng *rand.Rand) (*backend.Matrix, error) {
	t := torus(root(units))
	a := newAdjacency(units, linkRules{Directed: w.Directed})
	for u := range units {
		a.join(u, t.move(u, 1))
		a.join(u, t.move(u, int(t)))
	}
	// All units see the same torus, so one lottery over offsets serves them all.
	odds := t.powers(-w.Q)
	offsets := newLottery(units, func(o int) float64 { return odds[t.length(o)] })
	for u := range units {
		for _, v := range a.out[u] {
			offsets.set(t.offset(u, int(v)), 0)
		}
		for range min(w.K, units-len(a.out[u])) {
			o := offsets.draw(rng)
			offsets.set(o, 0)
			a.link(u, t.move(u, o))
		}
		for _, v := range a.out[u] {
			o := t.offset(u, int(v))
			offsets.set(o, odds[t.length(o)])
		}
	}
	sizes := t.powers(w.Beta)
	return a.matrix(func(u, v int) float64 {
		if d := t.length(t.offset(u, v)); w.Weighted && d > 1 {
			return sizes[d]
		}
		return draw.Sign(rng)
	}), nil
}

// A torus is the side of a square grid that wraps. An offset is numbered like the
// unit to which it moves unit 0.
type torus int

func (t torus) move(u, offset int) int {
	s := int(t)
	return (u/s+offset/s)%s*s + (u+offset)%s
}

// offset returns the offset that moves u to v.
func (t torus) offset(u, v int) int {
	s := int(t)
	return (v/s-u/s+s)%s*s + (v%s-u%s+s)%s
}

// length returns the Manhattan distance that an offset covers.
func (t torus) length(offset int) int {
	s := int(t)
	down, right := offset/s, offset%s
	return min(down, s-down) + min(right, s-right)
}

// powers returns d^exponent for every distance d, and 0 for d = 0.
func (t torus) powers(exponent float64) []float64 {
	p := make([]float64, t+1)
	for d := 1; d < len(p); d++ {
		p[d] = portable.Pow(float64(d), exponent)
	}
	return p
}

// A lottery draws one of n items in proportion to weights that may change. Item i
// is leaf n+i of a tree in which node k is the sum of nodes 2k and 2k+1.
type lottery []float64

func newLottery(n int, weight func(i int) float64) lottery {
	l := make(lottery, 2*n)
	for i := range n {
		l[n+i] = weight(i)
	}
	for k := n - 1; k > 0; k-- {
		l[k] = l[2*k] + l[2*k+1]
	}
	return l
}

func (l lottery) set(i int, weight float64) {
	k := len(l)/2 + i
	for l[k] = weight; k > 1; k /= 2 {
		l[k/2] = l[k] + l[k^1]
	}
}

// draw needs a weight above zero, and never returns an item without one.
func (l lottery) draw(rng *rand.Rand) int {
	x, k := float64(rng.Float64()*l[1]), 1
	for k < len(l)/2 {
		if k *= 2; x >= l[k] && l[k+1] > 0 {
			x, k = x-l[k], k+1
		}
	}
	return k - len(l)/2
}
