package cpu

import (
	"slices"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/internal/kernel"
)

// invokes reports whether a program calls Go code, which must not see the
// guessed states of lanes.
func invokes(prog *backend.Program) bool {
	return slices.ContainsFunc(prog.Ops, func(op backend.Op) bool { return op.Code == backend.Invoke })
}

// invoke computes an Invoke, unless one has failed on this worker.
func (w *worker[T]) invoke(in *instruction, views []kernel.Block[T]) {
	ys, xs := &views[in.dst], &views[in.Args[0]]
	w.wide = slices.Grow(w.wide[:0], xs.Cols+ys.Cols)[:xs.Cols+ys.Cols]
	x, y := w.wide[:xs.Cols:xs.Cols], slices.Clip(w.wide[xs.Cols:])
	for r := 0; r < ys.Rows && w.failure == nil; r++ {
		kernel.Convert(x, xs.Row(r))
		w.failure = in.Function.Call(y, x)
		kernel.Convert(ys.Row(r), y)
	}
}

// takeFailure returns an error of a Go function, if there was one, and forgets them all.
func (e *executable[T]) takeFailure() (err error) {
	for i := range slices.Backward(e.workers) {
		if w := &e.workers[i]; w.failure != nil {
			err, w.failure = w.failure, nil
		}
	}
	return err
}
