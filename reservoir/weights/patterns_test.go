package weights_test

import (
	"cmp"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/echodag/echodag/internal/modeltest"
	"github.com/echodag/echodag/reservoir/weights"
)

func TestDistributions(t *testing.T) {
	const rows, cols = 4001, 6
	half := weights.Connectivity(0.5)
	for _, c := range []struct {
		init                 weights.Init
		kept                 int
		mean, std, low, high float64
	}{
		{weights.Random(), rows, 0, 1 / math.Sqrt(3), -1, 1},
		{weights.Uniform(2, 8, half).Scale(-1), 2000, -5, math.Sqrt(3), -8, -2},
		{weights.Normal(3, 2, weights.Connectivity(0.9)), 3601, 3, 2, -9, 15},
		{weights.Normal(3, 0, weights.Connectivity(1e-9)), 1, 3, 0, 3, 3},
		{weights.Bernoulli(0.9, half), 2000, 0.8, 0.6, -1, 1},
		{weights.Bernoulli(0), rows, -1, 0, -1, -1},
		{weights.RandomBinary(), rows, 0, 1, -1, 1},
	} {
		m := build(t, c.init, rows, cols)
		var values []float64
		for j := range cols {
			values = append(values, slices.DeleteFunc(mat.Col(nil, j, m), func(v float64) bool { return v == 0 })...)
			if len(values) != (j+1)*c.kept {
				t.Fatalf("%v: column %d does not keep %d entries", c.init, j, c.kept)
			}
		}
		mean, std := stat.MeanStdDev(values, nil)
		if math.Abs(mean-c.mean)+math.Abs(std-c.std) > 0.05*c.std || floats.Min(values) < c.low || floats.Max(values) > c.high {
			t.Errorf("%v has mean %v and deviation %v, from %v to %v", c.init, mean, std, floats.Min(values), floats.Max(values))
		}
	}
}

func TestFixedPatterns(t *testing.T) {
	const x = math.MaxFloat64 // stands for a random weight
	r2, r5, r6 := math.Sqrt(2), math.Sqrt(5), math.Sqrt(6)
	for _, c := range []struct {
		init    weights.Init
		columns [][]float64
	}{
		{weights.Zeros(), [][]float64{{0, 0}}},
		{weights.Chessboard().Scale(2), [][]float64{{2, -2, 2}, {-2, 2, -2}}},
		{weights.PseudoDiagonal(false), [][]float64{{x, x, x, 0, 0, 0, 0}, {0, 0, 0, x, x, 0, 0}, {0, 0, 0, 0, 0, x, x}}},
		{weights.PseudoDiagonal(true), [][]float64{{x, 0}, {x, 0}, {0, x}}},
		{weights.ChainOfNeurons(2, 3), [][]float64{{2, 0, 0, 0, 0, 0}, {0, 0, 0, 3, 0, 0}}},
		{weights.OppositeAnchors().Scale(r2), [][]float64{{1, 0, -1, 0, 0}, {0, 0, 1, 0, -1}}},
		{weights.OppositeAnchors().Scale(r2), [][]float64{{1, -1, 0}, {-1, 0, 1}}},
		{weights.OppositeAnchors(), [][]float64{{1}}},
		{weights.Dendrocycle(0.7, 1), [][]float64{{x, x, x, 0, 0, 0, 0}, {0, 0, 0, x, x, 0, 0}}},
		{weights.DendrocycleCore(2, 1), [][]float64{{x, 0, 0}, {x, 0, 0}, {0, x, 0}}},
		{weights.RingWindow(0.8, 2, weights.Cosine, weights.ByRow).Scale(r2), [][]float64{{1, 0, 0, -1, 0}, {0, -1, 1, 0, 0}}},
		{weights.RingWindow(1, 99, weights.Flat, weights.ByColumn).Scale(r5), [][]float64{{1, 1, 1, 1, 1}, {-1, -1, -1, -1, -1}}},
		{weights.RingWindow(1, 0.8, weights.Triangle, weights.Positive).Scale(r6), [][]float64{{0, 1, 2, 1, 0, 0}, {1, 0, 0, 0, 1, 2}}},
		{weights.RingWindow(1, 7, weights.Cosine, weights.Positive).Scale(6), [][]float64{{0, 1, 3, 4, 3, 1, 0}}},
		{weights.BinaryBalanced(2, true), [][]float64{{1, -1, 1, -1, 1, -1}, {1, 1, -1, -1, 1, -1}, {1, -1, -1, 1, 1, -1}}},
		{weights.BinaryBalanced(3, true), [][]float64{{1, -1, 1, -1, 1, -1}, {1, 1, 1, -1, -1, -1}, {1, -1, -1, 1, -1, 1}}},
		{weights.BinaryBalanced(1, false), [][]float64{{1, 1, -1}, {1, -1, -1}}},
	} {
		m := build(t, c.init, len(c.columns[0]), len(c.columns))
		for j, want := range c.columns {
			if got := mat.Col(nil, j, m); !slices.EqualFunc(got, want, func(g, w float64) bool {
				return math.Abs(g-w) < 1e-14 || w == x && g != 0 && math.Abs(g) <= 1
			}) {
				t.Errorf("%v: column %d is %v, want %v", c.init, j, got, want)
			}
		}
	}
}

func TestBinarizeKeepsTheSigns(t *testing.T) {
	want := mat.DenseCopyOf(build(t, weights.PseudoDiagonal(false), 20, 3))
	want.Apply(func(_, _ int, v float64) float64 { return float64(cmp.Compare(v, 0)) }, want)
	modeltest.Near(t, "the signs", build(t, weights.PseudoDiagonal(true), 20, 3), want, 0)
}

func TestBinaryBalancedColumnsCancel(t *testing.T) {
	for rows := 1; rows <= 18; rows++ {
		for cols := 1; cols <= 18; cols++ {
			m := build(t, weights.BinaryBalanced(5, true), rows, cols)
			balanced := math.Abs(floats.Sum(m.Values)) == float64(rows*cols%2)
			for j := range cols {
				column := mat.Col(nil, j, m)
				balanced = balanced && math.Abs(floats.Sum(column)) == float64(rows%2) && floats.Dot(column, column) == float64(rows)
			}
			if !balanced {
				t.Errorf("not balanced:\n%v", mat.Formatted(m))
			}
		}
	}
	m := build(t, weights.BinaryBalanced(1, true), 16, 15)
	var gram mat.Dense
	gram.Mul(m.T(), m)
	modeltest.Near(t, "the Gram matrix", &gram, mat.NewDiagDense(15, slices.Repeat([]float64{16}, 15)), 0)
}

func TestChebyshevFollowsItsMap(t *testing.T) {
	const rows, cols, p, q, k = 30, 4, 0.3, 5.9, 3.8
	want, column := mat.NewDense(rows, cols, nil), make([]float64, rows)
	for j := range cols {
		for i := range column {
			if column[i] = math.Cos(k * math.Acos(column[i])); j == 0 {
				column[i] = p * math.Sin(math.Pi*float64(i+1)/(q*(rows+1)))
			}
		}
		want.SetCol(j, floats.ScaleTo(make([]float64, rows), 1/floats.Norm(column, math.Inf(1)), column))
	}
	modeltest.Near(t, "the matrix", build(t, weights.Chebyshev(p, q, k), rows, cols), want, 1e-12)
}
