package reservoir

import (
	"cmp"
	"errors"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/node"
	"github.com/echodag/echodag/reservoir/internal/bounds"
	"github.com/echodag/echodag/reservoir/internal/entries"
	"github.com/echodag/echodag/reservoir/internal/spectral"
)

// EuSN returns the Euler state cell of Gallicchio (arXiv:2203.09382),
//
//	h ← h + dt·(tanh(Wfb·x + Win·u + b + (W − Wᵀ − γI)·h) + ν·ξ).
//
// It hardly forgets, which suits driven tasks such as classification, but not a
// closed loop. [Radius] applies to W − Wᵀ. The parameter "recurrent" is W itself,
// so that the difference stays antisymmetric in training. By default [Dt] and
// [Gamma] are 0.01. There is no leak and no choice of activation; all else is as
// in an [ESN].
func EuSN(units int, opts ...Option) node.Kind { return newCell(euler{}, units, opts...) }

type euler struct{}

func (euler) name() string { return "eusn" }

func (euler) defaults() (rates, *Activation) { return rates{Dt: new(0.01), Gamma: new(0.01)}, nil }

func (euler) check(c cell) error {
	return cmp.Or(bounds.Positive("dt", *c.Dt), bounds.Size("gamma", *c.Gamma))
}

func (euler) next(c cell, b *node.Builder, p, h node.Value) node.Value {
	w := c.recurrent(skewRadius)
	back := b.Add(b.ProductT(w, h), b.Scale(*c.Gamma, h))
	z := b.Add(b.Add(p, b.Product(w, h)), b.Scale(-1, back))
	return b.Add(h, b.Scale(*c.Dt, b.Noise(Tanh.Apply(b, z), c.Noise)))
}

// skewRadius returns the spectral radius of W − Wᵀ.
func skewRadius(w *backend.Matrix) (float64, error) {
	var skew *backend.Matrix
	if w.Sparse() {
		if err := bounds.Count(2*float64(len(w.Values)), "the number of links"); err != nil {
			return 0, err
		}
		list := entries.New(w.Rows, w.Cols, 2*len(w.Values))
		for _, e := range w.Entries() {
			list.Add(e.Row, e.Col, e.Value)
			list.Add(e.Col, e.Row, -e.Value)
		}
		skew = list.Sparse()
	} else {
		skew = entries.Dense(w.Rows, w.Cols, func(i, j int) float64 { return w.At(i, j) - w.At(j, i) })
	}
	r, err := spectral.Radius(skew)
	if err == nil && r <= leastRadius {
		err = errors.New("it is symmetric, so W − Wᵀ is 0 and cannot be scaled; choose a topology with directed links")
	}
	return r, err
}
