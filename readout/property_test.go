package readout_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/backend/backendtest"
	"github.com/echodag/echodag/internal/modeltest"
	"github.com/echodag/echodag/node"
	"github.com/echodag/echodag/readout"
)

// A draw is a ridge problem of random shape, rank, scale and conditioning.
type draw struct {
	x, y    *mat.Dense
	weights []float64
	alpha   float64
	bias    bool
	rank    int // of the features, once centred
}

func drawProblem(rng *rand.Rand, spreads []float64, decades float64) draw {
	rows, cols := 2+rng.IntN(30), 1+rng.IntN(10)
	x := graded(rng, rows, cols, spreads[rng.IntN(len(spreads))])
	d := draw{bias: rng.IntN(2) == 0, rank: cols}
	if cols > 2 && rng.IntN(4) == 0 {
		x.SetCol(cols-1, mat.Col(nil, 0, x))
		d.rank--
	}
	if d.rank = min(d.rank, rows); d.bias {
		d.rank = min(d.rank, rows-1)
	}
	if rng.IntN(3) == 0 {
		for range rows {
			d.weights = append(d.weights, 0.1+2*rng.Float64())
		}
	}
	scale := func() float64 { return math.Pow(10, decades*[]float64{-1, 0, 1, 2*rng.Float64() - 1}[rng.IntN(4)]) }
	unit := scale()
	d.x, d.y = times(unit, x), times(scale(), targetsOf(rng, x, 1+rng.IntN(3), []float64{0, 1e-6, 0.1}[rng.IntN(3)]))
	d.alpha = []float64{0, 1e-18, 1e-12, 1e-6, 1, 1e6}[rng.IntN(6)] * unit * unit
	return d
}

// sensitivity returns what a relative change in the data is multiplied by in W,
// by the perturbation theory of least squares, and the condition number of XᵀX + αI.
func (d draw) sensitivity(w *mat.Dense) (gain, condition float64) {
	rows, cols := d.x.Dims()
	x := mat.DenseCopyOf(d.x)
	if d.bias {
		x.Apply(func(_, j int, v float64) float64 { return v - mat.Sum(d.x.ColView(j))/float64(rows) }, x)
	}
	var svd mat.SVD
	unit := mat.Norm(d.x, 2)
	svd.Factorize(times(1/unit, x), mat.SVDNone)
	least := svd.Values(nil)[d.rank-1]
	if d.bias {
		rows--
	}
	if d.alpha > 0 && d.rank < min(rows, cols) { // rounding may raise the rank
		least = 0
	}
	root := math.Sqrt(d.alpha) / unit
	spread := math.Hypot(1, root) / math.Hypot(least, root)
	if condition = spread * spread; d.rank < cols {
		condition = 1 + 1/(root*root)
	}
	var miss mat.Dense
	miss.Mul(x, w)
	miss.Sub(d.y, &miss)
	return spread + spread*spread*(mat.Norm(&miss, 2)/unit/mat.Norm(w, 2))/(1+root*root), condition
}

func (d draw) String() string {
	rows, cols := d.x.Dims()
	return fmt.Sprintf("%d×%d of rank %d and size %.1g, α = %.1g, bias %v", rows, cols, d.rank, mat.Norm(d.x, 2), d.alpha, d.bias)
}

func draws() uint64 {
	if testing.Short() {
		return 60
	}
	return 500
}

// The solvers that claim the accuracy of QR have it at any scale.
func TestStableSolversAgainstBigFloats(t *testing.T) {
	used := map[string]int{}
	for seed := range draws() {
		d := drawProblem(seeded(seed), []float64{1, 1e3, 1e6, 1e9}, 150)
		want, intercept := exactRidge(d.x, d.y, d.weights, d.alpha, d.bias)
		gain, _ := d.sensitivity(want)
		width, alpha, bias := len(intercept), readout.Alpha(d.alpha), readout.Bias(d.bias)
		kinds := []node.Kind{readout.Auto(width, alpha, bias), readout.SVD(width, alpha, bias, readout.Rcond(1e-14))}
		if d.alpha == 0 {
			kinds = append(kinds, readout.Pinv(width, bias, readout.Rcond(1e-14), readout.Inversion(seed%2)))
		}
		for _, kind := range kinds {
			opts := []readout.DataOption{readout.RowWeights(d.weights)}
			if seed%3 == 0 {
				opts = append(opts, readout.Device(&backendtest.Reference{Chunk: 300}))
			}
			s, err := readout.Fit(t.Context(), kind, d.x, d.y, opts...)
			if err != nil {
				t.Fatalf("seed %d, %v, %s: %v", seed, d, kind.Name(), err)
			}
			r, tol := s.Report, 50*0x1p-52*gain
			if kind.Name() == "auto" {
				used[fmt.Sprint(r.Solver, r.Refinements > 0)]++
			}
			if r.Roundoff != nil && r.Refinements == 0 {
				tol += float64(*r.Roundoff)
			}
			if miss := distance(s.Weights, want); !(miss <= tol) || r.Alpha != d.alpha {
				t.Errorf("seed %d, %v, %s: W is off by %.1e, want %.1e; %+v", seed, d, kind.Name(), miss, tol, r)
			}
			for j, b := range intercept {
				if size := mat.Norm(d.y, 2) + mat.Norm(d.x, 2)*mat.Norm(want, 2); !(math.Abs(s.Intercept[j]-b) <= tol*size) {
					t.Errorf("seed %d, %v, %s: the intercept is %v, want %v", seed, d, kind.Name(), s.Intercept, intercept)
				}
			}
			if !(*r.Optimality < 1e-8) || !(*r.Residual < 1+1e-9) && tol < 1e-3 || math.IsNaN(float64(*r.Condition)) {
				t.Errorf("seed %d, %v, %s: the report is %+v", seed, d, kind.Name(), r)
			}
		}
	}
	for _, path := range []string{"primalfalse", "primaltrue", "dualfalse", "qrfalse", "svdfalse"} {
		if used[path] == 0 {
			t.Errorf("no draw took %s: %v", path, used)
		}
	}
}

