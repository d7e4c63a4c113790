package backendtest

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/echodag/echodag/backend"
)

// Run checks every method of a device, in both precisions. With -short it
// draws fewer programs.
func Run(t *testing.T, dev backend.Device) {
	for _, p := range []backend.Precision{backend.Float64, backend.Float32} {
		for _, part := range []struct {
			name string
			test func(*testing.T, backend.Device, backend.Precision)
		}{
			{"buffers", testBuffers}, {"functions", testFunctions}, {"programs", testPrograms},
			{"reservoirs", testReservoirs}, {"refusals", testRefusals}, {"outer", testOuter}, {"moments", testMoments},
		} {
			t.Run(p.String()+"/"+part.name, func(t *testing.T) { part.test(t, dev, p) })
		}
	}
	t.Run("cholesky", func(t *testing.T) { testCholesky(t, dev) })
}

// Check compares the case on a device with the case on [Reference], to 256
// roundings.
func (c *Case) Check(t testing.TB, dev backend.Device, p backend.Precision) {
	t.Helper()
	c.Run(t, dev, p).Compare(t, c.Run(t, new(Reference), p), 256*epsilon(p))
}

func testBuffers(t *testing.T, dev backend.Device, p backend.Precision) {
	s := stage{t, dev, p}
	for range 2 { // the second may reuse the memory of the first
		b, err := dev.Alloc(p, 3)
		s.check(err)
		got := make([]float64, 3)
		s.check(dev.Upload(b, []float64{0.5, -2}))
		s.check(dev.Download(got, b))
		compare(t, "a new buffer with two values", got, []float64{0.5, -2, 0}, 0)
		s.check(dev.Upload(b, []float64{1, 2, 3}))
		if b.Len() != 3 || b.Precision() != p {
			t.Errorf("the buffer has %d values of %v", b.Len(), b.Precision())
		}
		if dev.Upload(b, make([]float64, 4)) == nil || dev.Download(make([]float64, 4), b) == nil {
			t.Error("a transfer past the end of a buffer succeeded")
		}
		b.Free()
		b.Free()
	}
}

func testFunctions(t *testing.T, dev backend.Device, p backend.Precision) {
	for _, x := range []float64{
		0, 1e-30, -1e-9, 0.3, -0.7, 1, 4, -19, 50, -120, 800, -800, 1e15, math.Inf(1), math.Inf(-1), math.NaN(),
	} {
		c := NewCase(0, 1, 1)
		in := c.input(1)
		c.Inputs[0][0] = x
		for f := range funcs {
			exponents := []float64{0}
			if backend.Func(f) >= backend.Power {
				exponents = []float64{0, -1, 0.5, 1, 2}
			}
			for _, e := range exponents {
				c.Program.Outputs = append(c.Program.Outputs, c.op(backend.Op{Code: backend.Apply, Func: backend.Func(f), Factor: e}, in))
			}
		}
		c.Run(t, dev, p).Compare(t, c.Run(t, new(Reference), p), 4*epsilon(p))
	}
}

func testPrograms(t *testing.T, dev backend.Device, p backend.Precision) {
	seeds := uint64(90)
	if testing.Short() {
		seeds = 15
	}
	for seed := range seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) { RandomCase(seed).Check(t, dev, p) })
	}
}

func testReservoirs(t *testing.T, dev backend.Device, p backend.Precision) {
	for i, size := range []struct {
		units, steps, batch int
		density             float64
	}{{1, 3, 1, 1}, {33, 20, 1, 1}, {67, 5, 9, 1}, {130, 12, 1, 0.1}, {150, 4, 11, 0.04}} {
		for _, closed := range []bool{false, true} {
			t.Run(fmt.Sprint(size, closed), func(t *testing.T) {
				NewCase(uint64(i), size.steps, size.batch).Reservoir(size.units, size.density, closed).Check(t, dev, p)
			})
		}
	}
}

func testRefusals(t *testing.T, dev backend.Device, p backend.Precision) {
	s := stage{t, dev, p}
	prog := backend.Program{Ops: []backend.Op{{Code: backend.Input, Width: 8}}, Outputs: []backend.Value{1}}
	if _, err := dev.Compile(p, &prog); err == nil {
		t.Error("a malformed program compiled")
	}
	prog.Outputs[0] = 0
	exe, err := dev.Compile(p, &prog)
	s.check(err)
	defer exe.Free()
	call := backend.Call{Steps: 2, Batch: 1, Inputs: []backend.Buffer{s.blank(8)}, Outputs: []backend.Buffer{s.blank(8)}}
	if exe.Run(t.Context(), call) == nil {
		t.Error("a run on short buffers succeeded")
	}
	call.Steps = 1
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := exe.Run(ctx, call); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled run returned %v", err)
	}
	s.check(exe.Run(t.Context(), call))
}

func testOuter(t *testing.T, dev backend.Device, p backend.Precision) {
	for i, size := range []struct {
		rows, m, n int
		density    float64
		ones       bool
	}{{1, 1, 1, 1, false}, {70, 37, 1, 1, true}, {45, 35, 3, 1, false}, {9, 20, 67, 1, false}, {33, 41, 50, 0.1, false}} {
		outer := func(dev backend.Device) []float64 {
			s, rng := stage{t, dev, p}, rand.New(rand.NewPCG(uint64(i), 2))
			w := randomMatrix(rng, size.m, size.n, size.density)
			dst, y := s.blank(len(w.Values)), s.upload(uniform(rng, size.rows*size.m, 1))
			var x backend.Buffer
			if !size.ones {
				x = s.upload(uniform(rng, size.rows*size.n, 1))
			}
			s.check(dev.Outer(dst, s.weights(w), y, x, size.rows))
			return s.download(dst)
		}
		compare(t, fmt.Sprint("the outer product ", size), outer(dev), outer(new(Reference)), 32*epsilon(p))
	}
}
