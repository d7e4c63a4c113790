package kernel

import (
	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/backend/cuda/internal/driver"
	"github.com/echodag/echodag/internal/ints"
)

// MaxFrame is the number of elements in the largest frame.
const MaxFrame = 1 << 16

// MailboxWords returns the number of 8-byte words that carry n values, which
// are read in pairs.
func MailboxWords(p backend.Precision, n int) int { return 2 * ints.CeilDiv(n*p.Size(), 8) }

// Scan runs a table of instructions for some steps of some sequences. Shared
// memory has the table, then a frame for each crew, then the resident weights.
type Scan struct {
	Table     driver.Pointer
	Mailboxes driver.Pointer // two for each crew of each team, all zeros

	Setup, Length           int32 // the table starts with Setup instructions that are Constant or State
	MailboxWords, FrameSize int32
	Team, Crew              int32 // blocks in a team, and threads in a crew
	Steps                   int32

	// The launch has the sequences from First to End. Sequence i has row i of each
	// state, but reads and stores row i/Batch·LaneRows + i%Batch of each step.
	First, End, Batch int32
	LaneRows          int
}

// Launch returns the launch with the given number of crews in a block.
func (s Scan) Launch(p backend.Precision, crews, sharedBytes int) driver.Launch {
	l := launch("scan", p, ints.CeilDiv(int(s.End-s.First), crews)*int(s.Team), crews*int(s.Crew), s)
	l.SharedBytes, l.Cooperative = sharedBytes, s.Team > 1
	return l
}
