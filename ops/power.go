package ops

import (
	"errors"
	"fmt"

	"github.com/echodag/echodag/internal/reals"
	"github.com/echodag/echodag/internal/safely"
	"github.com/echodag/echodag/node"
)

// Power returns xᵉ. That is undefined for x < 0 with a fractional e, and for
// x = 0 with e < 0; a model that meets either stops with an error that names
// the node.
func Power(e float64, opts ...PowerOption) node.Kind { return newPower(e, opts) }

// SelectivePower is [Power] on the even columns if index is even, and on the
// odd ones if it is odd. SelectivePower(0, 2) is NLAT1 (Pathak et al. 2017).
func SelectivePower(index int, e float64, opts ...PowerOption) node.Kind {
	return selectivePower{index, newPower(e, opts)}
}

// A PowerOption changes a setting of [Power] or [SelectivePower].
type PowerOption func(*power)

// Signed makes the power sign(x)·|x|ᵉ, which is defined for every x < 0.
func Signed(on bool) PowerOption { return func(p *power) { p.Signed = on } }

type power struct {
	Exponent *float64 `json:"exponent,omitempty"`
	Signed   bool     `json:"signed"`
}

func newPower(e float64, opts []PowerOption) power {
	p := power{Exponent: &e}
	safely.Apply(&p, opts)
	return p
}

func (power) Name() string { return "power" }

func (p power) Step(b *node.Builder, in []node.Value) ([]node.Value, error) {
	return p.step(b, in, 0, 1)
}

// step raises the columns first, first+every, …
func (p power) step(b *node.Builder, in []node.Value, first, every int) ([]node.Value, error) {
	return unary(in, func(x node.Value) (node.Value, error) {
		switch {
		case p.Exponent == nil:
			return x, errors.New("exponent must be given")
		case !reals.Finite(*p.Exponent):
			return x, fmt.Errorf("exponent must be finite, not %v", *p.Exponent)
		}
		return raise(b, x, stride(first, x.Width(), every), *p.Exponent, p.Signed), nil
	})
}

// raise takes a power of the given columns, which ascend. The others never meet
// it, so their zeros and negatives spoil no gradient.
func raise(b *node.Builder, x node.Value, columns []int, e float64, signed bool) node.Value {
	if len(columns) == x.Width() {
		return b.Power(x, e, signed)
	}
	return replace(b, x, columns, func() node.Value { return b.Power(b.Gather(x, columns), e, signed) })
}

func (p power) Describe() (list []node.Setting) {
	if p.Exponent != nil {
		list = append(list, setting("exponent", *p.Exponent))
	}
	if p.Signed {
		list = append(list, node.Setting{Name: "signed", Value: "yes"})
	}
	return list
}

type selectivePower struct {
	Index int `json:"index"`
	power
}

func (selectivePower) Name() string { return "selective_power" }

func (s selectivePower) Step(b *node.Builder, in []node.Value) ([]node.Value, error) {
	return s.step(b, in, s.Index&1, 2)
}

func (s selectivePower) Describe() []node.Setting {
	return append(s.power.Describe(), node.Setting{Name: "columns", Value: []string{"even", "odd"}[s.Index&1]})
}
