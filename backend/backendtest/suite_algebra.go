package backendtest

import (
	"errors"
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/backend"
)

// lower returns the lower triangle of an n×n matrix, row by row.
func lower(a mat.Matrix) (triangle []float64) {
	n, _ := a.Dims()
	for i := range n {
		triangle = append(triangle, mat.Row(nil, i, a)[:i+1]...)
	}
	return triangle
}

// testMoments holds float32 data to a float64 tolerance: sums are in float64.
func testMoments(t *testing.T, dev backend.Device, p backend.Precision) {
	const tol = 1e-13
	rng := rand.New(rand.NewPCG(1, 3))
	s, wide := stage{t, dev, p}, stage{t, dev, backend.Float64}
	for i, size := range [][3]int{{1, 1, 1}, {7, 3, 2}, {300, 17, 1}, {40, 64, 3}, {70, 131, 9}, {531, 25, 4}} {
		rows, cols := size[0], size[1]
		x := mat.NewDense(rows, cols, s.download(s.upload(uniform(rng, rows*cols, 1))))
		// y is a view, so that its stride is not its width.
		y := mat.NewDense(rows, size[2]+1, uniform(rng, rows*(size[2]+1), 1)).Slice(0, rows, 0, size[2]).(*mat.Dense)
		d := backend.Design{Rows: rows, Cols: cols}
		shifted, weighted := mat.DenseCopyOf(x), mat.DenseCopyOf(x)
		if i > 1 {
			d.Shift, d.Weights = uniform(rng, cols, 1), make([]float64, rows)
			for r := range d.Weights {
				d.Weights[r] = float64(rng.IntN(4)) / 2
			}
			shifted.Apply(func(_, j int, v float64) float64 { return v - d.Shift[j] }, x)
			weighted.Mul(mat.NewDiagDense(rows, d.Weights), shifted)
		}
		var gram, cross mat.Dense
		gram.Mul(weighted.T(), shifted)
		cross.Mul(weighted.T(), y)
		for r, w := range d.Weights {
			if w == 0 {
				x.Set(r, 0, math.NaN())
				y.Set(r, 0, math.NaN())
			}
		}
		d.X = s.upload(x.RawMatrix().Data)

		before := mat.NewDense(cols, cols, uniform(rng, cols*cols, 1))
		g := wide.upload(before.RawMatrix().Data)
		s.check(dev.Gram(g, d))
		gram.Add(&gram, before)
		compare(t, "the Gram matrix", lower(mat.NewDense(cols, cols, wide.download(g))), lower(&gram), tol)

		got, err := dev.Cross(d, y)
		s.check(err)
		compare(t, "the cross product", mat.DenseCopyOf(got).RawMatrix().Data, cross.RawMatrix().Data, tol)

		var product mat.Dense
		m := mat.NewDense(cols, 3*size[2]+1, uniform(rng, cols*(3*size[2]+1), 1)).Slice(0, cols, 0, 3*size[2]).(*mat.Dense)
		product.Mul(shifted, m)
		got, err = dev.Multiply(d, m)
		s.check(err)
		for r, w := range d.Weights {
			if w == 0 {
				got.SetRow(r, product.RawRowView(r))
			}
		}
		compare(t, "the product", got.RawMatrix().Data, product.RawMatrix().Data, tol)
	}
}

func testCholesky(t *testing.T, dev backend.Device) {
	checkCholesky(t, stage{t, dev, backend.Float64}, 1e-12)
	if _, host := dev.(backend.Host); host {
		checkCholesky(t, stage{t, dev, backend.Float32}, 1e-4)
	}
}

func checkCholesky(t *testing.T, s stage, tol float64) {
	const alpha = 0.5
	rng, dev := rand.New(rand.NewPCG(1, 4)), s.dev
	for _, n := range []int{1, 2, 31, 64, 97, 133} {
		var a mat.SymDense
		a.SymOuterK(1, mat.NewDense(n, n, uniform(rng, n*n, 1)))
		stored := mat.DenseCopyOf(&a)
		for i := range n {
			a.SetSym(i, i, a.At(i, i)+alpha)
			for j := i + 1; j < n; j++ {
				stored.Set(i, j, math.NaN()) // the upper triangle has no meaning
			}
		}
		var want mat.Cholesky
		if !want.Factorize(&a) {
			t.Fatal("the test's matrix is not positive definite")
		}
		var l mat.TriDense
		want.LTo(&l)
		smallest := 1.0
		for i := range n {
			smallest = min(smallest, l.At(i, i)*l.At(i, i)/a.At(i, i))
		}

		g := s.upload(stored.RawMatrix().Data)
		pivot, err := dev.Cholesky(g, n, alpha)
		s.check(err)
		compare(t, "the factor", lower(mat.NewDense(n, n, s.download(g))), lower(&l), tol)
		compare(t, "the pivot", []float64{pivot}, []float64{smallest}, tol)

		b := mat.NewDense(n, 4, uniform(rng, 4*n, 1)).Slice(0, n, 0, 3).(*mat.Dense)
		var x mat.Dense
		s.check(want.SolveTo(&x, b))
		s.check(dev.Solve(g, b))
		compare(t, "the solution", mat.DenseCopyOf(b).RawMatrix().Data, x.RawMatrix().Data, tol)

		inverse, err := dev.Invert(g, n)
		s.check(err)
		s.check(l.InverseTri(&l))
		compare(t, "the inverse", inverse.RawMatrix().Data, mat.DenseCopyOf(l.T()).RawMatrix().Data, tol)

		for _, last := range []float64{-1, math.NaN(), math.Inf(1)} {
			stored.Set(n-1, n-1, last)
			if _, err := dev.Cholesky(s.upload(stored.RawMatrix().Data), n, alpha); !errors.Is(err, backend.ErrNotPositiveDefinite) {
				t.Errorf("a matrix of order %d that ends in %v gave the error %v", n, last, err)
			}
		}
	}
}
