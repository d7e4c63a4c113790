package portable

import (
	"math"
	"math/rand/v2"
	"testing"
)

func TestAgainstPackageMath(t *testing.T) {
	check := func(name string, x, got, want, scale float64) {
		t.Helper()
		if !(math.Abs(got-want) <= 2e-15*scale) {
			t.Errorf("%s(%v) = %v, want %v", name, x, got, want)
		}
	}
	rng := rand.New(rand.NewPCG(1, 2))
	points := []float64{-1, -0.5, 0, 0.5, 1}
	for range 2000 {
		points = append(points, 2*rng.Float64()-1)
	}
	for _, x := range points {
		check("SinPi", 4*x, SinPi(4*x), math.Sin(4*math.Pi*x), 1)
		check("CosPi", 4*x, CosPi(4*x), math.Cos(4*math.Pi*x), 1)
		check("AcosPi", x, AcosPi(x), math.Atan2(math.Sqrt((1-x)*(1+x)), x)/math.Pi, 1)
		for _, y := range []float64{math.Exp(x), math.Exp(700 * x)} {
			check("Log", y, Log(y), math.Log(y), math.Abs(math.Log(y)))
		}
		check("Pow", 5*x, Pow(37, 5*x), math.Pow(37, 5*x), math.Pow(37, 5*x))
	}
	if got := Pow(7, 5); got != 16807 {
		t.Errorf("7⁵ = %v", got)
	}
}
