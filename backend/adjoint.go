package backend

import (
	"fmt"
	"slices"

	"github.com/echodag/echodag/internal/lists"
)

// None marks an absent index in a Derivative.
const None = -1

// A Derivative is the reverse-mode derivative of a program.
//
// Run Forward in place of the program. Its inputs followed by its outputs are
// the tape. Then run Backward with the same weights. Backward's State is the
// gradient of Forward's Next, and its Next is the gradient of Forward's State,
// in the slots for which it has a Delay.
type Derivative struct {
	Forward  *Program // the program, with further outputs for the tape
	Backward *Program

	// The inputs of Backward are the gradients of the outputs in Seeds, then
	// the tape's entries in Saved.
	Seeds, Saved []int

	// Inputs has, for each input, the output of Backward that is its
	// gradient, or None.
	Inputs []int

	// Terms add up to the gradients of the weights.
	Terms []Term
}

// A Term is the gradient of one use of Weights[Index]: [Device.Outer] of
// Backward's output Grad and the tape's entry Saved, which is None for a
// Vector. If Transposed, the two change places.
type Term struct {
	Index, Grad, Saved int
	Transposed         bool
}

// Varied marks the ops whose values change with the slots that wrt selects. It
// is asked about each op that has a slot: Input, Vector, Product and Delay. A
// Positive has no slope, and so counts as constant.
func (p *Program) Varied(wrt func(Op) bool) []bool {
	varied := make([]bool, len(p.Ops))
	readers := make([][]Value, len(p.Ops))
	var queue []Value
	for i, op := range p.Ops {
		if op.Code == Apply && op.Func == Positive {
			continue
		}
		for _, arg := range op.Args {
			readers[arg] = append(readers[arg], Value(i))
		}
		if slices.Contains([]Code{Input, Vector, Product, Delay}, op.Code) && wrt(op) {
			queue = append(queue, Value(i))
		}
	}
	for ; len(queue) > 0; queue = queue[1:] {
		if v := queue[0]; !varied[v] {
			varied[v] = true
			queue = append(queue, readers[v]...)
		}
	}
	return varied
}

// Differentiate returns the derivative of a well-formed program with respect
// to the slots that wrt selects, as for [Program.Varied]. Ops that do not vary
// with them cost nothing in the backward pass.
func Differentiate(p *Program, wrt func(Op) bool) (*Derivative, error) {
	a := adjoint{
		Derivative: Derivative{
			Forward:  &Program{Ops: p.Ops, Outputs: slices.Clone(p.Outputs), Reverse: p.Reverse},
			Backward: &Program{Reverse: !p.Reverse},
			Inputs:   slices.Repeat([]int{None}, p.Slots(Input)),
		},
		wrt:    wrt,
		varied: p.Varied(wrt),
		grads:  map[Value]Value{},
	}
	for i, v := range p.Outputs {
		if a.varied[v] {
			a.add(v, Op{Code: Input, Index: len(a.Seeds)})
			a.Seeds = append(a.Seeds, i)
		}
	}
	// The adjoint of a delay is the same delay in reversed time. It reads
	// the gradient of the delayed value, which is complete only at the end.
	delays := map[Value]Value{}
	for i, op := range p.Ops {
		if op.Code == Delay && a.varied[i] {
			delays[Value(i)] = a.Backward.Append(Op{Code: Delay, Width: op.Width, Index: op.Index, Lag: op.Lag})
			a.accumulate(op.Args[0], delays[Value(i)])
		}
	}
	inputs := map[int]Value{}
	for i, op := range slices.Backward(p.Ops) {
		v := Value(i)
		g, reached := a.grads[v]
		switch {
		case !a.varied[v]:
		case op.Code == Delay:
			if !reached {
				g = a.Backward.Append(Op{Code: Scale, Width: op.Width, Args: []Value{delays[v]}})
			}
			a.Backward.Ops[delays[v]].Args = []Value{g}
		case !reached:
		case op.Code == Input:
			if other, ok := inputs[op.Index]; ok {
				g = a.Backward.Append(Op{Code: Add, Width: op.Width, Args: []Value{other, g}})
			}
			inputs[op.Index] = g
		default:
			if err := a.reverse(v, g); err != nil {
				return nil, err
			}
		}
	}
	for i := range a.Inputs {
		if g, ok := inputs[i]; ok {
			a.Inputs[i] = lists.Intern(&a.Backward.Outputs, g)
		}
	}
	return &a.Derivative, nil
}

// adjoint is a Derivative under construction.
type adjoint struct {
	Derivative
	wrt    func(Op) bool
	varied []bool
	grads  map[Value]Value // from forward values to their gradients so far
}

