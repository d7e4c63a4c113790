// Package draw has the random draws that weights are made of. Each gives the
// same bits on every platform.
package draw

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/echodag/echodag/reservoir/internal/portable"
)

// Sign returns 1 or −1.
func Sign(rng *rand.Rand) float64 { return float64(2*rng.IntN(2) - 1) }

// Uniform returns a draw from U(−1, 1).
func Uniform(rng *rand.Rand) float64 { return 2*rng.Float64() - 1 }

// Normal returns a standard normal draw, by the polar method.
func Normal(rng *rand.Rand) float64 {
	for {
		x, y := Uniform(rng), Uniform(rng)
		if s := float64(x*x) + float64(y*y); s > 0 && s < 1 {
			return float64(x * math.Sqrt(-2*portable.Log(s)/s))
		}
	}
}

// Many returns n draws.
func Many(n int, one func(*rand.Rand) float64, rng *rand.Rand) []float64 {
	values := make([]float64, n)
	for i := range values {
		values[i] = one(rng)
	}
	return values
}

// Subset returns k distinct numbers of [0, n), ascending, at a cost that
// depends on k alone.
func Subset(n int64, k int, rng *rand.Rand) []int64 {
	picks := make([]int64, 0, k)
	dense := int64(k) > n/16
	for i := int64(0); dense && len(picks) < k; i++ {
		if rng.Int64N(n-i) < int64(k-len(picks)) {
			picks = append(picks, i)
		}
	}
	for len(picks) < k {
		for len(picks) < k {
			picks = append(picks, rng.Int64N(n))
		}
		slices.Sort(picks)
		picks = slices.Compact(picks)
	}
	return picks
}

// Parity returns (−1)ⁱ.
func Parity(i int) float64 { return float64(1 - 2*(i&1)) }

// Share returns fraction·n rounded, with halves going to even.
func Share(fraction float64, n int) int { return int(math.RoundToEven(fraction * float64(n))) }
