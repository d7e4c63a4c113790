package reservoir

import "github.com/echodag/echodag/node"

// ESN returns the leaky echo state cell of Jaeger (2001),
//
//	h ← (1−a)⊙h + a⊙(f(Wfb·x + Win·u + b + W·h) + ν·ξ),
//
// whose output is h. Its first source is the feedback x; a second, if there is
// one, is the driver u. Its parameters are "feedback" (Wfb), "driver" (Win),
// "bias" (b) and "recurrent" (W), each with a row for each unit.
// The standard normal noise ξ is on only in fits and in training.
//
// By default a = 1, ν = 0 and f = tanh, W has 10 links per unit and spectral radius
// 0.9, and Wfb, Win and b are drawn from U(−1, 1).
func ESN(units int, opts ...Option) node.Kind { return newCell(leaky{}, units, opts...) }

type leaky struct{}

func (leaky) name() string { return "esn" }

func (leaky) defaults() (rates, *Activation) { return rates{Leak: leak{1}}, new(Tanh) }

func (leaky) check(c cell) error { return c.Leak.check(c.Units) }

func (leaky) next(c cell, b *node.Builder, p, h node.Value) node.Value {
	return c.Leak.mix(b, h, c.activate(b, p, h))
}
