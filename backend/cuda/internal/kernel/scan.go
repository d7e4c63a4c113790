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
)

// Absent is the offset of an operand that an instruction lacks.
const Absent = -1

// An Instruction is an entry in the table of a Scan.
type Instruction struct {
	Code     Opcode
	Flags    Flags
	_        int32 // the size of the block's share, which the kernel fills in
	Y, X, Z  int32 // offsets in the frame
	_        int32 // the start of the block's share
	LogLanes int32 // log₂ of the threads on each row of W

	A, B Scalar

	Width    int32
	Lag      int32 // rows in a ring or a state
	Mailbox  int32 // offset in the crew's mailbox, in words
	Partials int32 // offset in the frame of a value for each warp, for a product with more lanes than a warp

	// If Resident is 1, the block copies its rows of W to these byte offsets in shared memory.
	ValuesAt, StartsAt, ColumnsAt, Resident int32

	Data, Next driver.Pointer
	W          Matrix
}

// InstructionBytes is the size of an Instruction.
const InstructionBytes = int(unsafe.Sizeof(Instruction{}))

// MaxFrame is the number of elements in the largest frame.
const MaxFrame = 1 << 16

// A Scalar is a number in the precision of a kernel.
type Scalar uint64

// ScalarOf rounds v to p.
func ScalarOf(p backend.Precision, v float64) Scalar {
	if p == backend.Float32 {
		return Scalar(math.Float32bits(float32(v)))
	}
	return Scalar(math.Float64bits(v))
}

// MailboxWords returns the number of 8-byte words that carry n values.
func MailboxWords(p backend.Precision, n int) int { return n * p.Size() / 4 }

// Scan runs a table of instructions for some steps, on the sequences from
// FirstSequence on. Shared memory has the table, then a frame for each crew,
// then the resident weights.
type Scan struct {
	Table         driver.Pointer
	Setup, Length int // the table starts with Setup instructions that are Constant or State

	Mailboxes    driver.Pointer // two for each crew of each team, all zeros
	MailboxWords int
	FrameSize    int

	Team    int // blocks in a team
	LogCrew int // log₂ of the threads in a crew

	Steps, Batch  int
	FirstSequence int
	Reverse       Bool
}

// Launch returns the launch for some teams with the given number of crews each.
func (s Scan) Launch(p backend.Precision, teams, crews, sharedBytes int) driver.Launch {
	l := launch("scan", p, teams*s.Team, crews<<s.LogCrew, s)
	l.SharedBytes, l.Cooperative = sharedBytes, s.Team > 1
	return l
}
