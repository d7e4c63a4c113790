// Package host runs the products and factorisations of package linalg on gonum
// matrices.
package host

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/internal/kernel"
	"github.com/echodag/echodag/internal/kernel/team"
	"github.com/echodag/echodag/internal/linalg"
)

// An Engine computes on the processor. Any number of goroutines may use one.
type Engine struct {
	Threads   int               // at least 1
	Precision backend.Precision // of the factorisations; all else is in float64
}

// start returns an engine for a job of about so many multiplications, and the
// function that ends it.
func start[T kernel.Float](e Engine, m, n, k int) (linalg.Engine[T], func()) {
	const worthWaking = 1 << 22
	t := team.New(e.Threads)
	if float64(m)*float64(n)*float64(k) >= worthWaking {
		t.Begin()
	}
	return linalg.Engine[T]{Kernels: kernel.Best[T](), Team: t}, t.End
}

// Block returns a view of m.
func Block(m *mat.Dense) kernel.Block[float64] {
	raw := m.RawMatrix()
	return kernel.Block[float64]{Data: raw.Data, Rows: raw.Rows, Cols: raw.Cols, Stride: raw.Stride}
}

// Mul returns a·b.
func (e Engine) Mul(a, b *mat.Dense) *mat.Dense {
	return e.gemm(Block(a).Rows, Block(a).Cols, linalg.Rows(Block(a)), b)
}

// MulTransposed returns aᵀ·b.
func (e Engine) MulTransposed(a, b *mat.Dense) *mat.Dense {
	return e.gemm(Block(a).Cols, Block(a).Rows, linalg.Columns(Block(a)), b)
}

func (e Engine) gemm(rows, depth int, a linalg.Factor[float64], b *mat.Dense) *mat.Dense {
	right := Block(b)
	engine, end := start[float64](e, rows, depth, right.Cols)
	defer end()
	c := mat.NewDense(rows, right.Cols, nil)
	engine.Gemm(Block(c), 1, a, linalg.Columns(right))
	return c
}

// SolveUpper is [linalg.Engine.SolveUpper].
func (e Engine) SolveUpper(r, b *mat.Dense, transposed bool) {
	n, k := b.Dims()
	engine, end := start[float64](e, n, n, k)
	defer end()
	engine.SolveUpper(Block(r), Block(b), transposed)
}

// Fold is [linalg.Engine.Fold].
func (e Engine) Fold(ctx context.Context, r, a *mat.Dense) error {
	if e.Precision == backend.Float64 {
		return fold(ctx, e, Block(r), Block(a))
	}
	units := unitsOf(r, a) // the factorisation commutes with a scaling of the columns
	triangle := narrow(r, units)
	err := fold(ctx, e, triangle, narrow(a, units))
	widen(r, triangle, units)
	return err
}

func fold[T kernel.Float](ctx context.Context, e Engine, r, a kernel.Block[T]) error {
	engine, end := start[T](e, a.Rows, a.Cols, a.Cols)
	defer end()
	return engine.Fold(ctx, r, a)
}

// SVD is [linalg.Engine.SVD]. Without c it returns only the singular values.
func (e Engine) SVD(ctx context.Context, a, c *mat.Dense) (sigma []float64, vt *mat.Dense, err error) {
	if e.Precision == backend.Float64 {
		var right kernel.Block[float64]
		if c != nil {
			right = Block(c)
		}
		return svd(ctx, e, Block(a), right)
	}
	units := unitsOf(a)
	unit := floats.Max(units)
	for j := range units {
		units[j] = unit
	}
	var right kernel.Block[float32]
	if c != nil {
		units := unitsOf(c)
		right = narrow(c, units)
		defer widen(c, right, units)
	}
	sigma, vt, err = svd(ctx, e, narrow(a, units), right)
	floats.Scale(unit, sigma)
	return sigma, vt, err
}

func svd[T kernel.Float](ctx context.Context, e Engine, a, c kernel.Block[T]) (sigma []float64, vt *mat.Dense, err error) {
	engine, end := start[T](e, a.Rows, a.Cols, min(a.Rows, a.Cols))
	defer end()
	var values []T
	var vectors kernel.Block[T]
	if c.Cols == 0 {
		values, err = engine.SingularValues(ctx, a)
	} else if values, vectors, err = engine.SVD(ctx, a, c); err == nil {
		vt = mat.NewDense(vectors.Rows, vectors.Cols, nil)
		for i := range vectors.Rows {
			kernel.Convert(vt.RawRowView(i), vectors.Row(i))
		}
	}
	sigma = make([]float64, len(values))
	kernel.Convert(sigma, values)
	return sigma, vt, err
}

// unitsOf returns for each column a power of two near its greatest magnitude,
// so that data of any scale fits the range of float32.
func unitsOf(matrices ...*mat.Dense) []float64 {
	units := make([]float64, Block(matrices[0]).Cols)
	for _, m := range matrices {
		for i := range Block(m).Rows {
			for j, v := range m.RawRowView(i) {
				units[j] = max(units[j], math.Abs(v))
			}
		}
	}
	for j, largest := range units {
		_, exponent := math.Frexp(max(largest, math.SmallestNonzeroFloat64))
		units[j] = math.Ldexp(1, exponent-1)
	}
	return units
}

func narrow(m *mat.Dense, units []float64) kernel.Block[float32] {
	rows, cols := m.Dims()
	b := kernel.NewBlock(rows, cols, make([]float32, rows*cols))
	for i := range rows {
		for j, v := range m.RawRowView(i) {
			b.Data[i*cols+j] = float32(v / units[j])
		}
	}
	return b
}

func widen(dst *mat.Dense, b kernel.Block[float32], units []float64) {
	for i := range b.Rows {
		kernel.Convert(dst.RawRowView(i), b.Row(i))
		floats.Mul(dst.RawRowView(i), units)
	}
}
