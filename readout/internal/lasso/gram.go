package lasso

import (
	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/internal/kernel"
)

// A Gram is a finite, symmetric and positive semidefinite matrix G.
type Gram interface {
	at(i, j int) float64

	// mul sets each row of dst to G times that row of w.
	mul(dst, w kernel.Block[float64])

	// mulSparse sets dst = G·w, and is quicker where w has zeros.
	mulSparse(dst, w []float64)
}

// Full returns g, which is no view, as a Gram.
func Full(g *mat.Dense) Gram {
	n, _ := g.Dims()
	return full{g, kernels.NewDense(n, n, g.RawMatrix().Data)}
}

type full struct {
	g      *mat.Dense
	packed kernel.Matrix[float64]
}

func (f full) at(i, j int) float64              { return f.g.At(i, j) }
func (f full) mul(dst, w kernel.Block[float64]) { f.packed.Mul(dst, w, 0, dst.Cols, nil) }
func (f full) mulSparse(dst, w []float64)       { combine(dst, f.g, w) }

// Factored returns G = A·Aᵀ + ridge·I without forming it, for an A of few columns.
func Factored(a *mat.Dense, ridge float64) Gram {
	return factored{a, ridge, make([]float64, a.RawMatrix().Cols)}
}

type factored struct {
	a     *mat.Dense
	ridge float64
	image []float64 // Aᵀ·w
}

func (f factored) at(i, j int) float64 {
	v := kernels.Dot(f.a.RawRowView(i), f.a.RawRowView(j))
	if i == j {
		v += f.ridge
	}
	return v
}

func (f factored) mul(dst, w kernel.Block[float64]) {
	for i := range w.Rows {
		f.mulSparse(dst.Row(i), w.Row(i))
	}
}

func (f factored) mulSparse(dst, w []float64) {
	combine(f.image, f.a, w)
	for j, v := range w {
		dst[j] = kernels.Dot(f.a.RawRowView(j), f.image) + f.ridge*v
	}
}

// combine sets dst = mᵀ·w.
func combine(dst []float64, m *mat.Dense, w []float64) {
	clear(dst)
	for j, v := range w {
		if v != 0 {
			kernels.Mix(dst, 1, dst, v, m.RawRowView(j))
		}
	}
}
