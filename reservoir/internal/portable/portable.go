// Package portable has elementary functions that give the same bits on every
// platform, which those of package math do not: some are assembly, and the
// compiler may fuse a product with a sum. Here a conversion to float64 forbids
// that. Results are right to a few units in the last place.
package portable

import "math"

// arc returns s·Σ zᵏ/(2k+1): atanh s for z = s², and atan s for z = −s². It
// needs |z| < 0.04.
func arc(s, z float64) float64 {
	var sum float64
	for k := 12.0; k >= 0; k-- {
		sum = 1/(2*k+1) + float64(z*sum)
	}
	return float64(s * sum)
}

// Log returns the natural logarithm of a finite x > 0.
func Log(x float64) float64 {
	f, e := math.Frexp(x)
	if f < math.Sqrt2/2 {
		f, e = 2*f, e-1
	}
	s := (f - 1) / (f + 1)
	return float64(float64(e)*math.Ln2) + 2*arc(s, s*s)
}

// Pow returns xʸ for a finite x > 0 and a finite y. Whole powers are products.
func Pow(x, y float64) float64 {
	if y < 0 {
		return 1 / Pow(x, -y)
	}
	whole, fraction := math.Modf(y)
	t := float64(fraction * Log(x))
	twos := math.Round(t / math.Ln2)
	t -= float64(twos * math.Ln2)
	power := 1.0
	for k := 14.0; k > 0; k-- { // exp t
		power = 1 + power*t/k
	}
	power = math.Ldexp(power, int(twos))
	for ; whole > 0; whole, x = math.Floor(whole/2), x*x {
		if math.Mod(whole, 2) == 1 {
			power *= x
		}
	}
	return float64(power)
}

// SinPi returns sin πx.
func SinPi(x float64) float64 {
	x = float64(x) - 2*math.Round(x/2)
	if math.Abs(x) > 0.5 {
		x = math.Copysign(1, x) - x
	}
	t, sum := math.Pi*x, 1.0
	for k := 22.0; k > 0; k -= 2 {
		sum = 1 - sum*t*t/(k*(k+1))
	}
	return float64(t * sum)
}

// CosPi returns cos πx.
func CosPi(x float64) float64 { return SinPi(0.5 - float64(x)) }

// AcosPi returns arccos(x)/π for x in [−1, 1].
func AcosPi(x float64) float64 {
	if x < 0 {
		return 1 - AcosPi(-x)
	}
	// t is the tangent of a half of the angle, then a quarter, then an eighth.
	t := math.Sqrt((1 - float64(x)) / (1 + float64(x)))
	for range 2 {
		t /= 1 + math.Sqrt(1+float64(t*t))
	}
	return 8 * arc(t, -t*t) / math.Pi
}
