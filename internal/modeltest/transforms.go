package modeltest

import (
	"math"
	"slices"

	"github.com/echodag/echodag/node"
	"github.com/echodag/echodag/ops"
	"github.com/echodag/echodag/reservoir"
)

// transformWidth is that of the source of each transform in a random graph.
const transformWidth = 4

// A formula gives a row from those of a source, by their age.
type formula func(past func(lag int) []float64) []float64

// now makes a formula of a function of the present row.
func now(f func(a, b, c, d float64) []float64) formula {
	return func(past func(int) []float64) []float64 {
		x := past(0)
		return f(x[0], x[1], x[2], x[3])
	}
}

func row(x ...float64) []float64 { return x }

func signed(x, e float64) float64 { return math.Copysign(math.Pow(math.Abs(x), e), x) }

// quadratic is an NG-RC of degree 2, with taps two steps apart.
func quadratic(taps int) formula {
	return func(past func(int) []float64) []float64 {
		var z []float64
		for k := range taps {
			z = append(z, past(2*k)...)
		}
		y := slices.Concat(row(1), z)
		for i := range z {
			for _, other := range z[i:] {
				y = append(y, z[i]*other)
			}
		}
		return y
	}
}

var statistics = []ops.StandardizeOption{ops.Mean(1, 0, -1, 0), ops.Std(1, 2, 4, 0.5), ops.Eps(0)}

// transforms has the kinds without weights, each with its formula written out.
var transforms = []struct {
	kind    node.Kind
	formula formula
}{
	{ops.Add(), now(func(a, b, c, d float64) []float64 { return row(a+a, b+b, c+c, d+d) })},
	{ops.Select(3, 0, 3), now(func(a, _, _, d float64) []float64 { return row(d, a, d) })},
	{ops.Partition(2, 1), now(func(a, b, c, d float64) []float64 { return row(b, c, d, a) })},
	{ops.Pad(0.5), now(func(a, b, c, d float64) []float64 { return row(a, b, c, d, 0.5) })},
	{ops.SelectiveDropout([]bool{false, true, false, true}), now(func(a, _, c, _ float64) []float64 { return row(a, 0, c, 0) })},
	{ops.ExtendedSquare(), now(func(a, b, c, d float64) []float64 { return row(a, b, c, d, a*a, b*b, c*c, d*d) })},
	{ops.PartialSquare(0.5), now(func(a, b, c, d float64) []float64 { return row(a*a, b*b, c, d) })},
	{ops.NLAT2(), now(func(a, b, _, d float64) []float64 { return row(a, b, a*b, d) })},
	{ops.NLAT3(), now(func(a, b, _, d float64) []float64 { return row(a, b, b*d, d) })},
	{ops.Power(3), now(func(a, b, c, d float64) []float64 { return row(a*a*a, b*b*b, c*c*c, d*d*d) })},
	{ops.SelectivePower(0, 10), now(func(a, b, c, d float64) []float64 { return row(math.Pow(a, 10), b, math.Pow(c, 10), d) })},
	{ops.SelectivePower(1, 2.5, ops.Signed(true)), now(func(a, b, c, d float64) []float64 { return row(a, signed(b, 2.5), c, signed(d, 2.5)) })},
	{ops.Standardize(statistics...), now(func(a, b, c, d float64) []float64 { return row(a-1, b/2, (c+1)/4, 2*d) })},
	{ops.Unstandardize(statistics...), now(func(a, b, c, d float64) []float64 { return row(a+1, 2*b, 4*c-1, d/2) })},
	{reservoir.NGRC(reservoir.Spacing(2)), quadratic(2)},
	{reservoir.NGRC(reservoir.Spacing(2), reservoir.Taps(3)), quadratic(3)},
}

// transform returns a node that reads the last one, which is a dense layer. It
// makes that layer bounded, so that no loop through a polynomial explodes.
func (s *spec) transform(seed uint64) nodeSpec {
	source, chosen := &s.nodes[len(s.nodes)-1], transforms[seed%uint64(len(transforms))]
	source.activation, s.width[source.name] = reservoir.Tanh, transformWidth
	source.kind = ops.Dense(transformWidth, source.activation, ops.Bias(source.bias))

	n := nodeSpec{name: "t", role: transform, in: []string{source.name}, kind: chosen.kind, formula: chosen.formula}
	switch n.kind.Name() {
	case "add":
		n.in = append(n.in, source.name)
	case "partition":
		n.name += ".1"
	}
	s.width[n.name] = len(n.formula(func(int) []float64 { return make([]float64, transformWidth) }))
	return n
}
