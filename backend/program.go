package backend

import (
	"fmt"
	"math"
	"slices"

	"github.com/echodag/echodag/internal/strictjson"
)

// A Program describes one time step of one sequence. Each op yields a row of
// numbers. A program without a Delay has no memory, so a device may compute
// its steps in any order.
type Program struct {
	// Ops read only ops before them, except that a Delay may read any op.
	Ops []Op

	// Outputs are stored at every step. They may be any ops, even repeated.
	Outputs []Value

	// Reverse runs time backwards, so that a Delay reads a later step.
	Reverse bool
}

// A Value is the result of an op: its index in Program.Ops.
type Value int

// An Op is one primitive. Its Code says which other fields it uses.
type Op struct {
	Code  Code
	Width int     // of the result y
	Args  []Value // x, then z

	Index      int // a slot of the Call
	Transposed bool
	Factor     float64
	Func       Func
	Columns    []int
	Lag        int
	Function   *Function
}

// A Code names a primitive.
type Code uint8

// The primitives.
const (
	Input   Code = iota // y is this step's row of Inputs[Index]
	Vector              // y is Weights[Index], a dense column
	Product             // y = W·x, or Wᵀ·x if Transposed, with W = Weights[Index]
	Add                 // y = x + z
	Mul                 // y = x ⊙ z
	Scale               // y = Factor·x
	Apply               // y[i] = Func(x[i]); Factor is the exponent of a power
	Gather              // y[i] = x[Columns[i]]
	Scatter             // y[j] = Σ x[i] over the i with Columns[i] = j
	Concat              // y is Args side by side
	Delay               // y is x of Lag ≥ 1 steps before; State[Index] has the steps before the first
	Invoke              // y = Function(x), on the host
)

var codes = strictjson.Enum[Code]{What: "primitive", Names: []string{
	"input", "vector", "product", "add", "mul", "scale", "apply", "gather", "scatter", "concat", "delay", "invoke",
}}

func (c Code) String() string { return codes.String(c) }

// A Func is a function of one number. All but Positive pass NaN on.
type Func uint8

// The functions. The slopes take the result y of the function, not its argument.
// A power is NaN where it is undefined, even at a pole, since a later tanh would
// hide an infinity.
const (
	Tanh         Func = iota
	Sigmoid           // 1/(1+exp(−x))
	ReLU              // max(x, 0)
	TanhSlope         // 1 − y²
	SigmoidSlope      // y·(1 − y)
	Positive          // 1 if y > 0, else 0: the slope of ReLU; its own slope is 0
	Power             // xᵉ
	SignedPower       // sign(x)·|x|ᵉ
	AbsPower          // |x|ᵉ
)

var funcs = strictjson.Enum[Func]{What: "function", Names: []string{
	"tanh", "sigmoid", "relu", "tanh slope", "sigmoid slope", "positive", "power", "signed power", "absolute power",
}}

func (f Func) String() string { return funcs.String(f) }

// Append adds op to the program and returns its value.
func (p *Program) Append(op Op) Value {
	p.Ops = append(p.Ops, op)
	return Value(len(p.Ops) - 1)
}

// Width returns the number of columns of v.
func (p *Program) Width(v Value) int { return p.Ops[v].Width }

// Stateful reports whether the program has a Delay.
func (p *Program) Stateful() bool { return p.Slots(Delay) > 0 }

// Slots returns one more than the largest Index of the ops with the given codes.
func (p *Program) Slots(of ...Code) int {
	n := 0
	for _, op := range p.Ops {
		if slices.Contains(of, op.Code) {
			n = max(n, op.Index+1)
		}
	}
	return n
}

// Check reports a malformed program.
func (p *Program) Check() error {
	states := map[int]bool{}
	for i, op := range p.Ops {
		limit := i
		if op.Code == Delay {
			if states[op.Index] {
				return fmt.Errorf("backend: two delays share state %d", op.Index)
			}
			states[op.Index], limit = true, len(p.Ops)
		}
		if !within(op.Args, limit) || !p.fits(op) {
			return fmt.Errorf("backend: op %d (%v) is malformed", i, op.Code)
		}
	}
	if !within(p.Outputs, len(p.Ops)) {
		return fmt.Errorf("backend: the outputs %v are not all among %d ops", p.Outputs, len(p.Ops))
	}
	return nil
}

// fits is the shape rule of each primitive.
func (p *Program) fits(op Op) bool {
	if op.Width < 1 || op.Index < 0 {
		return false
	}
	n, total := len(op.Args), 0
	for _, v := range op.Args {
		total += p.Width(v)
	}
	same, finite := n == 1 && total == op.Width, !math.IsNaN(op.Factor) && !math.IsInf(op.Factor, 0)
	switch op.Code {
	case Input, Vector:
		return n == 0
	case Product:
		return n == 1
	case Add, Mul:
		return n == 2 && p.Width(op.Args[0]) == op.Width && p.Width(op.Args[1]) == op.Width
	case Scale:
		return same && finite
	case Apply:
		return same && finite && funcs.Check(op.Func) == nil
	case Gather:
		return n == 1 && len(op.Columns) == op.Width && within(op.Columns, total)
	case Scatter:
		return n == 1 && len(op.Columns) == total && within(op.Columns, op.Width)
	case Concat:
		return total == op.Width
	case Delay:
		return same && op.Lag >= 1
	case Invoke:
		return n == 1 && op.Function != nil && op.Function.Eval != nil
	}
	return false
}

func within[T ~int](indices []T, n int) bool {
	return !slices.ContainsFunc(indices, func(i T) bool { return i < 0 || int(i) >= n })
}
