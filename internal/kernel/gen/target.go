package main

import (
	"fmt"
	"strings"

	"github.com/mmcloughlin/avo/attr"
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/gotypes"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// panelVectors is the width of a panel in registers, as in package kernel.
const panelVectors = 3

// A target emits routines for one instruction set and one precision.
type target struct {
	*build.Context
	name        string
	wide        bool // AVX-512
	size, lanes int  // bytes in a value, values in a register
	constants   pool
	fields      []string // of the Set
	labels      int

	add, sub, mul, div, min, max, and, or, xor, cmp, move, broadcast instruction

	// In Go's operand order (x, y, z): z = y·z + x, z += x·y and z −= x·y.
	fmadd213, fmadd231, fnmadd231 instruction
}

type instruction func(...operand.Op)

func newTarget(c *build.Context, constants pool, wide bool, size int) *target {
	t := &target{Context: c, name: "avx2", wide: wide, size: size, lanes: 32 / size, constants: constants}
	if wide {
		t.name, t.lanes = "avx512", 64/size
	}
	t.add, t.sub = choose(t, c.VADDPD, c.VADDPS), choose(t, c.VSUBPD, c.VSUBPS)
	t.mul, t.div = choose(t, c.VMULPD, c.VMULPS), choose(t, c.VDIVPD, c.VDIVPS)
	t.min, t.max = choose(t, c.VMINPD, c.VMINPS), choose(t, c.VMAXPD, c.VMAXPS)
	t.and, t.or = choose(t, c.VANDPD, c.VANDPS), choose(t, c.VORPD, c.VORPS)
	t.xor, t.cmp = choose(t, c.VXORPD, c.VXORPS), choose(t, c.VCMPPD, c.VCMPPS)
	t.move, t.broadcast = choose(t, c.VMOVUPD, c.VMOVUPS), choose(t, c.VBROADCASTSD, c.VBROADCASTSS)
	t.fmadd213, t.fmadd231 = choose(t, c.VFMADD213PD, c.VFMADD213PS), choose(t, c.VFMADD231PD, c.VFMADD231PS)
	t.fnmadd231 = choose(t, c.VFNMADD231PD, c.VFNMADD231PS)
	return t
}

// choose returns the argument for the target's precision.
func choose[T any](t *target, double, single T) T {
	if t.size == 8 {
		return double
	}
	return single
}

func (t *target) symbol(field, set string) string {
	return fmt.Sprintf("%s%sF%d", field, strings.ToUpper(set), 8*t.size)
}

// routine emits a field of the Set. T in the signature is the type of the values.
func (t *target) routine(field, signature string, body func()) {
	t.fields = append(t.fields, field+": "+t.symbol(field, t.name))
	t.labels = 0
	t.Function(t.symbol(field, t.name))
	t.Attributes(attr.NOSPLIT)
	t.SignatureExpr("func" + strings.ReplaceAll(signature, "T", choose(t, "float64", "float32")))
	body()
	t.VZEROUPPER()
	t.RET()
}

// borrow fills fields of the Set with the routines for AVX2.
func (t *target) borrow(fields ...string) {
	for _, field := range fields {
		t.fields = append(t.fields, field+": "+t.symbol(field, "avx2"))
	}
}

// set returns the declaration of the Set.
func (t *target) set() string {
	return fmt.Sprintf("\nvar %sF%d = Set[float%[2]d]{\nname: %[1]q,\nlanes: %[3]d,\n%s,\n}\n",
		t.name, 8*t.size, t.lanes, strings.Join(t.fields, ",\n"))
}

// bytes returns the size of a register.
func (t *target) bytes() int { return t.size * t.lanes }

// The loaders of arguments.

func (t *target) base(name string) reg.Register   { return t.Load(t.Param(name).Base(), t.GP64()) }
func (t *target) length(name string) reg.Register { return t.Load(t.Param(name).Len(), t.GP64()) }
func (t *target) count(name string) reg.Register  { return t.Load(t.Param(name), t.GP64()) }

// stride loads a number of values as a number of bytes.
func (t *target) stride(name string) reg.Register {
	r := t.count(name)
	t.SHLQ(operand.U8(choose(t, 3, 2)), r)
	return r
}

// address returns where an argument or a result lies on the stack.
func (t *target) address(c gotypes.Component) operand.Mem {
	basic, err := c.Resolve()
	if err != nil {
		panic(err)
	}
	return basic.Addr
}

// scalar loads an argument into every lane.
func (t *target) scalar(name string) reg.VecVirtual { return t.splat(t.address(t.Param(name))) }

func at(base reg.Register, offset int) operand.Mem { return operand.Mem{Base: base, Disp: offset} }

func (t *target) clone(r reg.Register) reg.Register {
	c := t.GP64()
	t.MOVQ(r, c)
	return c
}

func (t *target) advance(bytes int, pointers ...reg.Register) {
	for _, p := range pointers {
		t.ADDQ(operand.I32(bytes), p)
	}
}

// fourRows returns a function that addresses rows 0 to 3 from a pointer.
func (t *target) fourRows(stride reg.Register) func(base reg.Register, row int) operand.Mem {
	triple := t.GP64()
	t.LEAQ(operand.Mem{Base: stride, Index: stride, Scale: 2}, triple)
	return func(base reg.Register, row int) operand.Mem {
		return []operand.Mem{
			{Base: base},
			{Base: base, Index: stride, Scale: 1},
			{Base: base, Index: stride, Scale: 2},
			{Base: base, Index: triple, Scale: 1},
		}[row]
	}
}

// The control structures.

func (t *target) label(name string) operand.LabelRef {
	t.labels++
	return operand.LabelRef(fmt.Sprint(name, t.labels))
}

// repeat emits: do { body; n-- } while n ≠ 0.
func (t *target) repeat(n reg.Register, body func()) {
	top := t.label("repeat")
	t.Label(string(top))
	body()
	t.DECQ(n)
	t.JNZ(top)
}

// while emits: for n ≥ step { body; n −= step }.
func (t *target) while(n reg.Register, step int, body func()) {
	t.ifAtLeast(n, step, func() {
		top := t.label("while")
		t.Label(string(top))
		body()
		t.SUBQ(operand.I32(step), n)
		t.CMPQ(n, operand.I32(step))
		t.JGE(top)
	}, nil)
}

// ifAtLeast emits: if n ≥ least { then } else { otherwise }, which may be nil.
func (t *target) ifAtLeast(n operand.Op, least int, then, otherwise func()) {
	less := t.label("less")
	t.CMPQ(n, operand.I32(least))
	t.JL(less)
	then()
	if otherwise == nil {
		t.Label(string(less))
		return
	}
	done := t.label("done")
	t.JMP(done)
	t.Label(string(less))
	otherwise()
	t.Label(string(done))
}

// upper reports whether r exists only with AVX-512.
func upper(r reg.Register) bool {
	p := reg.ToPhysical(r)
	return p != nil && p.Kind() == reg.KindVector && p.PhysicalIndex() >= 16
}
