package kernel

import "github.com/echodag/echodag/backend"

// An Opcode says how an instruction gets its result y from its arguments x, z
// and c, and its constants a and b.
type Opcode int32

// The opcodes, in the order of opcode.cuh. Those from Copy on are elementwise,
// and serve both Scan and MapRows.
const (
	Constant Opcode = iota // y is Data, from before the first step on
	State                  // y is Data before the first step, and is stored after the last
	Product                // y = f(W·x + z), or a·f(W·x + z) + b·c if there is a c
	Receive                // y is the shares of all blocks in the mailbox
	Load                   // y is this step's row of Data
	Pop                    // y is the oldest row of the ring x
	Push                   // x replaces the oldest row of the ring y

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

	// The exponent is a.
	power
	signedPower
	absPower
)

var funcs = map[backend.Func]Opcode{
	backend.Tanh:         tanh,
	backend.Sigmoid:      sigmoid,
	backend.ReLU:         relu,
	backend.TanhSlope:    tanhSlope,
	backend.SigmoidSlope: sigmoidSlope,
	backend.Positive:     positive,
	backend.Power:        power,
	backend.SignedPower:  signedPower,
	backend.AbsPower:     absPower,
}

// Func returns the opcode of y = f(x), if the kernels have one.
func Func(f backend.Func) (code Opcode, ok bool) {
	code, ok = funcs[f]
	return code, ok
}

// IsFunc reports whether c is a function of x alone, which a Product can apply.
func (c Opcode) IsFunc() bool { return c >= tanh && c < power }
