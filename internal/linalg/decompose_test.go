package linalg

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/internal/kernel"
	"github.com/echodag/echodag/internal/kernel/team"
)

func toDense[T kernel.Float](b kernel.Block[T]) *mat.Dense {
	m := mat.NewDense(b.Rows, b.Cols, nil)
	for i := range b.Rows {
		kernel.Convert(m.RawRowView(i), b.Row(i))
	}
	return m
}

func fill(rows, cols int, f func(i, j int) float64) *mat.Dense {
	m := mat.NewDense(rows, cols, nil)
	m.Apply(func(i, j int, _ float64) float64 { return f(i, j) }, m)
	return m
}

func identity(n int) *mat.Dense {
	return mat.DenseCopyOf(mat.NewDiagDense(n, slices.Repeat([]float64{1}, n)))
}

func product(a, b mat.Matrix) *mat.Dense {
	var c mat.Dense
	c.Mul(a, b)
	return &c
}

// gram returns aᵀ·a by compensated sums, whose error does not grow with the rows.
func gram(a *mat.Dense) *mat.Dense {
	m, n := a.Dims()
	columns := mat.DenseCopyOf(a.T())
	return fill(n, n, func(i, j int) (sum float64) {
		x, z, lost := columns.RawRowView(i), columns.RawRowView(j), 0.0
		for p := range m {
			term := x[p]*z[p] - lost
			next := sum + term
			sum, lost = next, (next-sum)-term
		}
		return sum
	})
}

// near fails unless all values of got are within tol of want.
func near(t *testing.T, what string, got, want mat.Matrix, tol float64) {
	t.Helper()
	var diff mat.Dense
	diff.Sub(got, want)
	if worst := largest(diff.RawMatrix().Data); math.IsNaN(worst) || worst > tol {
		t.Fatalf("%s is off by %g, more than %g", what, worst, tol)
	}
}

// eachEngine has verify check what compute returns on each set of kernels, which
// must have the same bits on one thread and on several.
func eachEngine[T kernel.Float](t *testing.T, compute func(Engine[T]) []*mat.Dense, verify func(got []*mat.Dense)) {
	t.Helper()
	for _, set := range kernel.Sets[T]() {
		several := team.New(3)
		several.Begin()
		got := compute(Engine[T]{set, several})
		several.End()
		verify(got)
		if !slices.EqualFunc(got, compute(Engine[T]{set, team.New(1)}), func(a, b *mat.Dense) bool { return mat.Equal(a, b) }) {
			t.Fatalf("%s: the number of threads changes the result", set.Name())
		}
	}
}

// smooth has singular values that fall to the rounding errors, as the states of
// a reservoir do.
func smooth(rng *rand.Rand, m, n int) *mat.Dense {
	p := random(rng, 3, n)
	return fill(m, n, func(i, j int) float64 {
		return math.Tanh(p.At(0, j)*math.Sin(0.11*float64(i)) + p.At(1, j)*math.Cos(0.037*float64(i)) + p.At(2, j))
	})
}

var families = map[string]func(rng *rand.Rand, m, n int) *mat.Dense{
	"random": random,
	"smooth": smooth,
	"repeated": func(rng *rand.Rand, m, n int) *mat.Dense {
		x := random(rng, m, 3)
		return fill(m, n, func(i, j int) float64 { return x.At(i, j%3) })
	},
	"rising": func(rng *rand.Rand, m, n int) *mat.Dense {
		return fill(m, n, func(i, j int) float64 {
			return rng.Float64() * math.Pow(1e-9, 2-float64(i+1)/float64(m)-float64(j+1)/float64(n))
		})
	},
	"sparse": func(rng *rand.Rand, m, n int) *mat.Dense {
		return fill(m, n, func(int, int) float64 { return float64(rng.IntN(n+1) / n) })
	},
	"banded": func(rng *rand.Rand, m, n int) *mat.Dense {
		return fill(m, n, func(i, j int) float64 {
			if i != j && i != j+1 {
				return 0
			}
			return []float64{0, 1, 1, -1, 1e-5, 1e-12, 1e-17}[rng.IntN(7)]
		})
	},
	"ones": func(_ *rand.Rand, m, n int) *mat.Dense { return fill(m, n, func(int, int) float64 { return 1 }) },
	"zero": func(_ *rand.Rand, m, n int) *mat.Dense { return mat.NewDense(m, n, nil) },
}

