package spectral

import (
	"math"
	"math/cmplx"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/backend"
)

// risk bounds the share of start vectors that could hide an eigenvalue just beyond
// the tolerance. For one further out the share falls in proportion.
const risk = 1e-4

// arnoldiRadius returns the radius of a balanced block by Arnoldi's method on Aᵖ.
// The power spreads a crowded rim, so a few dozen vectors do without restarts,
// which are what loses the leading eigenvalue. If they do not suffice p grows,
// until the QR algorithm would be cheaper or a larger p cannot help.
func arnoldiRadius(a *backend.Matrix, tol float64) (radius float64, ok bool) {
	c := newProduct(cyclicFactors(a)...)
	n, d := float64(a.Rows), len(c.factors)
	for p := d * max(1, max(12, int(math.Sqrt(n)/2))/d); ; p *= 4 {
		cost, steps := float64(p/d)*(float64(len(a.Values))+2*n), 96
		if a.Rows <= exactUnits {
			// A nearly periodic block has hundreds of near ties, each needing a vector.
			// It gets as many as cost no more to check than to compute.
			steps = min(max(steps, int(math.Sqrt(cost/32))), 512)
		}
		if radius, ok = newArnoldi(c, p, min(steps, c.rows[0])).radius(tol); ok {
			return radius, true
		}
		if float64(p)*tol > 20 || a.Rows <= exactUnits && cost*float64(steps) > 2*n*n*n {
			return 0, false
		}
	}
}

// An arnoldi builds an orthonormal basis V of a Krylov space of B = Aᵖ/exp(growth),
// and the Hessenberg matrix H = VᵀBV.
type arnoldi struct {
	a      *product
	p      int
	growth float64
	basis  [][]float64
	h      *mat.Dense
}

func newArnoldi(a *product, p, steps int) *arnoldi {
	// The first vector is Bx for a random unit x, which sets the scale of B.
	x := start(a.rows[0])
	growth := a.power(x, p)
	return &arnoldi{a: a, p: p, growth: growth, basis: [][]float64{x}, h: mat.NewDense(steps+1, steps, nil)}
}

// radius takes steps until the leading Ritz value gives the radius of A.
func (k *arnoldi) radius(tol float64) (radius float64, ok bool) {
	if math.IsInf(k.growth, -1) {
		return 0, true // Aᵖ = 0
	}
	slack := float64(k.p) * math.Log1p(tol)
	_, steps := k.h.Dims()
	for m, due := 1, 4; m <= steps; m++ {
		rest, ok := k.step()
		if !ok {
			break
		}
		if rest < 1e-8 || m == min(due, steps) {
			due = m + max(4, m/6) // a check costs m³
			if theta, ok := k.converged(slack); ok {
				return math.Exp((math.Log(theta) + k.growth) / float64(k.p)), true
			}
		}
	}
	return 0, false
}

// step multiplies the last vector by B, adds the part outside the basis to it and
// returns that part's share. It fails if H would leave the range of a float64.
func (k *arnoldi) step() (rest float64, ok bool) {
	j := len(k.basis) - 1
	w := slices.Clone(k.basis[j])
	gain := k.a.power(w, k.p) - k.growth
	if math.Abs(gain) > 300 && !math.IsInf(gain, -1) {
		return 0, false
	}
	length := math.Exp(gain)
	for range 2 { // one pass loses orthogonality
		for i, v := range k.basis {
			c := floats.Dot(v, w)
			floats.AddScaled(w, -c, v)
			k.h.Set(i, j, k.h.At(i, j)+c*length)
		}
	}
	rest = normalize(w)
	k.h.Set(j+1, j, rest*length)
	k.basis = append(k.basis, w)
	return rest, true
}

// converged returns the modulus of the leading Ritz value, and reports whether it
// is within a factor of exp(slack) of the radius of B.
func (k *arnoldi) converged(slack float64) (theta float64, ok bool) {
	m := len(k.basis) - 1
	h := k.h.Slice(0, m, 0, m)
	var eigen mat.Eigen
	if !eigen.Factorize(h, mat.EigenNone) {
		return 0, false
	}
	ritz := eigen.Values(nil)
	theta = cmplx.Abs(ritz[leading(ritz)])
	if !k.encloses(ritz, theta*math.Exp(slack)) || !eigen.Factorize(h, mat.EigenRight) {
		return 0, false
	}
	// Nothing lies further out. A small residual shows that something lies this far.
	var vectors mat.CDense
	eigen.VectorsTo(&vectors)
	residual := k.h.At(m, m-1) * cmplx.Abs(vectors.At(m-1, leading(eigen.Values(nil))))
	return theta, residual <= theta*slack/10
}

// encloses reports whether all eigenvalues of B lie inside a circle of radius r
// around the Ritz values θ. A residual cannot tell: the second largest
// eigenvalue has a small one too.
//
// With q(z) = Π(z − θ), ‖q(B)Bx‖ is the product of H's subdiagonal. So an eigenvalue
// μ with a unit left eigenvector u has |μ·q(μ)|·|uᴴx| ≤ ΠH[j+1][j], and for a
// random x, |uᴴx| > risk/√n. Outside the circle |z·q(z)| is least on the circle,
// close to a Ritz value. Nothing here needs B to be normal.
func (k *arnoldi) encloses(ritz []complex128, r float64) bool {
	bound := math.Log(math.Sqrt(float64(len(k.basis[0]))) / risk)
	for j := range ritz {
		bound += math.Log(k.h.At(j+1, j))
	}
	for _, near := range ritz {
		z, size := cmplx.Rect(r, cmplx.Phase(near)), math.Log(r)
		for _, theta := range ritz {
			size += math.Log(cmplx.Abs(z - theta))
		}
		if !(size >= bound) {
			return false
		}
	}
	return true
}
