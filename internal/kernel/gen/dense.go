package main

import (
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const cacheLine = 64

func (t *target) panel() int { return panelVectors * t.lanes }

// columns emits body for each register of a panel with n values, under a mask
// unless the panel is full: masked stores are slow on some processors.
func (t *target) columns(n reg.Register, body func(j int, m mask)) {
	t.ifAtLeast(n, t.panel(), func() {
		for j := range panelVectors {
			body(j, nil)
		}
	}, func() {
		for j := range panelVectors {
			body(j, t.first(n, j))
		}
	})
}

// tile keeps as many rows of c in registers as leave room for a row of b and a
// value of a.
func (t *target) tile() {
	t.routine("tile", "(c []T, ldc, m, n int, a []T, rs, cs int, b []T, k int, alpha T, add bool)", func() {
		c, ldc, m := t.base("c"), t.stride("ldc"), t.count("m")
		a, rs, cs := t.base("a"), t.stride("rs"), t.stride("cs")
		rowOf := t.fourRows(rs)
		heights := []int{4, 2, 1}
		if t.wide {
			heights = []int{8, 4, 2, 1}
		}
		for _, height := range heights {
			t.while(m, height, func() {
				t.prefetchRows(c, ldc, height)
				var quads []reg.Register // each addresses four rows of a
				for i := 0; i < height; i += 4 {
					quads = append(quads, t.clone(a))
					t.LEAQ(operand.Mem{Base: a, Index: rs, Scale: uint8(min(height, 4))}, a)
				}
				sums, b := t.zeros(height*panelVectors), t.base("b")
				t.repeat(t.count("k"), func() {
					row := t.loadGroup(b, panelVectors, nil)
					for i := range height {
						v := all(t.splat(rowOf(quads[i/4], i%4)))
						t.update(t.fmadd231, row, v, sums[i*panelVectors:][:panelVectors])
					}
					t.advance(panelVectors*t.bytes(), b)
					for _, p := range quads {
						t.ADDQ(cs, p)
					}
				})
				t.finishTile(c, ldc, sums)
				t.LEAQ(operand.Mem{Base: c, Index: ldc, Scale: uint8(height)}, c)
			})
		}
	})
}

// prefetch asks for as many cache lines as a row of a panel has.
func (t *target) prefetch(row operand.Mem) {
	for offset := 0; offset < panelVectors*t.bytes(); offset += cacheLine {
		t.PREFETCHT0(row.Offset(offset))
	}
}

// prefetchRows has rows of c arrive while their sums are formed.
func (t *target) prefetchRows(c, ldc reg.Register, height int) {
	row, width := t.clone(c), panelVectors*t.bytes()
	for range height {
		t.prefetch(at(row, 0))
		t.PREFETCHT0(at(row, width-1))
		t.ADDQ(ldc, row)
	}
}

// finishTile stores the sums in c, or adds alpha times them.
func (t *target) finishTile(c, ldc reg.Register, sums group) {
	n, add := t.count("n"), t.count("add")
	write := func(before func(sum reg.VecVirtual, to operand.Mem, m mask)) {
		t.columns(n, func(j int, m mask) {
			// All loads come first, since one that follows a masked store
			// to the same cache line would wait for it.
			for _, step := range []func(reg.VecVirtual, operand.Mem, mask){before, t.store} {
				if step == nil {
					continue
				}
				row := t.clone(c)
				for i := j; i < len(sums); i += panelVectors {
					step(sums[i], at(row, j*t.bytes()), m)
					t.ADDQ(ldc, row)
				}
			}
		})
	}
	t.ifAtLeast(add, 1, func() {
		alpha := t.scalar("alpha")
		write(func(sum reg.VecVirtual, from operand.Mem, m mask) { t.fmadd213(t.load(from, m), alpha, sum) })
	}, func() { write(nil) })
}

// denseVec takes two panels at once. That keeps enough sums in flight, and more
// streams would slow the prefetcher on a matrix that exceeds the cache.
func (t *target) denseVec() {
	t.routine("denseVec", "(y, panels, x []T)", func() {
		y, n, panels := t.base("y"), t.length("y"), t.base("panels")
		stride := t.GP64()
		t.IMUL3Q(operand.U32(panelVectors*t.bytes()), t.length("x"), stride)
		product := func(count int) group {
			sums, x, w := t.zeros(count*panelVectors), t.base("x"), t.clone(panels)
			t.repeat(t.length("x"), func() {
				v := t.splat(at(x, 0))
				for i, row := range []operand.Mem{at(w, 0), {Base: w, Index: stride, Scale: 1}}[:count] {
					t.prefetch(row.Offset(8 * cacheLine))
					for j := range panelVectors {
						t.fmadd231(row.Offset(j*t.bytes()), v, sums[i*panelVectors+j])
					}
				}
				t.advance(t.size, x)
				t.advance(panelVectors*t.bytes(), w)
			})
			return sums
		}
		for _, count := range []int{2, 1} {
			t.while(n, count*t.panel(), func() {
				for i, sum := range product(count) {
					t.store(sum, at(y, i*t.bytes()), nil)
				}
				t.advance(count*panelVectors*t.bytes(), y)
				t.LEAQ(operand.Mem{Base: panels, Index: stride, Scale: uint8(count)}, panels)
			})
		}
		t.ifAtLeast(n, 1, func() {
			for j, sum := range product(1) {
				t.store(sum, at(y, j*t.bytes()), t.first(n, j))
			}
		}, nil)
	})
}

func (t *target) pack() {
	t.routine("pack", "(dst, src []T, lds, k, n int, shift, scale []T)", func() {
		dst, src, lds, n := t.base("dst"), t.base("src"), t.stride("lds"), t.count("n")
		var masks []mask
		for j := range panelVectors {
			masks = append(masks, t.first(n, j))
		}
		shift := t.zeros(panelVectors)
		t.ifAtLeast(t.length("shift"), 1, func() {
			from := t.base("shift")
			for j, m := range masks {
				t.move(t.load(at(from, j*t.bytes()), m), shift[j])
			}
		}, nil)
		scale, scaled, factor := t.base("scale"), t.length("scale"), t.constant(1)
		t.repeat(t.count("k"), func() {
			t.ifAtLeast(scaled, 1, func() {
				t.broadcast(at(scale, 0), factor)
				t.advance(t.size, scale)
			}, nil)
			row := make(group, panelVectors)
			for j, m := range masks {
				row[j] = t.load(at(src, j*t.bytes()), m)
			}
			for j, v := range t.binary(t.mul, t.binary(t.sub, row, shift), all(factor)) {
				t.store(v, at(dst, j*t.bytes()), nil)
			}
			t.prefetch(at(src, panelVectors*t.bytes()+63))
			t.ADDQ(lds, src)
			t.advance(panelVectors*t.bytes(), dst)
		})
	})
}

// transpose moves squares of four by four values.
func (t *target) transpose() {
	t.routine("transpose", "(dst []T, ldd int, src []T, lds, m, n int)", func() {
		dst, ldd, src, lds := t.base("dst"), t.stride("ldd"), t.base("src"), t.stride("lds")
		dstRow, srcRow := t.fourRows(ldd), t.fourRows(lds)
		t.while(t.count("m"), 4, func() {
			to, from := t.clone(dst), t.clone(src)
			t.while(t.count("n"), 4, func() {
				square := choose(t, t.squareOfDoubles, t.squareOfSingles)
				for j, column := range square(func(i int) operand.Mem { return srcRow(from, i) }) {
					t.move(column, dstRow(to, j))
				}
				t.advance(4*t.size, from)
				t.LEAQ(operand.Mem{Base: to, Index: ldd, Scale: 4}, to)
			})
			t.advance(4*t.size, dst)
			t.LEAQ(operand.Mem{Base: src, Index: lds, Scale: 4}, src)
		})
	})
}

// squareOfDoubles returns the columns of the square with the given rows.
func (t *target) squareOfDoubles(row func(i int) operand.Mem) (columns group) {
	for _, offset := range []int{0, 16} {
		halves := group{t.YMM(), t.YMM()} // of rows 0 and 2, and of rows 1 and 3
		for i, v := range halves {
			t.move(row(i).Offset(offset), v.AsX())
			t.VINSERTF128(operand.U8(1), row(i+2).Offset(offset), v, v)
		}
		columns = append(columns, t.binary(t.VUNPCKLPD, halves[:1], halves[1:])...)
		columns = append(columns, t.binary(t.VUNPCKHPD, halves[:1], halves[1:])...)
	}
	return columns
}

// squareOfSingles returns the columns of the square with the given rows.
func (t *target) squareOfSingles(row func(i int) operand.Mem) group {
	g := group{t.XMM(), t.XMM(), t.XMM(), t.XMM()}
	for i, v := range g {
		t.move(row(i), v)
	}
	for range 2 { // two perfect shuffles are a transpose
		next := group{t.XMM(), t.XMM(), t.XMM(), t.XMM()}
		for i := range 2 {
			t.VUNPCKLPS(g[i+2], g[i], next[2*i])
			t.VUNPCKHPS(g[i+2], g[i], next[2*i+1])
		}
		g = next
	}
	return g
}