// eachMatrix runs a test on each family at the small sizes, and on one at the
// large. A short run takes two families.
func eachMatrix(t *testing.T, small, large [][2]int, test func(*testing.T, *mat.Dense)) {
	for name, family := range families {
		sizes := small
		switch {
		case testing.Short() && name != "smooth" && name != "banded":
			continue
		case !testing.Short() && name == "random":
			sizes = slices.Concat(small, large)
		}
		for _, size := range sizes {
			t.Run(fmt.Sprint(name, size), func(t *testing.T) { test(t, family(rand.New(rand.NewPCG(2, 1)), size[0], size[1])) })
		}
	}
}

func TestFold(t *testing.T) {
	small := [][2]int{{1, 1}, {1, 30}, {7, bundle + 13}, {40, 13}, {60, bundle + 1}}
	large := [][2]int{{depth + 1, bundle}, {30, 3*bundle + 5}, {2*slab + 1, bundle + 3}}
	eachMatrix(t, small, large, func(t *testing.T, a *mat.Dense) {
		testFold[float64](t, a, 900)
		testFold[float32](t, a, 60)
	})
}

// testFold scales the columns by powers of two up to ±span, and expects errors
// that are small beside each column.
func testFold[T kernel.Float](t *testing.T, a *mat.Dense, span int) {
	m, n := a.Dims()
	a = toDense(toBlock[T](a))
	exponent := func(j int) int { return []int{0, span, -span, span / 2, -span / 2}[j%5] }
	scaled := fill(m, n, func(i, j int) float64 { return math.Ldexp(a.At(i, j), exponent(j)) })
	want := gram(a)
	want.Add(want, want)
	relative := func(g *mat.Dense) *mat.Dense {
		return fill(n, n, func(i, j int) float64 { return g.At(i, j) / max(math.Sqrt(want.At(i, i)*want.At(j, j)), 1e-300) })
	}
	eachEngine(t, func(e Engine[T]) []*mat.Dense {
		r := toBlock[T](fill(n, n, func(i, j int) float64 { return float64(gap * min(max(i-j, 0), 1)) }))
		for range 2 {
			if err := e.Fold(t.Context(), r, toBlock[T](scaled)); err != nil {
				t.Fatal(err)
			}
		}
		return []*mat.Dense{upper(t, r)}
	}, func(got []*mat.Dense) {
		r := fill(n, n, func(i, j int) float64 { return math.Ldexp(got[0].At(i, j), -exponent(j)) })
		near(t, "rᵀ·r", relative(gram(r)), relative(want), 32*epsilon[T]())
	})
}

// upper returns the upper triangle of r, and checks that all else is gap.
func upper[T kernel.Float](t *testing.T, r kernel.Block[T]) *mat.Dense {
	t.Helper()
	u := toDense(r)
	for i := range r.Rows {
		if r.Data[i*r.Stride+r.Cols] != gap || slices.ContainsFunc(r.Row(i)[:i], func(v T) bool { return v != gap }) {
			t.Fatalf("row %d has changed outside the triangle", i)
		}
		clear(u.RawRowView(i)[:i])
	}
	return u
}

func TestSVD(t *testing.T) {
	small := [][2]int{{1, 1}, {1, 9}, {9, 1}, {2, 2}, {13, 13}, {14, 13}, {40, 7}, {9, 70}, {bundle + 2, bundle + 2}}
	large := [][2]int{{bundle, bundle}, {side + 1, side + 30}, {200, 190}}
	eachMatrix(t, small, large, func(t *testing.T, a *mat.Dense) {
		m, _ := a.Dims()
		testSVD[float64](t, a, []int{0, 900, -900}[m%3])
		testSVD[float32](t, a, []int{0, 100, -60}[m%3])
	})
}

