package ops

import (
	"errors"
	"fmt"
	"strconv"

	"github.com/echodag/echodag/node"
)

// ExtendedSquare returns [x, x²] (Herteux & Räth 2020).
func ExtendedSquare() node.Kind { return extendedSquare{} }

type extendedSquare struct{}

func (extendedSquare) Name() string { return "extended_square" }

func (extendedSquare) Step(b *node.Builder, in []node.Value) ([]node.Value, error) {
	return unary(in, func(x node.Value) (node.Value, error) {
		return b.Concat(x, b.Mul(x, x)), nil
	})
}

// PartialSquare squares the first ⌊fraction·F⌋ columns, for a fraction in
// (0, 1] (Barbosa et al. 2021).
func PartialSquare(fraction float64) node.Kind { return partialSquare{Fraction: &fraction} }

// PartialSquareCount squares the first count ≥ 0 columns, or all if there are fewer.
func PartialSquareCount(count int) node.Kind { return partialSquare{Count: &count} }

type partialSquare struct {
	Fraction *float64 `json:"fraction,omitempty"`
	Count    *int     `json:"count,omitempty"`
}

func (partialSquare) Name() string { return "partial_square" }

func (p partialSquare) Step(b *node.Builder, in []node.Value) ([]node.Value, error) {
	return unary(in, func(x node.Value) (node.Value, error) {
		count, err := p.count(x.Width())
		return raise(b, x, stride(0, count, 1), 2, false), err
	})
}

func (p partialSquare) count(width int) (int, error) {
	switch {
	case (p.Fraction == nil) == (p.Count == nil):
		return 0, errors.New("exactly one of fraction and count must be given")
	case p.Count != nil && *p.Count < 0:
		return 0, fmt.Errorf("count must be at least 0, not %d", *p.Count)
	case p.Count != nil:
		return min(*p.Count, width), nil
	case *p.Fraction > 0 && *p.Fraction <= 1:
		return int(*p.Fraction * float64(width)), nil
	}
	return 0, fmt.Errorf("fraction must be in (0, 1], not %v", *p.Fraction)
}

func (p partialSquare) Describe() (list []node.Setting) {
	if p.Fraction != nil {
		list = append(list, setting("fraction", *p.Fraction))
	}
	if p.Count != nil {
		list = append(list, node.Setting{Name: "count", Value: strconv.Itoa(*p.Count)})
	}
	return list
}

// NLAT2 sets y[i] = x[i−1]·x[i−2] for even i ≥ 2 (Chattopadhyay, Hassanzadeh &
// Subramanian 2020). NLAT1 is SelectivePower(0, 2).
func NLAT2() node.Kind { return nlat2{} }

type nlat2 struct{}

func (nlat2) Name() string { return "nlat2" }

func (nlat2) Step(b *node.Builder, in []node.Value) ([]node.Value, error) {
	return neighbours(b, in, -2)
}

// NLAT3 sets y[i] = x[i−1]·x[i+1] for even i from 2 to F−2 (Chattopadhyay,
// Hassanzadeh & Subramanian 2020).
func NLAT3() node.Kind { return nlat3{} }

type nlat3 struct{}

func (nlat3) Name() string { return "nlat3" }

func (nlat3) Step(b *node.Builder, in []node.Value) ([]node.Value, error) {
	return neighbours(b, in, 1)
}

// neighbours sets y[i] = x[i−1]·x[i+offset] for the even i ≥ 2 that have both.
func neighbours(b *node.Builder, in []node.Value, offset int) ([]node.Value, error) {
	return unary(in, func(x node.Value) (node.Value, error) {
		moved := func(by int) []int { return stride(2+by, x.Width()-max(offset, 0)+by, 2) }
		return replace(b, x, moved(0), func() node.Value {
			return b.Mul(b.Gather(x, moved(-1)), b.Gather(x, moved(offset)))
		}), nil
	})
}
