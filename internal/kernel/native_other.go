//go:build !(amd64 || arm64) || purego

package kernel

func native64() []*Set[float64] { return nil }
func native32() []*Set[float32] { return nil }

// Pause tells the processor that the caller is in a spin loop.
func Pause() {}
