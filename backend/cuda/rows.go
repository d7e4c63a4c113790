package cuda

import (
	"context"
	"slices"

	"github.com/echodag/echodag/backend/cuda/internal/kernel"
	"github.com/echodag/echodag/backend/cuda/internal/plan"
)

const (
	// stepsPerPause is the length of a piece when each step is launched by itself.
	stepsPerPause = 16

	// leastTiled is the size below which most of a tile would be padding.
	leastTiled = 16
)

// allRows runs a program without memory, on as many rows at once as a piece allows.
func (r *run) allRows(ctx context.Context) {
	rowBytes := 1
	for _, n := range r.Nodes {
		rowBytes += n.Width * r.precision.Size()
	}
	total := r.steps * r.batch
	rows := min(total, max(1, r.pieceBytes/rowBytes))
	values := r.temporaries(rows)
	for first := 0; first < total && (first == 0 || r.pause(ctx)); first += rows {
		r.evaluate(values, first, min(rows, total-first))
	}
}

// stepwise runs a program with memory, with a launch for each node at each step.
func (r *run) stepwise(ctx context.Context) {
	values := r.temporaries(r.batch)
	var rings []ring
	for v, n := range r.Nodes {
		if n.Kind == plan.Delay {
			rings = append(rings, ring{r, v, r.allocRows((n.Lag+1)*r.batch, n.Width)})
		}
	}
	for _, g := range rings {
		for k := range g.lag() {
			r.copyRows(g.at(k), g.state(r.bindings[g.node].data, k), r.batch, g.rows.Stride)
		}
	}
	for step := 0; step < r.steps && ((step+1)%stepsPerPause != 0 || r.pause(ctx)); step++ {
		for _, g := range rings {
			values[g.node] = g.at(step)
		}
		r.evaluate(values, r.row(step, r.steps), r.batch)
		for _, g := range rings {
			r.copyRows(g.at(step+g.lag()), values[r.Nodes[g.node].Args[0]], r.batch, g.rows.Stride)
		}
	}
	for _, g := range rings {
		for k := range g.lag() {
			r.copyRows(g.state(r.bindings[g.node].next, k), g.at(r.steps+k), r.batch, g.rows.Stride)
		}
	}
}

// A ring holds the values of a Delay. It is one step longer than the lag, so
// that the value of a step survives while those of other delays are copied.
type ring struct {
	run  *run
	node int
	rows kernel.View
}

func (g ring) lag() int { return g.run.Nodes[g.node].Lag }

// at returns the value of the Delay at a step.
func (g ring) at(step int) kernel.View {
	return g.rows.From(g.run.precision, step%(g.lag()+1)*g.run.batch, 0)
}

// state returns the k-th step of a state, in the direction of the run.
func (g ring) state(s kernel.View, k int) kernel.View {
	return s.From(g.run.precision, g.run.row(k, g.lag()), 0)
}

func (r *run) allocRows(rows, width int) kernel.View {
	return kernel.View{Data: r.alloc(rows * width * r.precision.Size()), Stride: width}
}

func computed(n plan.Node) bool {
	return n.Kind != plan.Input && n.Kind != plan.Vector && n.Kind != plan.Delay
}

// temporaries returns room for each computed node that is not an output.
func (r *run) temporaries(rows int) []kernel.View {
	values := make([]kernel.View, len(r.Nodes))
	for v, n := range r.Nodes {
		if computed(n) && !slices.Contains(r.Outputs, v) {
			values[v] = r.allocRows(rows, n.Width)
		}
	}
	return values
}

// evaluate computes the nodes on some rows of the sequences, and stores the outputs.
func (r *run) evaluate(values []kernel.View, first, rows int) {
	p := r.precision
	for i, v := range r.Outputs {
		if computed(r.Nodes[v]) {
			values[v] = r.outputs[i].From(p, first, 0)
		}
	}
	for v, n := range r.Nodes {
		var args [3]kernel.View
		for k, x := range n.Args[:min(len(n.Args), len(args))] {
			args[k] = values[x]
		}
		y := values[v]
		apply := func(code kernel.Opcode, x, z kernel.View) {
			r.launch(kernel.MapRows{Y: y, X: x, Z: z, Rows: rows, Width: n.Width, Code: int64(code), A: n.A, B: n.B}.Launch(p))
		}
		switch n.Kind {
		case plan.Input, plan.Vector:
			values[v] = r.bindings[v].data.From(p, first, 0)
		case plan.Delay:
		case plan.Concat:
			offset := 0
			for _, x := range n.Args {
				r.copyRows(y.From(p, 0, offset), values[x], rows, r.Nodes[x].Width)
				offset += r.Nodes[x].Width
			}
		case plan.Product:
			if !n.HasZ {
				args[1], args[2] = kernel.View{}, args[1]
			}
			r.product(y, r.bindings[v].matrix, args[0], args[1], rows)
			if n.Code != kernel.Copy {
				apply(n.Code, y, kernel.View{})
			}
			if n.HasC {
				apply(kernel.Combine, y, args[2])
			}
		case plan.Map:
			apply(n.Code, args[0], args[1])
		}
	}
	for i, v := range r.Outputs {
		if out := r.outputs[i].From(p, first, 0); out != values[v] {
			r.copyRows(out, values[v], rows, r.Nodes[v].Width)
		}
	}
}

func (r *run) copyRows(y, x kernel.View, rows, width int) {
	r.launch(kernel.MapRows{Y: y, X: x, Rows: rows, Width: width, Code: int64(kernel.Copy)}.Launch(r.precision))
}

// product sets y = W·x + z in each row, where z may be absent.
func (r *run) product(y kernel.View, w matrix, x, z kernel.View, rows int) {
	p, m := r.precision, w.host
	if m.Sparse() || min(rows, m.Rows, m.Cols) < leastTiled {
		lanes := kernel.LogLanes(len(m.Values) / m.Rows)
		r.launch(kernel.ProductRows{Y: y, X: x, Z: z, W: w.gpu, Rows: rows, Width: m.Rows, LogLanes: lanes}.Launch(p))
		return
	}
	r.multiply(kernel.Multiply{
		A: x.ByRows(), B: kernel.View{Data: w.gpu.Values, Stride: m.Cols}.ByRows(), Depth: m.Cols,
		Sum: kernel.Sum{Out: y, Addend: z, M: rows, N: m.Rows, Scale: 1},
	}, p, p, p)
}
