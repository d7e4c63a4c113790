package node_test

import (
	"math"
	"strings"
	"testing"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/node"
)

type stepFunc func(b *node.Builder, x node.Value) node.Value

func (stepFunc) Name() string { return "test" }

func (f stepFunc) Step(b *node.Builder, in []node.Value) ([]node.Value, error) {
	return []node.Value{f(b, in[0])}, nil
}

func TestMisuseOfTheBuilderIsAnError(t *testing.T) {
	param := func(name string, rows, cols int) node.Param {
		return node.Param{Name: name, Rows: rows, Cols: cols, Init: node.Given(nil)}
	}
	type (
		B = *node.Builder
		V = node.Value
	)
	for want, step := range map[string]stepFunc{
		"cannot add widths 3 and 6":          func(b B, x V) V { return b.Add(x, b.Concat(x, x)) },
		"cannot mul widths 3 and 1":          func(b B, x V) V { return b.Mul(x, b.Constant([]float64{1})) },
		"cannot scale by NaN":                func(b B, x V) V { return b.Scale(math.NaN(), x) },
		"a constant: the value in row 0":     func(b B, _ V) V { return b.Constant([]float64{math.Inf(1)}) },
		"takes width 4 but is given width 3": func(b B, x V) V { return b.Product(param("w", 3, 4), x) },
		"takes width 2 but is given width 3": func(b B, x V) V { return b.ProductT(param("w", 2, 3), x) },
		`"w" is both 2×3 and 2×2`:            func(b B, x V) V { return b.Product(param("w", 2, 2), b.Product(param("w", 2, 3), x)) },
		"is used as a vector":                func(b B, _ V) V { return b.Vector(param("w", 2, 3)) },
		`name "a.b" is not made of`:          func(b B, _ V) V { return b.Vector(param("a.b", 2, 0)) },
		`"w" has no Init`:                    func(b B, _ V) V { return b.Vector(node.Param{Name: "w", Rows: 2}) },
		"has no column 3":                    func(b B, x V) V { return b.Gather(x, []int{3}) },
		"a width of 0 is outside":            func(b B, _ V) V { return b.Concat() },
		"a delay of 0 steps":                 func(b B, x V) V { return b.Delay(x, 0) },
		"-1 delays are outside":              func(b B, x V) V { return b.Concat(b.Delays(x, -1, 1)...) },
		"a state of width 2 is given":        func(b B, x V) V { return b.State(2, func(V) V { return x }) },
		"does not come from this step":       func(b B, _ V) V { return b.Apply(backend.Tanh, V{}) },
		"malformed":                          func(b B, x V) V { return b.Apply(200, x) },
		"panic: oops":                        func(B, V) V { panic("oops") },
	} {
		if _, err := node.Trace(step, []int{3}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestUsesOfOneNameShareAParameter(t *testing.T) {
	w := node.Param{Name: "w", Rows: 2, Cols: 3, Init: node.Given(nil)}
	step, err := node.Trace(stepFunc(func(b *node.Builder, x node.Value) node.Value {
		return b.ProductT(w, b.Product(w, b.Delay(x, 2)))
	}), []int{3})
	if err != nil {
		t.Fatal(err)
	}
	if p := &step.Program; len(step.Params) != 1 || p.Width(p.Outputs[0]) != 3 || !p.Stateful() {
		t.Errorf("the step is %+v", step)
	}
}
