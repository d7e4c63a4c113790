// Package ints has the integer arithmetic that package math lacks.
package ints

// CeilDiv returns ⌈n/size⌉, the number of pieces of that size that cover n ≥ 0.
func CeilDiv(n, size int) int { return (n + size - 1) / size }
