// Package backendtest checks implementations of [backend.Device].
//
// [Run] is the suite that every device passes. [Reference] is the plain-loop
// device that the suite compares with.
package backendtest

import (
	"errors"
	"sync/atomic"

	"github.com/echodag/echodag/backend"
)

// Reference is a slow device, written to be read. As with an accelerator, no
// other package can see into its buffers, and it counts what is not freed.
// The zero value is ready for use.
type Reference struct {
	// Chunk is the result of ChunkBytes; zero means 1 MiB.
	Chunk int

	live atomic.Int64
}

// Live returns the number of buffers, weights and executables not yet freed.
func (d *Reference) Live() int { return int(d.live.Load()) }

// Name returns "reference".
func (*Reference) Name() string { return "reference" }

// ChunkBytes implements [backend.Device].
func (d *Reference) ChunkBytes() int {
	if d.Chunk == 0 {
		return 1 << 20
	}
	return d.Chunk
}

// resource is whatever a Reference hands out.
type resource struct {
	device    *Reference
	precision backend.Precision
	freed     atomic.Bool
}

func (d *Reference) acquire(p backend.Precision) *resource {
	d.live.Add(1)
	return &resource{device: d, precision: p}
}

func (r *resource) Precision() backend.Precision { return r.precision }

func (r *resource) Free() {
	if !r.freed.Swap(true) {
		r.device.live.Add(-1)
	}
}

// round stores src in dst with the digits that the precision keeps.
func (r *resource) round(dst, src []float64) {
	for i, v := range src {
		if r.precision == backend.Float32 {
			v = float64(float32(v))
		}
		dst[i] = v
	}
}

type buffer struct {
	*resource
	data []float64
}

func (b *buffer) Len() int { return len(b.data) }

type weights struct {
	*resource
	matrix backend.Matrix
}

func (w *weights) Dims() (rows, cols int) { return w.matrix.Dims() }

// open panics on a foreign or freed buffer: either is a bug in the code under test.
func open(b backend.Buffer) *buffer {
	own := b.(*buffer)
	if own.freed.Load() {
		panic("backendtest: use of a freed buffer")
	}
	return own
}

func openWeights(w backend.Weights) *backend.Matrix {
	own := w.(*weights)
	if own.freed.Load() {
		panic("backendtest: use of freed weights")
	}
	return &own.matrix
}

var errSize = errors.New("backendtest: a buffer is too short")

// Alloc implements [backend.Device].
func (d *Reference) Alloc(p backend.Precision, n int) (backend.Buffer, error) {
	if n < 1 {
		return nil, errSize
	}
	return &buffer{d.acquire(p), make([]float64, n)}, nil
}

// Upload implements [backend.Device].
func (*Reference) Upload(dst backend.Buffer, src []float64) error {
	if len(src) > dst.Len() {
		return errSize
	}
	open(dst).round(open(dst).data, src)
	return nil
}

// Download implements [backend.Device].
func (*Reference) Download(dst []float64, src backend.Buffer) error {
	if len(dst) > src.Len() {
		return errSize
	}
	copy(dst, open(src).data)
	return nil
}

// Weights implements [backend.Device].
func (d *Reference) Weights(p backend.Precision, m *backend.Matrix) (backend.Weights, error) {
	w := &weights{d.acquire(p), *m}
	w.matrix.Values = make([]float64, len(m.Values))
	w.round(w.matrix.Values, m.Values)
	return w, nil
}

// Outer implements [backend.Device].
func (*Reference) Outer(dst backend.Buffer, w backend.Weights, y, x backend.Buffer, rows int) error {
	m := openWeights(w)
	sums := make([]float64, len(m.Values))
	for k, e := range m.Entries() {
		for r := range rows {
			term := open(y).data[r*m.Rows+e.Row]
			if x != nil {
				term *= open(x).data[r*m.Cols+e.Col]
			}
			sums[k] += term
		}
	}
	open(dst).round(open(dst).data, sums)
	return nil
}
