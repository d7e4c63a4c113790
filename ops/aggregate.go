package ops

import (
	"errors"
	"fmt"
	"math"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/internal/reals"
	"github.com/echodag/echodag/node"
)

// Average is the mean of its sources, the members of an ensemble, which have one width.
//
// Like the other aggregates, it works and answers in the caller's units, whatever
// the graph's scaling. If it is output 0, a fit to a series teaches every member
// the next row, and a forecast feeds them all the aggregate.
func Average() node.Kind { return mean{} }

type mean struct{}

func (mean) Name() string { return "mean" }

func (mean) Step(b *node.Builder, in []node.Value) ([]node.Value, error) {
	return aggregate(b, in, members.mean)
}

// Median is the aggregate that takes the median of each column. Of an even
// number of members it averages the middle pair.
func Median() node.Kind { return median{} }

type median struct{}

func (median) Name() string { return "median" }

func (median) Step(b *node.Builder, in []node.Value) ([]node.Value, error) {
	if err := checkPairs(in, false); err != nil {
		return nil, err
	}
	return aggregate(b, in, func(m members) node.Value { return m.sorted().quantile(0.5) })
}

// ZScoreMean is the aggregate that averages the members whose Euclidean norm r has
//
//	0.6745·|r − median|/MAD < threshold,
//
// where MAD is the median of |r − median|, and both are lower medians. If MAD is 0,
// it keeps those with r = median. The usual threshold, and the default of a graph
// file, is 3.5.
func ZScoreMean(threshold float64) node.Kind { return zScoreMean{filter{threshold}} }

type zScoreMean struct{ filter }

func (zScoreMean) Name() string { return "zscore_mean" }

func (z zScoreMean) Step(b *node.Builder, in []node.Value) ([]node.Value, error) {
	if z.Threshold == 0 {
		return nil, errors.New("threshold must be above 0")
	}
	return z.step(b, in, func(r members) node.Value {
		middle, gap := (r.count-1)/2, r
		gap.all = absolute(b, subtract(b, r.all, r.repeat(r.sorted().at(middle))))
		near := exceeds(b, r.repeat(b.Scale(z.Threshold, gap.sorted().at(middle))), b.Scale(0.6745, gap.all))
		return b.Apply(backend.Positive, b.Add(near, not(b, b.Apply(backend.Positive, gap.all))))
	})
}

// IQRMean is the aggregate that averages the members whose Euclidean norm r has
//
//	Q1 − threshold·IQR ≤ r ≤ Q3 + threshold·IQR,
//
// with interpolated quartiles and IQR = Q3 − Q1, or all members if none has. The
// usual threshold, and the default of a graph file, is 1.5.
func IQRMean(threshold float64) node.Kind { return iqrMean{filter{threshold}} }

type iqrMean struct{ filter }

func (iqrMean) Name() string { return "iqr_mean" }

func (q iqrMean) Step(b *node.Builder, in []node.Value) ([]node.Value, error) {
	return q.step(b, in, func(r members) node.Value {
		order := r.sorted()
		q1, q3 := order.quantile(0.25), order.quantile(0.75)
		reach := b.Scale(q.Threshold, subtract(b, q3, q1))
		return not(b, b.Add(exceeds(b, r.repeat(subtract(b, q1, reach)), r.all), exceeds(b, r.all, r.repeat(b.Add(q3, reach)))))
	})
}

// A filter is a mean that leaves out some members.
type filter struct {
	Threshold float64 `json:"threshold"`
}

func (f filter) Describe() []node.Setting { return []node.Setting{setting("threshold", f.Threshold)} }

// step averages the members for whose norms keep gives 1.
func (f filter) step(b *node.Builder, in []node.Value, keep func(r members) node.Value) ([]node.Value, error) {
	if !reals.Finite(f.Threshold) || f.Threshold < 0 {
		return nil, fmt.Errorf("threshold must be finite and not negative, not %v", f.Threshold)
	}
	if err := checkPairs(in, true); err != nil {
		return nil, err
	}
	return aggregate(b, in, func(m members) node.Value {
		owners := make([]int, m.all.Width())
		for i := range owners {
			owners[i] = i / m.width()
		}
		r := members{b, norms(b, inUnits(b, in, node.CallerUnits()), owners, m.count), m.count}
		kept := r
		kept.all = keep(r)
		kept.all = b.Add(kept.all, r.repeat(not(b, b.Apply(backend.Positive, kept.sum()))))
		m.all = b.Mul(m.all, b.Gather(b.Mul(kept.all, r.repeat(b.Power(kept.sum(), -1, false))), owners))
		return m.sum()
	})
}

// Spread returns the sample deviation of each column over its sources, which have
// one width, in the caller's units. That of a single source is 0.
func Spread() node.Kind { return spread{} }

type spread struct{}

func (spread) Name() string { return "spread" }

func (spread) Step(b *node.Builder, in []node.Value) ([]node.Value, error) {
	m, err := membersOf(b, in)
	if err != nil {
		return nil, err
	}
	gap := subtract(b, m.all, m.repeat(m.mean()))
	deviation := b.Scale(1/math.Sqrt(float64(max(m.count-1, 1))), norms(b, gap, m.columns(), m.width()))
	units := node.Units{Source: 0, Differences: true}
	return []node.Value{b.Convert(deviation, units, units)}, nil
}

// norms returns the Euclidean norm of each of n groups of the columns of x. Where
// the squares could leave the range of a float32, it divides the group by its
// 1-norm first; elsewhere nothing is rounded but the sum and its root. A norm of 0
// has a slope of 0.
func norms(b *node.Builder, x node.Value, groups []int, n int) node.Value {
	size := b.Scatter(absolute(b, x), groups, n)
	some := b.Apply(backend.Positive, size)
	extreme := b.Add(exceeds(b, size, filled(b, size, 0x1p50)), b.Mul(some, exceeds(b, filled(b, size, 0x1p-40), size)))
	unit := b.Add(b.Mul(extreme, size), not(b, extreme))
	shrink := b.Gather(b.Power(unit, -0.5, false), groups) // 1/unit might overflow
	x = b.Mul(b.Mul(x, shrink), shrink)
	return b.Mul(b.Mul(some, unit), b.Power(b.Add(b.Scatter(b.Mul(x, x), groups, n), not(b, some)), 0.5, false))
}

// aggregate is the Step of an aggregate that works in the units of its first source.
func aggregate(b *node.Builder, in []node.Value, f func(members) node.Value) ([]node.Value, error) {
	m, err := membersOf(b, in)
	if err != nil {
		return nil, err
	}
	b.Aggregate()
	return []node.Value{b.Convert(f(m), node.SourceUnits(0), node.SourceUnits(0))}, nil
}
