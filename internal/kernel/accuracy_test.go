package kernel

import (
	"math"
	"math/big"
	"math/rand/v2"
	"testing"
)

func exact(x float64) *big.Float { return big.NewFloat(x).SetPrec(192) }

// expm1 returns exp(x) − 1 from the series at x/2ᵏ, doubled k times by
// expm1(2x) = expm1(x)·(expm1(x) + 2). It needs x ≥ 0.
func expm1(x float64) *big.Float {
	_, exponent := math.Frexp(x)
	k := max(0, exponent+12)
	small := exact(math.Ldexp(x, -k))
	sum, term := exact(0), exact(1)
	for i := 1; i <= 10; i++ {
		sum.Add(sum, term.Quo(term.Mul(term, small), exact(float64(i))))
	}
	for range k {
		sum.Mul(sum, term.Add(sum, exact(2)))
	}
	return sum
}

func exactTanh(x float64) *big.Float {
	e := expm1(2 * math.Abs(x))
	y := exact(math.Copysign(1, x))
	return y.Quo(y.Mul(y, e), e.Add(e, exact(2)))
}

func exactSigmoid(x float64) *big.Float {
	e := expm1(math.Abs(x))
	y := exact(1)
	if x > 0 {
		y.Add(y, e)
	}
	return y.Quo(y, e.Add(e, exact(2)))
}

// arguments cover each binade from 2^least to limit, and more closely the range
// where the formulas meet.
func arguments[T Float](least int, limit float64) []T {
	rng := rand.New(rand.NewPCG(3, 4))
	var x []T
	for range 3000 {
		sign := float64(2*rng.IntN(2) - 1)
		x = append(x,
			T(sign*math.Ldexp(1+rng.Float64(), least+rng.IntN(-least))),
			T(sign*limit*rng.Float64()),
			T(sign*3*rng.Float64()),
			T(sign*(0.5+0.4*rng.Float64())))
	}
	return x
}

// testAccuracy holds every Set to a bound in ulp, for numbers of so many bits
// whose smallest is 2^least.
func testAccuracy[T Float](t *testing.T, f func(*Set[T], []T, []T), oracle func(float64) *big.Float, x []T, bits, least int, bound float64) {
	want := make([]*big.Float, len(x))
	for i, v := range x {
		want[i] = oracle(float64(v))
	}
	for _, set := range Sets[T]() {
		got := make([]T, len(x))
		f(set, got, x)
		worst, at := 0.0, 0
		for i, w := range want {
			miss := exact(float64(got[i]))
			miss.SetMantExp(miss.Sub(miss, w), -max(w.MantExp(nil)-bits, least))
			if ulps, _ := miss.Abs(miss).Float64(); ulps > worst {
				worst, at = ulps, i
			}
		}
		if t.Logf("%s, %d bits: %.2f ulp at %v", set.Name(), bits, worst, x[at]); worst > bound {
			t.Errorf("the error is above %v ulp", bound)
		}
	}
}

func TestTanhAccuracy(t *testing.T) {
	testAccuracy(t, (*Set[float64]).Tanh, exactTanh, arguments[float64](-1074, 25), 53, -1074, 2)
	testAccuracy(t, (*Set[float32]).Tanh, exactTanh, arguments[float32](-149, 25), 24, -149, 2)
}

func TestSigmoidAccuracy(t *testing.T) {
	testAccuracy(t, (*Set[float64]).Sigmoid, exactSigmoid, arguments[float64](-60, 708), 53, -1074, 4)
	testAccuracy(t, (*Set[float32]).Sigmoid, exactSigmoid, arguments[float32](-30, 87), 24, -149, 4)
}

func TestLimits(t *testing.T) { eachSet(t, testLimits[float64], testLimits[float32]) }

func testLimits[T Float](r *rig[T]) {
	inf, minusZero := T(math.Inf(1)), T(math.Copysign(0, -1))
	x := []T{0, minusZero, 800, -800, 3e38, -3e38, inf, -inf}
	got := make([]T, len(x))
	r.Tanh(got, x)
	r.same("tanh", got, []T{0, minusZero, 1, -1, 1, -1, 1, -1})
	r.Sigmoid(got, x)
	r.same("sigmoid", got, []T{0.5, 0.5, 1, 0, 1, 0, 1, 0})
}
