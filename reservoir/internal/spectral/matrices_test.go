package spectral

import (
	"maps"
	"math"
	"math/cmplx"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/backend"
)

// links is a square matrix under construction: a map of columns for each row.
type links []map[int]float64

func newLinks(n int) links {
	l := make(links, n)
	for i := range l {
		l[i] = map[int]float64{}
	}
	return l
}

// set stores an entry. Indices wrap.
func (l links) set(i, j int, v float64) {
	n := len(l)
	l[(i+n)%n][(j+n)%n] = v
}

func (l links) matrix() *backend.Matrix {
	m := &backend.Matrix{Rows: len(l), Cols: len(l), RowStart: []int32{0}}
	for _, r := range l {
		for _, j := range slices.Sorted(maps.Keys(r)) {
			m.Values, m.Columns = append(m.Values, r[j]), append(m.Columns, int32(j))
		}
		m.RowStart = append(m.RowStart, int32(len(m.Values)))
	}
	return m
}

func seeded(seed int) *rand.Rand     { return rand.New(rand.NewPCG(uint64(seed), 1)) }
func uniform(rng *rand.Rand) float64 { return 2*rng.Float64() - 1 }
func sign(rng *rand.Rand) float64    { return float64(2*rng.IntN(2) - 1) }

// sparse gives each unit k random links.
func sparse(n, k int, rng *rand.Rand) links {
	l := newLinks(n)
	for i := range l {
		for len(l[i]) < k {
			l.set(i, rng.IntN(n), uniform(rng))
		}
	}
	return l
}

func dense(n int, rng *rand.Rand) *backend.Matrix {
	m := &backend.Matrix{Rows: n, Cols: n, Values: make([]float64, n*n)}
	for k := range m.Values {
		m.Values[k] = uniform(rng)
	}
	return m
}

func orthogonal(n int, rng *rand.Rand) *backend.Matrix {
	var qr mat.QR
	var q mat.Dense
	qr.Factorize(dense(n, rng))
	qr.QTo(&q)
	return backend.Dense(&q)
}

// circulant has the weight weights[o] wherever unit i reads i+o.
func circulant(n int, weights map[int]float64) links {
	l := newLinks(n)
	for i := range l {
		for o, w := range weights {
			l.set(i, i+o, w)
		}
	}
	return l
}

// diagonals fills the wrapped diagonals at the given offsets at random.
func diagonals(n int, offsets []int, rng *rand.Rand) links {
	l := newLinks(n)
	for i := range l {
		for _, o := range offsets {
			l.set(i, i+o, uniform(rng))
		}
	}
	return l
}

// jumps is a ring with two-way jumps of the given length.
func jumps(n, length int) links {
	l := circulant(n, map[int]float64{-1: 1})
	for i := 0; i < n-n%length; i += length {
		l[i][(i+length)%n] += 0.5
		l[(i+length)%n][i] += 0.5
	}
	return l
}

// smallWorld links a ring to k neighbours a side and moves a share p of the
// links. back gives the weight of the opposite direction.
func smallWorld(n, k int, p float64, rng *rand.Rand, back func(float64) float64) links {
	l := newLinks(n)
	for i := range l {
		for o := 1; o <= k; o++ {
			j, w := i+o, sign(rng)
			if rng.Float64() < p {
				j = i + 1 + rng.IntN(n-1)
			}
			l.set(i, j, w)
			l.set(j, i, back(w))
		}
	}
	return l
}

// periodic has d layers in a ring, each reading the next through k links a unit.
func periodic(n, d, k int, rng *rand.Rand) links {
	l := newLinks(n - n%d)
	for i := range l {
		for range k {
			l.set(i, rng.IntN(n/d)*d+i+1, uniform(rng))
		}
	}
	return l
}

type family struct {
	name string
	draw func(n int, rng *rand.Rand) *backend.Matrix
}

