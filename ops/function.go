package ops

import (
	"errors"
	"fmt"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/internal/safely"
	"github.com/echodag/echodag/node"
)

// Function computes y = f(x) at each step, where x is the sources side by side.
// Both are in the caller's units, whatever the graph's scaling. By default y is a
// value like the first source, such as a guess of its next row: it is as wide, and
// later nodes see it under the same scaling.
//
// It runs on the CPU alone. Many goroutines may call f at once, and a row may come
// more than once, so y must depend on x alone. y starts at zero, and f must keep
// neither slice. An error, a panic and a result that is not finite are errors that
// name the node.
//
// A file holds only the name, as the kind "go:NAME". To read it, pass the kind to
// echodag.Load or graph.Decode again. So nodes of one graph that have the same name
// for their function must be given the same kind.
func Function(name string, f func(y, x []float64) error, opts ...FunctionOption) node.Kind {
	k := function{name: name, code: &backend.Function{Label: fmt.Sprintf("the function %q", name), Eval: f}}
	safely.Apply(&k, opts)
	return k
}

// Aggregate is a [Function] that combines the members of an ensemble, as [Average]
// does. Member i is x[i·len(y):][:len(y)].
func Aggregate(name string, f func(y, x []float64) error, opts ...FunctionOption) node.Kind {
	return Function(name, f, append([]FunctionOption{func(k *function) { k.aggregates = true }}, opts...)...)
}

// A FunctionOption changes a [Function] or an [Aggregate].
type FunctionOption func(*function)

// Adjoint lets gradients pass through a function. It sets dx, which starts at zero,
// to Jᵀ·dy, where J is the Jacobian of f at x.
func Adjoint(adjoint func(dx, x, dy []float64) error) FunctionOption {
	return func(k *function) { k.code.Adjoint = adjoint }
}

// Width gives a function that many results, which are quantities of their own:
// later nodes see them unscaled.
func Width(n int) FunctionOption { return func(k *function) { k.Width = &n } }

type function struct {
	Width *int `json:"width,omitempty"`

	name       string
	code       *backend.Function
	aggregates bool
}

func (k function) Name() string { return node.GoPrefix + k.name }

func (k function) Step(b *node.Builder, in []node.Value) ([]node.Value, error) {
	switch {
	case k.name == "":
		return nil, errors.New("the function has no name")
	case len(in) == 0:
		return nil, errors.New("a function reads at least one source")
	case k.aggregates:
		b.Aggregate()
	}
	width, units := in[0].Width(), node.SourceUnits(0)
	if k.Width != nil {
		width, units = *k.Width, node.CallerUnits()
	}
	y := b.Invoke(k.code, inUnits(b, in, node.CallerUnits()), width)
	return []node.Value{b.Convert(y, node.CallerUnits(), units)}, nil
}
