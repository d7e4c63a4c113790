package spectral

import (
	"math"
	"runtime"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/backend"
)

func TestAgainstGonum(t *testing.T) {
	for _, f := range families() {
		t.Run(f.name, func(t *testing.T) {
			for seed, n := range []int{4, 9, smallUnits, smallUnits + 1, 50, 64, 97, 120, 200} {
				m := f.draw(n, seeded(seed))
				check(t, m, oracle(t, m))
			}
		})
	}
}

// Arnoldi's method must itself cope with these, or large ones would take minutes.
func TestArnoldiNeedsNoFallback(t *testing.T) {
	for name, l := range map[string]links{
		"10 links":        sparse(1000, 10, seeded(1)),
		"ring with jumps": jumps(1001, 3),
		"nearly periodic": diagonals(1250, []int{503, 96}, seeded(1)),
	} {
		a := l.matrix()
		if _, ok := balance(a); !ok {
			t.Errorf("%s: not balanced", name)
		}
		if _, ok := arnoldiRadius(a, tight); !ok {
			t.Errorf("%s: no convergence", name)
		}
	}
}

func TestArnoldiRefusesWrongScale(t *testing.T) {
	for _, shift := range []float64{-800, 800} {
		k := newArnoldi(newProduct(sparse(50, 10, seeded(0)).matrix()), 8, 50)
		k.growth += shift
		if r, ok := k.radius(tight); ok {
			t.Errorf("scale off by exp(%v): radius %v", shift, r)
		}
	}
}

// withPairs returns a dense normal matrix with the eigenvalues r·exp(±iφ) for
// each modulus r and angle φ.
func withPairs(moduli, angles []float64, q mat.Matrix) *backend.Matrix {
	l := newLinks(2 * len(moduli))
	for k, r := range moduli {
		sin, cos := math.Sincos(angles[k])
		l.set(2*k, 2*k, r*cos)
		l.set(2*k, 2*k+1, -r*sin)
		l.set(2*k+1, 2*k, r*sin)
		l.set(2*k+1, 2*k+1, r*cos)
	}
	var m mat.Dense
	m.Product(q, mat.DenseCopyOf(l.matrix()), q.T())
	return backend.Dense(&m)
}

// The leading pair sits just outside a crowd, and a slightly smaller one, which
// converges long before it, sits alone.
func TestLeaderHiddenInCrowd(t *testing.T) {
	const pairs = 100
	q := mat.DenseCopyOf(orthogonal(2*pairs, seeded(0)))
	for seed, gap := range []float64{0, 1e-7, 3e-6, 1e-5, 1e-4, 1e-3, 1e-2} {
		rng := seeded(seed)
		moduli, angles := []float64{1, 1 - gap}, []float64{0.05, 0.4}
		for len(moduli) < pairs {
			moduli, angles = append(moduli, 1-gap-0.01*rng.Float64()), append(angles, 0.05+0.01*uniform(rng))
		}
		check(t, withPairs(moduli, angles, q), 1)
	}
}

func TestNearlyOrthogonal(t *testing.T) {
	const pairs = 60
	q := mat.DenseCopyOf(orthogonal(2*pairs, seeded(0)))
	for seed, excess := range []float64{0, 3e-6, 1e-5, 1e-3} {
		rng := seeded(seed)
		moduli, angles := slices.Repeat([]float64{0.9}, pairs), make([]float64, pairs)
		for k := range angles {
			angles[k] = math.Pi * rng.Float64()
		}
		moduli[0] *= 1 + excess
		check(t, withPairs(moduli, angles, q), moduli[0])
	}
}

func TestOrthogonalInSinglePrecision(t *testing.T) {
	m := orthogonal(100, seeded(0))
	for k, v := range m.Values {
		m.Values[k] = float64(float32(0.9 * v))
	}
	if r, ok := orthogonalRadius(nonzeros(m), tight); !ok || math.Abs(r/0.9-1) > tight {
		t.Errorf("radius %v, recognised %v", r, ok)
	}
}

func TestNilpotent(t *testing.T) {
	const n = 300
	rng := seeded(0)
	shuffled, place := newLinks(n), rng.Perm(n)
	for i := range n {
		for j := range i {
			shuffled.set(place[i], place[j], uniform(rng))
		}
	}
	storedZero := circulant(n, map[int]float64{1: 2, 2: 1})
	storedZero[n-1][0], storedZero[n-1][1], storedZero[n-2][0] = 0, 0, 0
	// All units are connected, but (uvᵀ)² = 0 for u = (1, 1, …), v = (1, −1, …).
	cancelling := &backend.Matrix{Rows: 64, Cols: 64, Values: slices.Repeat([]float64{1, -1}, 64*32)}
	for _, m := range []*backend.Matrix{
		backend.Column([]float64{0}), newLinks(n).matrix(),
		shuffled.matrix(), backend.Dense(shuffled.matrix()), storedZero.matrix(), cancelling,
	} {
		check(t, m, 0)
	}
}

