package kernel

import (
	"fmt"
	"math/rand/v2"
	"testing"
)

// randomDiagonals has wrapped diagonals, from which the given share of entries
// has strayed to other columns.
func randomDiagonals(rng *rand.Rand, rows, cols, count int, stray float64) csr {
	m, offsets := csr{rows: rows, cols: cols, start: []int32{0}}, rng.Perm(cols)[:count]
	for i := range rows {
		linked := make([]bool, cols)
		for _, o := range offsets {
			if rng.Float64() < stray {
				o = rng.IntN(cols)
			}
			linked[(i+o)%cols] = true
		}
		for j, ok := range linked {
			if ok {
				m.columns, m.values = append(m.columns, int32(j)), append(m.values, float64(2*rng.Float32()-1))
			}
		}
		m.start = append(m.start, int32(len(m.values)))
	}
	return m
}

func TestDiagonals(t *testing.T) { eachSet(t, testDiagonals[float64], testDiagonals[float32]) }

func testDiagonals[T Float](r *rig[T]) {
	for tail := range r.Panel() + 1 {
		rows := []int{5 * r.Panel(), 10 * Grain}[tail%5/4] + tail
		m := randomDiagonals(r.rng, rows, rows+tail%3*7, 1+tail%6, float64(tail%2)/10)
		w, ok := r.NewDiagonals(m.rows, m.cols, m.start, m.columns, m.values)
		if !ok {
			r.t.Fatalf("the diagonals of %d rows were not found", rows)
		}
		checkMatrix(r, w, m, 1+tail%5)
	}
	for _, m := range []csr{randomCSR(r.rng, 200, 200, 0.3), randomCSR(r.rng, 200, 200, 0), randomDiagonals(r.rng, 5, 5, 2, 0)} {
		if _, ok := r.NewDiagonals(m.rows, m.cols, m.start, m.columns, m.values); ok {
			r.t.Errorf("diagonals were found among %d entries of %d rows", len(m.values), m.rows)
		}
	}
}

// The same matrices as diagonals and as sparse rows.
func BenchmarkDiagonals(b *testing.B) {
	rng, set := rand.New(rand.NewPCG(1, 1)), Best[float64]()
	for _, count := range []int{1, 10, 100} {
		m := randomDiagonals(rng, 1000, 1000, count, 0)
		found, _ := set.NewDiagonals(m.rows, m.cols, m.start, m.columns, m.values)
		for _, w := range []Matrix[float64]{found, set.NewSparse(m.rows, m.cols, m.start, m.columns, m.values)} {
			measureProduct(b, set, fmt.Sprintf("%d/%T", count, w), w, m)
		}
	}
}
