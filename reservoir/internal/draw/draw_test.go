package draw

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestSubsetIsUniform(t *testing.T) {
	const n, rounds = 64, 4000
	rng := rand.New(rand.NewPCG(1, 2))
	for _, k := range []int{0, 1, 4, 5, 40, n} {
		counts := make([]float64, n)
		for range rounds {
			picks := Subset(n, k, rng)
			if !slices.IsSorted(picks) || len(slices.Compact(picks)) != k {
				t.Fatalf("%d of %d: %v", k, n, picks)
			}
			for _, i := range picks {
				counts[i]++
			}
		}
		p := float64(k) / n
		for i, c := range counts {
			if math.Abs(c-rounds*p) > 4.5*math.Sqrt(rounds*p*(1-p)) {
				t.Errorf("%d of %d: %d came up %v times in %d", k, n, i, c, rounds)
			}
		}
	}
}

func TestNormalHasTheNormalDistribution(t *testing.T) {
	const n = 20000
	x := Many(n, Normal, rand.New(rand.NewPCG(1, 2)))
	slices.Sort(x)
	for i, v := range x {
		if p := math.Erfc(-v/math.Sqrt2) / 2; math.Abs(p-float64(i)/n) > 1.95/math.Sqrt(n) {
			t.Fatalf("%d of %d draws lie below %v", i, n, v)
		}
	}
}
