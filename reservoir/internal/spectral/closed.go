package spectral

import (
	"math"
	"math/cmplx"

	"gonum.org/v1/gonum/floats"

	"github.com/echodag/echodag/backend"
)

// cycleRadius returns |Πw|^(1/n), the radius of a cycle with n weights w.
func cycleRadius(weights []float64) float64 {
	// The product is fraction·2^exponent, which cannot overflow.
	fraction, exponent := 1.0, 0
	for _, w := range weights {
		f, e := math.Frexp(math.Abs(w))
		f, carry := math.Frexp(f * fraction)
		fraction, exponent = f, exponent+e+carry
	}
	n := len(weights)
	root := math.Exp2(float64(exponent%n)/float64(n)) * math.Pow(fraction, 1/float64(n))
	return math.Ldexp(root, exponent/n)
}

// circulantRadius reports whether every row of a is the one above moved right by
// one place. If so, the eigenvalues are Σ_j a[0][j]·exp(2πi·jk/n) for k < n.
func circulantRadius(a *backend.Matrix) (radius float64, ok bool) {
	n := a.Rows
	columns, values := row(a, 0)
	if len(a.Values) != n*len(values) {
		return 0, false
	}
	for _, e := range a.Entries() {
		if e.Value != a.At(0, (e.Col-e.Row+n)%n) {
			return 0, false
		}
	}
	roots := make([]complex128, n)
	for k := range roots {
		roots[k] = cmplx.Rect(1, 2*math.Pi*float64(k)/float64(n))
	}
	scale := floats.Norm(values, math.Inf(1))
	for k := range n/2 + 1 { // the others are their conjugates
		var sum complex128
		for l, j := range columns {
			sum += complex(values[l]/scale, 0) * roots[int64(j)*int64(k)%int64(n)]
		}
		radius = max(radius, cmplx.Abs(sum))
	}
	return radius * scale, true
}

// orthogonalRadius reports whether all singular values of a lie within tol of
// one number. The moduli of the eigenvalues then do too.
func orthogonalRadius(a *backend.Matrix, tol float64) (radius float64, ok bool) {
	_, first := row(a, 0)
	radius = floats.Norm(first, 2)
	for i := range a.Rows {
		if _, values := row(a, i); !(math.Abs(floats.Norm(values, 2)/radius-1) <= tol) {
			return 0, false
		}
	}
	q := *a
	q.Values = make([]float64, len(a.Values))
	for k, v := range a.Values {
		q.Values[k] = v / radius
	}
	// Twenty steps of power iteration on QᵀQ − I ≈ 2(Σ − I) find its norm within a
	// factor of 2 or so.
	forward, back := pack(&q), pack(q.Transposed())
	x, y, z := start(a.Rows), make([]float64, a.Rows), make([]float64, a.Rows)
	for range 20 {
		forward.MulVec(y, x)
		back.MulVec(z, y)
		floats.Sub(x, z)
		if normalize(x) > tol/2 {
			return 0, false
		}
	}
	return radius, true
}
