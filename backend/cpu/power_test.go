package cpu

import (
	"math"
	"math/big"
	"math/rand/v2"
	"testing"

	"github.com/echodag/echodag/backend"
)

// With e = n/8, the eighth power of xᵉ is xⁿ, which can be had exactly.
func TestPowerIsAccurate(t *testing.T) {
	exact := func(x float64, n int) *big.Float {
		y := big.NewFloat(1).SetPrec(200)
		for range n {
			y.Mul(y, big.NewFloat(x))
		}
		return y
	}
	rng, x, y := rand.New(rand.NewPCG(1, 1)), make([]float64, 200), make([]float64, 200)
	for _, n := range []int{-31, -4, 1, 12, 31} {
		for i := range x {
			x[i] = math.Ldexp(1+rng.Float64(), rng.IntN(2*octaves)-octaves)
		}
		raise(newPower(backend.Power, float64(n)/8), y, x)
		for i := range x {
			got := exact(y[i], 8)
			ratio, _ := got.Quo(got.Mul(got, exact(x[i], -n)), exact(x[i], n)).Float64()
			if !(math.Abs(ratio-1)/8 <= 4*0x1p-52) {
				t.Fatalf("%v to the %d/8 is %v, which is off by %.2g", x[i], n, y[i], (ratio-1)/8)
			}
		}
	}
}

func TestPowerOfSignsAndExtremes(t *testing.T) {
	x := []float64{0, 1, -1, -0.3, 7, 0x1p-64, 0x1p-65, -0x1p63, 0x1p64, 5e-324, math.Inf(1), math.Inf(-1), math.NaN()}
	for _, f := range []backend.Func{backend.Power, backend.SignedPower, backend.AbsPower} {
		for _, e := range []float64{-1.3, 0.7, 4.5} {
			p, y := newPower(f, e), make([]float64, len(x))
			raise(p, y, x)
			for i, got := range y {
				if want := p.slow(x[i]); got != want && !(math.Abs(got/want-1) < 1e-14) && (!math.IsNaN(got) || !math.IsNaN(want)) {
					t.Errorf("the %v %v of %v is %v, want %v", f, e, x[i], got, want)
				}
			}
		}
	}
}
