package node

import (
	"fmt"
	"math"
	"regexp"
	"slices"

	"github.com/echodag/echodag/backend"
)

// A Value is a row of numbers at one time step.
type Value struct {
	builder *Builder
	id      backend.Value
}

// Width returns the number of columns.
func (v Value) Width() int {
	if v.builder == nil {
		return 0
	}
	return v.builder.step.Program.Width(v.id)
}

// A Builder records what a step computes. It keeps the first misuse, such as
// adding values of different widths, and the graph reports it.
type Builder struct {
	step Step
	err  error
}

func (b *Builder) fail(format string, args ...any) {
	if b.err == nil {
		b.err = fmt.Errorf(format, args...)
	}
}

func (b *Builder) id(v Value) backend.Value {
	if v.builder != b {
		b.fail("a value does not come from this step")
	}
	return v.id
}

func (b *Builder) emit(op backend.Op, args ...Value) Value {
	for _, v := range args {
		op.Args = append(op.Args, b.id(v))
	}
	if op.Width < 1 || op.Width > MaxWidth {
		b.fail("a width of %d is outside [1, %d]", op.Width, MaxWidth)
	}
	return Value{b, b.step.Program.Append(op)}
}

var paramName = regexp.MustCompile(`^[a-z0-9_]+$`)

// slot returns the index of p among the step's parameters.
func (b *Builder) slot(p Param) int {
	if !paramName.MatchString(p.Name) {
		b.fail("the parameter name %q is not made of a-z, 0-9 and _", p.Name)
	}
	i := slices.IndexFunc(b.step.Params, func(q Param) bool { return q.Name == p.Name })
	if i < 0 {
		b.step.Params = append(b.step.Params, p)
		return len(b.step.Params) - 1
	}
	if q := b.step.Params[i]; q.Rows != p.Rows || q.Cols != p.Cols {
		b.fail("parameter %q is both %d×%d and %d×%d", p.Name, q.Rows, q.Cols, p.Rows, p.Cols)
	}
	return i
}

// Vector returns the vector parameter p as a value.
func (b *Builder) Vector(p Param) Value {
	if p.Cols != 0 {
		b.fail("parameter %q is used as a vector but has %d columns", p.Name, p.Cols)
	}
	return b.emit(backend.Op{Code: backend.Vector, Width: p.Rows, Index: b.slot(p)})
}

// Constant returns fixed numbers as a value. They follow from the settings, so
// a model does not store them.
func (b *Builder) Constant(values []float64) Value {
	column := backend.Column(values)
	if err := column.Check(); err != nil {
		b.fail("a constant: %w", err)
	}
	b.step.Params = append(b.step.Params, Param{Rows: len(values), Init: Given(column)})
	return b.emit(backend.Op{Code: backend.Vector, Width: len(values), Index: len(b.step.Params) - 1})
}

// Product returns W·x, where W has a column for each column of x.
func (b *Builder) Product(w Param, x Value) Value { return b.product(w, x, w.Cols, w.Rows, false) }

// ProductT returns Wᵀ·x, where W has a row for each column of x.
func (b *Builder) ProductT(w Param, x Value) Value { return b.product(w, x, w.Rows, w.Cols, true) }

func (b *Builder) product(w Param, x Value, in, out int, transposed bool) Value {
	if x.Width() != in {
		b.fail("parameter %q takes width %d but is given width %d", w.Name, in, x.Width())
	}
	return b.emit(backend.Op{Code: backend.Product, Width: out, Index: b.slot(w), Transposed: transposed}, x)
}

// Add returns x + z.
func (b *Builder) Add(x, z Value) Value { return b.elementwise(backend.Add, x, z) }

// Mul returns x ⊙ z.
func (b *Builder) Mul(x, z Value) Value { return b.elementwise(backend.Mul, x, z) }

func (b *Builder) elementwise(code backend.Code, x, z Value) Value {
	if x.Width() != z.Width() {
		b.fail("cannot %v widths %d and %d", code, x.Width(), z.Width())
	}
	return b.emit(backend.Op{Code: code, Width: x.Width()}, x, z)
}

// Scale returns factor·x.
func (b *Builder) Scale(factor float64, x Value) Value {
	if math.IsNaN(factor) || math.IsInf(factor, 0) {
		b.fail("cannot scale by %v", factor)
	}
	return b.emit(backend.Op{Code: backend.Scale, Width: x.Width(), Factor: factor}, x)
}

// Apply returns f of each column of x.
func (b *Builder) Apply(f backend.Func, x Value) Value {
	return b.emit(backend.Op{Code: backend.Apply, Width: x.Width(), Func: f}, x)
}

