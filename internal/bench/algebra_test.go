package bench

import (
	"math/rand/v2"
	"runtime"
	"testing"

	"github.com/echodag/echodag/internal/kernel"
	"github.com/echodag/echodag/internal/kernel/team"
	"github.com/echodag/echodag/internal/linalg"
	"github.com/echodag/echodag/internal/modeltest"
)

// The solvers' factorisations of the features of the workload "standard".
func BenchmarkAlgebra(b *testing.B) {
	const m, n = rows - washout, 1000
	rng, x := rand.New(rand.NewPCG(1, 1)), kernel.NewBlock(m, n, kernel.Aligned[float64](m*n))
	for i := range x.Data {
		x.Data[i] = rng.NormFloat64()
	}
	e := linalg.Engine[float64]{Kernels: kernel.Best[float64](), Team: team.New(runtime.GOMAXPROCS(0))}
	square := kernel.NewBlock(n, n, kernel.Aligned[float64](n*n))
	run := func(name string, factor func() error) {
		b.Run(name, func(b *testing.B) {
			e.Team.Begin()
			defer e.Team.End()
			for b.Loop() {
				clear(square.Data)
				modeltest.Check(b, factor())
			}
		})
	}
	run("gram", func() error {
		e.Gram(square, 1, linalg.Columns(x))
		return nil
	})
	run("qr", func() error { return e.Fold(b.Context(), square, x) })
	run("svd", func() error {
		err := e.Fold(b.Context(), square, x)
		if err == nil {
			_, _, err = e.SVD(b.Context(), square, kernel.Block[float64]{})
		}
		return err
	})
}
