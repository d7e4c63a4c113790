// Package bounds words the errors for settings that are out of range. Each
// function takes the setting's key in a graph file.
package bounds

import (
	"fmt"
	"math"

	"github.com/echodag/echodag/node"
)

// Require returns an error that says what the setting must be, unless ok.
func Require[T int | float64](ok bool, key, must string, v T) error {
	if ok {
		return nil
	}
	return fmt.Errorf("%s must be %s, not %v", key, must, v)
}

// Finite refuses NaN and the infinities.
func Finite(key string, v float64) error {
	return Require(math.Abs(v) <= math.MaxFloat64, key, "finite", v)
}

// Size requires a finite v ≥ 0.
func Size(key string, v float64) error {
	return Require(v >= 0 && v <= math.MaxFloat64, key, "finite and at least 0", v)
}

// Positive requires a finite v > 0.
func Positive(key string, v float64) error {
	return Require(v > 0 && v <= math.MaxFloat64, key, "finite and above 0", v)
}

// Probability requires v in [0, 1].
func Probability(key string, v float64) error { return Require(v >= 0 && v <= 1, key, "in [0, 1]", v) }

// Fraction requires v in (0, 1].
func Fraction(key string, v float64) error { return Require(v > 0 && v <= 1, key, "in (0, 1]", v) }

// AtLeast requires v ≥ low.
func AtLeast(key string, v, low int) error {
	return Require(v >= low, key, fmt.Sprint("at least ", low), v)
}

// Between requires v in [low, high], where high follows from the number of units.
func Between(key string, v, low, high, units int) error {
	return Require(v >= low && v <= high, key, fmt.Sprintf("in [%d, %d] for %d units", low, high, units), v)
}

// Count refuses more weights than a parameter may hold. remedy names what to lower.
func Count(weights float64, remedy string) error {
	if weights > node.MaxValues {
		return fmt.Errorf("%.0f weights are more than the limit of %d; lower %s", weights, node.MaxValues, remedy)
	}
	return nil
}
