package readout

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/node"
)

// live is what the updaters share: a problem whose rows come as they will. Their
// memory is on the host, so that a failed update can leave it as it was.
type live struct {
	*problem
	count [1]float64 // of the rows so far
}

func newLive(l Linear, dev backend.Device, features int, solver string, alpha Alpha, from node.Fit) live {
	p := newProblem(l, dev, &table{features: features, targets: l.Width}, solver, alpha)
	p.report.InputPrecision = from.Report.InputPrecision
	return live{problem: p}
}

func (l *live) seen() int { return int(l.count[0]) }

// Free implements [node.Updater].
func (*live) Free() {}

// admit checks a chunk, and returns the number of its rows that have weight.
func (l *live) admit(ctx context.Context, c node.Chunk) (rows int, err error) {
	x := c.Features
	if err := x.Check(); err != nil {
		return 0, err
	}
	if x.Cols != l.features || x.Weights == nil {
		return 0, fmt.Errorf("the features have %d columns and %d row weights, want %d and %d", x.Cols, len(x.Weights), l.features, x.Rows)
	}
	if err := checkRows(x.Rows, c.Targets); err != nil {
		return 0, err
	}
	if err := checkMatrix("targets", c.Targets, l.targets, x.Weights); err != nil {
		return 0, err
	}
	l.report.InputPrecision = x.X.Precision()
	if rows, err = countWeighted(x.Weights); err != nil {
		return 0, err
	}
	return rows, ctx.Err()
}

// recall checks a saved memory, if there is one, and copies it into views of
// the updater's own.
func (l *live) recall(saved, own map[string]*backend.Matrix) error {
	if len(saved) == 0 {
		return nil
	}
	names := slices.Sorted(maps.Keys(own))
	if has := slices.Sorted(maps.Keys(saved)); !slices.Equal(has, names) {
		return fmt.Errorf("the readout's memory has %q, want %q", has, names)
	}
	for _, name := range names {
		if err := restore(own[name], name, saved[name]); err != nil {
			return fmt.Errorf("the readout's memory: %w", err)
		}
	}
	if n := l.count[0]; n < 0 || n > 1<<53 || n != math.Trunc(n) {
		return fmt.Errorf("the readout's memory has %v rows", n)
	}
	return nil
}

// restore copies a saved matrix to dst, if it is sound and of the same shape.
func restore(dst *backend.Matrix, name string, saved *backend.Matrix) error {
	if err := (node.Param{Name: name, Rows: dst.Rows, Cols: dst.Cols}).Check(saved); err != nil {
		return err
	}
	for _, e := range saved.Entries() {
		dst.Values[e.Row*dst.Cols+e.Col] = e.Value
	}
	return nil
}

// view returns a parameter that shares the values of m.
func view(m *mat.Dense) *backend.Matrix {
	rows, cols := m.Dims()
	return &backend.Matrix{Rows: rows, Cols: cols, Values: values(m)}
}

// cloned replaces the views in memory with copies.
func cloned(memory map[string]*backend.Matrix) map[string]*backend.Matrix {
	for _, m := range memory {
		m.Values = slices.Clone(m.Values)
	}
	return memory
}

// fitOnline learns the rows of src from nothing.
func fitOnline(ctx context.Context, k node.Online, dev backend.Device, src node.Source) (node.Fit, error) {
	_, features, _ := src.Dims()
	u, err := k.Resume(dev, features, node.Fit{})
	if err != nil {
		return node.Fit{}, err
	}
	defer u.Free()
	for c, err := range src.Chunks(ctx) {
		if err == nil {
			err = u.Update(ctx, c)
		}
		if err != nil {
			return node.Fit{}, err
		}
	}
	return u.Fit(ctx)
}
