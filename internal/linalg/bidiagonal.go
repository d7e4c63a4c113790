package linalg

import (
	"context"
	"math"

	"github.com/echodag/echodag/internal/kernel"
)

// A bidiagonal matrix has d on its diagonal and e beside it.
type bidiagonal struct{ d, e []float64 }

// bidiagonalise factors a = Q·B·Pᵀ by reflections from the right and the left in
// turn, so that B has e below its diagonal. The greatest magnitude in a must be
// near 1. The reflections of P are left in taus and to the right of the
// diagonal of a. Each row of ct is multiplied by Q.
//
// A step makes one pass over what is left of a. A row takes the left reflection
// of the step before and the right one of this step. Its first value is then
// its part of the next left reflection, so it joins the sum that this needs.
func (e Engine[T]) bidiagonalise(ctx context.Context, a, ct kernel.Block[T]) (b bidiagonal, taus []T, err error) {
	const most = 8 // shares of a pass
	m, n, k := a.Rows, a.Cols, min(a.Rows, a.Cols)
	b, taus = bidiagonal{make([]float64, k), make([]float64, min(k, m-1))}, make([]T, k)
	stride := pieces(n, bundle) * bundle
	scratch, release := borrow[T]((most+2)*stride + m)
	defer release()
	clear(scratch)
	vectors := kernel.Block[T]{Data: scratch, Rows: most + 2, Cols: n, Stride: stride}
	// The left reflection that is due subtracts u·wᵀ.
	u, w, v, sums := scratch[(most+2)*stride:], vectors.Row(0), vectors.Row(1), vectors.Sub(2, 0, most, n)

	var j, share int
	pass := func(_, task int) {
		w, v, sum := w[j:], v[j:], sums.Row(task)[j:]
		clear(sum)
		for i := j + 1 + task*share; i < min(m, j+1+(task+1)*share); i++ {
			row := a.Row(i)[j:]
			e.Kernels.Mix(row, -u[i], w, 1, row)
			e.Kernels.Mix(row, -taus[j]*e.Kernels.Dot(row, v), v, 1, row)
			if u[i] = row[0]; i > j+1 {
				e.Kernels.Mix(sum, u[i], row, 1, sum)
			}
		}
	}
	for j = range k {
		if err := ctx.Err(); err != nil {
			return b, nil, err
		}
		row := a.Row(j)[j:]
		e.Kernels.Mix(row, -u[j], w[j:], 1, row)
		b.d[j], taus[j] = e.roughHouseholder(row)
		if j == m-1 {
			break
		}
		copy(v[j:], row)
		shares := min(most, pieces((m-j-1)*(n-j), 1<<15))
		share = pieces(m-j-1, shares)
		e.Team.Each(shares, pass)

		left, first := u[j+1:], u[j+1]
		var tau T
		b.e[j], tau = e.roughHouseholder(left)
		e.Kernels.Scale(w[j:], tau, a.Row(j + 1)[j:])
		if tau == 0 {
			continue
		}
		for task := range shares {
			e.Kernels.Mix(w[j:], tau/(first-T(b.e[j])), sums.Row(task)[j:], 1, w[j:])
		}
		for i := range ct.Rows {
			x := ct.Row(i)[j+1:]
			e.Kernels.Mix(x, -tau*e.Kernels.Dot(left, x), left, 1, x)
		}
	}
	return b, taus, nil
}

// roughHouseholder overwrites x with the whole vector of the reflection that
// leaves only its first value. It takes what is negligible beside 1 for zero,
// which keeps the rounding errors of a singular matrix from becoming subnormal.
func (e Engine[T]) roughHouseholder(x []T) (beta float64, tau T) {
	first, rest := x[0], x[1:]
	if math.Sqrt(float64(e.Kernels.Dot(rest, rest))) > negligible[T]() {
		first, tau = e.householder(first, rest)
	}
	x[0] = 1
	return float64(first), tau
}

// negligible is far below the rounding errors of a matrix whose norm is near 1.
func negligible[T kernel.Float]() float64 { return epsilon[T]() / 1024 }

// rightVectors sets vt to the first rows of Pᵀ, for a and taus from
// bidiagonalise.
func (e Engine[T]) rightVectors(ctx context.Context, vt panels[T], a kernel.Block[T], taus []T) error {
	k, n, width := len(taus), a.Cols, vt.width
	data, size := pieces(k, width)*width*n, reflectionsSize(n)
	scratch, release := borrow[T](data + size + e.Team.Size()*workSize + width*n)
	defer release()
	work := func(part int) []T { return scratch[data+size+part*workSize:] }
	p := panels[T]{scratch[:data], width, k, n}
	clear(p.data)
	for i := range k {
		p.piece(i-i%width, i, 1)[i%width] = 1
	}
	// Applied last to first, a reflection meets only the columns after its own.
	for j := (k - 1) / bundle * bundle; j >= 0; j -= bundle {
		if err := ctx.Err(); err != nil {
			return err
		}
		h := newReflections(n-j, scratch[data:])
		for end := min(j+bundle, k); end > j; end -= width {
			reversed := make([]T, min(width, end-j))
			for l := range reversed {
				i, row := end-1-l, h.vt.Row(h.count+l)
				clear(row[:i-j])
				copy(row[i-j:], a.Row(i)[i:])
				reversed[l] = taus[i]
			}
			e.extend(&h, reversed, work(e.Team.Size()), work(0))
		}
		e.Team.Each(pieces(k-j, width), func(part, task int) {
			e.reflect(&h, kernel.Block[T]{}, p.piece(j+task*width, j, n-j), work(part))
		})
	}
	e.Team.Each(pieces(n, width), func(_, task int) {
		j := task * width
		to := kernel.NewBlock(k, width, vt.piece(j, 0, k))
		clear(to.Data)
		for i := 0; i < k; i += width {
			rows, cols := min(width, k-i), min(width, n-j)
			e.Kernels.Transpose(to.Sub(i, 0, rows, cols), kernel.NewBlock(cols, width, p.piece(i, j, cols)).Sub(0, 0, cols, rows))
		}
	})
	return nil
}
