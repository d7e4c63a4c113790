package kernel

import (
	"fmt"
	"slices"
	"testing"
)

func TestTranspose(t *testing.T) { eachSet(t, testTranspose[float64], testTranspose[float32]) }

func testTranspose[T Float](r *rig[T]) {
	for m := 1; m <= 13; m++ {
		for n := 1; n <= 13; n++ {
			src, dst := r.input(m, n, m%3), r.matrix(n, m, n%2)
			r.Transpose(dst, src)
			for i := range m {
				for j, v := range src.Row(i) {
					r.near(fmt.Sprint(m, "×", n), dst.Row(j)[i], float64(v), 0)
				}
			}
		}
	}
}

func TestPack(t *testing.T) { eachSet(t, testPack[float64], testPack[float32]) }

func testPack[T Float](r *rig[T]) {
	for n := 1; n <= r.Panel(); n++ {
		for variant := range 4 {
			k := 1 + r.rng.IntN(9)
			src, got, want := r.input(k, n, 2), r.vector(k*r.Panel()), make([]T, k*r.Panel())
			var shift, scale []T
			if variant&1 != 0 {
				shift = r.freeze(r.vector(n))
			}
			if variant&2 != 0 {
				scale = r.freeze(r.vector(k))
			}
			for p := range k {
				for j, v := range src.Row(p) {
					if shift != nil {
						v -= shift[j]
					}
					if scale != nil {
						v *= scale[p]
					}
					want[p*r.Panel()+j] = v
				}
			}
			if r.Pack(got, src, shift, scale); !slices.Equal(got, want) {
				r.t.Fatalf("%d×%d, variant %d: got %v, want %v", k, n, variant, got, want)
			}
			if variant == 0 {
				turned := r.matrix(n, k, 1)
				r.Transpose(turned, src)
				got = r.vector(len(want))
				r.PackTransposed(got, turned)
				r.same("the transpose", got, want)
			}
		}
	}
}

func TestTile(t *testing.T) { eachSet(t, testTile[float64], testTile[float32]) }

func testTile[T Float](r *rig[T]) {
	const alpha = -0.75
	width := r.Panel()
	check := func(m, n int, b Block[T], a func(i, p int) T, add func(c Block[T])) {
		c := r.matrix(m, n, r.rng.IntN(3))
		before := c
		before.Data = slices.Clone(c.Data)
		add(c)
		what := fmt.Sprint(m, "×", n, "×", b.Rows)
		for i := range m {
			for j, v := range before.Row(i) {
				want := float64(v)
				for p := range b.Rows {
					want += alpha * float64(a(i, p)) * float64(b.Row(p)[j])
				}
				r.near(what, c.Row(i)[j], want, float64(2*b.Rows))
			}
		}
		r.verify()
	}
	for m := 1; m <= 24; m++ {
		for n := 1; n <= width; n++ {
			k := 1 + r.rng.IntN(9)
			a, b := r.input(m, k, 1), r.input(k, width, 0)
			check(m, n, b, func(i, p int) T { return a.Row(i)[p] }, func(c Block[T]) { r.AddProduct(c, alpha, a, b.Data) })
			if m <= width {
				a, b = r.input(k, width, 0), r.input(k, width, 0)
				check(m, n, b, func(i, p int) T { return a.Row(p)[i] }, func(c Block[T]) { r.AddPanels(c, alpha, a.Data, b.Data) })
			}
		}
	}
}
