package linalg

import (
	"fmt"
	"math/rand/v2"
	"testing"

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
	for _, size := range [][2]int{{2000, 100}, {340, 1000}, {170, 2000}} {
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
