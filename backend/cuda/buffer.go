package cuda

import (
	"fmt"
	"math"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/backend/cuda/internal/driver"
	"github.com/echodag/echodag/backend/cuda/internal/kernel"
)

// A resource is whatever a device hands out. The device's lock guards its memory.
type resource struct {
	device    *Device
	precision backend.Precision
	memory    []driver.Pointer
	freed     bool
}

func (r *resource) Precision() backend.Precision { return r.precision }

// Free has no way to fail. On a closed device there is nothing left to free,
// and a driver that cannot free fails the next call too.
func (r *resource) Free() {
	_ = r.device.do(func(t *task) {
		t.scratch, r.memory, r.freed = r.memory, nil, true
	})
}

type buffer struct {
	resource
	data driver.Pointer
	n    int
}

func (b *buffer) Len() int { return b.n }

// view returns the first rows×cols values of b, which must have precision p.
func (t *task) view(b backend.Buffer, p backend.Precision, rows, cols int) kernel.View {
	own, ok := b.(*buffer)
	switch {
	case !ok:
		t.fail(errForeign)
	case own.precision != p || rows < 0 || cols < 1 || own.n/cols < rows:
		t.fail(fmt.Errorf("a buffer of %d values of %v does not hold %d×%d of %v", own.n, own.precision, rows, cols, p))
	case t.use(&own.resource):
		return kernel.View{Data: own.data, Stride: cols}
	}
	return kernel.View{}
}

// Alloc implements [backend.Device].
func (d *Device) Alloc(p backend.Precision, n int) (backend.Buffer, error) {
	if n < 1 || n > math.MaxInt/p.Size() {
		return nil, fmt.Errorf("cuda: a buffer cannot have %d values", n)
	}
	b := &buffer{resource: resource{device: d, precision: p}, n: n}
	err := d.do(func(t *task) {
		t.keep(&b.resource, func() {
			b.data = t.alloc(n * p.Size())
			t.zero(b.data, n*p.Size())
		})
	})
	if err != nil {
		return nil, err
	}
	return b, nil
}

// Upload implements [backend.Device].
func (d *Device) Upload(dst backend.Buffer, src []float64) error {
	if dst == nil {
		return wrap(errForeign)
	}
	data := encode(dst.Precision(), src)
	return d.do(func(t *task) { t.upload(t.view(dst, dst.Precision(), len(src), 1).Data, data) })
}

// Download implements [backend.Device].
func (d *Device) Download(dst []float64, src backend.Buffer) error {
	if src == nil {
		return wrap(errForeign)
	}
	p := src.Precision()
	return d.do(func(t *task) { t.downloadValues(dst, t.view(src, p, len(dst), 1).Data, p) })
}

// downloadValues fills dst from values of precision p.
func (t *task) downloadValues(dst []float64, src driver.Pointer, p backend.Precision) {
	if p == backend.Float64 {
		t.download(kernel.Bytes(dst), src)
		return
	}
	narrow := make([]float32, len(dst))
	t.download(kernel.Bytes(narrow), src)
	for i, v := range narrow {
		dst[i] = float64(v)
	}
}

// encode returns the bytes of values in precision p.
func encode(p backend.Precision, values []float64) []byte {
	if p == backend.Float64 {
		return kernel.Bytes(values)
	}
	narrow := make([]float32, len(values))
	for i, v := range values {
		narrow[i] = float32(v)
	}
	return kernel.Bytes(narrow)
}
