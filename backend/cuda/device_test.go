package cuda

import (
	"context"
	"errors"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/backend/backendtest"
	"github.com/echodag/echodag/backend/cuda/internal/plan"
)

// A mode is one of the ways to run a program, set up to take many pieces.
type mode struct {
	name   string
	c      *backendtest.Case
	choose func(plan.Job) *plan.Scan
}

func modes() []mode {
	scan := backendtest.NewCase(1, 40, 2).Reservoir(20, 0.5, false)
	rows := backendtest.RandomCase(3)
	rows.Steps, rows.Inputs = 40, nil
	for _, op := range rows.Program.Ops {
		if op.Code == backend.Input {
			rows.Inputs = append(rows.Inputs, make([]float64, rows.Steps*rows.Batch*op.Width))
		}
	}
	return []mode{
		{"persistent", scan, plan.Job.Best},
		{"lanes", backendtest.NewCase(1, 4000, 1).Reservoir(20, 0.5, false), plan.Job.Best},
		{"stepwise", scan, func(plan.Job) *plan.Scan { return nil }},
		{"all rows", rows, nil},
	}
}

func (m mode) open(t *testing.T) (*Device, *spy) {
	d, calls := watch(t, new(idle))
	d.pieceCycles, d.pieceBytes, d.choose = 250*float64(m.c.Steps), 1<<12, m.choose
	return d, calls
}

// use makes one call of each kind, and frees what it made.
func use(ctx context.Context, d *Device, c *backendtest.Case) error {
	l, err := load(d, backend.Float64, c)
	if err != nil {
		return err
	}
	defer l.free()
	b := l.call.Outputs[0]
	design := backend.Design{X: b, Rows: 2, Cols: 2, Weights: []float64{1, 2}, Shift: []float64{3, 4}}
	y := mat.NewDense(2, 1, nil)
	_, crossErr := d.Cross(design, y)
	_, choleskyErr := d.Cholesky(b, 2, 1)
	return errors.Join(l.Run(ctx, l.call), d.Gram(b, design), crossErr, choleskyErr, d.Solve(b, y),
		d.Download(make([]float64, 1), b))
}

func TestEveryDriverErrorIsReturned(t *testing.T) {
	for _, m := range modes() {
		t.Run(m.name, func(t *testing.T) {
			for at := 1; ; at++ {
				d, calls := m.open(t)
				calls.failAt = at
				err := use(t.Context(), d, m.c)
				if calls.calls < at {
					check(t, err)
					break
				}
				if !errors.Is(err, calls.failure) || len(d.pool.used) > 0 {
					t.Fatalf("a failure of call %d gave the error %v, and left %d blocks", at, err, len(d.pool.used))
				}
			}
		})
	}
}

func TestRepeatedCallsAllocateNothing(t *testing.T) {
	for _, m := range modes() {
		d, calls := m.open(t)
		check(t, use(t.Context(), d, m.c))
		before := calls.allocs
		check(t, use(t.Context(), d, m.c))
		if calls.allocs != before {
			t.Errorf("%s: %d further allocations", m.name, calls.allocs-before)
		}
	}
}

func TestPoolGivesUpIdleMemory(t *testing.T) {
	d, calls := watch(t, new(idle))
	allocAndFree := func(n int) {
		b, err := d.Alloc(backend.Float32, n)
		check(t, err)
		b.Free()
	}
	allocAndFree(1)
	calls.failAt, calls.failure = calls.calls+1, ErrOutOfMemory
	if allocAndFree(2); calls.live != 1 {
		t.Errorf("%d blocks after running out of memory, want 1", calls.live)
	}
	if allocAndFree(d.pool.maxIdleBytes); calls.live != 0 {
		t.Errorf("%d blocks after freeing a huge one", calls.live)
	}
	for n := range 2 * maxIdleBlocks {
		allocAndFree(n + 1)
	}
	if calls.live > maxIdleBlocks {
		t.Errorf("%d idle blocks", calls.live)
	}
}

// An interruption is a context that acts when it has been asked so many times.
type interruption struct {
	context.Context
	after int
	act   func()
}

func (c *interruption) Err() error {
	if c.after--; c.after == -1 {
		c.act()
	}
	return c.Context.Err()
}

