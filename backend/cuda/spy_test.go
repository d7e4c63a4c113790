package cuda

import (
	"errors"
	"strings"
	"testing"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/backend/backendtest"
	"github.com/echodag/echodag/backend/cuda/internal/driver"
	"github.com/echodag/echodag/backend/cuda/internal/kernel"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// idle is a driver that computes nothing, for tests of the host's side.
type idle struct{ last driver.Pointer }

func (*idle) Properties() driver.Properties {
	return driver.Properties{MemoryBytes: 1 << 30, Processors: 8, SharedBytes: 48 << 10, Cooperative: true}
}

func (d *idle) Alloc(bytes int) (driver.Pointer, error) {
	d.last = d.last.Add(bytes)
	return d.last, nil
}

func (*idle) Free(driver.Pointer) error             { return nil }
func (*idle) Zero(driver.Pointer, int) error        { return nil }
func (*idle) Upload(driver.Pointer, []byte) error   { return nil }
func (*idle) Download([]byte, driver.Pointer) error { return nil }
func (*idle) Launch(driver.Launch) error            { return nil }
func (*idle) Wait() error                           { return nil }
func (*idle) Close() error                          { return nil }

// A spy counts the calls of a driver, and can make one fail.
type spy struct {
	driver.Driver
	calls, allocs, live, scans, cooperative int

	// Steps of the persistent kernel, with one lane and with several.
	alone, inLanes int

	failAt  int // the number of the call that fails
	failure error
}

// watch returns a device that must have freed everything once the test has closed it.
func watch(t testing.TB, drv driver.Driver) (*Device, *spy) {
	s := &spy{Driver: drv, failure: errors.New("planted failure")}
	d := newDevice(s)
	t.Cleanup(func() {
		if err := d.Close(); err != nil || s.live != 0 {
			t.Errorf("Close left %d allocations, with the error %v", s.live, err)
		}
	})
	return d, s
}

func (s *spy) call(f func() error) error {
	if s.calls++; s.calls == s.failAt {
		return s.failure
	}
	return f()
}

func (s *spy) Alloc(bytes int) (p driver.Pointer, err error) {
	err = s.call(func() (err error) {
		if p, err = s.Driver.Alloc(bytes); err == nil {
			s.allocs++
			s.live++
		}
		return err
	})
	return p, err
}

func (s *spy) Free(p driver.Pointer) error {
	s.live--
	return s.Driver.Free(p)
}

func (s *spy) Zero(p driver.Pointer, bytes int) error {
	return s.call(func() error { return s.Driver.Zero(p, bytes) })
}

func (s *spy) Upload(dst driver.Pointer, src []byte) error {
	return s.call(func() error { return s.Driver.Upload(dst, src) })
}

func (s *spy) Download(dst []byte, src driver.Pointer) error {
	return s.call(func() error { return s.Driver.Download(dst, src) })
}

func (s *spy) Launch(l driver.Launch) error {
	if strings.HasPrefix(l.Kernel, "scan") {
		args := make([]kernel.Scan, 1)
		copy(kernel.Bytes(args), kernel.Bytes(l.Args))
		if s.scans++; args[0].LaneRows == 0 {
			s.alone += int(args[0].Steps)
		} else {
			s.inLanes += int(args[0].Steps)
		}
	}
	if l.Cooperative {
		s.cooperative++
	}
	return s.call(func() error { return s.Driver.Launch(l) })
}

func (s *spy) Wait() error { return s.call(s.Driver.Wait) }

// A loaded is a case on a device, with all that it holds there.
type loaded struct {
	backend.Executable
	call backend.Call
	held []interface{ Free() }
}

func (l *loaded) free() {
	for _, r := range l.held {
		r.Free()
	}
}

// load stops at the first error, and then frees what it has.
func load(d *Device, p backend.Precision, c *backendtest.Case) (_ *loaded, err error) {
	l := &loaded{call: backend.Call{Steps: c.Steps, Batch: c.Batch}}
	hold := func(r interface{ Free() }, failure error) bool {
		if err = failure; err == nil {
			l.held = append(l.held, r)
		}
		return err == nil
	}
	add := func(list *[]backend.Buffer, n int, values []float64) {
		if err != nil {
			return
		}
		if b, failure := d.Alloc(p, n); hold(b, failure) {
			*list, err = append(*list, b), d.Upload(b, values)
		}
	}
	l.Executable, err = d.Compile(p, &c.Program)
	hold(l.Executable, err)
	for i := 0; i < len(c.Weights) && err == nil; i++ {
		w, failure := d.Weights(p, c.Weights[i])
		hold(w, failure)
		l.call.Weights = append(l.call.Weights, w)
	}
	for _, v := range c.Inputs {
		add(&l.call.Inputs, len(v), v)
	}
	for _, v := range c.State {
		add(&l.call.State, len(v), v)
		add(&l.call.Next, len(v), nil)
	}
	for _, v := range c.Program.Outputs {
		add(&l.call.Outputs, c.Steps*c.Batch*c.Program.Width(v), nil)
	}
	if err != nil {
		l.free()
		return nil, err
	}
	return l, nil
}
