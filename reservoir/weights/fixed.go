package weights

import (
	"cmp"
	"fmt"
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/reservoir/internal/bounds"
	"github.com/echodag/echodag/reservoir/internal/draw"
	"github.com/echodag/echodag/reservoir/internal/entries"
	"github.com/echodag/echodag/reservoir/internal/portable"
)

// Zeros is all zeros. They are stored, so training can change them.
func Zeros() Init { return Init{pattern: zeros{}} }

type zeros struct{ full }

func (zeros) Name() string { return "zeros" }

func (zeros) String() string { return "zeros" }

func (zeros) build(rows, cols int, _ *rand.Rand) (*backend.Matrix, error) {
	return &backend.Matrix{Rows: rows, Cols: cols, Values: make([]float64, rows*cols)}, nil
}

// Chessboard has the entries (−1)^(i+j).
func Chessboard() Init { return Init{pattern: chessboard{}} }

type chessboard struct{ full }

func (chessboard) Name() string { return "chessboard" }

func (chessboard) String() string { return "chessboard" }

func (chessboard) build(rows, cols int, _ *rand.Rand) (*backend.Matrix, error) {
	return entries.Dense(rows, cols, func(i, j int) float64 { return draw.Parity(i + j) }), nil
}

// Chebyshev has p·sin(π(i+1)/(q(N+1))) in column 0. Each further column is
// cos(k·arccos x) of the one before, a map that is chaotic for k in (2, 4). Every
// column is then divided by its peak magnitude. The usual values are 0.3, 5.9 and 3.8.
func Chebyshev(p, q, k float64) Init { return Init{pattern: chebyshev{p, q, k}} }

type chebyshev struct {
	P float64 `json:"p"`
	Q float64 `json:"q"`
	K float64 `json:"k"`
}

func (chebyshev) Name() string { return "chebyshev" }

func (c chebyshev) String() string { return fmt.Sprintf("Chebyshev, k = %.3g", c.K) }

func (c chebyshev) check(rows, cols int) error {
	return cmp.Or(bounds.Finite("p", c.P), bounds.Finite("q", c.Q), bounds.Require(c.Q != 0, "q", "nonzero", c.Q),
		bounds.Require(c.K > 2 && c.K < 4, "k", "in (2, 4)", c.K), checkSize(rows, cols))
}

func (c chebyshev) build(rows, cols int, _ *rand.Rand) (*backend.Matrix, error) {
	peak := make([]float64, cols)
	var x float64
	m := entries.Dense(rows, cols, func(i, j int) float64 {
		if j == 0 {
			x = c.P * portable.SinPi(float64(i+1)/(c.Q*float64(rows+1)))
		} else {
			x = portable.CosPi(c.K * portable.AcosPi(max(-1, min(x, 1))))
		}
		peak[j] = max(peak[j], math.Abs(x))
		return x
	})
	for k := range m.Values {
		m.Values[k] /= cmp.Or(peak[k%cols], 1)
	}
	return m, nil
}

// BinaryBalanced takes columns of ±1 from a Sylvester-Hadamard matrix, step apart
// (an even step counts as 1), and flips entries from the bottom until each column
// sums to 0. With an odd N a column sums to ±1, and global then negates columns
// until those sums cancel. The usual values are 1 and true.
func BinaryBalanced(step int, global bool) Init { return Init{pattern: balanced{step, global}} }

type balanced struct {
	Step   int  `json:"step"`
	Global bool `json:"global"`
}

func (balanced) Name() string { return "binary_balanced" }

func (balanced) String() string { return "balanced ±1" }

func (b balanced) check(rows, cols int) error {
	return cmp.Or(bounds.AtLeast("step", b.Step, 0), checkSize(rows, cols))
}

func (b balanced) build(rows, cols int, _ *rand.Rand) (*backend.Matrix, error) {
	even := rows + rows%2
	period := 1<<bits.Len(uint(max(even, cols+1)-1)) - 1 // the columns but the first, which is constant
	step := 1
	if b.Step%2 == 1 {
		step = b.Step % period
	}
	values := make([]float64, even*cols)
	for j, source := 0, 0; j < cols; j, source = j+1, (source+step)%period {
		var sum float64
		for i := range even {
			values[i*cols+j] = draw.Parity(bits.OnesCount(uint(i & (1 + source))))
			sum += values[i*cols+j]
		}
		for k := (even-1)*cols + j; sum != 0; k -= cols {
			if v := values[k]; v*sum > 0 {
				values[k], sum = -v, sum-2*v
			}
		}
	}
	if even > rows {
		values = b.dropRow(values, cols)
	}
	return &backend.Matrix{Rows: rows, Cols: cols, Values: values}, nil
}

// dropRow removes the first of the most balanced rows from columns that sum to 0.
func (b balanced) dropRow(values []float64, cols int) []float64 {
	var sizes []float64
	for row := range slices.Chunk(values, cols) {
		sizes = append(sizes, math.Abs(floats.Sum(row)))
	}
	first := floats.MinIdx(sizes) * cols
	// Without the row, each column sums to the opposite of its entry there.
	dropped := values[first : first+cols]
	excess := floats.Sum(dropped)
	for j, v := range dropped {
		if b.Global && v*excess > 1 {
			excess -= 2 * v
			for k := j; k < len(values); k += cols {
				values[k] = -values[k]
			}
		}
	}
	return slices.Delete(values, first, first+cols)
}
