package cpu

import (
	"fmt"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/internal/kernel"
)

type buffer[T kernel.Float] struct{ data []T }

func (b *buffer[T]) Len() int                   { return len(b.data) }
func (*buffer[T]) Precision() backend.Precision { return precisionOf[T]() }
func (b *buffer[T]) Free()                      { b.data = nil }

// open returns the start of b as a matrix, if b is ours and holds one.
func open[T kernel.Float](b backend.Buffer, rows, cols int) (kernel.Block[T], bool) {
	own, ok := b.(*buffer[T])
	if !ok || rows < 1 || cols < 1 || len(own.data)/cols < rows {
		return kernel.Block[T]{}, false
	}
	return kernel.NewBlock(rows, cols, own.data), true
}

// Alloc implements [backend.Device].
func (*Device) Alloc(p backend.Precision, n int) (_ backend.Buffer, err error) {
	if n < 1 {
		return nil, fmt.Errorf("cpu: a buffer of %d values", n)
	}
	defer contain(&err) // a length beyond the address space
	switch p {
	case backend.Float64:
		return &buffer[float64]{kernel.Aligned[float64](n)}, nil
	case backend.Float32:
		return &buffer[float32]{kernel.Aligned[float32](n)}, nil
	}
	return nil, errPrecision
}

// Upload implements [backend.Device].
func (*Device) Upload(dst backend.Buffer, src []float64) error {
	if dst == nil || dst.Len() < len(src) {
		return errBuffer
	}
	switch b := dst.(type) {
	case *buffer[float64]:
		copy(b.data, src)
	case *buffer[float32]:
		kernel.Convert(b.data[:len(src)], src)
	default:
		return errBuffer
	}
	return nil
}

// Download implements [backend.Device].
func (*Device) Download(dst []float64, src backend.Buffer) error {
	if src == nil || src.Len() < len(dst) {
		return errBuffer
	}
	switch b := src.(type) {
	case *buffer[float64]:
		copy(dst, b.data)
	case *buffer[float32]:
		kernel.Convert(dst, b.data[:len(dst)])
	default:
		return errBuffer
	}
	return nil
}
