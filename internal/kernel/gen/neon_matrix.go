package main

import (
	"fmt"
	"math/bits"
	"slices"
)

// spill stores registers in the frame, and returns a pointer to them.
func (a *neon) spill(g []vec) gpr {
	a.frame = max(a.frame, len(g)*neonBytes)
	p := a.word(fmt.Sprintf("$spill-%d(SP)", len(g)*neonBytes))
	a.scope(func() { a.store(g, a.clone(p)) })
	return p
}

// tile keeps 24 registers of sums: four rows of float64, or eight of float32.
func (a *neon) tile() {
	a.routine("tile", "(c []T, ldc, m, n int, a []T, rs, cs int, b []T, k int, alpha T, add bool)", func() {
		c, ldc, m := a.base("c"), a.stride("ldc"), a.count("m")
		left, rs, cs := a.base("a"), a.stride("rs"), a.stride("cs")
		width := a.registers(neonPanel)
		for height := 24 / width; height > 0; height /= 2 {
			a.while(m, height, func() {
				sums := a.zeros(height * width)
				a.scope(func() {
					var rows []gpr
					for range height {
						rows = append(rows, a.clone(left))
						a.emit("ADD %s, %s", rs, left)
					}
					b := a.base("b")
					a.while(a.count("k"), 1, func() {
						row, values := a.load(a.vecs(width), b), a.vecs(2)
						for i, p := range rows {
							a.emit("VLD1R.P (%s)(%s), [%s]", p, cs, a.all(values[i%2]))
							a.fused("VFMLA", sums[i*width:][:width], row, one(values[i%2]))
						}
					})
				})
				a.finishTile(c, ldc, sums)
			})
		}
	})
}

// finishTile stores the sums in c, or adds alpha times them, and moves c on.
// Rows that are narrower than a panel go value by value.
func (a *neon) finishTile(c, ldc gpr, sums []vec) {
	n, add, alpha, width := a.count("n"), a.gpr(), one(a.scalar("alpha")), a.registers(neonPanel)
	a.emit("MOVBU %s, %s", a.address(a.param("add")), add)
	write := func(sum []vec, to gpr, load func([]vec, gpr) []vec, store func([]vec, gpr)) {
		a.ifAtLeast(add, 1, func() {
			old := load(a.vecs(len(sum)), a.clone(to))
			a.fused("VFMLA", old, sum, alpha)
			store(old, to)
		}, func() { store(sum, to) })
	}
	a.ifAtLeast(n, neonPanel, func() {
		for row := range slices.Chunk(sums, width) {
			a.scope(func() { write(row, a.clone(c), a.load, a.store) })
			a.emit("ADD %s, %s", ldc, c)
		}
	}, func() {
		row := a.spill(sums)
		a.while(a.word(fmt.Sprint("$", len(sums)/width)), 1, func() {
			from, to := a.clone(row), a.clone(c)
			a.while(a.clone(n), 1, func() { write(a.loadValue(a.vecs(1), from), to, a.loadValue, a.storeValue) })
			a.emit("ADD $%d, %s", width*neonBytes, row)
			a.emit("ADD %s, %s", ldc, c)
		})
	})
}

// denseVec takes as many panels at once as keep twelve sums in flight.
func (a *neon) denseVec() {
	a.routine("denseVec", "(y, panels, x []T)", func() {
		y, n, panels, width := a.base("y"), a.length("y"), a.base("panels"), a.registers(neonPanel)
		stride := a.word(fmt.Sprint("$", width*neonBytes))
		a.emit("MUL %s, %s", a.length("x"), stride)
		product := func(count int) []vec {
			sums, x := a.zeros(count*width), a.base("x")
			var streams []gpr
			for range count {
				streams = append(streams, a.clone(panels))
				a.emit("ADD %s, %s", stride, panels)
			}
			a.while(a.length("x"), 1, func() {
				v := a.splat(a.vecs(1), x)
				for i, w := range streams {
					a.fused("VFMLA", sums[i*width:][:width], a.load(a.vecs(width), w), v)
				}
			})
			return sums
		}
		for count := 12 / width; count > 0; count /= 2 {
			a.while(n, count*neonPanel, func() { a.store(product(count), y) })
		}
		a.ifAtLeast(n, 1, func() {
			from := a.spill(product(1))
			a.while(n, 1, func() { a.storeValue(a.loadValue(a.vecs(1), from), y) })
		}, nil)
	})
}