// Power returns xᵉ or, if signed, sign(x)·|x|ᵉ. Where that is undefined it is
// NaN, which a model reports as an error that names the node.
func (b *Builder) Power(x Value, e float64, signed bool) Value {
	const mostFactors = 8 // that are quicker, and as accurate, as products
	if math.IsNaN(e) || math.IsInf(e, 0) {
		b.fail("exponent must be finite, not %v", e)
	}
	if n := int(e); float64(n) == e && n >= 1 && n <= mostFactors && (!signed || n%2 == 1) {
		y := x
		for range n - 1 {
			y = b.Mul(y, x)
		}
		return y
	}
	op := backend.Op{Code: backend.Apply, Width: x.Width(), Func: backend.Power, Factor: e}
	if signed {
		op.Func = backend.SignedPower
	}
	return b.emit(op, x)
}

// Noise returns x + σ·ξ in fits and in training, with ξ standard normal, and x
// otherwise. The node's seed, the sequence and the step determine ξ.
func (b *Builder) Noise(x Value, sigma float64) Value {
	if !(sigma >= 0) || math.IsInf(sigma, 0) {
		b.fail("noise must be finite and at least 0, not %v", sigma)
	}
	if sigma == 0 {
		return x
	}
	y := b.Concat(x)
	b.step.Noises = append(b.step.Noises, Noise{y.id, sigma})
	return y
}

// Reseed gives the node a seed of its own, in place of the one derived from the
// graph's seed and its name.
func (b *Builder) Reseed(seed Seed) { b.step.Seed = &seed }

// Warn records a doubt about the settings, which a model passes to its logger.
func (b *Builder) Warn(format string, args ...any) {
	b.step.Warnings = append(b.step.Warnings, fmt.Sprintf(format, args...))
}

// Gather returns the given columns of x, which may repeat.
func (b *Builder) Gather(x Value, columns []int) Value {
	for _, j := range columns {
		if j < 0 || j >= x.Width() {
			b.fail("a value of width %d has no column %d", x.Width(), j)
		}
	}
	return b.emit(backend.Op{Code: backend.Gather, Width: len(columns), Columns: slices.Clone(columns)}, x)
}

// Scatter returns a value of the given width whose column j is the sum of the
// columns i of x with columns[i] = j.
func (b *Builder) Scatter(x Value, columns []int, width int) Value {
	if len(columns) != x.Width() || slices.ContainsFunc(columns, func(j int) bool { return j < 0 || j >= width }) {
		b.fail("a scatter needs a place in [0, %d) for each of %d columns", width, x.Width())
	}
	return b.emit(backend.Op{Code: backend.Scatter, Width: width, Columns: slices.Clone(columns)}, x)
}

// Invoke returns f(x), of the given width. The step then runs on the CPU alone.
// Every call of Step must pass the same f.
func (b *Builder) Invoke(f *backend.Function, x Value, width int) Value {
	if f == nil || f.Eval == nil {
		b.fail("the Go function is nil")
	}
	return b.emit(backend.Op{Code: backend.Invoke, Width: width, Function: f}, x)
}

// Concat returns the values side by side.
func (b *Builder) Concat(values ...Value) Value {
	op := backend.Op{Code: backend.Concat}
	for _, v := range values {
		op.Width += v.Width()
	}
	return b.emit(op, values...)
}

// Delay returns x as it was lag ≥ 1 steps before, and zeros until then.
func (b *Builder) Delay(x Value, lag int) Value { return b.delay(x.Width(), lag, x) }

// Delays returns x as it was lag, 2·lag, …, n·lag steps before. Their memory is
// the last n·lag rows of x, oldest first.
func (b *Builder) Delays(x Value, n, lag int) []Value {
	if n < 0 || n > maxDelays {
		b.fail("%d delays are outside [0, %d]", n, maxDelays)
		return nil
	}
	past := make([]Value, n)
	for i := range slices.Backward(past) {
		past[i] = b.delay(x.Width(), lag)
	}
	for _, v := range past {
		b.step.Program.Ops[v.id].Args, x = []backend.Value{b.id(x)}, v
	}
	return past
}

// maxDelays is the root of MaxWidth, since lowering takes time in the square of their number.
const maxDelays = 1 << 12

// State returns the new state h ← next(h) of a recurrence that starts at zero.
func (b *Builder) State(width int, next func(h Value) Value) Value {
	before := b.delay(width, 1)
	after := next(before)
	if after.Width() != width {
		b.fail("a state of width %d is given a value of width %d", width, after.Width())
	}
	b.step.Program.Ops[before.id].Args = []backend.Value{b.id(after)}
	return after
}

func (b *Builder) delay(width, lag int, x ...Value) Value {
	if limit := MaxWidth / max(width, 1); lag < 1 || lag > limit {
		b.fail("a delay of %d steps is outside [1, %d]", lag, limit)
	}
	return b.emit(backend.Op{Code: backend.Delay, Width: width, Lag: lag, Index: b.step.Program.Slots(backend.Delay)}, x...)
}
