package cuda

import (
	"context"
	"errors"
	"slices"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/backend/cuda/internal/kernel"
	"github.com/echodag/echodag/backend/cuda/internal/plan"
)

type executable struct {
	resource
	program    *backend.Program
	step       *plan.Step
	selections []matrix // by node

	// The last job, and the choice for it.
	job     plan.Job
	scan    *plan.Scan
	crowded []*plan.Scan // those that lanes choose from, once they have had to
}

// Compile implements [backend.Device].
func (d *Device) Compile(p backend.Precision, prog *backend.Program) (backend.Executable, error) {
	if err := prog.Check(); err != nil {
		return nil, err
	}
	step, err := plan.Lower(prog)
	if err != nil {
		return nil, wrap(err)
	}
	e := &executable{resource: resource{device: d, precision: p}, program: prog, step: step}
	e.selections = make([]matrix, len(step.Nodes))
	err = d.do(func(t *task) {
		for v, n := range step.Nodes {
			if n.Selection != nil {
				e.selections[v] = t.place(&e.resource, n.Selection)
			}
		}
	})
	if err != nil {
		e.Free()
		return nil, err
	}
	return e, nil
}

// A run is a call with its addresses on the GPU.
type run struct {
	*task
	*plan.Step
	precision    backend.Precision
	steps, batch int
	bindings     []binding     // by node
	outputs      []kernel.View // by output
}

type binding struct {
	data   kernel.View // of an Input or a Vector, or the first state of a Delay
	next   kernel.View // the last state of a Delay
	matrix matrix      // of a Product
}

func (e *executable) Run(ctx context.Context, c backend.Call) error {
	if err := c.Check(e.precision, e.program); err != nil {
		return err
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	err := e.device.do(func(t *task) {
		t.use(&e.resource)
		r := e.bind(t, c)
		switch {
		case !t.ok():
		case !e.program.Stateful():
			r.allRows(ctx)
		case e.plan(r) == nil:
			r.stepwise(ctx)
		case e.job.Probe(e.scan, r.steps) != nil:
			e.scanInLanes(ctx, r)
		default:
			r.scan(ctx, e.scan, r.whole())
		}
		t.wait()
	})
	if err != nil && errors.Is(err, ctx.Err()) {
		return ctx.Err()
	}
	return err
}

func (e *executable) bind(t *task, c backend.Call) *run {
	p, rows := e.precision, c.Steps*c.Batch
	r := &run{task: t, Step: e.step, precision: p, steps: c.Steps, batch: c.Batch}
	r.bindings = make([]binding, len(r.Nodes))
	for v, n := range r.Nodes {
		switch b := &r.bindings[v]; {
		case n.Kind == plan.Input:
			b.data = t.view(c.Inputs[n.Index], p, rows, n.Width)
		case n.Kind == plan.Vector:
			b.data.Data = t.vector(c.Weights[n.Index])
		case n.Kind == plan.Delay:
			b.data = t.view(c.State[n.Index], p, n.Lag*c.Batch, n.Width)
			b.next = t.view(c.Next[n.Index], p, n.Lag*c.Batch, n.Width)
		case n.Selection != nil:
			b.matrix = e.selections[v]
		case n.Kind == plan.Product:
			b.matrix = t.matrix(c.Weights[n.Index], n.Transposed)
		}
	}
	for i, v := range r.Outputs {
		r.outputs = append(r.outputs, t.view(c.Outputs[i], p, rows, r.Nodes[v].Width))
	}
	return r
}

// row returns the first row of the k-th of n steps, in the direction of the run.
func (r *run) row(k, n int) int {
	if r.Reverse {
		k = n - 1 - k
	}
	return k * r.batch
}

// plan returns the scan for r, if there is one. New values of the weights, as
// in each step of training, need no new plan.
func (e *executable) plan(r *run) *plan.Scan {
	matrices := make([]*backend.Matrix, len(r.bindings))
	for v, b := range r.bindings {
		matrices[v] = b.matrix.host
	}
	sameRows := func(a, b *backend.Matrix) bool { return a == b || slices.Equal(a.RowStart, b.RowStart) }
	if r.batch != e.job.Batch || !slices.EqualFunc(matrices, e.job.Matrices, sameRows) {
		e.job = plan.Job{Step: e.step, GPU: r.gpu, Precision: e.precision, Batch: r.batch, Matrices: matrices}
		e.scan, e.crowded = r.choose(e.job), nil
	}
	return e.scan
}