func TestRunStopsBetweenPieces(t *testing.T) {
	for _, m := range modes() {
		for _, want := range []error{context.Canceled, ErrClosed, errFreed} {
			pause := 1
			for m.interrupt(t, pause, want) {
				pause++
			}
			if pause == 1 {
				t.Errorf("%s: the run has no pause", m.name)
			}
		}
	}
}

// interrupt causes an error in a pause of a run, and reports whether it had that many.
func (m mode) interrupt(t *testing.T, pause int, want error) bool {
	d, calls := m.open(t)
	l, err := load(d, backend.Float32, m.c)
	check(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	acts := map[error]func(){
		context.Canceled: cancel,
		ErrClosed:        func() { check(t, d.Close()) },
		errFreed:         l.call.Outputs[0].Free,
	}
	before := 0
	err = l.Run(&interruption{Context: ctx, after: pause, act: func() {
		acts[want]()
		before = calls.calls
	}}, l.call)
	if before > 0 && (!errors.Is(err, want) || calls.calls != before) {
		t.Errorf("%s: the error %v after %d further calls, want %v", m.name, err, calls.calls-before, want)
	}
	return before > 0
}

func TestUseAfterTheEnd(t *testing.T) {
	c := modes()[0].c
	for name, end := range map[string]func(*loaded){
		"executable": func(l *loaded) { l.Free() },
		"weights":    func(l *loaded) { l.call.Weights[0].Free() },
		"input":      func(l *loaded) { l.call.Inputs[0].Free() },
		"state":      func(l *loaded) { l.call.Next[0].Free() },
	} {
		d, _ := watch(t, new(idle))
		l, err := load(d, backend.Float64, c)
		check(t, err)
		end(l)
		if err := l.Run(t.Context(), l.call); !errors.Is(err, errFreed) {
			t.Errorf("a run with freed %s gave the error %v", name, err)
		}
		check(t, d.Close())
		l.free()
		if err := errors.Join(d.Close(), use(t.Context(), d, c)); !errors.Is(err, ErrClosed) {
			t.Errorf("a closed device gave the error %v", err)
		}
	}
}

func TestBadArguments(t *testing.T) {
	d, calls := watch(t, new(idle))
	other, _ := watch(t, new(idle))
	alloc := func(d backend.Device, p backend.Precision) backend.Buffer {
		b, err := d.Alloc(p, 4)
		check(t, err)
		return b
	}
	wide, narrow := alloc(d, backend.Float64), alloc(d, backend.Float32)
	w, err := d.Weights(backend.Float64, &backend.Matrix{Rows: 2, Cols: 2, Values: make([]float64, 4)})
	check(t, err)
	design := backend.Design{X: narrow, Rows: 2, Cols: 2}
	before := calls.calls
	for name, err := range map[string]error{
		"no buffer":            d.Upload(nil, nil),
		"another GPU's buffer": d.Upload(alloc(other, backend.Float64), []float64{1}),
		"a foreign buffer":     d.Download(make([]float64, 1), alloc(new(backendtest.Reference), backend.Float64)),
		"an empty buffer":      failure(d.Alloc(backend.Float64, 0)),
		"a column out of range": failure(d.Weights(backend.Float64,
			&backend.Matrix{Rows: 1, Cols: 1, Values: []float64{1}, RowStart: []int32{0, 1}, Columns: []int32{5}})),
		"no weights":            d.Outer(wide, nil, wide, wide, 1),
		"too many rows":         d.Outer(wide, w, wide, wide, 3),
		"too few ones":          d.Outer(wide, w, wide, nil, 1),
		"a narrow Gram matrix":  d.Gram(narrow, design),
		"too many targets":      failure(d.Cross(design, mat.NewDense(3, 1, nil))),
		"too large an order":    failure(d.Cholesky(wide, 3, 0)),
		"no order":              failure(d.Cholesky(wide, 0, 0)),
		"too long a right side": d.Solve(wide, mat.NewDense(3, 1, nil)),
		"no right side":         d.Solve(wide, new(mat.Dense)),
	} {
		if err == nil {
			t.Errorf("%s gave no error", name)
		}
	}
	if calls.calls != before {
		t.Errorf("%d calls reached the driver", calls.calls-before)
	}
}

func failure[T any](_ T, err error) error { return err }
