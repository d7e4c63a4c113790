package system

import (
	"math"
	"math/cmplx"

	"gonum.org/v1/gonum/dsp/fourier"
	"gonum.org/v1/gonum/mat"
)

// KuramotoSivashinsky returns rows samples of the periodic field
//
//	∂u/∂t = −u·∂u/∂x − ∂²u/∂x² − ∂⁴u/∂x⁴,  0 ≤ x < L,
//
// with a column for each of the evenly spaced [Points]. It is solved in Fourier
// space by fourth-order exponential time differencing (ETDRK4).
//
// By default the [Length] L is 100, there are 128 points, the field starts near
// 0 and the step is [KuramotoSivashinskyStep]. It drops 1000 samples, and
// standardizes the rest with one mean and deviation for all points. The
// transforms round differently on other processors, which then follow another
// orbit of the same attractor.
func KuramotoSivashinsky(rows int, opts ...Option) (*mat.Dense, error) {
	return generator{
		name: "kuramoto-sivashinsky",
		defaults: settings{
			length: 100, points: 128, jittered: true, step: KuramotoSivashinskyStep, discard: transient, scaler: pooled,
		},
		takes:  start | step | substeps | discard | length | points,
		remedy: "use a smaller step, more substeps or more points",
		begin:  beginField,
	}.sample(rows, opts)
}

// A mode has the coefficients of one step h for the wavenumber k, which by
// itself grows at the rate k² − k⁴.
type mode struct {
	half, whole        complex128 // its growth over h/2 and h
	probe              complex128 // the weight of the nonlinear term over h/2
	first, inner, last complex128 // those of the four stages over h
}

// newMode averages each weight over a circle round z, since at z itself the
// formulas cancel to nothing when z is small.
func newMode(k, h float64) mode {
	const nodes = 32 // on the upper half; the lower has their conjugates
	z := h * (k*k - k*k*k*k)
	mean := func(f func(z, e complex128) complex128) complex128 {
		var sum float64
		for i := range nodes {
			at := complex(z, 0) + cmplx.Rect(1, math.Pi*(float64(i)+0.5)/nodes)
			sum += real(f(at, cmplx.Exp(at)))
		}
		return complex(h*sum/nodes, 0)
	}
	return mode{
		half:  complex(math.Exp(z/2), 0),
		whole: complex(math.Exp(z), 0),
		probe: mean(func(z, _ complex128) complex128 { return (cmplx.Exp(z/2) - 1) / z }),
		first: mean(func(z, e complex128) complex128 { return (e*(4-3*z+z*z) - 4 - z) / (z * z * z) }),
		inner: mean(func(z, e complex128) complex128 { return 2 * (e*(z-2) + 2 + z) / (z * z * z) }),
		last:  mean(func(z, e complex128) complex128 { return (e*(4-z) - 4 - 3*z - z*z) / (z * z * z) }),
	}
}

// beginField keeps only the modes k ≥ 0. With both signs, rounding would seed an
// imaginary field, which nothing damps.
func beginField(s *settings, u []float64) func() {
	n := len(u)
	fft, modes := fourier.NewFFT(n), make([]mode, n/2+1)
	spectrum := func() []complex128 { return make([]complex128, len(modes)) }
	slope := spectrum() // turns the transform of u² into that of −u·∂u/∂x
	for j := range modes {
		k := 2 * math.Pi * float64(j) / s.length
		if modes[j] = newMode(k, s.substep()); 2*j != n { // The shortest wave has no slope at any point.
			slope[j] = complex(0, -k/2)
		}
	}
	invert := func(dst []float64, v []complex128) []float64 {
		for i, x := range fft.Sequence(dst, v) {
			dst[i] = x / float64(n)
		}
		return dst
	}
	work := make([]float64, n)
	advect := func(dst []complex128, field []float64) {
		for i, x := range field {
			work[i] = x * x
		}
		for j, c := range fft.Coefficients(dst, work) {
			dst[j] = slope[j] * c
		}
	}
	v, a, b := fft.Coefficients(nil, u), spectrum(), spectrum()
	nv, na, nb, nc := spectrum(), spectrum(), spectrum(), spectrum()
	return func() {
		advect(nv, u)
		for j, m := range modes {
			a[j] = m.half*v[j] + m.probe*nv[j]
		}
		advect(na, invert(work, a))
		for j, m := range modes {
			b[j] = m.half*v[j] + m.probe*na[j]
		}
		advect(nb, invert(work, b))
		for j, m := range modes {
			a[j] = m.half*a[j] + m.probe*(2*nb[j]-nv[j])
		}
		advect(nc, invert(work, a))
		for j, m := range modes {
			v[j] = m.whole*v[j] + m.first*nv[j] + m.inner*(na[j]+nb[j]) + m.last*nc[j]
		}
		invert(u, v)
	}
}
