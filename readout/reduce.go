package readout

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/internal/reals"
	"github.com/echodag/echodag/node"
	"github.com/echodag/echodag/readout/internal/host"
)

// A centring turns weighted rows [x|y], one at a time, into rows with the same
// products as the centred data. With n the weight so far, a row of weight w
// becomes √(nw/(n+w)) times its distance from the mean so far. That rotates the
// column of ones away, so the first row vanishes, and no rounding error stands
// in for the rank that centring takes.
type centring struct {
	on     bool
	weight float64
	origin []float64 // the first row, so that a large offset costs no digits
	mean   []float64 // from the origin
}

func newCentring(on bool, width int) centring {
	return centring{on: on, origin: make([]float64, width), mean: make([]float64, width)}
}

// apply overwrites row, and reports whether anything is left of it.
func (c *centring) apply(row []float64, w float64) bool {
	before := c.weight
	switch c.weight += w; {
	case !c.on:
		kernels.Scale(row, math.Sqrt(w), row)
	case before == 0:
		copy(c.origin, row)
		return false
	default:
		kernels.Mix(row, 1, row, -1, c.origin)
		kernels.Mix(row, 1, row, -1, c.mean)
		kernels.Mix(c.mean, w/c.weight, row, 1, c.mean)
		kernels.Scale(row, math.Sqrt(before/c.weight*w), row)
	}
	return true
}

func (c *centring) centre(features int) centre {
	mean := floats.AddTo(make([]float64, len(c.mean)), c.origin, c.mean)
	return centre{mean[:features:features], mean[features:]}
}

// A reduced problem has few rows, but the same solutions as the centred data:
// for every W, ‖XW − Y‖² = ‖xW − y‖² + rest².
type reduced struct {
	x, y    *mat.Dense
	rest    float64
	mean    centre
	weight  float64
	largest float64 // the greatest magnitude in X
}

// A reducer folds rows into the triangle of a QR factorisation of [X|Y], a block
// at a time. Rows that would not fill the triangle stay as they are.
type reducer struct {
	centring
	engine   host.Engine
	features int
	block    *mat.Dense
	filled   int
	triangle *mat.Dense
	largest  float64
}

// newReducer has room for so many rows before it must fold them.
func (p *problem) newReducer(engine host.Engine, room int) (*reducer, error) {
	width := p.features + p.targets
	if err := node.CheckSize(room, width); err != nil {
		return nil, err
	}
	return &reducer{centring: newCentring(p.Bias, width), engine: engine, features: p.features, block: mat.NewDense(room, width, nil)}, nil
}

// blockRows returns the room that suits so many rows.
func (p *problem) blockRows(rows int) int { return min(rows, max(512, p.features+p.targets)) }

func (r *reducer) add(ctx context.Context, x, y []float64, weight float64) error {
	if r.filled == r.block.RawMatrix().Rows {
		if err := r.fold(ctx); err != nil {
			return err
		}
	}
	row := r.block.RawRowView(r.filled)
	copy(row[copy(row, x):], y)
	kept := r.apply(row, weight)
	size := length(row)
	if !reals.Finite(size) {
		return errNotFinite
	}
	if !kept {
		clear(row)
		return nil
	}
	if r.filled++; size > r.largest {
		r.largest = max(r.largest, floats.Norm(row[:r.features], math.Inf(1)))
	}
	return nil
}

func (r *reducer) fold(ctx context.Context) error {
	rows, width := r.filled, len(r.mean)
	if r.filled = 0; r.triangle == nil {
		r.triangle = mat.NewDense(width, width, nil)
	}
	return r.engine.Fold(ctx, r.triangle, part(r.block, 0, rows, 0, width))
}

// result ends the use of r.
func (r *reducer) result(ctx context.Context) (*reduced, error) {
	n, width := r.features, len(r.mean)
	if r.triangle == nil && r.filled <= width {
		return r.split(r.block, max(1, r.filled)), nil
	}
	if err := r.fold(ctx); err != nil {
		return nil, err
	}
	if !reals.Finite(norm(r.triangle)) {
		return nil, errNotFinite
	}
	d := r.split(r.triangle, n)
	d.rest = norm(part(r.triangle, n, width, n, width))
	return d, nil
}

// split returns the first rows of [x|y] as a reduced problem.
func (r *reducer) split(all *mat.Dense, rows int) *reduced {
	return &reduced{
		x: part(all, 0, rows, 0, r.features), y: part(all, 0, rows, r.features, len(r.mean)),
		mean: r.centre(r.features), weight: r.weight, largest: r.largest,
	}
}

// reduce reads the rows once.
func (p *problem) reduce(ctx context.Context, engine host.Engine) (*reduced, error) {
	r, err := p.read(ctx, engine, p.blockRows(p.rows))
	if err != nil {
		return nil, err
	}
	return r.result(ctx)
}

// gather is reduce without any folding.
func (p *problem) gather(ctx context.Context) (*reduced, error) {
	r, err := p.read(ctx, host.Engine{}, p.rows)
	if err != nil {
		return nil, err
	}
	return r.split(r.block, max(1, r.filled)), nil
}

func (p *problem) read(ctx context.Context, engine host.Engine, room int) (*reducer, error) {
	r, err := p.newReducer(engine, room)
	if err != nil {
		return nil, err
	}
	return r, p.eachRow(ctx, func(x, y []float64, w float64) error { return r.add(ctx, x, y, w) })
}

// merge returns the reduced problem of the rows of a and b together.
func (p *problem) merge(ctx context.Context, engine host.Engine, a, b *reduced) (*reduced, error) {
	r, err := p.newReducer(engine, a.x.RawMatrix().Rows+b.x.RawMatrix().Rows+2)
	if err != nil {
		return nil, err
	}
	// Two rows at the means leave their mean, and the spread between the parts.
	err = r.add(ctx, a.mean.x, a.mean.y, a.weight)
	if err == nil {
		err = r.add(ctx, b.mean.x, b.mean.y, b.weight)
	}
	r.on = false
	for _, d := range []*reduced{a, b} {
		for i := 0; i < d.x.RawMatrix().Rows && err == nil; i++ {
			err = r.add(ctx, d.x.RawRowView(i), d.y.RawRowView(i), 1)
		}
	}
	if err != nil {
		return nil, err
	}
	both, err := r.result(ctx)
	if err != nil {
		return nil, err
	}
	both.rest = length([]float64{a.rest, b.rest, both.rest})
	return both, nil
}
