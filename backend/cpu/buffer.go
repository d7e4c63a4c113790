package cpu

import (
	"fmt"
	"math/bits"
	"sync"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/internal/kernel"
)

type buffer[T kernel.Float] struct{ data []T }

func (b *buffer[T]) Len() int                   { return len(b.data) }
func (*buffer[T]) Precision() backend.Precision { return precisionOf[T]() }

func (b *buffer[T]) Free() {
	if cap(b.data) >= leastPooled {
		poolOf[T](cap(b.data)).Put(new(b.data))
	}
	b.data = nil
}

// Fresh memory costs a page fault for every 4 KiB and brings the next garbage
// collection nearer, which together take longer than a small fit. So long
// buffers are reused, by precision and by the number of bits in their length.
var pools [2][bits.UintSize + 1]sync.Pool

const leastPooled = 1 << 13

func poolOf[T kernel.Float](n int) *sync.Pool { return &pools[precisionOf[T]()][bits.Len(uint(n))] }

func newBuffer[T kernel.Float](n int) *buffer[T] {
	if used, _ := poolOf[T](n).Get().(*[]T); used != nil && cap(*used) >= n {
		clear((*used)[:n])
		return &buffer[T]{(*used)[:n]}
	}
	data := kernel.Aligned[T](n)
	preferHugePages(data)
	return &buffer[T]{data}
}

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
		return newBuffer[float64](n), nil
	case backend.Float32:
		return newBuffer[float32](n), nil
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
