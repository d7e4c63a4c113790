package readout_test

import (
	"math"
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/internal/modeltest"
	"github.com/echodag/echodag/node"
	"github.com/echodag/echodag/readout"
)

func seeded(seed uint64) *rand.Rand { return rand.New(rand.NewPCG(seed, 7)) }

func second[T any](_ T, err error) error { return err }

func wantError(t *testing.T, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		t.Errorf("got %v, want an error with %q", err, words)
	}
}

func solved(t testing.TB, kind node.Kind, x, y mat.Matrix, opts ...readout.DataOption) *readout.Solution {
	t.Helper()
	s, err := readout.Fit(t.Context(), kind, x, y, opts...)
	modeltest.Check(t, err)
	return s
}

func predicted(t testing.TB, s *readout.Solution, x mat.Matrix) *mat.Dense {
	t.Helper()
	y, err := s.Predict(x)
	modeltest.Check(t, err)
	return y
}

func rowsOf(m *mat.Dense, from, to int) *mat.Dense {
	return m.Slice(from, to, 0, m.RawMatrix().Cols).(*mat.Dense)
}

func times(a float64, m mat.Matrix) *mat.Dense {
	var d mat.Dense
	d.Scale(a, m)
	return &d
}

func plus(a float64, m mat.Matrix) *mat.Dense {
	var d mat.Dense
	d.Apply(func(_, _ int, v float64) float64 { return v + a }, m)
	return &d
}

// distance returns ‖got − want‖/‖want‖, or ‖got‖ if want is zero.
func distance(got, want mat.Matrix) float64 {
	var d mat.Dense
	d.Sub(got, want)
	if size := mat.Norm(want, 2); size > 0 {
		return mat.Norm(&d, 2) / size
	}
	return mat.Norm(&d, 2)
}

// graded returns features whose singular values fall evenly from 1 to 1/spread.
func graded(rng *rand.Rand, rows, cols int, spread float64) *mat.Dense {
	var svd mat.SVD
	svd.Factorize(modeltest.Noise(rng, rows, cols), mat.SVDThin)
	var u, v, x mat.Dense
	svd.UTo(&u)
	svd.VTo(&v)
	u.Apply(func(_, j int, a float64) float64 {
		return a * math.Pow(spread, -float64(j)/float64(max(1, min(rows, cols)-1)))
	}, &u)
	x.Mul(&u, v.T())
	return &x
}

// targetsOf returns a random linear map of x, with noise.
func targetsOf(rng *rand.Rand, x *mat.Dense, width int, noise float64) *mat.Dense {
	rows, cols := x.Dims()
	var y mat.Dense
	y.Mul(x, modeltest.Noise(rng, cols, width))
	y.Add(&y, times(noise, modeltest.Noise(rng, rows, width)))
	return &y
}

// states returns features as nearly dependent as a reservoir's, and smooth targets.
func states(rng *rand.Rand, rows, cols int) (x, y *mat.Dense) {
	u := modeltest.Noise(rng, rows, 2)
	x, y = new(mat.Dense), mat.NewDense(rows, 2, nil)
	x.Mul(u, times(0.3, modeltest.Noise(rng, 2, cols)))
	x.Apply(func(_, j int, v float64) float64 { return math.Tanh(v + math.Sin(float64(j))) }, x)
	y.Apply(func(i, j int, _ float64) float64 { return math.Sin(u.At(i, j)) * u.At(i, 1-j) }, y)
	return x, y
}

// exactRidge solves the weighted ridge problem in 1280 bits, by elimination on
// the normal equations with the bias as an unpenalised column. α = 0 stands for
// its limit, the solution of least norm.
func exactRidge(x, y mat.Matrix, weights []float64, alpha float64, bias bool) (w *mat.Dense, intercept []float64) {
	number := func(v float64) *big.Float { return new(big.Float).SetPrec(1280).SetFloat64(v) }
	rows, features := x.Dims()
	_, targets := y.Dims()
	n := features
	if bias {
		n++
	}
	a := make([][]*big.Float, n)
	for i := range a {
		for range n + targets {
			a[i] = append(a[i], number(0))
		}
	}
	term := number(0)
	for r := range rows {
		weight := number(1)
		if weights != nil {
			weight = number(weights[r])
		}
		var row []*big.Float
		for _, v := range append(append(mat.Row(nil, r, x), 1)[:n], mat.Row(nil, r, y)...) {
			row = append(row, number(v))
		}
		for i := range n {
			for j := range row {
				a[i][j].Add(a[i][j], term.Mul(term.Mul(row[i], row[j]), weight))
			}
		}
	}
	penalty := number(alpha)
	if alpha == 0 {
		size := number(mat.Norm(x, math.Inf(1)))
		penalty.Mul(penalty.Mul(size, size), number(1e-80))
	}
	for i := range features {
		a[i][i].Add(a[i][i], penalty)
	}
	for i := range n {
		for r := range n {
			if r != i {
				factor := number(0).Quo(a[r][i], a[i][i])
				for j := i; j < n+targets; j++ {
					a[r][j].Sub(a[r][j], term.Mul(factor, a[i][j]))
				}
			}
		}
	}
	all := mat.NewDense(features+1, targets, nil)
	for i := range n {
		for j := range targets {
			all.RawRowView(i)[j], _ = term.Quo(a[i][n+j], a[i][i]).Float64()
		}
	}
	return rowsOf(all, 0, features), all.RawRowView(features)
}
