package lower

import (
	"context"
	"fmt"
	"maps"
	"slices"
)

// A Loss scores the outputs of a run. It returns its value and its gradient
// with respect to each output, laid out alike.
type Loss func(outputs [][]float64) (value float64, grads [][]float64)

// A Gradient is an [Adjoint] for a loss of the outputs of one run from the zero state.
type Gradient struct{ *Adjoint }

// NewGradient differentiates with respect to the named parameters and given
// values, on each of which some output must depend.
func NewGradient(c Config, wrt []string) (*Gradient, error) {
	a, err := NewAdjoint(c, Names{Data: wrt, Params: wrt})
	if err != nil {
		return nil, err
	}
	for _, name := range wrt {
		if !slices.ContainsFunc(a.grads, func(grad array) bool { return grad.name == name }) {
			a.Free()
			return nil, fmt.Errorf("no output depends on %q", name)
		}
	}
	return &Gradient{a}, nil
}

// Run returns the loss and its gradients by name, which hold until the next run.
func (g *Gradient) Run(ctx context.Context, c Call, loss Loss) (value float64, grads map[string][]float64, err error) {
	names := g.machine.config.Outputs
	back, err := g.Adjoint.Run(ctx, c, nil, func(results Arrays) (*Arrays, error) {
		var outputs, slopes [][]float64
		for _, name := range names {
			outputs = append(outputs, results.Data[name])
		}
		value, slopes = loss(outputs)
		named := newArrays()
		for i, name := range names {
			named.Data[name] = slopes[i]
		}
		return &named, nil
	})
	if err != nil {
		return 0, nil, err
	}
	grads = maps.Clone(back.Data)
	maps.Copy(grads, back.Params)
	return value, grads, nil
}
