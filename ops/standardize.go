package ops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/internal/reals"
	"github.com/echodag/echodag/internal/safely"
	"github.com/echodag/echodag/node"
)

// Standardize returns (x − mean)/(std + eps), column by column.
//
// A fit of the model learns whichever of mean and std is not given, from all
// rows after the washout, with their weights; std is that of the population.
// Until then they are 0 and 1. The parameters are "mean", "std" and "gain",
// which is 1/(std + eps).
func Standardize(opts ...StandardizeOption) node.Kind { return standardize{newStatistics(opts)} }

// Unstandardize returns x·(std + eps) + mean: the inverse of [Standardize]
// with the same [Mean] and [Std], both of which it needs. For statistics that a
// fit has learned, see [Restore].
func Unstandardize(opts ...StandardizeOption) node.Kind { return unstandardize{newStatistics(opts)} }

// A StandardizeOption changes a setting of [Standardize] or [Unstandardize].
type StandardizeOption func(*statistics)

// Mean gives the mean of each column.
func Mean(mean ...float64) StandardizeOption {
	return func(s *statistics) { s.Mean = append([]float64{}, mean...) }
}

// Std gives the standard deviation of each column.
func Std(std ...float64) StandardizeOption {
	return func(s *statistics) { s.Std = append([]float64{}, std...) }
}

// Eps sets what is added to std, so that a constant column has a divisor. The
// default is 1e-8.
func Eps(eps float64) StandardizeOption { return func(s *statistics) { s.Eps = eps } }

type statistics struct {
	Mean []float64 `json:"mean,omitzero"`
	Std  []float64 `json:"std,omitzero"`
	Eps  float64   `json:"eps"`
}

func newStatistics(opts []StandardizeOption) statistics {
	s := statistics{Eps: 1e-8}
	safely.Apply(&s, opts)
	return s
}

// or fills in the statistics that are not given.
func (s statistics) or(mean, std []float64) statistics {
	if s.Mean == nil {
		s.Mean = mean
	}
	if s.Std == nil {
		s.Std = std
	}
	return s
}

func (s statistics) check(width int) error {
	switch {
	case !reals.Finite(s.Eps) || s.Eps < 0:
		return fmt.Errorf("eps must be finite and at least 0, not %v", s.Eps)
	case len(s.Mean) != width:
		return fmt.Errorf("mean has %d values for a source of width %d", len(s.Mean), width)
	case len(s.Std) != width:
		return fmt.Errorf("std has %d values for a source of width %d", len(s.Std), width)
	}
	for j, std := range s.Std {
		switch {
		case !reals.Finite(s.Mean[j]):
			return fmt.Errorf("mean must be finite, not %v in column %d", s.Mean[j], j)
		case !reals.Finite(std+s.Eps) || std < 0:
			return fmt.Errorf("std must be finite and at least 0, not %v in column %d", std, j)
		case !reals.Finite(1 / (std + s.Eps)):
			return fmt.Errorf("column %d has a std of %v, which cannot divide it; raise eps", j, std)
		}
	}
	return nil
}

// params has the gain beside std, which spares every row a division.
func (s statistics) params() map[string]*backend.Matrix {
	gain := make([]float64, len(s.Std))
	for j, std := range s.Std {
		gain[j] = 1 / (std + s.Eps)
	}
	return map[string]*backend.Matrix{"mean": backend.Column(s.Mean), "std": backend.Column(s.Std), "gain": backend.Column(gain)}
}

type standardize struct{ statistics }

func (standardize) Name() string { return "standardize" }

func (s standardize) Step(b *node.Builder, in []node.Value) ([]node.Value, error) {
	return unary(in, func(x node.Value) (node.Value, error) {
		width := x.Width()
		start := s.or(make([]float64, width), slices.Repeat([]float64{1}, width))
		if err := start.check(width); err != nil {
			return x, err
		}
		params := start.params()
		vector := func(name string) node.Value {
			return b.Vector(node.Param{Name: name, Rows: width, Init: node.Given(params[name])})
		}
		vector("std") // stored for people to read
		return b.Mul(b.Add(x, b.Scale(-1, vector("mean"))), vector("gain")), nil
	})
}

