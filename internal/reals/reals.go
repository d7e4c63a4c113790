// Package reals has what package math lacks.
package reals

import "math"

// Finite reports whether v is neither NaN nor an infinity.
func Finite(v float64) bool { return math.Abs(v) <= math.MaxFloat64 }
