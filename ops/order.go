package ops

import (
	"fmt"
	"math"
	"slices"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/node"
)

// An order has the rank of each value among those of its column in all members.
// Ranks come from comparing all pairs, and selection is a product with zeros and
// ones. Both are exact, and need no primitive of their own on any device.
type order struct {
	members
	ranks node.Value
}

// checkPairs refuses more comparisons than a value has room for. They are of
// every column, or else of the norms.
func checkPairs(in []node.Value, norms bool) error {
	if pairs := float64(len(in)) * float64(len(in)-1) / 2; pairs > node.MaxWidth || pairs > 0 && !norms && pairs*float64(in[0].Width()) > node.MaxWidth {
		return fmt.Errorf("ranking %d sources of width %d takes more than %d comparisons", len(in), in[0].Width(), node.MaxWidth)
	}
	return nil
}

// sorted ranks the members from 0. Of equal values, the earlier comes first.
func (m members) sorted() order {
	b, width := m.b, m.width()
	var earlier, later []int
	before := make([]float64, m.all.Width()) // the rank if the members are in order
	for k := range before {
		for i := k % width; i < k; i += width {
			earlier, later = append(earlier, i), append(later, k)
			before[k]++
		}
	}
	ranks := b.Constant(before)
	if m.count > 1 {
		swapped := exceeds(b, b.Gather(m.all, earlier), b.Gather(m.all, later))
		ranks = b.Add(ranks, subtract(b, b.Scatter(swapped, earlier, len(before)), b.Scatter(swapped, later, len(before))))
	}
	return order{m, ranks}
}

// at returns the values of the given rank.
func (o order) at(rank int) node.Value {
	b := o.b
	o.all = b.Mul(o.all, not(b, b.Apply(backend.Positive, absolute(b, b.Add(o.ranks, filled(b, o.ranks, -float64(rank)))))))
	return o.sum()
}

// quantile interpolates between ranks, in the way that gives equal values back exactly.
func (o order) quantile(q float64) node.Value {
	rank, share := math.Modf(q * float64(o.count-1))
	low := o.at(int(rank))
	if share == 0 {
		return low
	}
	return o.b.Add(low, o.b.Scale(share, subtract(o.b, o.at(int(rank)+1), low)))
}

// filled returns a constant as wide as x.
func filled(b *node.Builder, x node.Value, v float64) node.Value {
	return b.Constant(slices.Repeat([]float64{v}, x.Width()))
}

func subtract(b *node.Builder, x, z node.Value) node.Value { return b.Add(x, b.Scale(-1, z)) }

func absolute(b *node.Builder, x node.Value) node.Value {
	return b.Add(b.Apply(backend.ReLU, x), b.Apply(backend.ReLU, b.Scale(-1, x)))
}

// exceeds returns 1 where x > z, and else 0.
func exceeds(b *node.Builder, x, z node.Value) node.Value {
	return b.Apply(backend.Positive, subtract(b, x, z))
}

// not exchanges zeros and ones.
func not(b *node.Builder, x node.Value) node.Value { return subtract(b, filled(b, x, 1), x) }
