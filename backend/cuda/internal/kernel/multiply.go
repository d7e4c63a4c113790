package kernel

import (
	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/backend/cuda/internal/driver"
	"github.com/echodag/echodag/internal/ints"
)

const tile, tileThreads = 64, 128

// An Operand is the matrix with Data[i·Across + k·Along] − Shift[i] at (i, k).
type Operand struct {
	Data          driver.Pointer
	Across, Along int
	Shift         driver.Pointer // float64; zero for none, as it must be unless Across is 1
}

// ByRows returns the operand with row i of v at i.
func (v View) ByRows() Operand { return Operand{Data: v.Data, Across: v.Stride, Along: 1} }

// ByColumns returns the operand with column i of v at i.
func (v View) ByColumns() Operand { return Operand{Data: v.Data, Across: 1, Along: v.Stride} }

// A Sum is the destination of a Multiply: Out = Addend + Scale·sum, of size
// M×N. Addend may be absent, or be Out.
type Sum struct {
	Out, Addend View
	M, N        int
	Lower       Bool // leave the upper triangle alone
	Scale       float64

	// With more than one part, Multiply writes Parts×M×N values to Partial,
	// and the launch of the Sum completes it.
	Partial driver.Pointer
	Parts   int
}

// Launch returns the launch that adds up the parts.
func (s Sum) Launch(p backend.Precision) driver.Launch { return spread("sum_parts", p, s.M*s.N, s) }

// Multiply computes Σ Weights[k]·A(i, k)·B(j, k) over k < Depth.
type Multiply struct {
	A, B Operand
	Sum
	Weights driver.Pointer // float64; zero for ones
	Depth   int
}

// Split returns the number of parts to cut the depth into, so that even a
// small result keeps the given number of processors busy.
func (m Multiply) Split(processors int) int {
	const blocksEach, leastDepth = 8, 256
	tiles := m.tiles()
	if m.Lower != 0 {
		tiles = ints.CeilDiv(tiles, 2)
	}
	return max(1, min(ints.CeilDiv(blocksEach*processors, tiles), m.Depth/leastDepth))
}

func (m Multiply) tiles() int { return ints.CeilDiv(m.M, tile) * ints.CeilDiv(m.N, tile) }

// Launch returns the launch for operands and a sum of the given precisions, of
// which none may be narrower than the one before.
func (m Multiply) Launch(a, b, sum backend.Precision) driver.Launch {
	return launch("multiply_"+a.String()+"_"+b.String(), sum, m.tiles()*m.Parts, tileThreads, m)
}