var (
	slopes = map[Func]Func{Tanh: TanhSlope, Sigmoid: SigmoidSlope, ReLU: Positive}

	// The slope of a power is e times another, of exponent e−1.
	lowerPowers = map[Func]Func{Power: Power, SignedPower: AbsPower, AbsPower: SignedPower}
)

// slope appends the derivative of the Apply v with respect to its argument.
func (a *adjoint) slope(v Value) (Value, error) {
	op := a.Forward.Ops[v]
	if f, ok := slopes[op.Func]; ok {
		return a.Backward.Append(Op{Code: Apply, Width: op.Width, Args: []Value{a.recall(v)}, Func: f}), nil
	}
	f, ok := lowerPowers[op.Func]
	if !ok {
		return 0, fmt.Errorf("backend: %v has no derivative", op.Func)
	}
	x := a.recall(op.Args[0])
	if op.Factor != 0 { // or else 0·x⁻¹ would be undefined at 0
		x = a.Backward.Append(Op{Code: Apply, Width: op.Width, Args: []Value{x}, Func: f, Factor: op.Factor - 1})
	}
	return a.Backward.Append(Op{Code: Scale, Width: op.Width, Args: []Value{x}, Factor: op.Factor}), nil
}

// reverse hands g, the gradient of v, on to the arguments and weights of v.
func (a *adjoint) reverse(v, g Value) error {
	op := a.Forward.Ops[v]
	from := []Value{g}
	switch op.Code {
	case Vector:
		a.Terms = append(a.Terms, Term{Index: op.Index, Grad: lists.Intern(&a.Backward.Outputs, g), Saved: None})
	case Product:
		if a.wrt(op) {
			a.Terms = append(a.Terms, Term{op.Index, lists.Intern(&a.Backward.Outputs, g), a.tape(op.Args[0]), op.Transposed})
		}
		a.add(op.Args[0], Op{Code: Product, Args: from, Index: op.Index, Transposed: !op.Transposed})
	case Add:
		a.accumulate(op.Args[0], g)
		a.accumulate(op.Args[1], g)
	case Mul:
		for i, x := range op.Args {
			if a.varied[x] {
				a.add(x, Op{Code: Mul, Args: []Value{g, a.recall(op.Args[1-i])}})
			}
		}
	case Scale:
		a.add(op.Args[0], Op{Code: Scale, Args: from, Factor: op.Factor})
	case Apply:
		slope, err := a.slope(v)
		if err != nil {
			return err
		}
		a.add(op.Args[0], Op{Code: Mul, Args: []Value{g, slope}})
	case Gather:
		a.add(op.Args[0], Op{Code: Scatter, Args: from, Columns: op.Columns})
	case Scatter:
		a.add(op.Args[0], Op{Code: Gather, Args: from, Columns: op.Columns})
	case Concat:
		start := 0
		for _, x := range op.Args {
			columns := make([]int, a.Forward.Width(x))
			for i := range columns {
				columns[i] = start + i
			}
			a.add(x, Op{Code: Gather, Args: from, Columns: columns})
			start += len(columns)
		}
	case Invoke:
		f, err := op.Function.reversed()
		if err != nil {
			return err
		}
		x := op.Args[0]
		both := a.Backward.Append(Op{Code: Concat, Width: a.Forward.Width(x) + op.Width, Args: []Value{a.recall(x), g}})
		a.add(x, Op{Code: Invoke, Args: []Value{both}, Function: f})
	default:
		return fmt.Errorf("backend: %v has no derivative", op.Code)
	}
	return nil
}

// add appends op, a term of the gradient of x, if x needs one.
func (a *adjoint) add(x Value, op Op) {
	if a.varied[x] {
		op.Width = a.Forward.Width(x)
		a.accumulate(x, a.Backward.Append(op))
	}
}

func (a *adjoint) accumulate(x, term Value) {
	if !a.varied[x] {
		return
	}
	if sum, ok := a.grads[x]; ok {
		term = a.Backward.Append(Op{Code: Add, Width: a.Forward.Width(x), Args: []Value{sum, term}})
	}
	a.grads[x] = term
}

// recall makes the forward value v readable in the backward program.
func (a *adjoint) recall(v Value) Value {
	op := a.Forward.Ops[v]
	if op.Code != Vector {
		op = Op{Code: Input, Width: op.Width, Index: len(a.Seeds) + lists.Intern(&a.Saved, a.tape(v))}
	}
	return a.Backward.Append(op)
}

// tape returns the place of v on the tape, and has Forward store it if need be.
func (a *adjoint) tape(v Value) int {
	if op := a.Forward.Ops[v]; op.Code == Input {
		return op.Index
	}
	return len(a.Inputs) + lists.Intern(&a.Forward.Outputs, v)
}
