package linalg

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"github.com/echodag/echodag/internal/ints"
	"github.com/echodag/echodag/internal/kernel"
)

// ErrNotFinite is the error of a decomposition whose matrix has a NaN or an
// infinity, or whose singular values overflow.
var ErrNotFinite = errors.New("linalg: the matrix or its norm is not finite")

// SVD factors the m×n matrix a = U·diag(sigma)·vt, and leaves it as it is. There are
// k = min(m, n) singular values, which descend, and whose errors are a small
// multiple of ε·sigma[0]. U is never formed: c has m rows, and its first k become
// Uᵀ·c. The others become what U leaves out, in some orthonormal basis. The zero
// Block may stand for c.
//
// A matrix with far more rows than columns is best given to [Engine.Fold] first.
func (e Engine[T]) SVD(ctx context.Context, a, c kernel.Block[T]) (sigma []T, vt kernel.Block[T], err error) {
	m, n, k, width := a.Rows, a.Cols, min(a.Rows, a.Cols), e.Kernels.Panel()
	require(c.Cols == 0 || c.Rows == m)
	leftSize, rightSize := ints.CeilDiv(c.Cols, width)*width*m, ints.CeilDiv(n, width)*width*k
	scratch, release := borrow[T](e.paddedSize(a) + leftSize + rightSize + c.Cols*m)
	defer release()
	a, exponent, err := e.normalise(a, scratch)
	if err != nil {
		return nil, vt, err
	}
	scratch = scratch[e.paddedSize(a):]
	left := rotor[T]{x: panels[T]{scratch, width, c.Cols, m}}
	right := rotor[T]{x: panels[T]{scratch[leftSize:], width, n, k}}
	ct := kernel.NewBlock(c.Cols, m, scratch[leftSize+rightSize:])
	if c.Cols > 0 {
		e.Kernels.Transpose(ct, c)
	}

	b, taus, err := e.bidiagonalise(ctx, a, ct)
	if err != nil {
		return nil, vt, err
	}
	e.packAll(left.x, Rows(ct), 0, 0)
	if err := e.rightVectors(ctx, right.x, a, taus); err != nil {
		return nil, vt, err
	}
	if err := e.diagonalise(ctx, b, &left, &right); err != nil {
		return nil, vt, err
	}
	sigma, order, err := ranked[T](b.d, exponent)
	if err != nil {
		return nil, vt, err
	}

	vt = kernel.NewBlock(k, n, kernel.Aligned[T](k*n))
	for i, from := range order {
		right.x.unpack(vt.Row(i), from)
		if b.d[from] < 0 {
			e.Kernels.Scale(vt.Row(i), -1, vt.Row(i))
		}
	}
	for i := range c.Rows {
		from := i
		if i < k {
			from = order[i]
		}
		left.x.unpack(c.Row(i), from)
	}
	return sigma, vt, nil
}

// SingularValues is [Engine.SVD] without the vectors.
func (e Engine[T]) SingularValues(ctx context.Context, a kernel.Block[T]) ([]T, error) {
	scratch, release := borrow[T](e.paddedSize(a))
	defer release()
	a, exponent, err := e.normalise(a, scratch)
	if err != nil {
		return nil, err
	}
	b, _, err := e.bidiagonalise(ctx, a, kernel.Block[T]{})
	if err != nil {
		return nil, err
	}
	none := rotor[T]{x: panels[T]{width: e.Kernels.Panel()}}
	if err := e.diagonalise(ctx, b, &none, &none); err != nil {
		return nil, err
	}
	sigma, _, err := ranked[T](b.d, exponent)
	return sigma, err
}

// paddedSize is the scratch that normalise needs.
func (e Engine[T]) paddedSize(a kernel.Block[T]) int {
	return a.Rows * ints.CeilDiv(a.Cols, e.Kernels.Lanes()) * e.Kernels.Lanes()
}

// normalise returns a copy of a whose rows are padded with zeros to whole
// registers. It is divided by the power of two that brings its greatest
// magnitude just below 1.
func (e Engine[T]) normalise(a kernel.Block[T], scratch []T) (scaled kernel.Block[T], exponent int, err error) {
	padded := kernel.NewBlock(a.Rows, e.paddedSize(a)/a.Rows, scratch)
	for i := range a.Rows {
		row := padded.Row(i)
		clear(row[copy(row, a.Row(i)):])
	}
	top := largest(padded.Data)
	if math.IsNaN(top) || math.IsInf(top, 1) {
		return scaled, 0, ErrNotFinite
	}
	_, exponent = math.Frexp(top)
	e.ldexp(padded.Data, -exponent)
	return padded.Sub(0, 0, a.Rows, a.Cols), exponent, nil
}

// ranked returns the magnitudes of d·2^exponent in descending order, and their
// places in d.
func ranked[T kernel.Float](d []float64, exponent int) (sigma []T, order []int, err error) {
	sigma, order = make([]T, len(d)), make([]int, len(d))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(i, j int) int { return cmp.Compare(math.Abs(d[j]), math.Abs(d[i])) })
	for i, from := range order {
		sigma[i] = T(math.Ldexp(math.Abs(d[from]), exponent))
	}
	if math.IsInf(float64(sigma[0]), 1) {
		return nil, nil, ErrNotFinite
	}
	return sigma, order, nil
}

// unpack sets dst to the p-th value of every vector.
func (a panels[T]) unpack(dst []T, p int) {
	for j := 0; j < a.vectors; j += a.width {
		copy(dst[j:], a.piece(j, p, 1))
	}
}
