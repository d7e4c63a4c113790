package spectral

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/echodag/echodag/backend"
)

// balance overwrites a strongly connected block A with D⁻¹AD/2^exponent, whose
// largest entry is near 1. D is diagonal, holds powers of two and roughly
// minimises the Frobenius norm. It reports whether it found such a D.
//
// Without this, a long path of uneven weights makes the eigenvalues so sensitive
// that any solver converges to wrong ones. LAPACK's balancing treats one unit at
// a time and does not see that, so this is Newton's method on all of log D.
func balance(a *backend.Matrix) (exponent int, ok bool) {
	b := balancer{laplacian: newLaplacian(a), d: make([]float64, a.Rows)}

	// Most blocks are balanced already, and finding that out needs no logarithms.
	top := max(floats.Max(a.Values), -floats.Min(a.Values))
	for k, v := range a.Values {
		b.w.Values[k] = (v / top) * (v / top)
	}
	exponent = math.Ilogb(top)
	f := floats.Sum(b.w.Values)
	balanced := b.newtonStep(f).negligible(f)
	if scale := math.Ldexp(1, -exponent); balanced && !math.IsInf(scale, 0) {
		floats.Scale(scale, a.Values)
		return exponent, true
	}
	if !balanced {
		if !b.solve(a.Values) {
			return 0, false
		}
		exponent = int(b.largest(b.d))
	}
	for k, e := range a.Entries() {
		a.Values[k] = math.Ldexp(e.Value, int(b.d[e.Col]-b.d[e.Row])-exponent)
	}
	return exponent, true
}

// A balancer minimises f(d) = Σ exp(t·(logs[i][j] + d[j] − d[i])). The terms of f
// are the weights of the Laplacian that is its Hessian.
type balancer struct {
	*laplacian
	logs []float64 // log₂|A|
	d    []float64 // log₂ D
}

// solve sets d to the whole numbers that balance values, and reports whether it
// found them.
func (b *balancer) solve(values []float64) bool {
	b.logs = make([]float64, len(values))
	for k, v := range values {
		b.logs[k] = math.Log2(math.Abs(v))
	}
	// A Newton step shrinks a weight by a factor of about e, so entries of wildly
	// different sizes go through lower powers than the square first.
	spread := floats.Max(b.logs) - floats.Sum(b.logs)/float64(len(values))
	for halvings := max(0, math.Ilogb(spread/8+0.5)); halvings >= 0; halvings-- {
		if !b.minimize(math.Ldexp(2*math.Ln2, -halvings)) {
			return false
		}
	}
	for i, d := range b.d {
		b.d[i] = math.Round(d)
	}
	return true
}

// minimize improves d until the next step would do little, and reports whether it
// got there.
func (b *balancer) minimize(t float64) bool {
	const maxSteps = 500
	trial := make([]float64, len(b.d))
	for range maxSteps {
		top := b.largest(b.d)
		f := b.weigh(b.d, t, top)
		s := b.newtonStep(f)
		if !s.solved || s.negligible(f) {
			return s.solved
		}
		for length := 1.0; ; length /= 2 {
			floats.AddScaledTo(trial, b.d, length/t, s.move)
			if b.weigh(trial, t, top) <= f-length*s.gain/10 {
				break
			}
			if length < 0x1p-40 {
				return false
			}
		}
		copy(b.d, trial)
	}
	return false
}

// negligible reports whether the step neither lowers f by much nor changes the
// ratio of any two entries of D by more than e³.
func (s step) negligible(f float64) bool {
	return s.solved && s.gain < f/10 && floats.Max(s.move)-floats.Min(s.move) < 6
}

// largest returns log₂ of the largest entry of D⁻¹AD.
func (b *balancer) largest(d []float64) float64 {
	top := math.Inf(-1)
	for k, e := range b.w.Entries() {
		if l := b.logs[k] + d[e.Col] - d[e.Row]; l > top {
			top = l
		}
	}
	return top
}

// weigh sets the weights to the terms of f(d)/exp(t·top) and returns their sum.
func (b *balancer) weigh(d []float64, t, top float64) float64 {
	for k, e := range b.w.Entries() {
		b.w.Values[k] = math.Exp(t * (b.logs[k] + d[e.Col] - d[e.Row] - top))
	}
	return floats.Sum(b.w.Values)
}
