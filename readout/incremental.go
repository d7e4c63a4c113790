package readout

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/internal/reals"
	"github.com/echodag/echodag/node"
)

// IncrementalRidge returns a [Ridge] readout of the given width that can go on
// learning: it keeps the means and the centred products of its rows, so a fit
// in parts equals one fit to all of them. Adding m rows of F features costs
// m·F², and solving F³/3. By default α = 1e-6.
func IncrementalRidge(width int, opts ...IncrementalOption) node.Kind {
	return configured(incremental{Linear: newLinear(width), Alpha: 1e-6}, opts, IncrementalOption.setIncremental)
}

type incremental struct {
	Linear
	Alpha Alpha `json:"alpha"`
}

func (incremental) Name() string { return "incremental_ridge" }

func (k incremental) Describe() []node.Setting { return []node.Setting{setting("α", k.Alpha)} }

func (k incremental) Step(b *node.Builder, in []node.Value) ([]node.Value, error) {
	return k.checkedStep(b, in, k.Alpha.check())
}

func (k incremental) Fit(ctx context.Context, dev backend.Device, src node.Source) (node.Fit, error) {
	return fitOnline(ctx, k, dev, src)
}

func (k incremental) Resume(dev backend.Device, features int, from node.Fit) (node.Updater, error) {
	if err := checkSquare(features, "features"); err != nil {
		return nil, err
	}
	if w := from.Params["weights"]; len(from.Memory) == 0 && w != nil && slices.ContainsFunc(w.Values, func(v float64) bool { return v != 0 }) {
		return nil, errors.New(`its weights do not come from its own fit, so the first update would discard them; fit it again, or use "rls"`)
	}
	u := &accumulator{live: newLive(k.Linear, dev, features, Cholesky.String(), k.Alpha, from)}
	u.sums = sums{mean: newCentre(features, k.Width), gram: mat.NewDense(features, features, nil), cross: mat.NewDense(features, k.Width, nil)}
	if err := u.recall(from.Memory, u.memory()); err != nil {
		return nil, err
	}
	if weight := u.sums.weight[0]; weight < 0 || (weight == 0) != (u.seen() == 0) {
		return nil, fmt.Errorf("the readout's memory has a weight of %v for %d rows", weight, u.seen())
	}
	return u, nil
}

// sums are [moments] on the host.
type sums struct {
	weight [1]float64
	mean   centre
	gram   *mat.Dense // a lower triangle
	cross  *mat.Dense
}

// An accumulator is the updater of an incremental ridge.
type accumulator struct {
	live
	sums sums
}

func (u *accumulator) memory() map[string]*backend.Matrix {
	column := func(v []float64) *backend.Matrix { return view(mat.NewDense(len(v), 1, v)) }
	return map[string]*backend.Matrix{
		"rows": column(u.count[:]), "weight": column(u.sums.weight[:]), "mean_x": column(u.sums.mean.x), "mean_y": column(u.sums.mean.y),
		"gram": view(u.sums.gram), "cross": view(u.sums.cross),
	}
}

func (u *accumulator) Update(ctx context.Context, c node.Chunk) error {
	rows, err := u.admit(ctx, c)
	if err != nil || rows == 0 {
		return err
	}
	m, err := u.newMoments(backend.Float64)
	if err != nil {
		return err
	}
	defer m.gram.Free()
	// From the means so far, the moments of the chunk are what the sums gain.
	m.weight, m.mean = u.sums.weight[0], centre{slices.Clone(u.sums.mean.x), slices.Clone(u.sums.mean.y)}
	if err := m.add(c); err != nil {
		return err
	}
	gram, err := m.download()
	if err != nil {
		return err
	}
	return u.commit(sums{[1]float64{m.weight}, m.mean, gram, m.cross}, rows)
}

// merge adds the rows that another accumulator has seen.
func (u *accumulator) merge(other *accumulator) error {
	if other.seen() == 0 {
		return nil
	}
	a, b := u.sums, other.sums
	total := a.weight[0] + b.weight[0]
	join := func(from, to []float64) (mean, apart []float64) {
		apart = floats.SubTo(make([]float64, len(to)), to, from)
		mean = floats.AddScaledTo(make([]float64, len(to)), from, b.weight[0]/total, apart)
		floats.Scale(math.Sqrt(a.weight[0]/total*b.weight[0]), apart)
		return mean, apart
	}
	meanX, dx := join(a.mean.x, b.mean.x)
	meanY, dy := join(a.mean.y, b.mean.y)
	gain := sums{[1]float64{total}, centre{meanX, meanY}, mat.DenseCopyOf(b.gram), mat.DenseCopyOf(b.cross)}
	for i, d := range dx {
		floats.AddScaled(gain.gram.RawRowView(i), d, dx)
		floats.AddScaled(gain.cross.RawRowView(i), d, dy)
	}
	return u.commit(gain, other.seen())
}

// commit adds the products so far to those of next, and keeps it if it is finite.
func (u *accumulator) commit(next sums, rows int) error {
	next.gram.Add(next.gram, u.sums.gram)
	next.cross.Add(next.cross, u.sums.cross)
	for i := range u.features {
		clear(next.gram.RawRowView(i)[i+1:])
	}
	if !reals.Finite(next.weight[0] + length(next.mean.x) + length(next.mean.y) + norm(next.gram) + norm(next.cross)) {
		return errNotFinite
	}
	u.sums = next
	u.count[0] += float64(rows)
	return nil
}

func (u *accumulator) solve(ctx context.Context) (node.Fit, error) {
	if u.seen() == 0 {
		return node.Fit{}, fmt.Errorf("%w: it has seen no rows", ErrNotFitted)
	}
	if err := ctx.Err(); err != nil {
		return node.Fit{}, err
	}
	u.rows, u.report.Rows = u.seen(), u.seen()
	return u.choleskyOf(u.sums.gram, mat.DenseCopyOf(u.sums.cross), u.sums.mean)
}

func (u *accumulator) Params(ctx context.Context) (map[string]*backend.Matrix, error) {
	fit, err := u.solve(ctx)
	return fit.Params, err
}

func (u *accumulator) Fit(ctx context.Context) (node.Fit, error) {
	fit, err := u.solve(ctx)
	if err == nil {
		fit.Memory = cloned(u.memory())
	}
	return fit, err
}