func (a *neon) rotate() {
	a.routine("rotate", "(panel, turns []T)", func() {
		from, to, turns, width := a.base("panel"), a.base("panel"), a.base("turns"), a.registers(neonPanel)
		x := a.load(a.vecs(width), from)
		a.while(a.length("turns"), 2, func() {
			c, s := a.splat(a.vecs(1), turns), a.splat(a.vecs(1), turns)
			z, done := a.load(a.vecs(width), from), a.vecs(width)
			a.op(fmul, done, z, s)
			a.fused("VFMLA", done, x, c)
			a.store(done, to)
			a.op(fmul, z, z, c)
			a.fused("VFMLS", z, x, s)
			a.move(x, z)
		})
		a.store(x, to)
	})
}

// sparse emits the routines for one state, with a row in each lane, and for a
// state in each lane. Both fuse the same products in the same order.
func (a *neon) sparse() {
	lanes, width := neonBytes/a.size, a.registers(neonLanes)
	a.slices("sparseVec", 1, func(sums []vec, values gpr, column func() gpr) {
		x := a.vecs(len(sums))
		for i := range sliceRows {
			a.scope(func() {
				if i%lanes == 0 { // a whole load does not wait for the old value
					a.loadValue(x[i/lanes:], column())
				} else {
					a.emit("VLD1 (%s), %s", column(), a.lane(x[i/lanes], i%lanes))
				}
			})
		}
		a.fused("VFMLA", sums, x, a.load(a.vecs(len(sums)), values))
	}, func(sums []vec, i int, y gpr) {
		sum, old := a.vecs(1), a.loadValue(a.vecs(1), a.clone(y))
		a.emit("VDUP %s, %s", a.lane(sums[i/lanes], i%lanes), a.all(sum[0]))
		a.op(fadd, old, old, sum)
		a.storeValue(old, y)
	})
	a.slices("sparseLanes", neonLanes, func(sums []vec, values gpr, column func() gpr) {
		for sum := range slices.Chunk(sums, width) {
			a.scope(func() { a.fused("VFMLA", sum, a.load(a.vecs(width), column()), a.splat(a.vecs(1), values)) })
		}
	}, func(sums []vec, i int, y gpr) {
		old := a.load(a.vecs(width), a.clone(y))
		a.op(fadd, old, old, sums[i*width:])
		a.store(old, y)
	})
}

// slices emits a sparse routine for x and y of so many states. The function step
// adds an entry of each row, and column gives it the next one's place in x. The
// function finish adds the sums of row i to its place in y.
func (a *neon) slices(field string, states int, step func(sums []vec, values gpr, column func() gpr), finish func(sums []vec, i int, y gpr)) {
	a.routine(field, sparseSignature, func() {
		y, x, values, columns, heads := a.base("y"), a.base("x"), a.base("values"), a.base("columns"), a.base("heads")
		next := func(load string, size int, list gpr) gpr {
			r := a.gpr()
			a.emit("%s.P %d(%s), %s", load, size, list, r)
			return r
		}
		place := func(base, index gpr) gpr {
			a.emit("ADD %s<<%d, %s, %[1]s", index, bits.TrailingZeros(uint(states*a.size)), base)
			return index
		}
		a.while(a.length("heads"), 1+sliceRows, func() {
			sums := a.zeros(a.registers(sliceRows * states))
			a.while(next("MOVWU", 4, heads), 1, func() {
				step(sums, values, func() gpr { return place(x, next("MOVHU", 2, columns)) })
			})
			for i := range sliceRows {
				a.scope(func() { finish(sums, i, place(y, next("MOVWU", 4, heads))) })
			}
		})
	})
}
