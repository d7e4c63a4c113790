// Package lanes has what devices share of a scan that runs in parallel over time.
//
// A reservoir forgets its start. So a long sequence is cut into lanes, which
// start from zero a little early and step side by side. Nothing is taken on
// trust. A probe finds how early is enough, and each lane's start is compared
// with the end of the lane before and rerun from there until the two agree.
package lanes

import (
	"cmp"
	"math"

	"github.com/echodag/echodag/backend"
)

// Two runs that have met still round differently, for ever. They agree if no
// value differs by more than so many roundings of the largest value of its
// delay, nor by smallUnits times as many of its own peak.
const roundings, smallUnits = 32, 32

// Tolerance returns the greatest [Distance] between two states that agree.
func Tolerance(p backend.Precision) float64 {
	if p == backend.Float32 {
		return roundings * 0x1p-23
	}
	return roundings * 0x1p-52
}

// Distance compares two values of a delay, relative to the size of truth, and
// adds truth to the peaks. It is NaN if a number is not finite.
func Distance[T float32 | float64](truth, guess, peaks []T) (worst float64) {
	var largest T
	for j, v := range truth {
		largest, peaks[j] = max(largest, v, -v), max(peaks[j], v, -v)
	}
	for j, v := range truth {
		if gap := math.Abs(float64(v - guess[j])); gap != 0 {
			worst = max(worst, gap/float64(min(largest, smallUnits*peaks[j])))
		}
	}
	return worst
}

// Oppose gives the twin of a probe its first state, far from the truth. From
// zero, it would too often share the run's attractor by chance.
func Oppose[T float32 | float64](twin, truth []T) {
	for j := range twin {
		twin[j] = cmp.Or(-truth[j], 1)
	}
}

// WarmUp takes the distance of the twin after some steps. If that has fallen
// half way to the tolerance, in digits, it returns the steps that should cover
// the whole way. Otherwise it returns zero.
func WarmUp(p backend.Precision, distance float64, steps int) int {
	const margin = 1.2 // the last digits come slower than the first
	if way := math.Log(max(distance, Tolerance(p))) / math.Log(Tolerance(p)); way >= 0.5 {
		return int(margin * float64(steps) / way)
	}
	return 0
}
