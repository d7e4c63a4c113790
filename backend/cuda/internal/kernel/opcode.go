package kernel

import "github.com/echodag/echodag/backend"

// An Opcode says what an instruction does with its result y, its arguments x
// and z, and its constants a and b.
type Opcode int32

// The opcodes, in the order of opcode.cuh. Those after Product are elementwise,
// and serve both Scan and MapRows.
const (
	Constant Opcode = iota // y is Data, from before the first step on
	State                  // y is Data before the first step, and Next is y after the last
	Load                   // y is this step's row of Data
	Store                  // this step's row of Data is x
	Pop                    // y is the oldest row of the ring x
	Push                   // x replaces the oldest row of the ring y
	Send                   // the block's share of x goes to the mailbox
	Receive                // y is the shares of all blocks in the mailbox
	Product                // y = W·x + z

	Copy    // y = x
	Scale   // y = a·x
	Combine // y = a·x + b·z
	Mul     // y = x ⊙ z
	tanh
	sigmoid
	relu
	tanhSlope
	sigmoidSlope
	positive
)

var funcs = map[backend.Func]Opcode{
	backend.Tanh:         tanh,
	backend.Sigmoid:      sigmoid,
	backend.ReLU:         relu,
	backend.TanhSlope:    tanhSlope,
	backend.SigmoidSlope: sigmoidSlope,
	backend.Positive:     positive,
}

// Func returns the opcode of y = f(x), if the kernels have one.
func Func(f backend.Func) (code Opcode, ok bool) {
	code, ok = funcs[f]
	return code, ok
}
