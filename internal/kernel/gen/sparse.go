package main

import (
	"math/bits"

	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// sliceRows is the number of interleaved rows, as in package kernel.
const sliceRows = 8

// slices emits a sparse routine with the given number of sums for each slice.
// The function step adds an entry of each row, and finish gets a function that
// loads the number of a row.
func (t *target) slices(
	count int,
	step func(sums group, x, values, columns reg.Register),
	finish func(sums group, y reg.Register, row func(lane int) reg.Register),
) {
	y, x, values, columns, heads := t.base("y"), t.base("x"), t.base("values"), t.base("columns"), t.base("heads")
	head := func(i int) reg.Register {
		r := t.GP64()
		t.MOVL(at(heads, 4*i), r.As32())
		return r
	}
	t.while(t.length("heads"), 1+sliceRows, func() {
		sums := t.zeros(count)
		t.repeat(head(0), func() {
			step(sums, x, values, columns)
			t.advance(sliceRows*t.size, values)
			t.advance(sliceRows*2, columns)
		})
		finish(sums, y, func(lane int) reg.Register { return head(1 + lane) })
		t.advance(4*(1+sliceRows), heads)
	})
}

// eachColumn emits use for n columns. Loads are the bottleneck, so one brings four.
func (t *target) eachColumn(columns operand.Mem, n int, use func(i int, column reg.Register)) {
	for i := 0; i < n; i += 4 {
		rest := t.GP64()
		t.MOVQ(columns.Offset(2*i), rest)
		for k := range 3 {
			column := t.GP64()
			t.MOVWLZX(rest.As16(), column.As32())
			t.SHRQ(operand.U8(16), rest)
			use(i+k, column)
		}
		use(i+3, rest)
	}
}

const sparseSignature = "(y, x, values []T, columns []uint16, heads []int32)"

// sparseVec has a row in each lane. It collects x with plain loads, since the
// gather instruction is several times slower on many processors.
func (t *target) sparseVec() {
	t.routine("sparseVec", sparseSignature, func() {
		spill, size := t.AllocLocal(sliceRows*t.size), uint8(t.size)
		t.slices(sliceRows/t.lanes, func(sums group, x, values, columns reg.Register) {
			for i, sum := range sums {
				var operands group
				t.eachColumn(at(columns, 2*i*t.lanes), t.lanes, func(_ int, column reg.Register) {
					operands = append(operands, t.splat(operand.Mem{Base: x, Index: column, Scale: size}))
				})
				for lane, v := range operands[1:] {
					choose(t, t.VBLENDPD, t.VBLENDPS)(operand.U8(2<<lane), v, operands[0], operands[0])
				}
				t.fmadd231(at(values, i*t.bytes()), operands[0], sum)
			}
		}, func(sums group, y reg.Register, row func(int) reg.Register) {
			first, span := row(0), row(sliceRows-1)
			t.SUBQ(first, span)
			t.XORQ(operand.I32(sliceRows-1), span)
			t.ifAtLeast(span, 1, func() {
				for i, sum := range sums {
					t.store(sum, spill.Offset(i*t.bytes()), nil)
				}
				move := choose(t, t.VMOVSD, t.VMOVSS)
				for lane := range sliceRows {
					v, to := t.XMM(), operand.Mem{Base: y, Index: row(lane), Scale: size}
					move(spill.Offset(lane*t.size), v)
					choose(t, t.VADDSD, t.VADDSS)(to, v, v)
					move(v, to)
				}
			}, func() { // the rows are consecutive
				for i, sum := range sums {
					to := operand.Mem{Base: y, Index: first, Scale: size, Disp: i * t.bytes()}
					t.add(to, sum, sum)
					t.store(sum, to, nil)
				}
			})
		})
	})
}

// sparseLanes has a state in each lane, and a register for each row.
func (t *target) sparseLanes() {
	rowOf := func(base, i reg.Register) operand.Mem {
		t.SHLQ(operand.U8(bits.TrailingZeros(uint(t.bytes()))), i)
		return operand.Mem{Base: base, Index: i, Scale: 1}
	}
	t.routine("sparseLanes", sparseSignature, func() {
		t.slices(sliceRows, func(sums group, x, values, columns reg.Register) {
			t.eachColumn(at(columns, 0), sliceRows, func(i int, column reg.Register) {
				t.fmadd231(rowOf(x, column), t.splat(at(values, i*t.size)), sums[i])
			})
		}, func(sums group, y reg.Register, row func(int) reg.Register) {
			for i, sum := range sums {
				to := rowOf(y, row(i))
				t.add(to, sum, sum)
				t.store(sum, to, nil)
			}
		})
	})
}

// windows has a row in each lane of a panel.
func (t *target) windows() {
	t.routine("windows", "(y, x, values []T, starts, edges []int32)", func() {
		y, x, values, starts, edges := t.base("y"), t.base("x"), t.base("values"), t.base("starts"), t.base("edges")
		panels := t.length("edges")
		t.DECQ(panels)
		t.while(panels, 1, func() {
			sums, n := t.zeros(panelVectors), t.GP64()
			t.MOVL(at(edges, 4), n.As32())
			t.SUBL(at(edges, 0), n.As32())
			t.while(n, 1, func() {
				start := t.GP64()
				t.MOVL(at(starts, 0), start.As32())
				for j, v := range t.loadGroup(values, panelVectors, nil) {
					t.fmadd231(operand.Mem{Base: x, Index: start, Scale: uint8(t.size), Disp: j * t.bytes()}, v, sums[j])
				}
				t.advance(panelVectors*t.bytes(), values)
				t.advance(4, starts)
			})
			for j, sum := range sums {
				t.store(sum, at(y, j*t.bytes()), nil)
			}
			t.advance(panelVectors*t.bytes(), y)
			t.advance(4, edges)
		})
	})
}
