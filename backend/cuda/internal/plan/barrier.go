package plan

import (
	"slices"

	"github.com/echodag/echodag/backend/cuda/internal/kernel"
)

// A region is the part of the frame that holds a value, or a share of one.
type region struct {
	offset, size int
	whole        bool
}

// An access is an instruction's use of a region.
type access struct {
	region
	write   bool
	pattern pattern
}

// A pattern says which thread of a crew touches which element of a region.
type pattern uint8

const (
	anyThread pattern = iota
	byElement         // thread i has elements i, i+crew, …
	byShare           // the same, counted from the start of the block's share
)

// use records an access of op, and returns the offset of the operand.
func (op *Op) use(r region, write bool, whole kernel.Flags) int32 {
	a := access{r, write, byElement}
	switch {
	case op.Code == kernel.Product, op.Code == kernel.Receive:
		a.pattern = anyThread
	case op.Flags&kernel.Split != 0:
		a.pattern = byShare
	}
	if r.whole {
		op.Flags |= whole
	}
	op.accesses = append(op.accesses, a)
	return int32(r.offset)
}

func (op *Op) writes(y region) { op.Y = op.use(y, true, kernel.WholeY) }
func (op *Op) reads(x region)  { op.X = op.use(x, false, kernel.WholeX) }

// races reports whether one thread might write what another touches.
func (a access) races(b access) bool {
	overlap := a.offset < b.offset+b.size && b.offset < a.offset+a.size
	sameThread := a.region == b.region && a.pattern == b.pattern && a.pattern != anyThread
	return overlap && (a.write || b.write) && !sameThread
}

// placeBarriers puts a barrier before each instruction that races with one
// since the last barrier. The second pass finds races with the step before.
func placeBarriers(ops []Op) {
	var since []access
	for range 2 {
		for i := range ops {
			op := &ops[i]
			if slices.ContainsFunc(op.accesses, func(a access) bool { return slices.ContainsFunc(since, a.races) }) {
				op.Flags |= kernel.Barrier
			}
			if op.Flags&kernel.Barrier != 0 {
				since = since[:0]
			}
			since = append(since, op.accesses...)
		}
	}
}
