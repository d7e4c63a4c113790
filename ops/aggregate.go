package ops

import (
	"errors"
	"fmt"
	"slices"

	"github.com/echodag/echodag/backend"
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
func (f filter) step(b *node.Builder, in []node.Value, keep func(norms members) node.Value) ([]node.Value, error) {
	if !finite(f.Threshold) || f.Threshold < 0 {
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
		x := inUnits(b, in, node.CallerUnits())
		r := members{b, b.Power(b.Scatter(b.Mul(x, x), owners, m.count), 0.5, false), m.count}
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
	m.all = b.Mul(gap, gap)
	deviation := b.Power(b.Scale(1/float64(max(m.count-1, 1)), m.sum()), 0.5, false)
	units := node.Units{Source: 0, Differences: true}
	return []node.Value{b.Convert(deviation, units, units)}, nil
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

// members holds values of one width side by side.
type members struct {
	b     *node.Builder
	all   node.Value
	count int
}

// membersOf brings the sources to the units of the first.
func membersOf(b *node.Builder, in []node.Value) (members, error) {
	if len(in) == 0 {
		return members{}, errors.New("it reads at least one source")
	}
	if i := slices.IndexFunc(in, func(x node.Value) bool { return x.Width() != in[0].Width() }); i >= 0 {
		return members{}, fmt.Errorf("its sources must have one width, not %d and %d", in[0].Width(), in[i].Width())
	}
	if len(in) > node.MaxWidth/in[0].Width() {
		return members{}, fmt.Errorf("its sources have more than %d columns in all", node.MaxWidth)
	}
	return members{b, inUnits(b, in, node.SourceUnits(0)), len(in)}, nil
}

// inUnits returns all the sources side by side, each in the given units.
func inUnits(b *node.Builder, in []node.Value, units node.Units) node.Value {
	converted := make([]node.Value, len(in))
	for i, x := range in {
		converted[i] = b.Convert(x, node.SourceUnits(i), units)
	}
	return b.Concat(converted...)
}

func (m members) width() int { return m.all.Width() / m.count }

// columns returns the place of each column within its member.
func (m members) columns() []int { return slices.Repeat(stride(0, m.width(), 1), m.count) }

func (m members) sum() node.Value  { return m.b.Scatter(m.all, m.columns(), m.width()) }
func (m members) mean() node.Value { return m.b.Scale(1/float64(m.count), m.sum()) }

// repeat returns x once for each member.
func (m members) repeat(x node.Value) node.Value { return m.b.Gather(x, m.columns()) }
