// Package safely calls code that is not ours: users' kinds, and libraries that
// panic on bad input.
package safely

import (
	"fmt"

	"gonum.org/v1/gonum/mat"
)

// Do calls f and returns a panic in it as an error.
func Do(f func() error) (err error) {
	defer func() {
		if r := recover(); r != nil {
			err = fmt.Errorf("panic: %v", r)
		}
	}()
	return f()
}

// Dims returns the size of m, or zeros if m is nil or holds a nil pointer.
func Dims(m mat.Matrix) (rows, cols int) {
	_ = Do(func() error {
		rows, cols = m.Dims()
		return nil
	})
	return rows, cols
}

// Apply applies the options that are not nil to settings.
func Apply[T any, Option ~func(*T)](settings *T, opts []Option) {
	for _, opt := range opts {
		if opt != nil {
			opt(settings)
		}
	}
}
