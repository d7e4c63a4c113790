package main

import (
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// sweep emits body over n values: for groups of the given size, then for single
// registers, then under a mask. The pointers move along.
func (t *target) sweep(n reg.Register, size int, pointers []reg.Register, body func(size int, m mask)) {
	for _, size := range []int{size, 1} {
		t.while(n, size*t.lanes, func() {
			body(size, nil)
			t.advance(size*t.bytes(), pointers...)
		})
	}
	t.ifAtLeast(n, 1, func() { body(1, t.first(n, 0)) }, nil)
}

func (t *target) loadGroup(p reg.Register, size int, m mask) group {
	g := make(group, size)
	for i := range g {
		g[i] = t.load(at(p, i*t.bytes()), m)
	}
	return g
}

// A formula computes a group from its operands, which it loads by name.
type formula func(load func(name string) group) group

// elementwise emits dst = f(operands). Every lane goes through the same
// instructions, so a value does not depend on its place.
func (t *target) elementwise(size int, f formula, operands ...string) {
	dst := t.base("dst")
	pointers, byName := []reg.Register{dst}, map[string]reg.Register{}
	for _, name := range operands {
		byName[name] = t.base(name)
		pointers = append(pointers, byName[name])
	}
	t.sweep(t.length("dst"), size, pointers, func(size int, m mask) {
		for i, v := range f(func(name string) group { return t.loadGroup(byName[name], size, m) }) {
			t.store(v, at(dst, i*t.bytes()), m)
		}
	})
}

// unary emits a routine dst = f(x). The function x loads the operand.
func (t *target) unary(field string, size int, f func(x func() group) group) {
	t.routine(field, "(dst, x []T)", func() {
		t.elementwise(size, func(load func(string) group) group {
			return f(func() group { return load("x") })
		}, "x")
	})
}

func (t *target) arithmetic() {
	const size = 4
	t.routine("mix", "(dst, x, z []T, a, b T)", func() {
		a, b := all(t.scalar("a")), all(t.scalar("b"))
		t.elementwise(size, func(load func(string) group) group {
			return t.update(t.fmadd231, a, load("x"), t.binary(t.mul, b, load("z")))
		}, "x", "z")
	})
	t.routine("mul", "(dst, x, z []T)", func() {
		t.elementwise(size, func(load func(string) group) group {
			return t.binary(t.mul, load("x"), load("z"))
		}, "x", "z")
	})
	t.routine("scale", "(dst, x []T, a T)", func() {
		a := all(t.scalar("a"))
		t.elementwise(size, func(load func(string) group) group { return t.binary(t.mul, a, load("x")) }, "x")
	})
	t.unary("relu", size, func(x func() group) group {
		return t.binary(t.max, all(t.zero()), x()) // of a number and NaN, the second wins
	})
	t.unary("tanhSlope", size, func(x func() group) group {
		y := x()
		return t.binary(t.sub, all(t.constant(1)), t.binary(t.mul, y, y))
	})
	t.unary("sigmoidSlope", size, func(x func() group) group {
		y := x()
		return t.binary(t.mul, y, t.binary(t.sub, all(t.constant(1)), y))
	})
	t.unary("positive", size, func(x func() group) group {
		zero := all(t.zero())
		return t.where(t.less(zero, x()), all(t.constant(1)), zero)
	})
}

func (t *target) dot() {
	t.routine("dot", "(x, z []T) T", func() {
		x, z, sums := t.base("x"), t.base("z"), t.zeros(4)
		t.sweep(t.length("x"), len(sums), []reg.Register{x, z}, func(size int, m mask) {
			t.update(t.fmadd231, t.loadGroup(x, size, m), t.loadGroup(z, size, m), sums[:size])
		})
		choose(t, t.VMOVSD, t.VMOVSS)(t.total(sums).AsX(), t.address(t.ReturnIndex(0)))
	})
}

// total returns a register whose first lane is the sum of all lanes of four.
func (t *target) total(sums group) reg.VecVirtual {
	sums = t.binary(t.add, sums[:2], sums[2:])
	sum, half := t.binary(t.add, sums[:1], sums[1:])[0], t.vector()
	if t.wide {
		t.VEXTRACTF64X4(operand.U8(1), sum, half.AsY())
		t.add(half.AsY(), sum.AsY(), sum.AsY())
	}
	t.VEXTRACTF128(operand.U8(1), sum.AsY(), half.AsX())
	t.add(half.AsX(), sum.AsX(), sum.AsX())
	for range choose(t, 1, 2) {
		choose(t, t.VHADDPD, t.VHADDPS)(sum.AsX(), sum.AsX(), sum.AsX())
	}
	return sum
}