func testSVD[T kernel.Float](t *testing.T, a *mat.Dense, exponent int) {
	m, n := a.Dims()
	k := min(m, n)
	a = toDense(toBlock[T](a))
	scaled := fill(m, n, func(i, j int) float64 { return math.Ldexp(a.At(i, j), exponent) })
	var oracle mat.SVD
	if !oracle.Factorize(a, mat.SVDNone) {
		t.Fatal("gonum failed")
	}
	want := oracle.Values(nil)
	tol := 8 * math.Sqrt(float64(max(m, n))) * epsilon[T]()
	eachEngine(t, func(e Engine[T]) []*mat.Dense {
		c := toBlock[T](identity(m))
		sigma, vt, err := e.SVD(t.Context(), toBlock[T](scaled), c)
		if err != nil {
			t.Fatal(err)
		}
		if alone, err := e.SingularValues(t.Context(), toBlock[T](scaled)); err != nil || !slices.Equal(alone, sigma) {
			t.Fatalf("SingularValues gives %v, %v; want %v", alone, err, sigma)
		}
		return []*mat.Dense{fill(1, k, func(_, j int) float64 { return math.Ldexp(float64(sigma[j]), -exponent) }), toDense(vt), toDense(c)}
	}, func(got []*mat.Dense) {
		sigma, vt, ut := got[0], got[1], got[2]
		near(t, "sigma", sigma, mat.NewDense(1, k, want), tol*want[0])
		near(t, "Vᵀ·V", product(vt, vt.T()), identity(k), tol)
		near(t, "Uᵀ·U", product(ut, ut.T()), identity(m), tol)
		near(t, "Uᵀ·a", product(ut, a), fill(m, n, func(i, j int) float64 {
			if i >= k {
				return 0
			}
			return sigma.At(0, i) * vt.At(i, j)
		}), tol*want[0])
	})
}

func TestSVDWithoutC(t *testing.T) {
	e := Engine[float64]{kernel.Best[float64](), team.New(1)}
	sigma, vt, err := e.SVD(t.Context(), kernel.NewBlock(2, 2, []float64{0, 2, 3, 0}), kernel.Block[float64]{})
	if err != nil || !slices.Equal(sigma, []float64{3, 2}) || math.Abs(vt.Data[0]) != 1 || math.Abs(vt.Data[3]) != 1 {
		t.Errorf("got %v, %v, %v", sigma, vt, err)
	}
}

func TestDecompositionsFail(t *testing.T) {
	e := Engine[float64]{kernel.Best[float64](), team.New(1)}
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	block := func(v float64) kernel.Block[float64] { return kernel.NewBlock(2, 2, []float64{1, v, 2, v}) }
	expect := func(ctx context.Context, v float64, want error) {
		_, _, err := e.SVD(ctx, block(v), block(1))
		if _, alone := e.SingularValues(ctx, block(v)); !errors.Is(err, want) || !errors.Is(alone, want) {
			t.Errorf("%v: got %v and %v, want %v", v, err, alone, want)
		}
	}
	expect(ended, 1, context.Canceled)
	for _, v := range []float64{math.NaN(), math.Inf(-1), math.MaxFloat64} {
		expect(t.Context(), v, ErrNotFinite)
		r := block(0)
		if err := e.Fold(t.Context(), r, block(v)); err != nil || largest(r.Data) <= math.MaxFloat64 {
			t.Errorf("Fold hides %v: got %v, %v", v, r.Data, err)
		}
	}
	if err := e.Fold(ended, block(0), block(1)); !errors.Is(err, context.Canceled) {
		t.Errorf("Fold: got %v", err)
	}
}

func TestUpperTriangles(t *testing.T) {
	for _, size := range [][2]int{{1, 1}, {9, 20}, {bundle + 1, few}, {bundle + 1, few + 1}, {side + 30, 30}} {
		t.Run(fmt.Sprint(size), func(t *testing.T) {
			testUpper[float64](t, size[0], size[1])
			testUpper[float32](t, size[0], size[1])
		})
	}
}

func testUpper[T kernel.Float](t *testing.T, n, cols int) {
	rng := rand.New(rand.NewPCG(2, 2))
	a, b := definite(rng, n), random(rng, n, cols)
	stored := fill(n, n, func(i, j int) float64 {
		if j < i {
			return gap
		}
		return a.At(i, j)
	})
	r := upper(t, toBlock[T](stored))
	eachEngine(t, func(e Engine[T]) []*mat.Dense {
		x, y, inverse := toBlock[T](b), toBlock[T](b), toBlock[T](stored)
		e.SolveUpper(inverse, x, false)
		e.SolveUpper(inverse, y, true)
		e.InvertUpper(inverse)
		return []*mat.Dense{toDense(x), toDense(y), upper(t, inverse)}
	}, func(got []*mat.Dense) {
		near(t, "R·x", product(r, got[0]), b, 16*epsilon[T]())
		near(t, "Rᵀ·x", product(r.T(), got[1]), b, 16*epsilon[T]())
		near(t, "R·R⁻¹", product(r, got[2]), identity(n), 16*epsilon[T]())
	})
}
