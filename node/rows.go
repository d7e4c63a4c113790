package node

import (
	"fmt"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/internal/safely"
)

// Rows is a matrix among a kind's settings, as a graph file spells it.
type Rows [][]float64

// RowsOf returns a copy of m. It is empty, not nil, if m is nil.
func RowsOf(m mat.Matrix) Rows {
	n, _ := safely.Dims(m)
	rows := make(Rows, n)
	for i := range rows {
		rows[i] = mat.Row(nil, i, m)
	}
	return rows
}

// Matrix returns r as a parameter, provided that it is finite and of the given size.
func (r Rows) Matrix(rows, cols int) (*backend.Matrix, error) {
	if len(r) != rows {
		return nil, fmt.Errorf("the matrix has %d rows, want %d×%d", len(r), rows, cols)
	}
	for i, row := range r {
		if len(row) != cols {
			return nil, fmt.Errorf("row %d of the matrix has %d values, want %d", i, len(row), cols)
		}
	}
	m := &backend.Matrix{Rows: rows, Cols: cols, Values: slices.Concat(r...)}
	return m, m.Check()
}

// CheckSize refuses a parameter of more than MaxValues numbers.
func CheckSize(rows, cols int) error {
	if cols > 0 && rows > MaxValues/cols {
		return fmt.Errorf("%d×%d numbers are more than the limit of %d", rows, cols, MaxValues)
	}
	return nil
}