// Rounding errors give these eigenvalues of 1e-5 to 0.1, which must not be scaled up.
func TestCancellingSigns(t *testing.T) {
	check(t, &backend.Matrix{Rows: 3, Cols: 3, Values: []float64{0, 1, 0, 1, 0, 1, 0, -1, 0}}, 0)
	for _, n := range []int{5, 12} {
		// Adding row i to row i+1 and taking column i+1 from column i is a similarity.
		m := mat.NewDense(n, n, nil)
		for i := range n - 1 {
			m.Set(i, i+1, 1)
		}
		for i := range n - 1 {
			for j := range n {
				m.Set(i+1, j, m.At(i+1, j)+m.At(i, j))
			}
			for j := range n {
				m.Set(j, i, m.At(j, i)-m.At(j, i+1))
			}
		}
		check(t, backend.Dense(m), 0)
	}
}

func TestOneUnit(t *testing.T) {
	for _, v := range []float64{-0.3, 7, math.MaxFloat64, -math.SmallestNonzeroFloat64} {
		if r, err := Radius(backend.Column([]float64{v})); r != math.Abs(v) || err != nil {
			t.Errorf("radius of %v: %v, %v", v, r, err)
		}
	}
}

func TestCycle(t *testing.T) {
	for _, n := range []int{2, 3, 5000, 100_000} {
		m := diagonals(n, []int{1}, seeded(n)).matrix()
		var sum float64
		for _, v := range m.Values {
			sum += math.Log(math.Abs(v))
		}
		check(t, m, math.Exp(sum/float64(n)))
	}
}

func TestRingWithChords(t *testing.T) {
	check(t, circulant(4999, map[int]float64{-1: 1, 37: 0.5}).matrix(), 1.5)
	// The eigenvalues are exp(−iθ) − exp(iθ)/2, and θ misses π/2 by π/n.
	check(t, circulant(102, map[int]float64{-1: 1, 1: -0.5}).matrix(), math.Sqrt(1.25+math.Cos(2*math.Pi/102)))
}

// bisect returns the root of the falling function f between lo and hi.
func bisect(f func(float64) float64, lo, hi float64) float64 {
	for range 60 {
		if mid := (lo + hi) / 2; f(mid) > 0 {
			lo = mid
		} else {
			hi = mid
		}
	}
	return lo
}

func TestRingWithJumps(t *testing.T) {
	// The leading eigenvector repeats every ℓ units, so λ = 1 + λ^(1−ℓ).
	for _, length := range []int{2, 10, 250} {
		want := bisect(func(x float64) float64 { return 1 + math.Pow(x, float64(1-length)) - x }, 1, 2)
		check(t, jumps(1000, length).matrix(), want)
	}
}

// Uneven weights make the eigenvalues of this ring too sensitive for gonum.
func TestUnevenRingWithShortcut(t *testing.T) {
	const n, short = 1000, 911
	rng, l := seeded(0), newLinks(n)
	logs := make([]float64, n)
	for i := range l {
		w := rng.Float64()
		l.set(i, i+1, w)
		logs[i] = math.Log(w)
	}
	l.set(short-1, 0, 1)
	// Both cycles pass unit 0, so Σ (product of a cycle's weights)/λ^length = 1.
	want := bisect(func(x float64) float64 {
		return math.Exp(floats.Sum(logs)-n*math.Log(x)) + math.Exp(floats.Sum(logs[:short-1])-short*math.Log(x)) - 1
	}, 0.1, 1)
	check(t, l.matrix(), want)
}

// A wave that gains on part of this ring passes for an eigenvector, with another
// false eigenvalue in each direction.
func TestNarrowDirectedRing(t *testing.T) {
	m := diagonals(1500, []int{1, 2}, seeded(3)).matrix()
	want, err := Radius(m.Transposed())
	if err != nil {
		t.Fatal(err)
	}
	check(t, m, want)
}

