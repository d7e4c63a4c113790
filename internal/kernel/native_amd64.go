//go:build !purego

package kernel

import "golang.org/x/sys/cpu"

func native64() []*Set[float64] { return supported(&avx2F64, &avx512F64) }
func native32() []*Set[float32] { return supported(&avx2F32, &avx512F32) }

func supported[T Float](avx2, avx512 *Set[T]) []*Set[T] {
	switch x := &cpu.X86; {
	case !x.HasAVX2 || !x.HasFMA:
		return nil
	case !x.HasAVX512F || !x.HasAVX512DQ || !x.HasAVX512VL:
		return []*Set[T]{avx2}
	}
	return []*Set[T]{avx2, avx512}
}

// Pause tells the processor that the caller is in a spin loop.
func Pause() { pause() }
