package backend

import "fmt"

// Check reports a call that does not suit a well-formed program compiled for
// precision p: a missing slot, a short buffer, or weights of another shape.
// It allocates nothing unless it fails.
func (c *Call) Check(p Precision, prog *Program) error {
	if c.Steps < 1 || c.Batch < 1 {
		return fmt.Errorf("backend: a call of %d steps on a batch of %d", c.Steps, c.Batch)
	}
	holds := func(buffers []Buffer, slot, steps, width int) bool {
		if slot >= len(buffers) || buffers[slot] == nil {
			return false
		}
		return buffers[slot].Precision() == p && buffers[slot].Len()/width/c.Batch >= steps
	}
	for i := range prog.Ops {
		op, ok := &prog.Ops[i], true
		switch op.Code {
		case Input:
			ok = holds(c.Inputs, op.Index, c.Steps, op.Width)
		case Delay:
			ok = holds(c.State, op.Index, op.Lag, op.Width) && holds(c.Next, op.Index, op.Lag, op.Width)
		case Vector:
			ok = c.hasWeights(p, op.Index, op.Width, 1)
		case Product:
			rows, cols := op.Width, prog.Width(op.Args[0])
			if op.Transposed {
				rows, cols = cols, rows
			}
			ok = c.hasWeights(p, op.Index, rows, cols)
		default:
		}
		if !ok {
			return fmt.Errorf("backend: slot %d of op %d (%v) is missing or has another size or precision", op.Index, i, op.Code)
		}
	}
	for i, v := range prog.Outputs {
		if !holds(c.Outputs, i, c.Steps, prog.Width(v)) {
			return fmt.Errorf("backend: output %d is missing or has another size or precision", i)
		}
	}
	return nil
}

func (c *Call) hasWeights(p Precision, slot, rows, cols int) bool {
	if slot >= len(c.Weights) || c.Weights[slot] == nil {
		return false
	}
	r, k := c.Weights[slot].Dims()
	return r == rows && k == cols && c.Weights[slot].Precision() == p
}
