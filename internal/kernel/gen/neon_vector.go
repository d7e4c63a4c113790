package main

import (
	"fmt"
	"math"
	"slices"
	"strings"
)

func (a *neon) fmov() string             { return a.pick("FMOVD", "FMOVS") }
func (a *neon) all(v vec) string         { return fmt.Sprintf("V%d.%s", v, a.pick("D2", "S4")) }
func (a *neon) lane(v vec, i int) string { return fmt.Sprintf("V%d.%s[%d]", v, a.pick("D", "S"), i) }

// An opcode is a vector instruction for which Go's assembler has no name.
type opcode struct {
	name string
	word uint32 // for four singles, with all registers zero
}

var (
	fabs  = opcode{"FABS", 0x4ea0f800} // its second operand must be register 0
	fadd  = opcode{"FADD", 0x4e20d400}
	faddp = opcode{"FADDP", 0x6e20d400}
	fcmgt = opcode{"FCMGT", 0x6ea0e400}
	fdiv  = opcode{"FDIV", 0x6e20fc00}
	fmax  = opcode{"FMAX", 0x4e20f400}
	fmin  = opcode{"FMIN", 0x4ea0f400}
	fmul  = opcode{"FMUL", 0x6e20dc00}
	fsub  = opcode{"FSUB", 0x4ea0d400}
)

// The operations take groups of registers, the result first. A group of one
// stands for its register in each place.

func one(v vec) []vec { return []vec{v} }

func each(z, x, y []vec, emit func(z, x, y vec)) {
	for i, v := range z {
		emit(v, x[i%len(x)], y[i%len(y)])
	}
}

// op sets z = x op y.
func (a *neon) op(o opcode, z, x, y []vec) {
	each(z, x, y, func(z, x, y vec) {
		a.emit("WORD $%#x // V%d = %s V%d, V%d", o.word|uint32(a.size/8<<22|int(y<<16|x<<5|z)), z, o.name, x, y)
	})
}

// fused adds x·y to z with VFMLA, or subtracts it with VFMLS.
func (a *neon) fused(name string, z, x, y []vec) {
	each(z, x, y, func(z, x, y vec) { a.emit("%s %s, %s, %s", name, a.all(y), a.all(x), a.all(z)) })
}

// logic is a bitwise instruction. VBIT copies x to z where y has ones.
func (a *neon) logic(name string, z, x, y []vec) {
	each(z, x, y, func(z, x, y vec) { a.emit("%s V%d.B16, V%d.B16, V%d.B16", name, y, x, z) })
}

func (a *neon) move(z, x []vec) { a.logic("VORR", z, x, x) }

func (a *neon) zeros(n int) []vec {
	g := a.vecs(n)
	for _, v := range g {
		a.emit("VMOVI $0, V%d.B16", v)
	}
	return g
}

// lists calls emit for as many consecutive registers as one instruction moves.
func (a *neon) lists(g []vec, emit func(list string, bytes int)) {
	for part := range slices.Chunk(g, 4) {
		var names []string
		for _, v := range part {
			names = append(names, a.all(v))
		}
		emit("["+strings.Join(names, ", ")+"]", len(part)*neonBytes)
	}
}

// The loads and stores advance their pointer.

func (a *neon) load(g []vec, p gpr) []vec {
	a.lists(g, func(list string, bytes int) { a.emit("VLD1.P %d(%s), %s", bytes, p, list) })
	return g
}

func (a *neon) store(g []vec, p gpr) {
	a.lists(g, func(list string, bytes int) { a.emit("VST1.P %s, %d(%s)", list, bytes, p) })
}

// loadValue reads one value into the first lane, and clears the others.
func (a *neon) loadValue(g []vec, p gpr) []vec {
	a.emit("%s.P %d(%s), F%d", a.fmov(), a.size, p, g[0])
	return g
}

func (a *neon) storeValue(g []vec, p gpr) { a.emit("%s.P F%d, %d(%s)", a.fmov(), g[0], a.size, p) }

// splat reads one value into every lane.
func (a *neon) splat(g []vec, p gpr) []vec {
	a.emit("VLD1R.P %d(%s), [%s]", a.size, p, a.all(g[0]))
	return g
}

// sweep emits body for groups of the given size, then for single registers, then
// for single values. All go through the same instructions, so a value does not
// depend on its place. The function next loads a group of an operand.
func (a *neon) sweep(size int, operands []string, body func(next func(operand int) []vec, store func([]vec, gpr))) {
	var pointers []gpr
	for _, name := range operands {
		pointers = append(pointers, a.base(name))
	}
	n, lanes := a.length(operands[0]), neonBytes/a.size
	for _, step := range []int{size * lanes, lanes, 1} {
		load, store := a.load, a.store
		if step == 1 {
			load, store = a.loadValue, a.storeValue
		}
		a.while(n, step, func() {
			body(func(i int) []vec { return load(a.vecs(max(1, step/lanes)), pointers[i]) }, store)
		})
	}
}

