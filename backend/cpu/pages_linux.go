package cpu

import (
	"os"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/echodag/echodag/internal/kernel"
)

// preferHugePages asks that a long buffer be mapped 2 MiB at a time, which
// makes the first pass over it several times as fast.
func preferHugePages[T kernel.Float](data []T) {
	const least = 4 << 20
	if size := len(data) * precisionOf[T]().Size(); size >= least {
		start := unsafe.Pointer(&data[0])
		toPage := -uintptr(start) % uintptr(os.Getpagesize())
		_ = unix.Madvise(unsafe.Slice((*byte)(start), size)[toPage:], unix.MADV_HUGEPAGE) // only advice
	}
}
