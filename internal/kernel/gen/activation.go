package main

import (
	"math"
	"slices"

	"github.com/mmcloughlin/avo/operand"
)

// Both activations rest on one rational function and one division. Lambert's
// continued fraction gives tanh r = r + u/q, with u = r³·P(r²) and q = Q(r²).
// Then exp 2r = (q + w)/(q − w), with w = r·q + u.

const (
	tanhThreshold = 0.6875
	tanhSaturated = 20 // tanh rounds to 1
)

// formats describes the precisions, by the bytes in a value.
var formats = map[int]struct {
	fraction int // bits

	// bias is a number whose last place is worth 1, and whose last bits are
	// the exponent field of 1.
	bias float64

	// terms of the fraction give an error below 0.3 ulp up to the threshold.
	terms int
}{8: {52, 0x1.8p52 + 1023, 8}, 4: {23, 0x1.8p23 + 127, 5}}

func (t *target) activations() {
	size := 2
	if t.wide {
		size = 3
	}
	t.unary("tanh", size, t.tanh)
	t.unary("sigmoid", size, t.sigmoid)
}

// tanh takes the fraction itself for a = |x| up to the threshold. Beyond it,
// a = n·ln2/2 + r and tanh a = 1 − 2/(2ⁿ·exp 2r + 1). Either way the result is
// an exact number plus a smaller correction, whose rounding counts for little.
func (t *target) tanh(x func() group) group {
	a := t.clampedAbs(x(), tanhSaturated)
	reducible := t.where(t.less(all(t.constant(tanhThreshold)), a), a, all(t.zero()))
	biased, n := t.round(reducible, 2/math.Ln2)
	r := t.update(t.fnmadd231, n, all(t.constant(math.Ln2/2)), a)
	u, q := t.fraction(r)
	plus, minus := t.exponential(r, u, q)
	plus = t.update(t.fmadd213, minus, t.power(biased), plus)
	large := t.less(all(t.constant(formats[t.size].bias)), biased)
	below := t.where(large, plus, q)
	above := t.where(large, t.binary(t.mul, minus, all(t.constant(-2))), u)
	correction := t.binary(t.div, above, below)
	y := t.binary(t.add, t.where(large, all(t.constant(1)), r), correction)
	return t.binary(t.or, y, t.binary(t.and, x(), all(t.bits(t.signBit()))))
}

// sigmoid is 1/(1+e) for x ≥ 0 and e/(1+e) otherwise, with e = exp(−|x|) =
// 2ⁿ·exp 2r, which cannot overflow.
func (t *target) sigmoid(x func() group) group {
	// At the clamp, the exponent field of 2ⁿ is zero, and so is e.
	a := t.clampedAbs(x(), choose[float64](t, 1023, 127)*math.Ln2)
	r := t.binary(t.mul, a, all(t.constant(-0.5)))
	biased, n := t.round(a, -1/math.Ln2)
	const high = 0x1.62e4p-2 // the bits of ln2/2 whose product with n is exact
	r = t.update(t.fnmadd231, n, all(t.constant(high)), r)
	r = t.update(t.fnmadd231, n, all(t.constant(math.Ln2/2-high)), r)
	u, q := t.fraction(r)
	plus, minus := t.exponential(r, u, q)
	plus = t.binary(t.mul, plus, t.power(biased))
	above := t.where(t.less(x(), all(t.zero())), plus, minus)
	return t.binary(t.div, above, t.binary(t.add, plus, minus))
}

func (t *target) signBit() uint64 { return 1 << (8*t.size - 1) }

// clampedAbs returns min(|x|, limit), passing NaN on.
func (t *target) clampedAbs(x group, limit float64) group {
	a := t.binary(t.and, x, all(t.bits(t.signBit()-1)))
	return t.binary(t.min, all(t.constant(limit)), a)
}

// round overwrites x with n + bias, and also returns n, the integer nearest to
// factor·x.
func (t *target) round(x group, factor float64) (biased, n group) {
	bias := all(t.constant(formats[t.size].bias))
	biased = t.update(t.fmadd213, bias, all(t.constant(factor)), x)
	return biased, t.binary(t.sub, biased, bias)
}

// power returns 2ⁿ from n + bias.
func (t *target) power(biased group) group {
	g := make(group, len(biased))
	for i, v := range biased {
		g[i] = t.vector()
		choose(t, t.VPSLLQ, t.VPSLLD)(operand.U8(formats[t.size].fraction), v, g[i])
	}
	return g
}

// fraction returns u and q.
func (t *target) fraction(r group) (u, q group) {
	pCoefficients, qCoefficients := lambert(formats[t.size].terms)
	z := t.binary(t.mul, r, r)
	q, u = t.polynomial(qCoefficients, z), t.polynomial(pCoefficients, z)
	return t.binary(t.mul, u, t.binary(t.mul, r, z)), q
}

// exponential returns q + w and q − w.
func (t *target) exponential(r, u, q group) (plus, minus group) {
	w := make(group, len(u))
	for i := range w {
		w[i] = t.vector()
		t.move(u[i], w[i])
	}
	t.update(t.fmadd231, r, q, w)
	minus = t.binary(t.sub, q, w)
	return t.update(t.add, q, w, w), minus
}

// polynomial returns Σ c[i]·zⁱ by Horner's rule.
func (t *target) polynomial(c []float64, z group) group {
	sum := make(group, len(z))
	for i := range sum {
		sum[i] = t.constant(c[len(c)-1])
	}
	for _, v := range slices.Backward(c[:len(c)-1]) {
		t.update(t.fmadd213, all(t.constant(v)), z, sum)
	}
	return sum
}

// lambert returns the coefficients of P and Q, which are integers, for
// tanh r = r/(1 + r²/(3 + r²/(5 + …))) cut off after the given number of terms.
func lambert(terms int) (p, q []float64) {
	// The numerators and denominators of the convergents share a recurrence.
	convergent := func(before, last []float64) []float64 {
		for k := 2; k <= terms; k++ {
			next := make([]float64, terms/2+1)
			for i, c := range last {
				next[i] = float64(2*k-1) * c
			}
			for i, c := range before[:min(len(before), terms/2)] {
				next[i+1] += c
			}
			before, last = last, next
		}
		return last
	}
	numerator, q := convergent(nil, []float64{1}), convergent([]float64{1}, []float64{1})
	for i := 1; i < len(q); i++ {
		p = append(p, numerator[i]-q[i])
	}
	return p, q
}
