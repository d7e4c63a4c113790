// Package plan decides how a GPU runs a program. It touches no GPU.
//
// [Lower] turns a program into fewer, larger nodes. [Step.Scans] then lists the
// ways in which the persistent kernel can run them:
//
//   - A crew is the threads of one block that work on one sequence. It keeps
//     the values of a step in its frame, in shared memory.
//   - A block has one or more crews, which share its copy of the weights.
//   - A team is one or more blocks with the same sequences. Each block computes
//     a share of every wide value, and they exchange the shares of those that
//     all need. Each computes the whole of every narrow value, which is
//     quicker than an exchange.
package plan

import (
	"fmt"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/backend/cuda/internal/kernel"
)

// A Kind is a class of nodes that are planned alike.
type Kind uint8

// The kinds. Input, Vector, Delay and Concat are as in package backend.
const (
	Input Kind = iota
	Vector
	Delay
	Concat
	Product // y = a·f(W·x + z) + b·c, where z and b·c may be absent, and then a is 1
	Map     // y[i] = f(x[i], z[i], a, b)
)

// A Node is one or more ops of a program.
type Node struct {
	Kind  Kind
	Width int
	Args  []int // those of x, z and c that it has

	Index int // a slot of the call
	Lag   int

	// A Product uses Selection if it has one, else the weights at Index.
	Selection  *backend.Matrix
	Transposed bool
	HasZ, HasC bool

	Code kernel.Opcode // f
	A, B float64
}

// A Step is a program in the form that the kernels run.
type Step struct {
	Nodes   []Node
	Outputs []int
	Reverse bool
}

// Lower fuses the ops of a well-formed program, and drops those that neither
// an output nor a state depends on.
func Lower(p *backend.Program) (*Step, error) {
	s := &Step{Nodes: make([]Node, len(p.Ops)), Outputs: indices(p.Outputs), Reverse: p.Reverse}
	for i, op := range p.Ops {
		var err error
		if s.Nodes[i], err = translate(p, op); err != nil {
			return nil, err
		}
	}
	s.fuse()
	s.prune()
	return s, nil
}

func indices(values []backend.Value) []int {
	list := make([]int, len(values))
	for i, v := range values {
		list[i] = int(v)
	}
	return list
}

// translate is the rule for each primitive.
func translate(p *backend.Program, op backend.Op) (Node, error) {
	n := Node{Kind: Map, Code: kernel.Copy, Width: op.Width, Args: indices(op.Args), Index: op.Index}
	switch op.Code {
	case backend.Input:
		n.Kind = Input
	case backend.Vector:
		n.Kind = Vector
	case backend.Delay:
		n.Kind, n.Lag = Delay, op.Lag
	case backend.Concat:
		n.Kind = Concat
	case backend.Product:
		n.Kind, n.Transposed = Product, op.Transposed
	case backend.Gather:
		n.Kind, n.Selection = Product, selection(op.Columns, p.Width(op.Args[0]))
	case backend.Scatter:
		n.Kind, n.Selection = Product, selection(op.Columns, op.Width).Transposed()
	case backend.Add:
		n.Code, n.A, n.B = kernel.Combine, 1, 1
	case backend.Mul:
		n.Code = kernel.Mul
	case backend.Scale:
		n.Code, n.A = kernel.Scale, op.Factor
	case backend.Apply:
		var ok bool
		if n.Code, ok = kernel.Func(op.Func); !ok {
			return Node{}, fmt.Errorf("the GPU has no kernel for the function %v", op.Func)
		}
		n.A = op.Factor
	case backend.Invoke:
		return Node{}, fmt.Errorf("%s is Go code, which runs on the CPU alone", op.Function.Label)
	default:
		return Node{}, fmt.Errorf("the GPU has no kernel for the primitive %v", op.Code)
	}
	return n, nil
}

// selection returns the sparse matrix with a one at each (i, columns[i]).
func selection(columns []int, cols int) *backend.Matrix {
	m := &backend.Matrix{Rows: len(columns), Cols: cols, RowStart: []int32{0}}
	for i, j := range columns {
		m.Values, m.Columns, m.RowStart = append(m.Values, 1), append(m.Columns, int32(j)), append(m.RowStart, int32(i+1))
	}
	return m
}
