// Package modeltest checks whole models on a device, against stored answers
// and against a plain loop.
package modeltest

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/backend"
)

// Run makes all the checks. With -short it draws fewer graphs.
func Run(t *testing.T, dev backend.Device) {
	t.Run("reference", func(t *testing.T) { Reference(t, dev) })
	t.Run("graphs", func(t *testing.T) { RandomGraphs(t, dev) })
	t.Run("gradients", func(t *testing.T) { Gradients(t, dev) })
	t.Run("training", func(t *testing.T) { Training(t, dev) })
}

// Check fails the test if err is not nil.
func Check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Near fails the test unless max|got − want| ≤ tol·max(1, max|want|).
func Near(t testing.TB, what string, got, want mat.Matrix, tol float64) {
	t.Helper()
	rows, cols := want.Dims()
	if r, c := got.Dims(); r != rows || c != cols {
		t.Fatalf("%s is %d×%d, want %d×%d", what, r, c, rows, cols)
	}
	tol *= max(1, mat.Max(want), -mat.Min(want))
	for i := range rows {
		for j := range cols {
			if !(math.Abs(got.At(i, j)-want.At(i, j)) <= tol) {
				t.Fatalf("%s has %v in row %d, column %d, want %v within %.2g", what, got.At(i, j), i, j, want.At(i, j), tol)
			}
		}
	}
}

// Noise returns a matrix of standard normal draws.
func Noise(rng *rand.Rand, rows, cols int) *mat.Dense {
	m := mat.NewDense(rows, cols, nil)
	m.Apply(func(_, _ int, _ float64) float64 { return rng.NormFloat64() }, m)
	return m
}

func seeds(n uint64) uint64 {
	if testing.Short() {
		return n / 5
	}
	return n
}
