package plan

import (
	"slices"

	"github.com/echodag/echodag/internal/ints"
)

// narrow is the width below which no value is worth an exchange.
const narrow = 16

// A place says how the blocks of a team hold the value of a node. A value that
// is both split and whole is exchanged.
type place struct {
	split bool // each block computes only its share
	whole bool // each block keeps all of it

	// A value with a host lives in the memory of that other node, from offset
	// on. After allot, every offset counts from the start of the frame.
	host, offset int
	ring         int // the offset of a Delay's earlier values, if it has no host

	// A value that is only the z of a Product may never enter the frame.
	fetched bool // an Input, which the Product reads from device memory while it works
	folded  bool // another Product, which becomes a term of the same sum
}

const noHost = -1

func (p place) exchanged() bool { return p.split && p.whole }

// A frame is the layout of a step's values for a team of some size.
type frame struct {
	*Step
	team   int
	places []place
	size   int

	lastRead []int  // the last node that reads each, or len(Nodes) for the end of the step
	pinned   []bool // the value shares its memory with a Delay or a Concat
}

func newFrame(s *Step, team int) *frame {
	n := len(s.Nodes)
	f := &frame{Step: s, team: team, places: make([]place, n), lastRead: make([]int, n), pinned: make([]bool, n)}
	for v := range f.places {
		f.places[v].host = noHost
	}
	f.markAddends()
	f.findLastReads()
	f.markWhole()
	f.markSplit()
	f.shareDelays()
	f.shareConcats()
	f.shareMaps()
	f.allot()
	return f
}

// wide reports whether v is worth splitting, and has a share for every block.
func (f *frame) wide(v int) bool { return f.team > 1 && f.Nodes[v].Width >= max(narrow, f.team) }

func (f *frame) markAddends() {
	uses := f.uses()
	for _, n := range f.Nodes {
		if n.HasZ && uses[n.Args[1]] == 1 {
			z := n.Args[1]
			f.places[z].fetched, f.places[z].folded = f.Nodes[z].Kind == Input, f.Nodes[z].linear()
		}
	}
}

// terms returns v and the nodes that are folded into it.
func (f *frame) terms(v int) []int {
	terms := []int{v}
	for f.Nodes[v].HasZ && f.places[f.Nodes[v].Args[1]].folded {
		v = f.Nodes[v].Args[1]
		terms = append(terms, v)
	}
	return terms
}

// operands returns the values that are read when v is computed.
func (f *frame) operands(v int) (values []int) {
	for _, term := range f.terms(v) {
		values = append(values, f.Nodes[term].Args...)
	}
	return values
}

func (f *frame) findLastReads() {
	for v, n := range f.Nodes {
		at := v
		if n.Kind == Delay {
			at = len(f.Nodes)
		}
		for _, x := range f.operands(v) {
			f.lastRead[x] = max(f.lastRead[x], at)
		}
	}
}

// markWhole marks the values that every block needs all of.
func (f *frame) markWhole() {
	var need func(v int)
	need = func(v int) {
		if !f.places[v].whole {
			f.places[v].whole = true
			if n := f.Nodes[v]; n.Kind == Delay {
				need(n.Args[0])
			}
		}
	}
	for v, n := range f.Nodes {
		if !f.wide(v) || n.Kind == Concat {
			need(v)
		}
		for k, x := range n.Args {
			if n.Kind == Concat || n.Kind == Product && k == 0 {
				need(x)
			}
		}
	}
}

// markSplit splits all that it can, except that a Map is computed whole where
// that saves an exchange.
func (f *frame) markSplit() {
	free := make([]bool, len(f.Nodes)) // can be had whole with no further exchange
	freeArgs := func(n Node) bool { return !slices.ContainsFunc(n.Args, func(x int) bool { return !free[x] }) }
	for v, n := range f.Nodes {
		free[v] = f.places[v].whole || n.Kind == Input || n.Kind == Vector || n.Kind == Map && freeArgs(n)
	}
	for v, n := range slices.Backward(f.Nodes) {
		p := &f.places[v]
		p.split = !p.whole || n.Kind == Product && f.wide(v) || n.Kind == Map && !freeArgs(n)
		if n.Kind == Map && !p.split {
			for _, x := range n.Args {
				f.places[x].whole = true
			}
		}
	}
}

// shareDelays lets a delay of one step live in its argument, if that is written
// only once the delayed value has been read. Then the delay costs nothing.
func (f *frame) shareDelays() {
	for v, n := range f.Nodes {
		if n.Kind != Delay || n.Lag > 1 {
			continue
		}
		x := n.Args[0]
		arg, read := f.Nodes[x], max(v, f.lastRead[v])
		// Only the x of a Product is read by other threads than write the result.
		multiplied := arg.Kind == Product && slices.ContainsFunc(f.terms(x), func(t int) bool { return f.Nodes[t].Args[0] == v })
		inPlace := !multiplied || f.places[x].exchanged()
		if !f.pinned[x] && (arg.Kind == Product || arg.Kind == Map) && (read < x || read == x && inPlace) {
			whole := f.places[x].whole
			f.places[v], f.pinned[x] = place{split: !whole, whole: whole, host: x}, true
		}
	}
}

// shareConcats lets the arguments of a Concat live in it, so that it copies nothing.
func (f *frame) shareConcats() {
	for v, n := range f.Nodes {
		if n.Kind != Concat {
			continue
		}
		offset := 0
		for _, x := range n.Args {
			if p := &f.places[x]; p.host == noHost && f.Nodes[x].Kind != Delay {
				p.host, p.offset, f.pinned[x] = v, offset, true
			}
			offset += f.Nodes[x].Width
		}
	}
}

// shareMaps lets a Map overwrite an argument that nothing reads later.
func (f *frame) shareMaps() {
	for v, n := range f.Nodes {
		p := &f.places[v]
		if n.Kind != Map || f.pinned[v] {
			continue
		}
		for _, x := range n.Args {
			fresh := slices.Contains([]Kind{Input, Product, Map}, f.Nodes[x].Kind)
			q := f.places[x]
			if fresh && f.lastRead[x] == v && !f.pinned[x] && !q.exchanged() && q.split == p.split && q.whole == p.whole {
				p.host = x
			}
		}
	}
}

func (f *frame) allot() {
	for v, n := range f.Nodes {
		if p := &f.places[v]; p.host == noHost && !p.fetched && !p.folded {
			p.offset = f.reserve(f.extent(v))
			// A ring of one row can be the value itself, unless the end of the step reads that.
			if p.ring = p.offset; n.Kind == Delay && (n.Lag > 1 || f.lastRead[v] == len(f.Nodes)) {
				p.ring = f.reserve(n.Lag * f.extent(v))
			}
		}
	}
	relative := slices.Clone(f.places)
	for v, p := range relative {
		for h := p.host; h != noHost; h = relative[h].host {
			f.places[v].offset += relative[h].offset
		}
	}
}

// extent returns the number of elements of v in the frame.
func (f *frame) extent(v int) int {
	if f.places[v].whole {
		return f.Nodes[v].Width
	}
	return ints.CeilDiv(f.Nodes[v].Width, f.team)
}

// reserve returns the offset of n new elements.
func (f *frame) reserve(n int) int {
	f.size += n
	return f.size - n
}
