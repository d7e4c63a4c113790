// Package given holds the weights that users supply: matrices, and functions
// that return them.
package given

import (
	"errors"
	"fmt"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/internal/safely"
	"github.com/echodag/echodag/node"
	"github.com/echodag/echodag/reservoir/internal/bounds"
	"github.com/echodag/echodag/reservoir/internal/entries"
)

// small is the number of entries up to which a dense matrix stays dense,
// however many are zero.
const small = 1 << 16

// A Matrix is the kind "matrix" of a graph file. One of its fields is set.
type Matrix struct {
	Values node.Rows     `json:"values,omitempty"`
	Sparse *entries.List `json:"sparse,omitempty"`
}

// Name returns the kind.
func (Matrix) Name() string { return "matrix" }

func (Matrix) String() string { return "given matrix" }

// Copy returns a copy of m, which is empty if m is nil.
func Copy(m mat.Matrix) (c Matrix, err error) {
	rows, cols := safely.Dims(m)
	if rows < 1 || cols < 1 {
		return c, nil
	}
	if max(rows, cols) > node.MaxWidth {
		return c, fmt.Errorf("a %d×%d matrix has a side above the limit of %d", rows, cols, node.MaxWidth)
	}
	err = safely.Do(func() error {
		visit, sparse := visitor(m)
		if !sparse {
			if err := node.CheckSize(rows, cols); err != nil {
				return fmt.Errorf("%w; give a sparse matrix as a mat.NonZeroDoer", err)
			}
		}
		n := 0
		visit(func(_, _ int, v float64) {
			if v != 0 {
				n++
			}
		})
		if err := bounds.Count(float64(n), "the size of the matrix"); err != nil {
			return err
		}
		if !sparse && rows*cols <= small || !entries.SparseIsSmaller(rows, cols, n) {
			c.Values = node.RowsOf(m)
			return nil
		}
		c.Sparse = entries.New(rows, cols, n)
		visit(c.Sparse.Add)
		return nil
	})
	return c, err
}

// visitor returns a function that visits at least the nonzero entries of m, and
// reports whether the type of m lets it skip others.
func visitor(m mat.Matrix) (visit func(func(i, j int, v float64)), sparse bool) {
	rows, cols := m.Dims()
	below, above := rows, cols
	switch m := m.(type) {
	case mat.Untransposer:
		inner, sparse := visitor(m.Untranspose())
		return func(f func(i, j int, v float64)) { inner(func(i, j int, v float64) { f(j, i, v) }) }, sparse
	case mat.Banded:
		below, above = m.Bandwidth()
		sparse = true
	case mat.NonZeroDoer:
		return m.DoNonZero, true
	case mat.RowNonZeroDoer:
		return func(f func(i, j int, v float64)) {
			for i := range rows {
				m.DoRowNonZero(i, f)
			}
		}, true
	}
	return func(f func(i, j int, v float64)) {
		for i := range rows {
			for j := max(0, i-below); j < min(cols, i+above+1); j++ {
				f(i, j, m.At(i, j))
			}
		}
	}, sparse
}

// Build returns a new copy of m, provided that it is finite and of the given size.
func (m Matrix) Build(rows, cols int) (*backend.Matrix, error) {
	l := m.Sparse
	switch {
	case l == nil:
		return m.Values.Matrix(rows, cols)
	case m.Values != nil:
		return nil, errors.New("give values or sparse, not both")
	case len(l.Shape) != 2 || l.Shape[0] != rows || l.Shape[1] != cols:
		return nil, fmt.Errorf("the matrix has shape %v, want [%d %d]", l.Shape, rows, cols)
	case len(l.Rows) != len(l.Values) || len(l.Columns) != len(l.Values):
		return nil, fmt.Errorf("sparse has %d rows and %d columns for %d values", len(l.Rows), len(l.Columns), len(l.Values))
	}
	for k, i := range l.Rows {
		if j := l.Columns[k]; i < 0 || int(i) >= rows || j < 0 || int(j) >= cols {
			return nil, fmt.Errorf("row %d, column %d lies outside a %d×%d matrix", i, j, rows, cols)
		}
	}
	w := l.Sparse()
	return w, w.Check()
}
