package kernel

import (
	"slices"
	"testing"
)

func TestRotate(t *testing.T) { eachSet(t, testRotate, testRotate) }

func testRotate[T Float](r *rig[T]) {
	for count := 1; count <= 5; count++ {
		width := r.Panel()
		panel, turns := r.vector((count+1)*width), r.freeze(r.vector(2*count))
		want := make([]float64, len(panel))
		Convert(want, panel)
		for i := range count * width {
			c, s, x, z := float64(turns[i/width*2]), float64(turns[i/width*2+1]), want[i], want[i+width]
			want[i], want[i+width] = c*x+s*z, c*z-s*x
		}
		cut := slices.Clone(panel)
		for i := range count {
			r.Rotate(cut[i*width:], turns[2*i:][:2])
		}
		r.Rotate(panel, turns)
		r.same("one at a time", cut, panel)
		for i, v := range panel {
			r.near("Rotate", v, want[i], 8)
		}
	}
}

func TestEliminate(t *testing.T) { eachSet(t, testEliminate, testEliminate) }

func testEliminate[T Float](r *rig[T]) {
	for size := range 5 * 9 {
		m, n := 1+size%5, (1+size/5)*r.Lanes()
		a, u, w, v, sum := r.matrix(m, n, 3), r.vector(m), r.freeze(r.vector(n)), r.vector(n), r.vector(n)
		lead := r.rng.IntN(n)
		v[lead] = 1
		tau := 2 / r.Dot(r.freeze(v), v)
		want, total := NewBlock(m, n, make([]float64, m*n)), make([]float64, n)
		Convert(total, sum)
		cut, cutU, cutSum := a, slices.Clone(u), slices.Clone(sum)
		cut.Data = slices.Clone(a.Data)
		for i := range m {
			row, dot := want.Row(i), 0.0
			for j := range row {
				row[j] = float64(a.Row(i)[j]) - float64(u[i])*float64(w[j])
				dot += row[j] * float64(v[j])
			}
			for j := range row {
				row[j] -= float64(tau) * dot * float64(v[j])
			}
			for j, x := range row {
				total[j] += row[lead] * x
			}
			r.Eliminate(cut.Sub(i, 0, 1, n), cutU[i:i+1], w, v, cutSum, lead, tau)
		}
		r.Eliminate(a, u, w, v, sum, lead, tau)
		r.same("row by row", slices.Concat(cut.Data, cutU, cutSum), slices.Concat(a.Data, u, sum))
		for j := range n {
			r.near("sum", sum[j], total[j], 32)
			for i := range m {
				r.near("a", a.Row(i)[j], want.Row(i)[j], 8)
				r.near("u", u[i], want.Row(i)[lead], 8)
			}
		}
		r.verify()
	}
}
