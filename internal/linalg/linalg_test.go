package linalg

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/internal/kernel"
	"github.com/echodag/echodag/internal/kernel/team"
)

// gap fills the columns between the rows of an operand, and must survive.
const gap = -77

// random returns values that float32 holds exactly.
func random(rng *rand.Rand, rows, cols int) *mat.Dense {
	m := mat.NewDense(rows, cols, nil)
	m.Apply(func(int, int, float64) float64 { return float64(2*rng.Float32() - 1) }, m)
	return m
}

func toBlock[T kernel.Float](m mat.Matrix) kernel.Block[T] {
	rows, cols := m.Dims()
	b := kernel.NewBlock(rows, cols+1, slices.Repeat([]T{gap}, rows*(cols+1))).Sub(0, 0, rows, cols)
	for i := range rows {
		kernel.Convert(b.Row(i), mat.Row(nil, i, m))
	}
	return b
}

// check compares what compute returns on each set of kernels with want, below
// the diagonal only if want is triangular or symmetric. The result must have the
// same bits on one thread and on several.
func check[T kernel.Float](t *testing.T, want mat.Matrix, roundings float64, compute func(Engine[T]) kernel.Block[T]) {
	t.Helper()
	tol := roundings * 0x1p-52
	if _, single := any(T(0)).(float32); single {
		tol = roundings * 0x1p-23
	}
	_, full := want.(*mat.Dense)
	for _, set := range kernel.Sets[T]() {
		several := team.New(3)
		several.Begin()
		got := compute(Engine[T]{set, several})
		several.End()
		alone := compute(Engine[T]{set, team.New(1)})
		for i := range got.Rows {
			if got.Data[i*got.Stride+got.Cols] != gap {
				t.Fatalf("%s wrote past row %d", set.Name(), i)
			}
			for j, v := range got.Row(i) {
				if w := want.At(i, j); (full || j <= i) && (v != alone.Row(i)[j] || math.Abs(float64(v)-w) > tol) { // NaN differs from itself
					t.Fatalf("%s, %T: (%d, %d) is %v, and %v on one thread; want %v", set.Name(), v, i, j, v, alone.Row(i)[j], w)
				}
			}
		}
	}
}

func TestGemm(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for _, size := range [][3]int{
		{1, 1, 1}, {3, 200, 7}, {11, 13, depth - 1}, {12, 24, depth}, {25, 49, depth + 1},
		{side - 1, side + 1, 5}, {side + 1, side, 9}, {5, 7, slab}, {14, 9, slab + 1}, {2, 3, 2*slab + 1},
		{tall, 2, 3}, {tall + 1, side + 1, 2}, {most + 1, 3, 2},
	} {
		t.Run(fmt.Sprint(size), func(t *testing.T) {
			c, a, b := random(rng, size[0], size[1]), random(rng, size[0], size[2]), random(rng, size[2], size[1])
			testGemm[float64](t, c, a, b)
			testGemm[float32](t, c, a, b)
		})
	}
}

func testGemm[T kernel.Float](t *testing.T, c, a, b *mat.Dense) {
	var want mat.Dense
	want.Mul(a, b)
	want.Scale(-0.5, &want)
	want.Add(&want, c)
	for _, left := range []Factor[T]{Rows(toBlock[T](a)), Columns(toBlock[T](a.T()))} {
		for _, right := range []Factor[T]{Columns(toBlock[T](b)), Rows(toBlock[T](b.T()))} {
			check(t, &want, float64(1+b.RawMatrix().Rows), func(e Engine[T]) kernel.Block[T] {
				got := toBlock[T](c)
				e.Gemm(got, -0.5, left, right)
				return got
			})
		}
	}
}

func TestGram(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for _, size := range [][2]int{{1, 1}, {depth, 12}, {depth + 1, 25}, {9, side}, {7, side + 1}, {20, 3*side - 1}, {slab + 1, 50}} {
		t.Run(fmt.Sprint(size), func(t *testing.T) {
			rows, n := size[0], size[1]
			x, shift, scale := random(rng, rows, n), random(rng, 1, n).RawRowView(0), random(rng, 1, rows).RawRowView(0)
			scale[rows/2] = 0
			var moved mat.Dense
			moved.Apply(func(i, j int, v float64) float64 { return (v - shift[j]) * scale[i] }, x)
			x.Set(rows/2, 0, math.NaN())
			before := mat.NewSymDense(n, random(rng, n, n).RawMatrix().Data)
			var want mat.SymDense
			want.SymRankK(before, 2, moved.T())
			for _, f := range []Factor[float64]{Weighted(toBlock[float64](x), shift, scale), Weighted(toBlock[float32](x), shift, scale)} {
				check(t, &want, float64(8*rows), func(e Engine[float64]) kernel.Block[float64] {
					got := toBlock[float64](before)
					e.Gram(got, 2, f)
					return got
				})
			}
		})
	}
}

// definite returns a matrix whose eigenvalues lie between 1 and 2.5.
func definite(rng *rand.Rand, n int) *mat.SymDense {
	var a mat.SymDense
	a.SymOuterK(1/float64(n), random(rng, n, n))
	for i := range n {
		a.SetSym(i, i, a.At(i, i)+1)
	}
	return &a
}

func TestCholeskyAndSolve(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 3))
	for i, n := range []int{1, 2, 9, side - 1, side, side + 1, side + 25, 2 * side, 3*side + 1} {
		t.Run(fmt.Sprint(n), func(t *testing.T) {
			a, b := definite(rng, n), random(rng, n, 1+3*i)
			var oracle mat.Cholesky
			var l mat.TriDense
			var x mat.Dense
			if !oracle.Factorize(a) || oracle.SolveTo(&x, b) != nil {
				t.Fatal("gonum failed")
			}
			oracle.LTo(&l)
			factor := func(e Engine[float64]) kernel.Block[float64] {
				got := toBlock[float64](a)
				for i := range n {
					for j := i + 1; j < n; j++ {
						got.Row(i)[j] = math.NaN()
					}
				}
				if !e.Cholesky(got) {
					t.Error("the factorisation failed")
				}
				return got
			}
			check(t, &l, 16, factor)
			check(t, &x, 32, func(e Engine[float64]) kernel.Block[float64] {
				got := toBlock[float64](b)
				e.Solve(factor(e), got)
				return got
			})
		})
	}
}

func TestCholeskyRefuses(t *testing.T) {
	const n = 2*side + 5
	a := definite(rand.New(rand.NewPCG(1, 4)), n)
	e := Engine[float64]{kernel.Best[float64](), team.New(1)}
	for _, place := range [][2]int{{0, 0}, {side, side}, {n - 1, n - 1}, {n - 1, 3}} {
		for _, v := range []float64{-9, math.NaN(), math.Inf(1)} {
			b := toBlock[float64](a)
			b.Row(place[0])[place[1]] = v
			if e.Cholesky(b) {
				t.Errorf("%v at %v was accepted", v, place)
			}
		}
	}
}
