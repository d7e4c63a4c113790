package main

import (
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// rotate keeps the row that two rotations share in registers.
func (t *target) rotate() {
	t.routine("rotate", "(panel, turns []T)", func() {
		panel, turns := t.base("panel"), t.base("turns")
		store := func(row group) {
			for j, v := range row {
				t.store(v, at(panel, j*t.bytes()), nil)
			}
		}
		x := t.loadGroup(panel, panelVectors, nil)
		t.while(t.length("turns"), 2, func() {
			c, s := all(t.splat(at(turns, 0))), all(t.splat(at(turns, t.size)))
			z := make(group, panelVectors)
			for j := range z {
				z[j] = t.load(at(panel, (panelVectors+j)*t.bytes()), nil)
			}
			store(t.update(t.fmadd231, c, x, t.binary(t.mul, s, z)))
			t.update(choose(t, t.VFNMADD213PD, t.VFNMADD213PS), t.binary(t.mul, c, z), s, x)
			t.advance(panelVectors*t.bytes(), panel)
			t.advance(2*t.size, turns)
		})
		store(x)
	})
}

// eliminate takes two rows at once, which share the loads of w, v and sum.
func (t *target) eliminate() {
	t.routine("eliminate", "(a []T, lda int, u, w, v, sum []T, lead int, factor, overlap T)", func() {
		a, lda, u, m := t.base("a"), t.stride("lda"), t.base("u"), t.length("u")
		for _, height := range []int{2, 1} {
			t.while(m, height, func() {
				t.eliminateRows(height, a, lda, u)
				t.LEAQ(operand.Mem{Base: a, Index: lda, Scale: uint8(height)}, a)
				t.advance(height*t.size, u)
			})
		}
	})
}

func (t *target) eliminateRows(height int, a, lda, u reg.Register) {
	rowsAt := func(p reg.Register) []operand.Mem {
		return []operand.Mem{at(p, 0), {Base: p, Index: lda, Scale: 1}}[:height]
	}
	const unroll = 4
	dots, p, v, n := t.zeros(height*unroll), t.clone(a), t.base("v"), t.length("v")
	for _, size := range []int{unroll, 1} {
		t.while(n, size*t.lanes, func() {
			for j, x := range t.loadGroup(v, size, nil) {
				for i, row := range rowsAt(p) {
					t.fmadd231(row.Offset(j*t.bytes()), x, dots[i*unroll+j])
				}
			}
			t.advance(size*t.bytes(), p, v)
		})
	}

	var old, d, first group
	w, lead := t.base("w"), t.stride("lead")
	t.LEAQ(operand.Mem{Base: a, Index: lead, Scale: 1}, p)
	for i, row := range rowsAt(p) {
		dot := t.total(dots[i*unroll:][:unroll])
		t.broadcast(dot.AsX(), dot)
		old = append(old, t.splat(at(u, i*t.size)))
		t.fnmadd231(t.scalar("overlap"), old[i], dot)
		t.mul(t.scalar("factor"), dot, dot)
		d, first = append(d, dot), append(first, t.splat(row))
		t.fnmadd231(t.splat(operand.Mem{Base: w, Index: lead, Scale: 1}), old[i], first[i])
		t.add(dot, first[i], first[i])
		choose(t, t.VMOVSD, t.VMOVSS)(first[i].AsX(), at(u, i*t.size))
	}

	p, v = t.clone(a), t.base("v")
	sum := t.base("sum")
	t.while(t.length("v"), t.lanes, func() {
		var x group
		for _, row := range rowsAt(p) {
			x = append(x, t.load(row, nil))
		}
		t.update(t.fnmadd231, t.loadGroup(w, 1, nil), old, x)
		t.update(t.fmadd231, t.loadGroup(v, 1, nil), d, x)
		s := t.load(at(sum, 0), nil)
		for i, row := range rowsAt(p) {
			t.store(x[i], row, nil)
			t.fmadd231(x[i], first[i], s)
		}
		t.store(s, at(sum, 0), nil)
		t.advance(t.bytes(), p, w, v, sum)
	})
}
