package reservoir

import (
	"fmt"
	"strconv"

	"github.com/echodag/echodag/internal/safely"
	"github.com/echodag/echodag/node"
)

// NGRC returns the next-generation reservoir of Gauthier et al.
// (arXiv:2106.07688), which has no weights. With k taps, s steps apart, of its
// one source x,
//
//	z = [x(t), x(t−s), …, x(t−(k−1)s)],
//
// and its output is 1, then z, then the monomials z[i]·z[j]⋯ with i ≤ j ≤ …, in
// lexicographic order. The first (k−1)s outputs see zeros in place of the past,
// so the graph's washout should be at least that long.
//
// Its state has the last (k−1)s rows of x, oldest first.
//
// By default k = 2, s = 1 and the degree is 2. More than 10,000 features draw a
// warning, and more than 2²⁰ are refused.
func NGRC(opts ...NGRCOption) node.Kind {
	c := ngrc{Taps: 2, Spacing: 1, Degree: 2, Constant: true, Linear: true}
	safely.Apply(&c, opts)
	return c
}

// An NGRCOption changes a setting of an [NGRC].
type NGRCOption func(*ngrc)

// Taps sets the number k ≥ 1 of rows in z, the present one included.
func Taps(k int) NGRCOption { return func(c *ngrc) { c.Taps = k } }

// Spacing sets the number s ≥ 1 of steps between taps.
func Spacing(s int) NGRCOption { return func(c *ngrc) { c.Spacing = s } }

// Degree sets the degree p ≥ 1 of the monomials. Those of degree 1 are z, which
// is never there twice.
func Degree(p int) NGRCOption { return func(c *ngrc) { c.Degree = p } }

// Cumulative gives the monomials of every degree from 1 to p, ascending, in
// place of those of degree p alone.
func Cumulative(on bool) NGRCOption { return func(c *ngrc) { c.Cumulative = on } }

// Constant says whether the output starts with 1. By default it does.
func Constant(on bool) NGRCOption { return func(c *ngrc) { c.Constant = on } }

// Linear says whether z comes before the monomials. By default it does.
func Linear(on bool) NGRCOption { return func(c *ngrc) { c.Linear = on } }

const (
	manyFeatures = 10_000
	maxFeatures  = 1 << 20 // counting the lower degrees, from which the highest is built
	maxDegree    = 1 << 10 // where the power of 2 overflows
)

type ngrc struct {
	Taps       int  `json:"taps"`
	Spacing    int  `json:"spacing"`
	Degree     int  `json:"degree"`
	Cumulative bool `json:"cumulative"`
	Constant   bool `json:"constant"`
	Linear     bool `json:"linear"`
}

func (ngrc) Name() string { return "ngrc" }

func (c ngrc) Step(b *node.Builder, in []node.Value) ([]node.Value, error) {
	if len(in) != 1 {
		return nil, fmt.Errorf("an NG-RC reads one source and no driver, not %d sources; concatenate them first", len(in))
	}
	if err := c.check(in[0].Width()); err != nil {
		return nil, err
	}
	var parts []node.Value
	if c.Constant {
		parts = append(parts, b.Constant([]float64{1}))
	}
	z := c.window(b, in[0])
	terms, starts := z, upTo(z.Width())
	for degree := 1; degree <= c.Degree; degree++ {
		if degree > 1 {
			terms = nextDegree(b, z, terms, starts)
		}
		if c.Cumulative || degree == c.Degree || degree == 1 && c.Linear {
			parts = append(parts, terms)
		}
	}
	if len(parts) > 1 {
		terms = b.Concat(parts...)
	}
	if terms.Width() > manyFeatures {
		b.Warn("%d features make a fit slow and are likely to overfit; lower taps or degree", terms.Width())
	}
	return []node.Value{terms}, nil
}

func (c ngrc) check(width int) error {
	switch {
	case c.Taps < 1:
		return fmt.Errorf("taps must be at least 1, not %d", c.Taps)
	case c.Spacing < 1:
		return fmt.Errorf("spacing must be at least 1, not %d", c.Spacing)
	case c.Degree < 1 || c.Degree > maxDegree:
		return fmt.Errorf("degree must be in [1, %d], not %d", maxDegree, c.Degree)
	case float64(c.Taps-1)*float64(c.Spacing)*float64(width) > node.MaxWidth:
		return fmt.Errorf("%d taps, %d steps apart, of width %d remember more than the limit of %d numbers; lower taps or spacing",
			c.Taps, c.Spacing, width, node.MaxWidth)
	}
	// With D = taps·width, degree g has C(D+g−1, g) monomials.
	count, total := 1.0, 0.0
	for g := 1.0; g <= float64(c.Degree); g++ {
		count *= (float64(c.Taps*width) + g - 1) / g
		if total += count; total > maxFeatures+0.5 {
			return fmt.Errorf("%d taps of width %d have more than the limit of %d features up to degree %d; lower taps or degree",
				c.Taps, width, maxFeatures, c.Degree)
		}
	}
	return nil
}

// window returns z. A delay for each tap costs a step k ops, and one state with
// all rows costs it s copies of z, so it takes the smaller. They remember alike.
func (c ngrc) window(b *node.Builder, x node.Value) node.Value {
	switch {
	case c.Taps == 1:
		return x
	case c.Taps-1 <= c.Spacing:
		return b.Concat(append([]node.Value{x}, b.Delays(x, c.Taps-1, c.Spacing)...)...)
	}
	var rows node.Value // oldest first, and x last
	memory, gap := (c.Taps-1)*c.Spacing*x.Width(), c.Spacing*x.Width()
	columns := upTo(memory + x.Width())
	b.State(memory, func(past node.Value) node.Value {
		rows = b.Concat(past, x)
		return b.Gather(rows, columns[x.Width():])
	})
	var taps []int
	for j := memory; j >= 0; j -= gap {
		taps = append(taps, columns[j:][:x.Width()]...)
	}
	return b.Gather(rows, taps)
}

// nextDegree returns the monomials of one degree more than terms. Those whose
// first factor is z[i] are z[i] times the terms from starts[i] on, which have no
// earlier factor. It moves starts on to the result.
func nextDegree(b *node.Builder, z, terms node.Value, starts []int) node.Value {
	var first, rest []int
	for i, start := range starts {
		starts[i] = len(rest)
		for j := start; j < terms.Width(); j++ {
			first, rest = append(first, i), append(rest, j)
		}
	}
	return b.Mul(b.Gather(z, first), b.Gather(terms, rest))
}

// upTo returns 0, 1, …, n−1.
func upTo(n int) []int {
	list := make([]int, n)
	for i := range list {
		list[i] = i
	}
	return list
}

func (c ngrc) Describe() []node.Setting {
	degree := strconv.Itoa(c.Degree)
	if c.Cumulative && c.Degree > 1 {
		degree = "1 to " + degree
	}
	list := []node.Setting{{Name: "taps", Value: strconv.Itoa(c.Taps)}}
	if c.Taps > 1 {
		list = append(list, node.Setting{Name: "spacing", Value: strconv.Itoa(c.Spacing)})
	}
	list = append(list, node.Setting{Name: "degree", Value: degree})
	if !c.Constant {
		list = append(list, node.Setting{Name: "constant", Value: "no"})
	}
	if !c.Linear {
		list = append(list, node.Setting{Name: "linear", Value: "no"})
	}
	return list
}