func (standardize) Supervised() bool { return false }

func (s standardize) Fit(ctx context.Context, dev backend.Device, src node.Source) (node.Fit, error) {
	_, width, _ := src.Dims()
	if s.Mean == nil || s.Std == nil {
		m := moments{width: width}
		for chunk, err := range src.Chunks(ctx) {
			if err == nil {
				err = m.add(dev, chunk.Features)
			}
			if err != nil {
				return node.Fit{}, err
			}
		}
		s.statistics = s.or(m.result())
	}
	return node.Fit{Params: s.params()}, cmp.Or(ctx.Err(), s.check(width))
}

func (s standardize) Describe() []node.Setting {
	origin := map[bool]string{true: "given", false: "learned"}
	return []node.Setting{{Name: "mean", Value: origin[s.Mean != nil]}, {Name: "std", Value: origin[s.Std != nil]}}
}

// moments runs Welford's update on rows less the first one, so that a large
// offset costs no digits.
type moments struct {
	width                 int
	weight                float64
	origin, mean, squares []float64
	rows                  []float64
}

func (m *moments) add(dev backend.Device, d backend.Design) error {
	m.rows = slices.Grow(m.rows[:0], d.Rows*m.width)[:d.Rows*m.width]
	if err := dev.Download(m.rows, d.X); err != nil {
		return err
	}
	for r, w := range d.Weights {
		if w == 0 {
			continue
		}
		row := m.rows[r*m.width:][:m.width]
		if m.origin == nil {
			m.origin, m.mean, m.squares = slices.Clone(row), make([]float64, m.width), make([]float64, m.width)
		}
		share, before := w/(m.weight+w), m.weight
		m.weight += w
		for j, x := range row {
			delta := x - m.origin[j] - m.mean[j]
			m.mean[j] += share * delta
			m.squares[j] += before * share * delta * delta
		}
	}
	return nil
}

func (m *moments) result() (mean, std []float64) {
	for j, origin := range m.origin {
		mean, std = append(mean, origin+m.mean[j]), append(std, math.Sqrt(m.squares[j]/m.weight))
	}
	return mean, std
}

type unstandardize struct{ statistics }

func (unstandardize) Name() string { return "unstandardize" }

func (u unstandardize) Step(b *node.Builder, in []node.Value) ([]node.Value, error) {
	return unary(in, func(x node.Value) (node.Value, error) {
		if u.Mean == nil || u.Std == nil {
			return x, errors.New("mean and std must both be given")
		}
		if err := u.check(x.Width()); err != nil {
			return x, err
		}
		spread := make([]float64, len(u.Std))
		for j, std := range u.Std {
			spread[j] = std + u.Eps
		}
		return b.Add(b.Mul(x, b.Constant(spread)), b.Constant(u.Mean)), nil
	})
}

// Restore inverts the named [Standardize] node of a *compile.Model: given rows
// y of its output, it returns those of its source. If the graph scales its
// inputs, the source is the scaled one.
func Restore(model interface{ Param(string) mat.Matrix }, name string, y mat.Matrix) (x *mat.Dense, err error) {
	var mean, gain mat.Matrix
	err = safely.Do(func() error {
		mean, gain = model.Param(name+".mean"), model.Param(name+".gain")
		return nil
	})
	if err != nil || mean == nil || gain == nil {
		return nil, fmt.Errorf("the model has no standardize node named %q", name)
	}
	width, _ := mean.Dims()
	if rows, cols := safely.Dims(y); rows == 0 || cols != width {
		return nil, fmt.Errorf("node %q has width %d, but the data is %d×%d", name, width, rows, cols)
	}
	x = new(mat.Dense)
	x.Apply(func(_, j int, v float64) float64 { return v/gain.At(j, 0) + mean.At(j, 0) }, y)
	return x, nil
}
