package kernel

import (
	"math"
	"unsafe"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/backend/cuda/internal/driver"
)

// Flags modify an Instruction.
type Flags int32

// The flags.
const (
	Barrier Flags = 1 << iota // the threads of the block meet before the instruction
	Split                     // each block of a team does its share of the width

	// The frame has the whole of the operand, so that a share starts some way into it.
	WholeY
	WholeX
	WholeZ
	WholeC

	Send     // y goes to the mailbox too
	Store    // y goes to this step's row of Out too
	Fetch    // the z of a Product is this step's row of Data
	Resident // the block copies its rows of W to shared memory
	Sparse   // W is sparse
)

// Absent is the offset of an operand that is not in the frame.
const Absent = -1

// An Instruction is an entry in the table of a Scan.
type Instruction struct {
	Code       Opcode
	Flags      Flags
	_          int32 // the size of the block's share, which the kernel fills in
	Terms      int32 // the entries that follow and are no instructions: each adds a W·x to this Product
	Y, X, Z, C int32 // offsets in the frame

	LogLanes                      int32 // log₂ of the threads on each row of W
	ValuesAt, StartsAt, ColumnsAt int32 // where a resident W lies in shared memory, in bytes

	Func     Opcode // the f of a Product
	Mailbox  int32  // offset in the crew's mailbox, in words
	Partials int32  // offset in the frame of a value for each warp, for a Product with more lanes than a warp
	Lag      int32  // rows in a ring or a state

	A, B      Scalar
	Data, Out driver.Pointer // the first row of the first sequence
	W         Matrix
	Stride    int // elements from one step's row to the next; negative if time runs backwards

	Width int32
	_     int32 // the kernel aligns instructions to 16 bytes
}

// InstructionBytes is the size of an Instruction.
const InstructionBytes = int(unsafe.Sizeof(Instruction{}))

// A Scalar is a number in the precision of a kernel.
type Scalar uint64

// ScalarOf rounds v to p.
func ScalarOf(p backend.Precision, v float64) Scalar {
	if p == backend.Float32 {
		return Scalar(math.Float32bits(float32(v)))
	}
	return Scalar(math.Float64bits(v))
}
