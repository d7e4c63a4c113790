package kernel

import (
	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/backend/cuda/internal/driver"
)

// Panel is the order of the largest matrix that FactorPanel and Substitute take.
const Panel = 64

const panelThreads = 1024

// ShiftDiagonal adds Alpha to the diagonal of G, and copies the sums to Diagonal.
type ShiftDiagonal struct {
	G        View
	Diagonal driver.Pointer
	N        int
	Alpha    float64
}

// Launch returns the launch that does it.
func (a ShiftDiagonal) Launch() driver.Launch {
	return spread("shift_diagonal", backend.Float64, a.N, a)
}

// FactorPanel overwrites the lower triangle of G with its Cholesky factor L,
// and Diagonal[j] with L[j][j]²/Diagonal[j], or with −1 if there is no factor.
type FactorPanel struct {
	G        View
	Diagonal driver.Pointer
	N        int
}

// Launch returns the launch that does it.
func (a FactorPanel) Launch() driver.Launch {
	return launch("factor_panel", backend.Float64, 1, panelThreads, a)
}

// A Strided is the matrix with Data[i·Down + j·Right] at (i, j).
type Strided struct {
	Data        driver.Pointer
	Down, Right int
}

// Strided returns v as a Strided.
func (v View) Strided() Strided { return Strided{v.Data, v.Stride, 1} }

// T returns the transpose.
func (s Strided) T() Strided { return Strided{s.Data, s.Right, s.Down} }

// Substitute overwrites the N×Cols matrix B with L⁻¹·B, for a lower triangle L.
type Substitute struct {
	L, B    Strided
	N, Cols int
}

// Launch returns the launch that does it.
func (a Substitute) Launch() driver.Launch {
	return spread("substitute", backend.Float64, a.Cols*Warp, a)
}
