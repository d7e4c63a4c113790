package linalg

import (
	"context"
	"math"

	"github.com/echodag/echodag/internal/ints"
	"github.com/echodag/echodag/internal/kernel"
)

// A bidiagonal matrix has d on its diagonal and e beside it.
type bidiagonal struct{ d, e []float64 }

// bidiagonalise factors a = Q·B·Pᵀ by reflections from the right and the left in
// turn, so that B has e below its diagonal. The matrix comes from normalise. The
// reflections of P are left in taus and in the rows of a. Each row of
// ct is multiplied by Q.
//
// A step makes one pass over what is left of a. A row takes the left reflection
// of the step before and the right one of this step. Its first value is then
// its part of the next left reflection, so it joins the sum that this needs.
func (e Engine[T]) bidiagonalise(ctx context.Context, a, ct kernel.Block[T]) (b bidiagonal, taus []T, err error) {
	const (
		shares = 8       // the most tasks of a pass
		load   = 1 << 16 // the values that are worth another task
	)
	m, k := a.Rows, min(a.Rows, a.Cols)
	b, taus = bidiagonal{make([]float64, k), make([]float64, min(k, m-1))}, make([]T, k)
	a.Cols = a.Stride // passes run over whole registers, where w and v are padded with zeros
	scratch, release := borrow[T]((shares+1)*a.Cols + m)
	defer release()
	clear(scratch)
	// The left reflection that is due subtracts u·wᵀ.
	sums := kernel.NewBlock(shares, a.Cols, scratch)
	w, u := scratch[len(sums.Data):][:a.Cols], scratch[len(sums.Data)+a.Cols:]

	var j, from, tasks int
	pass := func(_, task int) {
		lo, hi := j+1+(m-j-1)*task/tasks, j+1+(m-j-1)*(task+1)/tasks
		sum := sums.Row(task)[from:]
		clear(sum)
		e.Kernels.Eliminate(a.Sub(lo, from, hi-lo, len(sum)), u[lo:hi], w[from:], a.Row(j)[from:], sum, j-from, taus[j])
	}
	for j = range k {
		if err := ctx.Err(); err != nil {
			return b, nil, err
		}
		v := a.Row(j)
		from = j - j%e.Kernels.Lanes()
		e.Kernels.Mix(v[from:], -u[j], w[from:], 1, v[from:])
		clear(v[:j])
		clear(w[from:j])
		b.d[j], taus[j] = e.roughHouseholder(v[j:])
		if j == m-1 {
			break
		}
		tasks = min(shares, m-j-1, ints.CeilDiv((m-j-1)*(a.Cols-j), load))
		e.Team.Each(tasks, pass)

		left, first := u[j+1:], u[j+1]
		var tau T
		if b.e[j], tau = e.roughHouseholder(left); tau == 0 {
			clear(w)
			continue
		}
		// The vector of the reflection is (column − β·e₁)/(first − β).
		beta := T(b.e[j])
		factor := tau / (first - beta)
		e.Kernels.Scale(w[from:], -beta*factor, a.Row(j + 1)[from:])
		for task := range tasks {
			e.Kernels.Mix(w[from:], factor, sums.Row(task)[from:], 1, w[from:])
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
	data, size := ints.CeilDiv(k, width)*width*n, reflectionsSize(n)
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
				copy(h.vt.Row(h.count+l), a.Row(end - 1 - l)[j:])
				reversed[l] = taus[end-1-l]
			}
			e.extend(&h, reversed, work(e.Team.Size()), work(0))
		}
		e.Team.Each(ints.CeilDiv(k-j, width), func(part, task int) {
			e.reflect(&h, kernel.Block[T]{}, p.piece(j+task*width, j, n-j), work(part))
		})
	}
	e.Team.Each(ints.CeilDiv(n, width), func(_, task int) {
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