// elementwise emits dst = f(operands).
func (a *neon) elementwise(size int, f func(x ...[]vec) []vec, operands ...string) {
	dst := a.base("dst")
	a.sweep(size, operands, func(next func(int) []vec, store func([]vec, gpr)) {
		var x [][]vec
		for i := range operands {
			x = append(x, next(i))
		}
		store(f(x...), dst)
	})
}

func (a *neon) arithmetic() {
	const size = 4
	// withConstant emits dst = x op c.
	withConstant := func(o opcode, c vec) {
		a.elementwise(size, func(x ...[]vec) []vec {
			a.op(o, x[0], x[0], one(c))
			return x[0]
		}, "x")
	}
	a.routine("scale", "(dst, x []T, a T)", func() { withConstant(fmul, a.scalar("a")) })
	a.routine("relu", "(dst, x []T)", func() { withConstant(fmax, a.constant(0)) })
	a.routine("mix", "(dst, x, z []T, a, b T)", func() {
		p, q := one(a.scalar("a")), one(a.scalar("b"))
		a.elementwise(size, func(x ...[]vec) []vec {
			a.op(fmul, x[1], x[1], q)
			a.fused("VFMLA", x[1], x[0], p)
			return x[1]
		}, "x", "z")
	})
	a.routine("mul", "(dst, x, z []T)", func() {
		a.elementwise(size, func(x ...[]vec) []vec {
			a.op(fmul, x[0], x[0], x[1])
			return x[0]
		}, "x", "z")
	})
}

func (a *neon) dot() {
	a.routine("dot", "(x, z []T) T", func() {
		sums := a.zeros(8)
		a.sweep(len(sums), []string{"x", "z"}, func(next func(int) []vec, _ func([]vec, gpr)) {
			x := next(0)
			a.fused("VFMLA", sums[:len(x)], x, next(1))
		})
		for ; len(sums) > 1; sums = sums[:len(sums)/2] {
			a.op(fadd, sums[:len(sums)/2], sums, sums[len(sums)/2:])
		}
		for range 8 / a.size {
			a.op(faddp, sums, sums, sums)
		}
		a.emit("%s F%d, %s", a.fmov(), sums[0], a.address(a.signature.Results().At(0)))
	})
}

// tanh follows [target.tanh] step by step, with its constants in registers.
func (a *neon) tanh() {
	a.routine("tanh", "(dst, x []T)", func() {
		constant := func(x float64) []vec { return one(a.constant(x)) }
		f := formats[a.size]
		pCoefficients, qCoefficients := lambert(f.terms)
		bigP, bigQ := a.polynomial(pCoefficients), a.polynomial(qCoefficients)
		threshold, saturated, bias := constant(tanhThreshold), constant(tanhSaturated), constant(f.bias)
		perPeriod, period := constant(2/math.Ln2), constant(math.Ln2/2)
		unit, minusTwo, sign := constant(1), constant(-2), constant(math.Copysign(0, -1))
		a.elementwise(2, func(operands ...[]vec) []vec {
			x := operands[0]
			fresh := func() []vec { return a.vecs(len(x)) }
			r, power, u, q, s, t := fresh(), fresh(), fresh(), fresh(), fresh(), fresh()
			a.op(fabs, r, x, one(0))
			a.op(fmin, r, r, saturated) // which passes NaN on
			a.op(fcmgt, t, r, threshold)
			a.logic("VAND", t, t, r)
			a.move(power, bias)
			a.fused("VFMLA", power, t, perPeriod)
			a.op(fsub, t, power, bias)
			a.fused("VFMLS", r, t, period)
			for _, v := range power {
				a.emit("VSHL $%d, %s, %[2]s", f.fraction, a.all(v))
			}

			a.op(fmul, s, r, r)
			bigQ(q, s, t)
			bigP(u, s, t)
			a.op(fmul, s, s, r)
			a.op(fmul, u, u, s)

			a.move(s, u)
			a.fused("VFMLA", s, r, q) // w
			a.op(fsub, t, q, s)
			a.op(fadd, s, q, s)
			a.op(fmul, s, s, power)
			a.op(fadd, s, s, t)
			a.op(fmul, t, t, minusTwo)

			large := power
			a.op(fcmgt, large, power, unit)
			a.logic("VBIT", q, s, large)
			a.logic("VBIT", u, t, large)
			a.logic("VBIT", r, unit, large)
			a.op(fdiv, u, u, q)
			a.op(fadd, r, r, u)
			a.logic("VBIT", r, x, sign)
			return r
		}, "x")
	})
}

// polynomial loads the coefficients, and returns a function that sets sum to
// Σ c[i]·zⁱ by Horner's rule. The steps alternate between sum and spare.
func (a *neon) polynomial(c []float64) func(sum, z, spare []vec) {
	var coefficients []vec
	for _, x := range c {
		coefficients = append(coefficients, a.constant(x))
	}
	return func(sum, z, spare []vec) {
		last := coefficients[len(c)-1:]
		for i := len(c) - 2; i >= 0; i-- {
			next := [][]vec{sum, spare}[i%2]
			a.move(next, one(coefficients[i]))
			a.fused("VFMLA", next, last, z)
			last = next
		}
	}
}