// families are the topologies whose eigenvalues gonum can be trusted with.
func families() []family {
	type source = *rand.Rand
	var all []family
	add := func(name string, draw func(int, source) links) {
		all = append(all, family{name, func(n int, rng source) *backend.Matrix { return draw(n, rng).matrix() }})
	}
	same := func(w float64) float64 { return w }
	negated := func(w float64) float64 { return -w }

	add("10 links", func(n int, rng source) links { return sparse(n, min(n, 10), rng) })
	add("2 links", func(n int, rng source) links { return sparse(n, 2, rng) })
	add("1 link", func(n int, rng source) links { return sparse(n, 1, rng) })
	add("barely connected", func(n int, rng source) links {
		l := newLinks(n)
		for range 3 * n / 2 {
			l.set(rng.IntN(n), rng.IntN(n), uniform(rng))
		}
		return l
	})
	add("10 diagonals", func(n int, rng source) links { return diagonals(n, rng.Perm(n)[:min(n, 10)], rng) })
	add("2 diagonals", func(n int, rng source) links { return diagonals(n, rng.Perm(n)[:2], rng) })
	add("ring with loops", func(n int, rng source) links { return diagonals(n, []int{0, 1}, rng) })
	add("ring with chords", func(n int, rng source) links {
		return circulant(n, map[int]float64{-1: 1, 1: uniform(rng), n / 2: uniform(rng)})
	})
	add("ring with a shortcut", func(n int, rng source) links {
		l := circulant(n, map[int]float64{-1: 1})
		l.set(0, rng.IntN(n-1), uniform(rng))
		return l
	})
	add("ring with jumps", func(n int, rng source) links { return jumps(n, 2+rng.IntN(n/4)) })
	add("symmetric ring", func(n int, rng source) links { return smallWorld(n, 1, 0, rng, same) })
	add("symmetric small world", func(n int, rng source) links { return smallWorld(n, 3, 0.1, rng, same) })
	add("antisymmetric small world", func(n int, rng source) links { return smallWorld(n, 3, 0.1, rng, negated) })
	add("directed small world", func(n int, rng source) links {
		return smallWorld(n, 3, 0.1, rng, func(float64) float64 { return sign(rng) })
	})
	add("ring with separate signs", func(n int, rng source) links {
		return smallWorld(n, 2, 0, rng, func(float64) float64 { return sign(rng) })
	})
	add("tree", func(n int, rng source) links {
		l := newLinks(n)
		for i := 1; i < n; i++ {
			j, w := rng.IntN(i), sign(rng)
			l[i][j], l[j][i] = w, w
		}
		return l
	})
	add("chessboard", func(n int, _ source) links {
		l := newLinks(n)
		for i := range n * n {
			l.set(i/n, i%n, float64(1-(i/n+i%n)%2*2))
		}
		return l
	})
	add("periodic", func(n int, rng source) links { return periodic(n, 2+rng.IntN(n/4), 3, rng) })
	return append(all, family{"dense", dense}, family{"orthogonal", orthogonal})
}

// oracle is the radius by gonum's QR algorithm.
func oracle(t *testing.T, m mat.Matrix) float64 {
	t.Helper()
	var eigen mat.Eigen
	if !eigen.Factorize(m, mat.EigenNone) {
		t.Fatal("gonum found no eigenvalues")
	}
	var radius float64
	for _, z := range eigen.Values(nil) {
		radius = max(radius, cmplx.Abs(z))
	}
	return radius
}

// check compares the radius of m with want, to the documented tolerance.
func check(t *testing.T, m *backend.Matrix, want float64) {
	t.Helper()
	tol := 1e-6
	if m.Rows > 5000 {
		tol = 1e-2
	}
	got, err := Radius(m)
	if err != nil || !(math.Abs(got-want) <= tol*want) {
		t.Errorf("%d units: radius %v, error %v; want %v", m.Rows, got, err, want)
	}
}
