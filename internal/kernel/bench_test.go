package kernel

import (
	"fmt"
	"math/rand/v2"
	"testing"
)

func randomVector[T Float](rng *rand.Rand, n int) []T {
	x := Aligned[T](n)
	for i := range x {
		x[i] = T(rng.NormFloat64())
	}
	return x
}

// measure reports the time of run for each of so many values.
func measure[T Float](b *testing.B, set *Set[T], name string, values int, run func()) {
	b.Run(fmt.Sprintf("%s/%T/%s", set.Name(), T(0), name), func(b *testing.B) {
		for b.Loop() {
			run()
		}
		b.ReportMetric(float64(b.Elapsed())/float64(b.N*values), "ns/value")
	})
}

func BenchmarkActivation(b *testing.B) {
	benchmarkActivation[float64](b)
	benchmarkActivation[float32](b)
}

func benchmarkActivation[T Float](b *testing.B) {
	const n = 1000
	x, y := randomVector[T](rand.New(rand.NewPCG(1, 1)), n), Aligned[T](n)
	for _, set := range Sets[T]() {
		measure(b, set, "tanh", n, func() { set.Tanh(y, x) })
		measure(b, set, "sigmoid", n, func() { set.Sigmoid(y, x) })
	}
}

func BenchmarkProduct(b *testing.B) {
	benchmarkProduct[float64](b)
	benchmarkProduct[float32](b)
}

func benchmarkProduct[T Float](b *testing.B) {
	rng := rand.New(rand.NewPCG(1, 1))
	for _, m := range []csr{
		randomCSR(rng, 1000, 1000, 0.1), randomCSR(rng, 2000, 2000, 0.005),
		randomCSR(rng, 500, 500, 1), randomCSR(rng, 1000, 3, 1), randomCSR(rng, 3, 1003, 1),
	} {
		for _, set := range Sets[T]() {
			w := set.NewSparse(m.rows, m.cols, m.start, m.columns, m.values)
			if len(m.values) == m.rows*m.cols {
				w = set.NewDense(m.rows, m.cols, m.values)
			}
			measureProduct(b, set, fmt.Sprintf("%dx%d", m.rows, m.cols), w, m)
		}
	}
}

// measureProduct times w, a layout of m.
func measureProduct[T Float](b *testing.B, set *Set[T], name string, w Matrix[T], m csr) {
	for _, batch := range []int{1, 16} {
		x := NewBlock(batch, m.cols, randomVector[T](rand.New(rand.NewPCG(1, 1)), batch*m.cols))
		y, scratch := NewBlock(batch, m.rows, Aligned[T](batch*m.rows)), Aligned[T](w.Scratch())
		measure(b, set, fmt.Sprintf("%s/batch=%d", name, batch), batch*len(m.values), func() { w.Mul(y, x, 0, m.rows, scratch) })
	}
}
