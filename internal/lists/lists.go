// Package lists has what package slices lacks.
package lists

import "slices"

// Intern returns the index of v in *list, appending v if it is absent.
func Intern[T comparable](list *[]T, v T) int {
	if i := slices.Index(*list, v); i >= 0 {
		return i
	}
	*list = append(*list, v)
	return len(*list) - 1
}
