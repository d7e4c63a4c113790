//go:build !purego

package kernel

// Every arm64 processor that Go runs on has NEON.

func native64() []*Set[float64] { return []*Set[float64]{neonF64()} }
func native32() []*Set[float32] { return []*Set[float32]{neonF32()} }

// Pause is a turn of a spin loop. Most arm64 processors ignore the hint for one.
func Pause() {}
