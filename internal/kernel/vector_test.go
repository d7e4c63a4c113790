package kernel

import (
	"fmt"
	"math"
	"slices"
	"testing"
	"unsafe"
)

// longest passes through every loop of a routine twice, with every tail.
const longest = 3*4*16 + 1

func TestElementwise(t *testing.T) { eachSet(t, testElementwise[float64], testElementwise[float32]) }

func testElementwise[T Float](r *rig[T]) {
	unary := func(f func(dst, x []T)) func(dst, x, z []T) { return func(dst, x, _ []T) { f(dst, x) } }
	for _, c := range []struct {
		name string
		got  func(dst, x, z []T)
		want func(x, z float64) float64
	}{
		{"mix", func(dst, x, z []T) { r.Mix(dst, 0.75, x, -0.375, z) }, func(x, z float64) float64 { return 0.75*x - 0.375*z }},
		{"mul", r.Mul, func(x, z float64) float64 { return x * z }},
		{"scale", func(dst, x, _ []T) { r.Scale(dst, -0.75, x) }, func(x, _ float64) float64 { return -0.75 * x }},
		{"tanh", unary(r.Tanh), func(x, _ float64) float64 { return math.Tanh(x) }},
		{"sigmoid", unary(r.Sigmoid), func(x, _ float64) float64 { return (1 + math.Tanh(x/2)) / 2 }},
		{"relu", unary(r.ReLU), func(x, _ float64) float64 { return max(x, 0) }},
		{"tanh slope", unary(r.TanhSlope), func(y, _ float64) float64 { return 1 - y*y }},
		{"sigmoid slope", unary(r.SigmoidSlope), func(y, _ float64) float64 { return y * (1 - y) }},
		{"positive", unary(r.Positive), func(y, _ float64) float64 {
			if y > 0 {
				return 1
			}
			return 0
		}},
	} {
		for n := range longest {
			what, dst, x, z := fmt.Sprint(c.name, " of ", n), r.vector(n), r.vector(n), r.freeze(r.vector(n))
			if n > 2 {
				x[r.rng.IntN(n)], x[r.rng.IntN(n)] = 0, T(math.NaN())
			}
			c.got(dst, r.freeze(x), z)
			for i := range dst {
				r.near(what, dst[i], c.want(float64(x[i]), float64(z[i])), 2)
			}
			// In place and cut in two, the bits are the same.
			again, cut := slices.Clone(x), r.rng.IntN(n+1)
			c.got(again[:cut], again[:cut], z[:cut])
			c.got(again[cut:], again[cut:], z[cut:])
			r.same(what, again, dst)
			r.verify()
		}
	}
}

func TestDot(t *testing.T) { eachSet(t, testDot[float64], testDot[float32]) }

func testDot[T Float](r *rig[T]) {
	for n := range longest {
		x, z := r.freeze(r.vector(n)), r.freeze(r.vector(n))
		want := 0.0
		for i := range x {
			want += float64(x[i]) * float64(z[i])
		}
		r.near(fmt.Sprint("length ", n), r.Dot(x, z), want, float64(n))
	}
}

func TestAligned(t *testing.T) {
	for n := 1; n < 40; n++ {
		x, y := Aligned[float64](n), Aligned[float32](n)
		if len(x) != n || len(y) != n || (uintptr(unsafe.Pointer(&x[0]))|uintptr(unsafe.Pointer(&y[0])))%64 != 0 {
			t.Errorf("%d values: got %d at %p and %d at %p", n, len(x), x, len(y), y)
		}
	}
}

// The assembly trusts its arguments, so these checks are what keeps it in bounds.
func TestBadOperandsPanic(t *testing.T) {
	s := Best[float64]()
	v := func(n int) []float64 { return make([]float64, n) }
	block := func(rows, cols int) Block[float64] { return NewBlock(rows, cols, v(rows*cols)) }
	short := Block[float64]{v(15), 4, 4, 4}
	w := s.NewDense(100, 4, v(400))
	for name, call := range map[string]func(){
		"mix":             func() { s.Mix(v(2), 1, v(2), 1, v(1)) },
		"mul":             func() { s.Mul(v(2), v(1), v(2)) },
		"tanh":            func() { s.Tanh(v(2), v(1)) },
		"dot":             func() { s.Dot(v(2), v(1)) },
		"transpose":       func() { s.Transpose(short, block(4, 4)) },
		"pack":            func() { s.Pack(v(4*s.Panel()-1), block(4, 4), nil, nil) },
		"pack's scale":    func() { s.Pack(v(4*s.Panel()), block(4, 4), nil, v(3)) },
		"add product":     func() { s.AddProduct(block(4, 4), 1, block(4, 4), v(4*s.Panel()-1)) },
		"add panels":      func() { s.AddPanels(short, 1, v(s.Panel()), v(s.Panel())) },
		"rotate":          func() { s.Rotate(v(2*s.Panel()), v(4)) },
		"eliminate":       func() { s.Eliminate(block(2, s.Lanes()), v(2), v(s.Lanes()), v(s.Lanes()), v(1), 0, 1) },
		"product":         func() { w.Mul(block(4, 100), short, 0, 100, nil) },
		"range":           func() { w.Mul(block(1, 100), block(1, 4), 1, 100, nil) },
		"sparse column":   func() { s.NewSparse(1, 2, []int32{0, 1}, []int32{2}, v(1)) },
		"sparse ordering": func() { s.NewSparse(1, bandCols+1, []int32{0, 2}, []int32{bandCols, 5}, v(2)) },
	} {
		t.Run(name, func(t *testing.T) {
			defer func() {
				if recover() == nil {
					t.Error("no panic")
				}
			}()
			call()
		})
	}
}
