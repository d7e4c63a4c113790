package main

import (
	"fmt"
	"math"

	"github.com/mmcloughlin/avo/attr"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// A pool holds the constants of one file, by name.
type pool map[string]operand.Mem

// table returns read-only memory that holds the given bit patterns.
func (t *target) table(name string, words ...uint64) operand.Mem {
	name = fmt.Sprintf("f%d_%s", 8*t.size, name)
	if _, ok := t.constants[name]; !ok {
		t.constants[name] = t.StaticGlobal(name)
		t.DataAttributes(attr.RODATA | attr.NOPTR)
		for _, w := range words {
			t.AppendDatum(choose[operand.Constant](t, operand.U64(w), operand.U32(w)))
		}
	}
	return t.constants[name]
}

// bits returns a register with the same bits in every lane.
func (t *target) bits(word uint64) reg.VecVirtual {
	return t.splat(t.table(fmt.Sprintf("%x", word), word))
}

// constant returns a register with v in every lane. Loading it at each use
// keeps registers free, and the load ports are idle anyway.
func (t *target) constant(v float64) reg.VecVirtual {
	return t.bits(choose(t, math.Float64bits(v), uint64(math.Float32bits(float32(v)))))
}

func (t *target) vector() reg.VecVirtual {
	if t.wide {
		return t.ZMM()
	}
	return t.YMM()
}

func (t *target) splat(m operand.Mem) reg.VecVirtual {
	v := t.vector()
	t.broadcast(m, v)
	return v
}

func (t *target) zero() reg.VecVirtual {
	v := t.vector()
	t.xor(v, v, v)
	return v
}

// A group is registers that go through the same instructions in turn, so that
// one's latency hides behind the others.
type group []reg.VecVirtual

func (t *target) zeros(n int) group {
	g := make(group, n)
	for i := range g {
		g[i] = t.zero()
	}
	return g
}

// all is a group that stands for one of any size, with v in each place.
func all(v reg.VecVirtual) group { return group{v} }

func (g group) at(i int) reg.VecVirtual { return g[i%len(g)] }

// binary returns x op y in new registers.
func (t *target) binary(op instruction, x, y group) group {
	z := make(group, max(len(x), len(y)))
	for i := range z {
		z[i] = t.vector()
		op(y.at(i), x.at(i), z[i])
	}
	return z
}

// update overwrites z by an instruction that also reads it.
func (t *target) update(op instruction, x, y, z group) group {
	for i := range z {
		op(x.at(i), y.at(i), z[i])
	}
	return z
}

// A mask selects lanes: a K register, or a vector of all ones or all zeros.
type mask = reg.Register

func (t *target) newMask() mask {
	if t.wide {
		return t.K()
	}
	return t.YMM()
}

// less returns the lanes where x < y, which leaves NaN out.
func (t *target) less(x, y group) []mask {
	const quietLess = 0x11
	masks := make([]mask, max(len(x), len(y)))
	for i := range masks {
		masks[i] = t.newMask()
		t.cmp(operand.U8(quietLess), y.at(i), x.at(i), masks[i])
	}
	return masks
}

// where returns x in the lanes of the masks and y in the others.
func (t *target) where(masks []mask, x, y group) group {
	z := make(group, len(masks))
	for i, m := range masks {
		z[i] = t.vector()
		if t.wide {
			t.move(y.at(i), z[i])
			t.move(x.at(i), m, z[i])
		} else {
			choose(t, t.VBLENDVPD, t.VBLENDVPS)(m, x.at(i), y.at(i), z[i])
		}
	}
	return z
}

// first returns the lanes of register j of a panel that are among its first n values.
func (t *target) first(n reg.Register, j int) mask {
	places := make([]uint64, panelVectors*t.lanes)
	for i := range places {
		places[i] = uint64(i)
	}
	v, m := t.vector(), t.newMask()
	t.VMOVQ(n, v.AsX())
	choose(t, t.VPBROADCASTQ, t.VPBROADCASTD)(v.AsX(), v)
	choose(t, t.VPCMPGTQ, t.VPCMPGTD)(t.table("places", places...).Offset(j*t.bytes()), v, m)
	return m
}

// load reads the lanes of m, or all if it is nil. The others are zero.
func (t *target) load(from operand.Mem, m mask) reg.VecVirtual {
	v := t.vector()
	switch {
	case m == nil:
		t.move(from, v)
	case t.wide:
		choose(t, t.VMOVUPD_Z, t.VMOVUPS_Z)(from, m, v)
	default:
		choose(t, t.VMASKMOVPD, t.VMASKMOVPS)(from, m, v)
	}
	return v
}

// store writes the lanes of m, or all if it is nil.
func (t *target) store(v reg.VecVirtual, to operand.Mem, m mask) {
	switch {
	case m == nil:
		t.move(v, to)
	case t.wide:
		t.move(v, m, to)
	default:
		choose(t, t.VMASKMOVPD, t.VMASKMOVPS)(v, m, to)
	}
}
