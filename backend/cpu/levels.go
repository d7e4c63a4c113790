package cpu

import (
	"cmp"
	"slices"

	"github.com/echodag/echodag/backend"
)

// A stage is the instructions first to end−1, which have one width. If it is
// divisible, any range of columns can go through all of them without the other
// columns. Otherwise it is one instruction.
type stage struct {
	first, end int
	width      int
	divisible  bool
}

// A level is the stages first to end−1, of which none reads what another
// writes. So the reservoirs of one graph can step side by side.
type level struct{ first, end int }

func divisible(c backend.Code) bool { return elementwise(c) || c == backend.Product }

// arrange sorts the instructions into stages and levels. Each runs as late as
// it can, which keeps a product with the sums that read it.
func (p *plan) arrange() {
	writer := make([]*instruction, len(p.places))
	for i := range p.instructions {
		writer[p.instructions[i].dst] = &p.instructions[i]
	}
	// An instruction goes by the place that it writes.
	toEnd, leader := make([]int, len(p.places)), make([]int, len(p.places))
	for v := range leader {
		leader[v] = v
	}
	find := func(v int) int {
		for ; leader[v] != v; v = leader[v] {
			leader[v] = leader[leader[v]]
		}
		return v
	}
	for _, in := range slices.Backward(p.instructions) {
		for _, v := range in.Args {
			if from := writer[v]; from != nil && elementwise(in.Code) && divisible(from.Code) {
				toEnd[v] = max(toEnd[v], toEnd[in.dst])
			} else {
				toEnd[v] = max(toEnd[v], toEnd[in.dst]+1) // all columns must be done
			}
		}
	}
	for _, in := range p.instructions {
		for _, v := range in.Args {
			if toEnd[v] == toEnd[in.dst] {
				leader[find(int(v))] = find(in.dst)
			}
		}
	}
	slices.SortStableFunc(p.instructions, func(a, b instruction) int {
		return cmp.Or(toEnd[b.dst]-toEnd[a.dst], find(a.dst)-find(b.dst))
	})
	for i, in := range p.instructions {
		before := p.instructions[max(0, i-1)].dst
		if i == 0 || toEnd[before] != toEnd[in.dst] {
			p.levels = append(p.levels, level{first: len(p.stages)})
		}
		if i == 0 || find(before) != find(in.dst) {
			p.stages = append(p.stages, stage{first: i, width: in.Width, divisible: divisible(in.Code)})
		}
		p.stages[len(p.stages)-1].end, p.levels[len(p.levels)-1].end = i+1, len(p.stages)
	}
}

// shareStores gives a store to each temporary, reusing those whose values are
// dead, so that a step touches little cache. A value that dies in the stage
// which wrote it can be overwritten there, column by column. Any other lives to
// the end of its last level.
func (p *plan) shareStores() {
	lastRead, written := make([]int, len(p.places)), make([]int, len(p.places))
	for i, in := range p.instructions {
		written[in.dst] = i
		for _, v := range in.Args {
			lastRead[v] = i
		}
	}
	free := map[int][]int{} // by width
	for _, l := range p.levels {
		var dead []int
		for _, s := range p.stages[l.first:l.end] {
			own := free[s.width]
			inherited := len(own) // the stores at the bottom, which the stage has not touched
			for i := s.first; i < s.end; i++ {
				in := &p.instructions[i]
				for _, v := range in.Args {
					switch at := p.places[v]; {
					case at.kind != temporary || lastRead[v] != i:
					case written[v] >= s.first:
						own, lastRead[v] = append(own, at.store), -1
					default:
						dead, lastRead[v] = append(dead, at.store), -1
					}
				}
				if home := &p.places[in.dst]; home.kind == temporary {
					if len(own) == 0 {
						own, p.stores = append(own, len(p.stores)), append(p.stores, store{s.width, 1})
					}
					home.store, own = own[len(own)-1], own[:len(own)-1]
					inherited = min(inherited, len(own))
				}
			}
			free[s.width], dead = own[:inherited], append(dead, own[inherited:]...)
		}
		for _, k := range dead {
			free[p.stores[k].width] = append(free[p.stores[k].width], k)
		}
	}
}
