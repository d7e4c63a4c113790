package spectral

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/echodag/echodag/backend"
)

// A laplacian is the matrix L with xᵀLx = Σ w[i][j]·(x[i] − x[j])² + ridge·xᵀx.
type laplacian struct {
	tree
	w     *backend.Matrix
	ridge float64 // keeps rounding errors from moving parts that are barely linked

	// The preconditioner is L without the off-diagonal entries that are not in the
	// tree, which is nearly L for a chain and nearly its diagonal for a random
	// graph. Unit j is eliminated with pivot[j] and adds share[j] to its parent.
	pivot, share []float64

	visits float64 // links that newtonStep may still visit, over all its calls
}

// newLaplacian returns a Laplacian on the links of a, with zero weights.
func newLaplacian(a *backend.Matrix) *laplacian {
	w := *a
	w.Values = make([]float64, len(a.Values))
	return &laplacian{
		tree: newTree(a), w: &w,
		pivot: make([]float64, a.Rows), share: make([]float64, a.Rows),
		visits: 1e10,
	}
}

// A step is the solution x of Lx = r, r being the row sums of w less its column
// sums.
type step struct {
	move   []float64 // x
	gain   float64   // rᵀx
	solved bool
}

// newtonStep finds the step by conjugate gradients. total is the sum of w.
func (l *laplacian) newtonStep(total float64) step {
	n := l.w.Rows
	l.ridge = 1e-13 * total / float64(n)
	r := l.factorize()
	x, z, lp := make([]float64, n), make([]float64, n), make([]float64, n)
	l.precondition(z, r)
	p, rz := slices.Clone(z), floats.Dot(r, z)
	var gain float64
	for goal := 1e-4*rz + 1e-18*total; rz > goal; {
		if l.visits -= float64(len(l.w.Values)); l.visits < 0 {
			return step{}
		}
		l.mulVec(lp, p)
		length := rz / floats.Dot(p, lp)
		gain += length * rz
		floats.AddScaled(x, length, p)
		floats.AddScaled(r, -length, lp)
		l.precondition(z, r)
		next := floats.Dot(r, z)
		floats.AddScaledTo(p, z, next/rz, p)
		rz = next
	}
	return step{x, gain, true}
}

// factorize prepares the preconditioner, and returns the row sums of w less its
// column sums.
func (l *laplacian) factorize() []float64 {
	excess := make([]float64, l.w.Rows)
	clear(l.share)
	for i := range l.pivot {
		l.pivot[i] = l.ridge
	}
	// The pivots leave out the link to the parent at first, so that forming them
	// needs no subtraction.
	for i, up := range l.parent {
		var all, others float64
		columns, weights := row(l.w, i)
		for k, w := range weights {
			j := int(columns[k])
			switch {
			case i == j:
				continue
			case j != 0 && l.parent[j] == i:
				l.share[j] += w
			case i != 0 && up == j:
				l.share[i] += w
			default:
				others += w
				l.pivot[j] += w
			}
			all += w
			excess[j] -= w
		}
		l.pivot[i] += others
		excess[i] += all
	}
	for _, j := range slices.Backward(l.order[1:]) {
		rest := l.pivot[j]
		l.pivot[j] += l.share[j]
		l.share[j] /= l.pivot[j]
		l.pivot[l.parent[j]] += l.share[j] * rest
	}
	return excess
}

// precondition solves the preconditioner's system for r.
func (l *laplacian) precondition(dst, r []float64) {
	copy(dst, r)
	for _, j := range slices.Backward(l.order[1:]) {
		dst[l.parent[j]] += l.share[j] * dst[j]
	}
	for _, j := range l.order {
		dst[j] = dst[j]/l.pivot[j] + l.share[j]*dst[l.parent[j]]
	}
}

// mulVec sets dst = Lx. Taking differences first keeps the large, nearly constant
// x of a long chain from cancelling.
func (l *laplacian) mulVec(dst, x []float64) {
	floats.ScaleTo(dst, l.ridge, x)
	for i, xi := range x {
		var sum float64
		columns, weights := row(l.w, i)
		for k, j := range columns {
			flow := weights[k] * (xi - x[j])
			sum += flow
			dst[j] -= flow
		}
		dst[i] += sum
	}
}
