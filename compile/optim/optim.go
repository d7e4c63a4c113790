// Package optim holds the optimisers, learning-rate schedules and losses of
// training by gradients.
package optim

import (
	"errors"
	"fmt"
	"math"

	"github.com/echodag/echodag/internal/safely"
)

// An Optimizer is a rule for moving weights against their gradient. It holds
// only settings, so one may serve any number of trainings at once.
type Optimizer interface {
	// Start checks the settings, and returns the update of one parameter of n values.
	Start(n int) (Update, error)
}

// An Update moves w one step against its gradient, at the learning rate times
// factor. It remembers the steps before.
type Update func(w, grad []float64, factor float64)

// SGD returns gradient descent with momentum μ in [0, 1):
//
//	v ← μ·v + g,  w ← w − rate·v.
func SGD(rate, momentum float64) Optimizer { return sgd{rate, momentum} }

type sgd struct{ rate, momentum float64 }

func (o sgd) Start(n int) (Update, error) {
	if err := errors.Join(checkSize("the learning rate", o.rate), checkShare("momentum", o.momentum)); err != nil {
		return nil, err
	}
	v := make([]float64, n)
	return func(w, grad []float64, factor float64) {
		for i, g := range grad {
			v[i] = o.momentum*v[i] + g
			w[i] -= factor * o.rate * v[i]
		}
	}, nil
}

// Adam returns the optimiser whose step t is
//
//	m ← β₁·m + (1−β₁)·g,  v ← β₂·v + (1−β₂)·g²,
//	w ← w − rate·m̂/(√v̂ + ε),  m̂ = m/(1−β₁ᵗ),  v̂ = v/(1−β₂ᵗ).
//
// By default β₁ = 0.9, β₂ = 0.999 and ε = 1e-8.
func Adam(rate float64, opts ...AdamOption) Optimizer { return AdamW(rate, 0, opts...) }

// AdamW is [Adam] with w ← (1 − rate·decay)·w before each step.
func AdamW(rate, decay float64, opts ...AdamOption) Optimizer {
	o := adam{rate: rate, decay: decay, beta1: 0.9, beta2: 0.999, epsilon: 1e-8}
	safely.Apply(&o, opts)
	return o
}

// An AdamOption changes a setting of [Adam] or [AdamW].
type AdamOption func(*adam)

// Betas sets β₁ and β₂, each in [0, 1).
func Betas(beta1, beta2 float64) AdamOption { return func(o *adam) { o.beta1, o.beta2 = beta1, beta2 } }

// Epsilon sets ε > 0.
func Epsilon(epsilon float64) AdamOption { return func(o *adam) { o.epsilon = epsilon } }

type adam struct{ rate, decay, beta1, beta2, epsilon float64 }

func (o adam) Start(n int) (Update, error) {
	err := errors.Join(checkSize("the learning rate", o.rate), checkSize("the weight decay", o.decay),
		checkShare("beta1", o.beta1), checkShare("beta2", o.beta2))
	if !(o.epsilon > 0) || math.IsInf(o.epsilon, 0) {
		err = errors.Join(err, fmt.Errorf("epsilon must be finite and above 0, not %v", o.epsilon))
	}
	if err != nil {
		return nil, err
	}
	m, v, t := make([]float64, n), make([]float64, n), 0.0
	return func(w, grad []float64, factor float64) {
		t++
		keep, step := 1-factor*o.rate*o.decay, factor*o.rate/(1-math.Pow(o.beta1, t))
		unbias := 1 / (1 - math.Pow(o.beta2, t))
		for i, g := range grad {
			m[i] = o.beta1*m[i] + (1-o.beta1)*g
			v[i] = o.beta2*v[i] + (1-o.beta2)*g*g
			w[i] = keep*w[i] - step*m[i]/(math.Sqrt(v[i]*unbias)+o.epsilon)
		}
	}, nil
}

func checkSize(what string, v float64) error {
	if !(v >= 0) || math.IsInf(v, 0) {
		return fmt.Errorf("%s must be finite and at least 0, not %v", what, v)
	}
	return nil
}

func checkShare(what string, v float64) error {
	if !(v >= 0 && v < 1) {
		return fmt.Errorf("%s must be in [0, 1), not %v", what, v)
	}
	return nil
}
