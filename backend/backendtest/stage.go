package backendtest

import (
	"math"
	"slices"
	"testing"

	"github.com/echodag/echodag/backend"
)

// A stage moves a test's data to and from a device, and frees it at the end.
// Every buffer ends in guard values that must survive.
type stage struct {
	t         testing.TB
	dev       backend.Device
	precision backend.Precision
}

var guard = []float64{-77, 78, -79}

func (s stage) check(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s stage) upload(v []float64) backend.Buffer {
	s.t.Helper()
	b, err := s.dev.Alloc(s.precision, len(v)+len(guard))
	s.check(err)
	s.t.Cleanup(b.Free)
	s.check(s.dev.Upload(b, slices.Concat(v, guard)))
	return b
}

// blank returns a buffer of NaN, which shows what a run leaves unwritten.
func (s stage) blank(n int) backend.Buffer { return s.upload(slices.Repeat([]float64{math.NaN()}, n)) }

func (s stage) download(b backend.Buffer) []float64 {
	s.t.Helper()
	v := make([]float64, b.Len())
	s.check(s.dev.Download(v, b))
	n := len(v) - len(guard)
	if !slices.Equal(v[n:], guard) {
		s.t.Fatalf("the values after the end of the data became %v", v[n:])
	}
	return v[:n]
}

func (s stage) downloadAll(buffers []backend.Buffer) (all [][]float64) {
	s.t.Helper()
	for _, b := range buffers {
		all = append(all, s.download(b))
	}
	return all
}

func (s stage) weights(m *backend.Matrix) backend.Weights {
	s.t.Helper()
	w, err := s.dev.Weights(s.precision, m)
	s.check(err)
	s.t.Cleanup(w.Free)
	return w
}

func epsilon(p backend.Precision) float64 {
	if p == backend.Float32 {
		return 0x1p-23
	}
	return 0x1p-52
}

func compare(t testing.TB, what string, got, want []float64, tol float64) {
	t.Helper()
	if len(got) != len(want) {
		t.Fatalf("%s has %d values, want %d", what, len(got), len(want))
	}
	scale := 1.0
	for _, w := range want {
		if math.Abs(w) > scale && !math.IsInf(w, 0) {
			scale = math.Abs(w)
		}
	}
	for i, w := range want {
		g := got[i]
		if same := g == w || math.IsNaN(g) && math.IsNaN(w) || math.Abs(g-w) <= tol*scale; !same {
			t.Fatalf("%s has %v at %d of %d, want %v within %.2g", what, g, i, len(want), w, tol*scale)
		}
	}
}
