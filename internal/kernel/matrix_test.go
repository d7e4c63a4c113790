package kernel

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

// csr is a matrix in compressed sparse rows.
type csr struct {
	rows, cols     int
	start, columns []int32
	values         []float64
}

// randomCSR has values that float32 holds exactly.
func randomCSR(rng *rand.Rand, rows, cols int, density float64) csr {
	m := csr{rows: rows, cols: cols, start: []int32{0}}
	for range rows {
		for j := range cols {
			if rng.Float64() < density {
				m.columns, m.values = append(m.columns, int32(j)), append(m.values, float64(2*rng.Float32()-1))
			}
		}
		m.start = append(m.start, int32(len(m.values)))
	}
	return m
}

// checkMatrix compares MulVec with m, and Mul over a range with MulVec.
func checkMatrix[T Float](r *rig[T], w Matrix[T], m csr, batch int) {
	what := fmt.Sprint(m.rows, "×", m.cols, " on a batch of ", batch)
	x, y := r.input(batch, m.cols, batch%2), r.matrix(batch, m.rows, batch%3)
	if batch%5 == 0 {
		x.Stride = 0
	}
	grains := (m.rows + Grain - 1) / Grain
	lo := r.rng.IntN(grains)
	hi := min(m.rows, (lo+1+r.rng.IntN(grains-lo))*Grain)
	lo *= Grain
	before := y
	before.Data = slices.Clone(y.Data)
	w.Mul(y, x, lo, hi, r.vector(w.Scratch()))
	for b := range batch {
		single := r.vector(m.rows)
		w.MulVec(single, x.Row(b))
		for i, got := range single {
			want := 0.0
			for k := m.start[i]; k < m.start[i+1]; k++ {
				want += m.values[k] * float64(x.Row(b)[m.columns[k]])
			}
			r.near(what, got, want, float64(m.start[i+1]-m.start[i]))
		}
		copy(before.Row(b)[lo:hi], single[lo:hi])
		r.same(what, y.Row(b), before.Row(b))
	}
	r.verify()
}

func TestDense(t *testing.T) { eachSet(t, testDense[float64], testDense[float32]) }

func testDense[T Float](r *rig[T]) {
	check := func(rows, cols, batch int) {
		m := randomCSR(r.rng, rows, cols, 1)
		checkMatrix(r, r.NewDense(rows, cols, m.values), m, batch)
	}
	for rows := 1; rows <= 9*r.Panel(); rows++ {
		check(rows, 1+r.rng.IntN(9), 1+r.rng.IntN(17))
	}
	for batch := 1; batch <= 17; batch++ {
		check(1+batch%4, 60+batch, batch)
	}
	check(1000, 3, 9)
	check(3, 1003, 9)
}

func TestSparse(t *testing.T) { eachSet(t, testSparse[float64], testSparse[float32]) }

func testSparse[T Float](r *rig[T]) {
	check := func(rows, cols int, density float64, batch int) {
		m := randomCSR(r.rng, rows, cols, density)
		checkMatrix(r, r.NewSparse(rows, cols, m.start, m.columns, m.values), m, batch)
	}
	for rows := 1; rows <= 3*Grain+1; rows++ {
		check(rows, 1+r.rng.IntN(50), []float64{0, 0.03, 0.2, 0.6, 1}[rows%5], 1+rows%(2*r.Lanes()+3))
	}
	check(5, 2*bandCols+100, 0.002, 4)
}

func TestSparsePaddingShieldsRows(t *testing.T) {
	eachSet(t, testPadding[float64], testPadding[float32])
}

func testPadding[T Float](r *rig[T]) {
	w := r.NewSparse(3, 3, []int32{0, 3, 3, 4}, []int32{0, 1, 2, 1}, []float64{1, 1, 1, 2})
	y := make([]T, 3)
	w.MulVec(y, []T{T(math.NaN()), 3, T(math.NaN())})
	r.same("the rows that read no NaN", y[1:], []T{0, 6})
}
