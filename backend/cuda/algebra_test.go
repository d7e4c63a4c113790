//go:build gpu

package cuda

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/readout"
)

func upload(t testing.TB, d *Device, p backend.Precision, values []float64) backend.Buffer {
	t.Helper()
	b, err := d.Alloc(p, len(values))
	check(t, err)
	t.Cleanup(b.Free)
	check(t, d.Upload(b, values))
	return b
}

// exact returns a matrix whose values survive rounding to float32.
func exact(rng *rand.Rand, rows, cols int) *mat.Dense {
	m := mat.NewDense(rows, cols, uniform(rng, rows*cols))
	m.Apply(func(_, _ int, v float64) float64 { return float64(float32(v)) }, m)
	return m
}

// Least squares on y = X·w must give back w, over many tiles, parts and panels.
func TestNormalEquations(t *testing.T) {
	for _, size := range [][2]int{{777, 140}, {9001, 2021}} {
		for _, p := range precisions {
			t.Run(fmt.Sprint(size, p), func(t *testing.T) {
				d, _ := open(t)
				rows, n := size[0], size[1]
				if n > 1000 {
					needHardware(t, d)
				}
				rng := rand.New(rand.NewPCG(1, 4))
				x, w := exact(rng, rows, n), exact(rng, n, 70)
				var y mat.Dense
				y.Mul(x, w)
				design := backend.Design{X: upload(t, d, p, x.RawMatrix().Data), Rows: rows, Cols: n}
				g := upload(t, d, backend.Float64, make([]float64, n*n))
				check(t, d.Gram(g, design))
				got, err := d.Cross(design, &y)
				check(t, err)
				_, err = d.Cholesky(g, n, 0)
				check(t, err)
				check(t, d.Solve(g, got))
				if !mat.EqualApprox(got, w, 1e-12) {
					t.Errorf("the weights are off by %v", floats.Distance(got.RawMatrix().Data, w.RawMatrix().Data, 2))
				}
			})
		}
	}
}

// An ordinary fit is refined on the device. Only QR and the SVD need the bridge.
func TestAutoStaysOnTheDevice(t *testing.T) {
	d, _ := open(t)
	rng := rand.New(rand.NewPCG(1, 7))
	var x, y mat.Dense
	x.Mul(exact(rng, 200, 2), exact(rng, 2, 40))
	x.Apply(func(_, j int, v float64) float64 { return math.Tanh(v + float64(j)/40) }, &x)
	y.Mul(&x, exact(rng, 40, 2))
	for solver, rows := range map[string]int{"primal": 200, "dual": 30} {
		x, y := x.Slice(0, rows, 0, 40), y.Slice(0, rows, 0, 2)
		got, err := readout.Fit(t.Context(), readout.Auto(2, readout.Bridge(false)), x, y, readout.Device(d))
		check(t, err)
		want, err := readout.Fit(t.Context(), readout.Auto(2, readout.ForceQR), x, y, readout.Device(d))
		check(t, err)
		if r := got.Report; r.Solver != solver || r.Refinements == 0 || r.SolveDevice != "cuda" || want.Report.SolveDevice != "cpu" ||
			!mat.EqualApprox(got.Weights, want.Weights, 1e-10) {
			t.Errorf("%+v and %+v disagree", r, want.Report)
		}
	}
}

// Outer over many rows adds up its sums in parts.
func TestLongOuter(t *testing.T) {
	const rows, m, n = 1001, 5, 70
	d, _ := open(t)
	rng := rand.New(rand.NewPCG(1, 5))
	y, x := exact(rng, rows, m), exact(rng, rows, n)
	var want mat.Dense
	want.Mul(y.T(), x)
	for p, tol := range map[backend.Precision]float64{backend.Float64: 1e-12, backend.Float32: 1e-4} {
		w, err := d.Weights(p, backend.Dense(&want))
		check(t, err)
		got := make([]float64, m*n)
		dst := upload(t, d, p, got)
		check(t, d.Outer(dst, w, upload(t, d, p, y.RawMatrix().Data), upload(t, d, p, x.RawMatrix().Data), rows))
		check(t, d.Download(got, dst))
		if !floats.EqualApprox(got, want.RawMatrix().Data, tol) {
			t.Errorf("%v: off by %v", p, floats.Distance(got, want.RawMatrix().Data, 2))
		}
	}
}

func BenchmarkAlgebra(b *testing.B) {
	const rows = 4800
	d, _ := open(b)
	needHardware(b, d)
	for _, n := range []int{1000, 2000, 8000} {
		rng := rand.New(rand.NewPCG(1, 6))
		design := backend.Design{X: upload(b, d, backend.Float32, uniform(rng, rows*n)), Rows: rows, Cols: n, Shift: uniform(rng, n)}
		g := upload(b, d, backend.Float64, make([]float64, n*n))
		y, solution := exact(rng, rows, 3), exact(rng, n, 3)
		time := func(name string, f func() error) {
			b.Run(fmt.Sprint(name, "/n=", n), func(b *testing.B) {
				for b.Loop() {
					check(b, f())
					check(b, d.do((*task).wait))
				}
			})
		}
		time("gram", func() error { return d.Gram(g, design) })
		time("cross", func() error { return failure(d.Cross(design, y)) })
		// The large alpha keeps the factor of one round definite for the next.
		time("cholesky", func() error { return failure(d.Cholesky(g, n, 1e12)) })
		time("solve", func() error { return d.Solve(g, mat.DenseCopyOf(solution)) })
	}
}