// The others lose no more digits than the normal equations do.
func TestOtherSolversAgainstBigFloats(t *testing.T) {
	for seed := range draws() / 2 {
		d := drawProblem(seeded(seed), []float64{1, 1e2, 1e4}, 140)
		if _, cols := d.x.Dims(); d.rank < cols {
			d.alpha = max(d.alpha, 1e-8*math.Pow(mat.Norm(d.x, 2), 2))
		}
		want, _ := exactRidge(d.x, d.y, d.weights, d.alpha, d.bias)
		gain, condition := d.sensitivity(want)
		width, alpha, bias := d.y.RawMatrix().Cols, readout.Alpha(d.alpha), readout.Bias(d.bias)
		kinds := []node.Kind{
			readout.Ridge(width, alpha, bias, readout.Factorization(seed%2)), readout.IncrementalRidge(width, alpha, bias),
			readout.CG(width, alpha, bias, readout.Tolerance(1e-15)), readout.FISTA(width, 2*alpha, bias, readout.L1Ratio(0)),
		}
		if d.alpha > 0 && !d.bias {
			kinds = append(kinds, readout.RLS(width, readout.Delta(d.alpha), bias))
		}
		for _, kind := range kinds {
			s, err := readout.Fit(t.Context(), kind, d.x, d.y, readout.RowWeights(d.weights), readout.Device(&backendtest.Reference{Chunk: 300}))
			if err != nil {
				t.Errorf("seed %d, %v, %s: %v", seed, d, kind.Name(), err)
			} else if miss, tol := distance(s.Weights, want), 50*0x1p-52*(gain+condition); !(miss <= tol) {
				t.Errorf("seed %d, %v, %s: W is off by %.1e, want %.1e", seed, d, kind.Name(), miss, tol)
			}
		}
	}
}

func TestFloat32IsUsedAndSuffices(t *testing.T) {
	rng, narrow := seeded(1), readout.Precision(backend.Float32)
	x := modeltest.Noise(rng, 700, 6)
	y := targetsOf(rng, x, 2, 0.1)
	want, _ := exactRidge(x, y, nil, 0, true)
	zero := readout.Alpha(0)
	for _, c := range []struct {
		kind  node.Kind
		scale float64
	}{
		{readout.Auto(2, zero, narrow), 1}, {readout.Auto(2, zero, narrow), 1e100}, {readout.Auto(2, zero, narrow), 1e-100},
		{readout.Auto(2, zero, narrow, readout.ForceQR), 1}, {readout.SVD(2, narrow), 1e-60}, {readout.Pinv(2, narrow), 1e60},
		{readout.Ridge(2, zero, narrow), 1}, {readout.CG(2, zero, narrow), 1},
	} {
		s := solved(t, c.kind, times(c.scale, x), times(c.scale, y))
		wide := s.Report.Solver == "cg" || s.Report.Refinements > 0 // the residuals are in float64
		if miss := distance(s.Weights, want); miss > 1e-5 || miss < 1e-10 && !wide || s.Report.SolvePrecision != backend.Float32 {
			t.Errorf("%s at scale %v is off by %.1e: %+v", c.kind.Name(), c.scale, miss, s.Report)
		}
	}
	gram := readout.GramPrecision(backend.Float32)
	for _, kind := range []node.Kind{readout.Ridge(2, zero, gram), readout.FISTA(2, zero, gram)} {
		s := solved(t, kind, x, y)
		if miss := distance(s.Weights, want); miss > 1e-5 || miss < 1e-10 || s.Report.SolvePrecision != backend.Float64 {
			t.Errorf("%s with float32 sums is off by %.1e: %+v", kind.Name(), miss, s.Report)
		}
	}
}
