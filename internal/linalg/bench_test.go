package linalg

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/internal/kernel"
	"github.com/echodag/echodag/internal/kernel/team"
)

func measure(b *testing.B, name string, flops int, run func(Engine[float64])) {
	for _, threads := range []int{1, 2} {
		b.Run(fmt.Sprintf("%s/threads=%d", name, threads), func(b *testing.B) {
			e := Engine[float64]{kernel.Best[float64](), team.New(threads)}
			for b.Loop() {
				e.Team.Begin()
				run(e)
				e.Team.End()
			}
			b.ReportMetric(float64(flops*b.N)/float64(b.Elapsed()), "GFLOP/s")
		})
	}
}

func BenchmarkGram(b *testing.B) {
	for _, size := range [][2]int{{2000, 100}, {340, 1000}, {170, 2000}, {4800, 1000}} {
		rows, n := size[0], size[1]
		x := Columns(toBlock[float64](random(rand.New(rand.NewPCG(1, 1)), rows, n)))
		g := kernel.NewBlock(n, n, kernel.Aligned[float64](n*n))
		measure(b, fmt.Sprint(rows, "x", n), rows*n*n, func(e Engine[float64]) { e.Gram(g, 1, x) })
	}
}

func BenchmarkGemm(b *testing.B) {
	rng := rand.New(rand.NewPCG(1, 1))
	for _, size := range [][3]int{{500, 500, 500}, {3, 100, 4000}, {3, 1000, 400}} {
		m, n, k := size[0], size[1], size[2]
		x, y := Columns(toBlock[float64](random(rng, k, m))), Columns(toBlock[float64](random(rng, k, n)))
		c := kernel.NewBlock(m, n, kernel.Aligned[float64](m*n))
		measure(b, fmt.Sprint(m, "x", n, "x", k), 2*m*n*k, func(e Engine[float64]) { e.Gemm(c, 1, x, y) })
	}
}

func BenchmarkCholesky(b *testing.B) {
	const n = 1000
	a := toBlock[float64](random(rand.New(rand.NewPCG(1, 1)), n, n))
	for i := range n {
		a.Row(i)[i] = n
	}
	l := a
	l.Data = make([]float64, len(a.Data))
	measure(b, fmt.Sprint(n), n*n*n/3, func(e Engine[float64]) {
		if copy(l.Data, a.Data); !e.Cholesky(l) {
			b.Fatal("the factorisation failed")
		}
	})
}

// copier returns a function that returns m in the same memory each time.
func copier(m *mat.Dense) func() kernel.Block[float64] {
	raw := m.RawMatrix()
	b := kernel.NewBlock(raw.Rows, raw.Cols, kernel.Aligned[float64](len(raw.Data)))
	return func() kernel.Block[float64] {
		copy(b.Data, raw.Data)
		return b
	}
}

func BenchmarkFold(b *testing.B) {
	for _, size := range [][2]int{{2000, 30}, {2000, 100}, {2000, 300}, {4800, 1000}} {
		rows, n := size[0], size[1]
		x, zero := toBlock[float64](smooth(rand.New(rand.NewPCG(1, 1)), rows, n)), copier(mat.NewDense(n, n, nil))
		measure(b, fmt.Sprint(rows, "x", n), 2*rows*n*n, func(e Engine[float64]) {
			if err := e.Fold(b.Context(), zero(), x); err != nil {
				b.Fatal(err)
			}
		})
	}
}

// BenchmarkSVD counts the 12·n³ operations that Σ and V usually take.
func BenchmarkSVD(b *testing.B) {
	for _, family := range []string{"random", "smooth"} {
		for _, n := range []int{30, 100, 300, 1000} {
			b.Run(fmt.Sprint(family, n), func(b *testing.B) {
				rng, r := rand.New(rand.NewPCG(1, 1)), kernel.NewBlock(n, n, make([]float64, n*n))
				e := Engine[float64]{kernel.Best[float64](), team.New(1)}
				if err := e.Fold(b.Context(), r, toBlock[float64](families[family](rng, 4*n, n))); err != nil {
					b.Fatal(err)
				}
				c := copier(random(rng, n, 3))
				measure(b, "triangle", 12*n*n*n, func(e Engine[float64]) {
					if _, _, err := e.SVD(b.Context(), r, c()); err != nil {
						b.Fatal(err)
					}
				})
			})
		}
	}
}

func BenchmarkInvertUpper(b *testing.B) {
	const n = 1000
	r := copier(mat.DenseCopyOf(definite(rand.New(rand.NewPCG(1, 1)), n)))
	measure(b, fmt.Sprint(n), n*n*n/3, func(e Engine[float64]) { e.InvertUpper(r()) })
}