// Within rounding of this matrix lie others with a radius near 0.55.
func TestDelayLineWithFeedback(t *testing.T) {
	for _, n := range []int{30, 500, 6000} {
		l := circulant(n, map[int]float64{-1: 0.5, 1: 0.05})
		delete(l[0], n-1)
		delete(l[n-1], 0)
		check(t, l.matrix(), 2*math.Sqrt(0.5*0.05)*math.Cos(math.Pi/float64(n+1)))
	}
}

func TestPeriodOfRingWithShortcut(t *testing.T) {
	for short, want := range map[int]int{1: 1, 7: 1, 12: 6, 15: 15, 20: 10} {
		l := circulant(30, map[int]float64{1: 1})
		l.set(short-1, 0, 1)
		if _, got := period(l.matrix()); got != want {
			t.Errorf("cycles of 30 and %d: period %d, want %d", short, got, want)
		}
	}
}

func TestScale(t *testing.T) {
	for _, f := range families() {
		t.Run(f.name, func(t *testing.T) {
			for _, n := range []int{8, 60} {
				rng := seeded(n)
				m := f.draw(n, rng)
				want, values := oracle(t, m), slices.Clone(m.Values)
				for _, scale := range []float64{1e-310, 1e-160, 1e160, 1e306} {
					floats.ScaleTo(m.Values, scale, values)
					check(t, m, want*scale)
				}
				// D⁻¹AD has the eigenvalues of A, and entries from 1e-300 to 1e300.
				d := make([]float64, n)
				for i := range d {
					d[i] = math.Pow(10, 150*uniform(rng))
				}
				for k, e := range m.Entries() {
					m.Values[k] = values[k] / d[e.Row] * d[e.Col]
				}
				check(t, m, want)
			}
		})
	}
}

// The eigenvalues of a Kronecker product are the products of its factors'.
func TestLargeKroneckerProduct(t *testing.T) {
	const n = 100
	a, b := sparse(n, 3, seeded(1)).matrix(), sparse(n, 3, seeded(2)).matrix()
	l := newLinks(n * n)
	for _, e := range a.Entries() {
		for _, f := range b.Entries() {
			l.set(e.Row*n+f.Row, e.Col*n+f.Col, e.Value*f.Value)
		}
	}
	check(t, l.matrix(), oracle(t, a)*oracle(t, b))
}

func TestRepeatsAndLeavesMatrixAlone(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	m := sparse(400, 10, seeded(0)).matrix()
	values := slices.Clone(m.Values)
	var radii []float64
	for threads, m := range []*backend.Matrix{m, m, backend.Dense(m)} {
		runtime.GOMAXPROCS(1 + 2*threads)
		r, err := Radius(m)
		if err != nil {
			t.Fatal(err)
		}
		radii = append(radii, r)
	}
	if floats.Min(radii) != floats.Max(radii) {
		t.Errorf("the radii %v differ", radii)
	}
	if !slices.Equal(m.Values, values) {
		t.Error("the matrix changed")
	}
}

func TestRefusals(t *testing.T) {
	const huge = math.MaxFloat64
	for name, m := range map[string]*backend.Matrix{
		"nil":        nil,
		"empty":      {},
		"not square": backend.Column([]float64{1, 2}),
		"NaN":        backend.Column([]float64{math.NaN()}),
		"bad column": {Rows: 1, Cols: 1, Values: []float64{1}, RowStart: []int32{0, 1}, Columns: []int32{1}},
		"overflow":   {Rows: 2, Cols: 2, Values: []float64{huge, huge, huge, huge / 2}},
	} {
		if r, err := Radius(m); err == nil {
			t.Errorf("%s: radius %v, no error", name, r)
		}
	}
}

func BenchmarkRadius(b *testing.B) {
	for _, c := range []struct {
		name string
		draw func(seed int) *backend.Matrix
	}{
		{"small", func(seed int) *backend.Matrix { return sparse(100, 10, seeded(seed)).matrix() }},
		{"standard", func(seed int) *backend.Matrix { return sparse(1000, 100, seeded(seed)).matrix() }},
		{"sparse", func(seed int) *backend.Matrix { return sparse(2000, 10, seeded(seed)).matrix() }},
		{"dense", func(seed int) *backend.Matrix { return dense(500, seeded(seed)) }},
		{"huge", func(seed int) *backend.Matrix { return sparse(100_000, 10, seeded(seed)).matrix() }},
	} {
		b.Run(c.name, func(b *testing.B) {
			b.ReportAllocs()
			for seed := 0; b.Loop(); seed++ {
				b.StopTimer()
				m := c.draw(seed) // the time depends on the gap at the rim
				b.StartTimer()
				if _, err := Radius(m); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
