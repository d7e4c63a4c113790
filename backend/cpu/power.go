package cpu

import (
	"math"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/internal/kernel"
)

// A power computes xᵉ for one exponent, many times as fast as math.Pow. With
// x = 2ᵏ·c·(1+d), where c has the first bits of the mantissa, it looks up 2ᵏᵉ
// and cᵉ, and sums the binomial series of (1+d)ᵉ.
type power struct {
	f      backend.Func
	e      float64
	scales []float64 // 2ᵏᵉ, from k = −octaves on; none if the series is too slow
	heads  [1 << headBits]struct{ power, inverse float64 }
	series [7]float64 // the coefficients of d to d⁷
}

const (
	headBits = 8
	octaves  = 64

	// The series leaves out less than 2⁻⁵⁵ up to this exponent.
	largestExponent = 4
)

func newPower(f backend.Func, e float64) *power {
	p := &power{f: f, e: e}
	// math.Pow gives whole powers and square roots exactly where it can.
	if math.Abs(e) > largestExponent || e == math.Trunc(e) || e == 0.5 {
		return p
	}
	for k := -float64(octaves); k < octaves; k++ {
		rounded := float64(k * e)
		p.scales = append(p.scales, math.Exp2(rounded)*(1+math.Ln2*math.FMA(k, e, -rounded)))
	}
	for i := range p.heads {
		c := 1 + float64(i)/float64(len(p.heads))
		p.heads[i].power, p.heads[i].inverse = math.Pow(c, e), 1/c
	}
	coefficient := 1.0
	for n := range p.series {
		coefficient *= (e - float64(n)) / float64(n+1)
		p.series[n] = coefficient
	}
	return p
}

func raise[T kernel.Float](p *power, y, x []T) {
	const sign, tailBits = 1 << 63, 52 - headBits
	var dropped, kept uint64 // of the sign of x
	if p.f != backend.Power {
		dropped = sign
	}
	if p.f == backend.SignedPower {
		kept = sign
	}
	for i, v := range x {
		bits := math.Float64bits(float64(v))
		k := bits&^dropped>>52 - 1023 + octaves
		if k >= uint64(len(p.scales)) {
			y[i] = T(p.slow(float64(v)))
			continue
		}
		head, s := &p.heads[bits>>tailBits%(1<<headBits)], &p.series
		d := float64(int64(bits%(1<<tailBits))) * 0x1p-52 * head.inverse
		dd := d * d
		sum := d * (s[0] + d*s[1] + dd*(s[2]+d*s[3]+dd*(s[4]+d*s[5]+dd*s[6])))
		size := p.scales[k] * (head.power + head.power*sum)
		y[i] = T(math.Float64frombits(math.Float64bits(size) | bits&kept))
	}
}

func (p *power) slow(x float64) float64 {
	switch {
	case math.IsNaN(x) || x == 0 && p.e < 0:
		return math.NaN()
	case p.f == backend.Power:
		return math.Pow(x, p.e)
	case p.f == backend.AbsPower:
		return math.Pow(math.Abs(x), p.e)
	case x == 0:
		return x
	}
	return math.Copysign(math.Pow(math.Abs(x), p.e), x)
}
