package reservoir

import (
	"cmp"
	"fmt"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/node"
	"github.com/echodag/echodag/reservoir/internal/bounds"
	"github.com/echodag/echodag/reservoir/topology"
)

// Residual returns the residual echo state cell of Ceni and Gallicchio (2024),
//
//	h ← α·O·h + β·(f(Wfb·x + Win·u + b + W·h) + ν·ξ).
//
// O is a random orthogonal matrix, the parameter "orthogonal", which training
// leaves alone. It is dense, so a step takes units² operations and drawing it
// units³. By default [Alpha] is 0.5 and [Beta] is 0.9. There is no leak; all else
// is as in an [ESN].
func Residual(units int, opts ...Option) node.Kind { return newCell(residual{}, units, opts...) }

type residual struct{}

func (residual) name() string { return "residual" }

func (residual) defaults() (rates, *Activation) {
	return rates{Alpha: new(0.5), Beta: new(0.9)}, new(Tanh)
}

func (residual) check(c cell) error {
	return cmp.Or(bounds.Finite("alpha", *c.Alpha), bounds.Finite("beta", *c.Beta), c.checkRotation())
}

func (residual) next(c cell, b *node.Builder, p, h node.Value) node.Value {
	return c.rotate(b, *c.Alpha, p, h)
}

// ES2N returns the edge-of-stability cell of Ceni and Gallicchio
// (arXiv:2308.02902): a [Residual] cell with α = 1 − β. By default [Beta] is 0.9;
// a smaller β gives a longer memory.
func ES2N(units int, opts ...Option) node.Kind { return newCell(es2n{}, units, opts...) }

type es2n struct{}

func (es2n) name() string { return "es2n" }

func (es2n) defaults() (rates, *Activation) { return rates{Beta: new(0.9)}, new(Tanh) }

func (es2n) check(c cell) error { return cmp.Or(bounds.Fraction("beta", *c.Beta), c.checkRotation()) }

func (es2n) next(c cell, b *node.Builder, p, h node.Value) node.Value {
	return c.rotate(b, 1-*c.Beta, p, h)
}

func (c cell) checkRotation() error {
	if err := topology.Orthogonal(1).Check(c.Units); err != nil {
		return fmt.Errorf("the dense matrix O: %w", err)
	}
	return nil
}

// rotate returns α·O·h + β·(f(p + W·h) + ν·ξ).
func (c cell) rotate(b *node.Builder, alpha float64, p, h node.Value) node.Value {
	const name = "orthogonal"
	o := node.Param{Name: name, Rows: c.Units, Cols: c.Units, Init: func(seed node.Seed) (*backend.Matrix, error) {
		// With the cell's own seed, an orthogonal W would be the same matrix.
		return topology.Orthogonal(1).Build(c.Units, seed.Derive(name))
	}}
	return b.Add(b.Scale(alpha, b.Product(o, h)), b.Scale(*c.Beta, c.activate(b, p, h)))
}
