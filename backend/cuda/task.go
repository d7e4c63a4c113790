package cuda

import (
	"context"
	"errors"
	"slices"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/backend/cuda/internal/driver"
	"github.com/echodag/echodag/backend/cuda/internal/kernel"
)

var (
	errFreed   = errors.New("use after Free")
	errForeign = errors.New("a buffer or weights are missing or belong to another device")
)

// A task is one call's turn on the device. After its first failure its methods
// do nothing, so that a series of them needs no checks in between.
type task struct {
	*Device
	err     error
	scratch []driver.Pointer // freed when the task ends
	uses    []*resource
}

// do runs f as a task.
func (d *Device) do(f func(t *task)) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.driver == nil {
		return wrap(ErrClosed)
	}
	t := task{Device: d}
	f(&t)
	if d.driver != nil {
		t.fail(d.pool.put(t.scratch...))
	}
	return wrap(t.err)
}

func (t *task) ok() bool { return t.err == nil }

// fail records err, if it is the first.
func (t *task) fail(err error) {
	if t.ok() {
		t.err = err
	}
}

// pause waits for the GPU and gives other calls their turn. It reports whether
// the task may go on, which one of them may have made impossible.
func (t *task) pause(ctx context.Context) bool {
	t.wait()
	t.mu.Unlock()
	t.fail(ctx.Err())
	t.mu.Lock()
	if t.driver == nil {
		t.fail(ErrClosed)
	}
	if slices.ContainsFunc(t.uses, func(r *resource) bool { return r.freed }) {
		t.fail(errFreed)
	}
	return t.ok()
}

// use reports whether the task may go on with r.
func (t *task) use(r *resource) bool {
	switch {
	case r.device != t.Device:
		t.fail(errForeign)
	case r.freed:
		t.fail(errFreed)
	default:
		t.uses = append(t.uses, r)
	}
	return t.ok()
}

// alloc returns scratch memory that holds anything, or zero for no bytes.
func (t *task) alloc(bytes int) (p driver.Pointer) {
	if t.ok() && bytes > 0 {
		if p, t.err = t.pool.get(bytes); t.ok() {
			t.scratch = append(t.scratch, p)
		}
	}
	return p
}

// keep hands to r the memory that f allocates, unless the task fails.
func (t *task) keep(r *resource, f func()) {
	before := len(t.scratch)
	if f(); t.ok() {
		r.memory, t.scratch = append(r.memory, t.scratch[before:]...), t.scratch[:before]
	}
}

// release frees all scratch memory but the first n blocks, so that what a task
// does again and again does not pile up.
func (t *task) release(n int) {
	if t.ok() {
		t.err, t.scratch = t.pool.put(t.scratch[n:]...), t.scratch[:n]
	}
}

// stage returns a scratch copy of data.
func (t *task) stage(data []byte) driver.Pointer {
	p := t.alloc(len(data))
	t.upload(p, data)
	return p
}

func (t *task) upload(dst driver.Pointer, src []byte) {
	if t.ok() && len(src) > 0 {
		t.err = t.driver.Upload(dst, src)
	}
}

func (t *task) download(dst []byte, src driver.Pointer) {
	if t.ok() && len(dst) > 0 {
		t.err = t.driver.Download(dst, src)
	}
}

func (t *task) zero(p driver.Pointer, bytes int) {
	if t.ok() && bytes > 0 {
		t.err = t.driver.Zero(p, bytes)
	}
}

func (t *task) launch(l driver.Launch) {
	if t.ok() && l.Blocks > 0 {
		t.err = t.driver.Launch(l)
	}
}

func (t *task) wait() {
	if t.ok() {
		t.err = t.driver.Wait()
	}
}

// multiply computes m from operands of precisions a and b, with sums in the third.
func (t *task) multiply(m kernel.Multiply, a, b, sum backend.Precision) {
	if m.Parts = m.Split(t.gpu.Processors); m.Parts == 1 {
		t.launch(m.Launch(a, b, sum))
		return
	}
	defer t.release(len(t.scratch))
	m.Partial = t.alloc(m.Parts * m.M * m.N * sum.Size())
	t.launch(m.Launch(a, b, sum))
	t.launch(m.Sum.Launch(sum))
}
