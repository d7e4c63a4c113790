package linalg

import (
	"math"

	"github.com/echodag/echodag/internal/kernel"
)

// bundle is the most reflections that are applied in one product.
const bundle = kernel.Grain

// householder finds H = I − τ·(1, v)·(1, v)ᵀ with H·(α, x) = (β, 0), and
// overwrites x with v. If x is zero, H is the identity.
func (e Engine[T]) householder(alpha T, x []T) (beta, tau T) {
	squares, exponent := float64(e.Kernels.Dot(x, x)), 0
	a := float64(alpha)
	if eps := epsilon[T](); !(squares > eps*eps*eps*eps && (squares+a*a)*eps*eps*eps*eps < 1) { // or NaN
		largest := largest(x)
		if largest == 0 {
			return alpha, 0
		}
		_, exponent = math.Frexp(max(largest, math.Abs(a)))
		e.ldexp(x, -exponent)
		squares, a = float64(e.Kernels.Dot(x, x)), math.Ldexp(a, -exponent)
	}
	b := -math.Copysign(math.Sqrt(a*a+squares), a)
	e.Kernels.Scale(x, T(1/(a-b)), x)
	return T(math.Ldexp(b, exponent)), T((b - a) / b)
}

// largest returns the greatest magnitude in x, or NaN if x has one.
func largest[T kernel.Float](x []T) float64 {
	var bits uint64 // magnitudes are ordered as their bits are, with NaN last
	for _, v := range x {
		bits = max(bits, math.Float64bits(float64(v))&^(1<<63))
	}
	return math.Float64frombits(bits)
}

// ldexp multiplies x by 2ⁿ, which T itself may be unable to hold.
func (e Engine[T]) ldexp(x []T, n int) {
	e.Kernels.Scale(x, T(math.Ldexp(1, n/2)), x)
	e.Kernels.Scale(x, T(math.Ldexp(1, n-n/2)), x)
}

// reflections is a product of count reflections in the compact WY form,
// I − V·F·Vᵀ. The one that was added last is the leftmost.
type reflections[T kernel.Float] struct {
	count int
	v, vt kernel.Block[T] // V, and its transpose
	f     kernel.Block[T] // lower triangular
}

// reflectionsSize is the scratch that reflections of the given length take.
func reflectionsSize(length int) int { return bundle * (2*length + bundle) }

func newReflections[T kernel.Float](length int, scratch []T) reflections[T] {
	f := kernel.NewBlock(bundle, bundle, scratch)
	clear(f.Data)
	v := kernel.NewBlock(length, bundle, scratch[len(f.Data):])
	return reflections[T]{0, v, kernel.NewBlock(bundle, length, scratch[len(f.Data)+len(v.Data):]), f}
}

// workSize is the scratch that extend and reflect need.
const workSize = 2 * bundle * kernel.Grain

// extend adds at most a panel of reflections to h. The caller has put their
// vectors in the next rows of h.vt.
func (e Engine[T]) extend(h *reflections[T], taus, panel, work []T) {
	first, k, length := h.count, len(taus), h.v.Rows
	h.count += k
	fresh := h.vt.Sub(first, 0, k, length)
	e.Kernels.PackTransposed(panel, fresh)
	e.Kernels.Transpose(h.v.Sub(0, first, length, k), fresh)
	products := kernel.NewBlock(h.count, e.Kernels.Panel(), work)
	clear(products.Data)
	e.project(products, h, panel)
	for j, tau := range taus {
		row := h.f.Row(first + j)
		for i := range first + j {
			e.Kernels.Mix(row, -tau*products.Row(i)[j], h.f.Row(i), 1, row)
		}
		row[first+j] = tau
	}
}

// project adds Vᵀ·panel to w.
func (e Engine[T]) project(w kernel.Block[T], h *reflections[T], panel []T) {
	length := h.v.Rows
	for p, k := 0, even(length, depth); p < length; p += k {
		e.Kernels.AddProduct(w, 1, h.vt.Sub(0, p, h.count, min(k, length-p)), panel[p*w.Cols:])
	}
}

// reflect applies h to a panel. If there is a head, it stands above the panel,
// and an identity matrix stands above V.
func (e Engine[T]) reflect(h *reflections[T], head kernel.Block[T], panel, work []T) {
	k, width := h.count, e.Kernels.Panel()
	w, fw := kernel.NewBlock(k, width, work), kernel.NewBlock(k, width, work[k*width:])
	clear(work[:2*k*width])
	if head.Rows > 0 {
		e.Kernels.Pack(w.Data, head, nil, nil)
	}
	e.project(w, h, panel)
	e.Kernels.AddProduct(fw, 1, h.f.Sub(0, 0, k, k), w.Data)
	for i := range head.Rows {
		e.Kernels.Mix(head.Row(i), -1, fw.Row(i)[:head.Cols], 1, head.Row(i))
	}
	e.Kernels.AddProduct(kernel.NewBlock(h.v.Rows, width, panel), -1, h.v.Sub(0, 0, h.v.Rows, k), fw.Data)
}
