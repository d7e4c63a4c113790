package nodetest_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/backend/cpu"
	"github.com/echodag/echodag/internal/modeltest"
	"github.com/echodag/echodag/node"
	"github.com/echodag/echodag/node/nodetest"
	"github.com/echodag/echodag/ops"
)

func TestBuiltInKinds(t *testing.T) {
	modeltest.EachKind(t, func(t *testing.T, kind, defaults node.Kind, widths []int) error {
		return nodetest.Check(t.Context(), kind, widths, nodetest.Defaults(defaults))
	})
}

// A formula is a kind of one source and no settings.
type formula struct {
	f func(*node.Builder, node.Value) node.Value
}

func (formula) Name() string { return "formula" }

func (k formula) Step(b *node.Builder, in []node.Value) ([]node.Value, error) {
	if len(in) != 1 {
		return nil, errors.New("it reads one source")
	}
	return []node.Value{k.f(b, in[0])}, nil
}

var double = formula{func(b *node.Builder, x node.Value) node.Value { return b.Add(x, x) }}

type careless struct{ formula }

func (careless) Step(_ *node.Builder, in []node.Value) ([]node.Value, error) {
	return []node.Value{in[0]}, nil
}

type greedy struct{ formula }

func (k greedy) Step(b *node.Builder, in []node.Value) ([]node.Value, error) {
	return k.formula.Step(b, in[:min(len(in), 1)])
}

type mute struct{ formula }

func (mute) Describe() []node.Setting { return []node.Setting{{Name: "rate"}} }

// A secretive kind leaves its setting out of its file.
type secretive struct{ factor float64 }

func (secretive) Name() string { return "secretive" }

func (k secretive) Step(b *node.Builder, in []node.Value) ([]node.Value, error) {
	return formula{func(b *node.Builder, x node.Value) node.Value { return b.Scale(k.factor, x) }}.Step(b, in)
}

// A summer adds to its source what it has summed over the chunks of its fit.
type summer struct {
	term func(rows, weights []float64) float64
}

func (summer) Name() string     { return "summer" }
func (summer) Supervised() bool { return false }

func (summer) Step(b *node.Builder, in []node.Value) ([]node.Value, error) {
	return formula{func(b *node.Builder, x node.Value) node.Value {
		return b.Add(x, b.Vector(node.Param{Name: "sum", Rows: 1}))
	}}.Step(b, in)
}

func (k summer) Fit(ctx context.Context, dev backend.Device, src node.Source) (node.Fit, error) {
	sum := 0.0
	for c, err := range src.Chunks(ctx) {
		rows := make([]float64, c.Features.Rows)
		if err == nil {
			err = dev.Download(rows, c.Features.X)
		}
		if err != nil {
			return node.Fit{}, err
		}
		sum += k.term(rows, c.Features.Weights)
	}
	return node.Fit{Params: map[string]*backend.Matrix{"sum": backend.Column([]float64{sum})}}, nil
}

// A tampered device changes programs before it compiles them.
type tampered struct {
	backend.Device
	when func(*backend.Program) bool
}

func (d tampered) Compile(p backend.Precision, prog *backend.Program) (backend.Executable, error) {
	changed := *prog
	changed.Ops = slices.Clone(prog.Ops)
	for i, op := range prog.Ops {
		if op.Code == backend.Scale && d.when(prog) {
			changed.Ops[i].Factor *= 1.01
		}
	}
	return d.Device.Compile(p, &changed)
}

func TestFaultsAreFound(t *testing.T) {
	calls := 0.0
	count := func() float64 { calls++; return calls }
	unseeded := node.Param{Name: "b", Rows: 1, Init: func(node.Seed) (*backend.Matrix, error) { return backend.Column([]float64{count()}), nil }}
	for want, kind := range map[string]node.Kind{
		"trace: two calls": formula{func(b *node.Builder, x node.Value) node.Value { return b.Concat(x, b.Constant([]float64{count()})) }},
		"sources: with 0":  careless{},
		"sources: with 2":  greedy{double},
		"describe:":        mute{double},
		"seed:":            formula{func(b *node.Builder, x node.Value) node.Value { return b.Add(x, b.Vector(unseeded)) }},

		"fit: in a second fit":   summer{func(_, _ []float64) float64 { return count() }},
		"fit: with other values": summer{func(rows, _ []float64) float64 { return slices.Max(rows) }},
		"fit: fitted in small":   summer{func(_, _ []float64) float64 { return 1 }},

		`run: node "subject" diverged`: ops.Power(0.5),
		"run: in float32": formula{func(b *node.Builder, x node.Value) node.Value {
			return b.Add(b.Add(x, b.Constant([]float64{1e6})), b.Constant([]float64{-1e6}))
		}},
		"gradient:": formula{func(b *node.Builder, x node.Value) node.Value { return b.Power(b.Scale(0, x), 0.5, false) }},
	} {
		if err := nodetest.Check(t.Context(), kind, []int{1}, nodetest.Defaults(kind)); !strings.HasPrefix(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	for want, when := range map[string]func(*backend.Program) bool{
		"run: on the reference device": func(*backend.Program) bool { return true },
		"session: step by step":        (*backend.Program).Stateful,
		"forecast: in a closed loop":   func(p *backend.Program) bool { return p.Stateful() && p.Slots(backend.Input) == 0 },
	} {
		kind := secretive{2}
		err := nodetest.Check(t.Context(), kind, []int{1}, nodetest.Defaults(kind), nodetest.Device(tampered{cpu.New(), when}))
		if !strings.HasPrefix(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestOptionsLetAKindPass(t *testing.T) {
	if err := nodetest.Check(t.Context(), secretive{2}, []int{1}); !strings.HasPrefix(fmt.Sprint(err), "graph file:") {
		t.Errorf("a lost setting gives %v", err)
	}
	err := errors.Join(
		nodetest.Check(t.Context(), &secretive{2}, []int{1}, nodetest.Defaults(&secretive{2})),
		nodetest.Check(t.Context(), ops.Power(-0.5), []int{3}, nodetest.Domain(0.5, 2)))
	if err != nil {
		t.Error(err)
	}
}

func TestMisuseIsAnError(t *testing.T) {
	for i, err := range []error{
		nodetest.Check(t.Context(), nil, []int{1}),
		nodetest.Check(t.Context(), double, nil),
		nodetest.Check(t.Context(), double, []int{0}),
		nodetest.Check(t.Context(), double, []int{1}, nodetest.Domain(1, 1)),
		nodetest.Check(t.Context(), double, []int{1}, nodetest.Device(nil)),
	} {
		if err == nil || strings.Contains(err.Error(), "panic") {
			t.Errorf("case %d gives %v", i, err)
		}
	}
}

func ExampleCheck() {
	fmt.Println(nodetest.Check(context.Background(), ops.Partition(2, 1), []int{8}))
	// Output: <nil>
}
