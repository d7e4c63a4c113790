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

func (op Op) use(r region, write bool, whole kernel.Flags) Op {
	a := access{r, write, byElement}
	switch {
	case op.Code == kernel.Product:
		a.pattern = anyThread
	case op.Flags&kernel.Split != 0:
		a.pattern = byShare
	}
	if r.whole {
		op.Flags |= whole
	}
	op.accesses = append(op.accesses, a)
	return op
}

// writing gives op its result.
func (op Op) writing(y region) Op {
	op.Y = int32(y.offset)
	return op.use(y, true, kernel.WholeY)
}

// reading gives op its arguments: x, and perhaps z.
func (op Op) reading(args ...region) Op {
	op.X = int32(args[0].offset)
	op = op.use(args[0], false, kernel.WholeX)
	if len(args) > 1 {
		op.Z = int32(args[1].offset)
		op = op.use(args[1], false, kernel.WholeZ)
	}
	return op
}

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
