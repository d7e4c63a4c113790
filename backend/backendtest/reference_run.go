package backendtest

import (
	"context"
	"math"
	"slices"

	"github.com/echodag/echodag/backend"
)

// Compile implements [backend.Device].
func (d *Reference) Compile(p backend.Precision, prog *backend.Program) (backend.Executable, error) {
	if err := prog.Check(); err != nil {
		return nil, err
	}
	return &executable{d.acquire(p), prog}, nil
}

type executable struct {
	*resource
	prog *backend.Program
}

func (e *executable) Run(ctx context.Context, c backend.Call) error {
	if err := c.Check(e.precision, e.prog); err != nil {
		return err
	}
	for b := range c.Batch {
		if err := e.sequence(ctx, c, b); err != nil {
			return err
		}
	}
	return nil
}

// sequence runs sequence b of the batch. Each delay is a queue of rows.
func (e *executable) sequence(ctx context.Context, c backend.Call, b int) error {
	// row returns the i-th of n rows in the order of the run.
	row := func(buf backend.Buffer, i, n, width int) []float64 {
		if e.prog.Reverse {
			i = n - 1 - i
		}
		return open(buf).data[(i*c.Batch+b)*width:][:width]
	}
	queues := map[int][][]float64{}
	for i, op := range e.prog.Ops {
		if op.Code == backend.Delay {
			for k := range op.Lag {
				queues[i] = append(queues[i], row(c.State[op.Index], k, op.Lag, op.Width))
			}
		}
	}
	for t := range c.Steps {
		if err := ctx.Err(); err != nil {
			return err
		}
		values := make([][]float64, len(e.prog.Ops))
		for i, op := range e.prog.Ops {
			switch op.Code {
			case backend.Input:
				values[i] = row(c.Inputs[op.Index], t, c.Steps, op.Width)
			case backend.Delay:
				values[i] = queues[i][0]
			case backend.Invoke:
				values[i] = make([]float64, op.Width)
				if err := op.Function.Call(values[i], slices.Clone(values[op.Args[0]])); err != nil {
					return err
				}
				e.round(values[i], values[i])
			default:
				values[i] = evaluate(op, values, c.Weights)
				e.round(values[i], values[i])
			}
		}
		for i, v := range e.prog.Outputs {
			copy(row(c.Outputs[i], t, c.Steps, len(values[v])), values[v])
		}
		for i, queue := range queues {
			queues[i] = append(queue[1:], values[e.prog.Ops[i].Args[0]])
		}
	}
	for i, queue := range queues {
		op := e.prog.Ops[i]
		for k, v := range queue {
			copy(row(c.Next[op.Index], k, op.Lag, op.Width), v)
		}
	}
	return nil
}

func evaluate(op backend.Op, values [][]float64, ws []backend.Weights) []float64 {
	var x []float64 // the arguments side by side
	for _, v := range op.Args {
		x = append(x, values[v]...)
	}
	y := make([]float64, op.Width)
	each := func(f func(i int) float64) {
		for i := range y {
			y[i] = f(i)
		}
	}
	switch op.Code {
	case backend.Vector:
		return slices.Clone(openWeights(ws[op.Index]).Values)
	case backend.Product:
		for _, e := range openWeights(ws[op.Index]).Entries() {
			if op.Transposed {
				e.Row, e.Col = e.Col, e.Row
			}
			y[e.Row] += e.Value * x[e.Col]
		}
	case backend.Add:
		each(func(i int) float64 { return x[i] + x[op.Width+i] })
	case backend.Mul:
		each(func(i int) float64 { return x[i] * x[op.Width+i] })
	case backend.Scale:
		each(func(i int) float64 { return op.Factor * x[i] })
	case backend.Apply:
		each(func(i int) float64 { return funcs[op.Func](x[i], op.Factor) })
	case backend.Gather:
		each(func(i int) float64 { return x[op.Columns[i]] })
	case backend.Scatter:
		for i, j := range op.Columns {
			y[j] += x[i]
		}
	case backend.Concat:
		return x
	default:
		panic("backendtest: no rule for " + op.Code.String())
	}
	return y
}

var funcs = [...]func(x, e float64) float64{
	backend.Tanh:         func(x, _ float64) float64 { return math.Tanh(x) },
	backend.Sigmoid:      func(x, _ float64) float64 { return 1 / (1 + math.Exp(-x)) },
	backend.ReLU:         func(x, _ float64) float64 { return max(x, 0) },
	backend.TanhSlope:    func(y, _ float64) float64 { return 1 - y*y },
	backend.SigmoidSlope: func(y, _ float64) float64 { return y * (1 - y) },
	backend.Positive:     func(y, _ float64) float64 { return step(y) },
	backend.Power:        power,
	backend.SignedPower:  func(x, e float64) float64 { return (step(x) - step(-x)) * power(math.Abs(x), e) },
	backend.AbsPower:     func(x, e float64) float64 { return power(math.Abs(x), e) },
}

func step(x float64) float64 {
	if x > 0 {
		return 1
	}
	return 0
}

func power(x, e float64) float64 {
	if math.IsNaN(x) || x == 0 && e < 0 {
		return math.NaN()
	}
	return math.Pow(x, e)
}
