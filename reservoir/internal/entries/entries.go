// Package entries assembles a matrix from entries that come in any order.
package entries

import (
	"slices"

	"github.com/echodag/echodag/backend"
)

// A List is a matrix in coordinate form. Entries in one place add up.
type List struct {
	Shape   []int     `json:"shape"` // rows and columns
	Rows    []int32   `json:"rows"`
	Columns []int32   `json:"columns"`
	Values  []float64 `json:"values"`
}

// New returns an empty list with room for n entries.
func New(rows, cols, n int) *List {
	return &List{[]int{rows, cols}, make([]int32, 0, n), make([]int32, 0, n), make([]float64, 0, n)}
}

// Add adds v in row i and column j, unless it is zero.
func (l *List) Add(i, j int, v float64) {
	if v != 0 {
		l.Rows, l.Columns, l.Values = append(l.Rows, int32(i)), append(l.Columns, int32(j)), append(l.Values, v)
	}
}

// Sparse returns the matrix in compressed sparse rows.
func (l *List) Sparse() *backend.Matrix {
	// Two counting sorts: by column into the transpose, then by row out of it.
	n := len(l.Values)
	t := &backend.Matrix{
		Rows: l.Shape[1], Cols: l.Shape[0],
		RowStart: make([]int32, l.Shape[1]+1), Columns: make([]int32, n), Values: make([]float64, n),
	}
	for _, j := range l.Columns {
		t.RowStart[j]++
	}
	for j := range t.Rows {
		t.RowStart[j+1] += t.RowStart[j]
	}
	for k, j := range slices.Backward(l.Columns) {
		t.RowStart[j]--
		t.Columns[t.RowStart[j]], t.Values[t.RowStart[j]] = l.Rows[k], l.Values[k]
	}
	return merged(t.Transposed())
}

// merged adds up, in place, the neighbours in a row that have the same column.
func merged(m *backend.Matrix) *backend.Matrix {
	var k, kept int32
	for i := range m.Rows {
		for ; k < m.RowStart[i+1]; k++ {
			if kept > m.RowStart[i] && m.Columns[kept-1] == m.Columns[k] {
				m.Values[kept-1] += m.Values[k]
				continue
			}
			m.Columns[kept], m.Values[kept] = m.Columns[k], m.Values[k]
			kept++
		}
		m.RowStart[i+1] = kept
	}
	m.Columns, m.Values = m.Columns[:kept], m.Values[:kept]
	return m
}

// SparseIsSmaller reports whether n entries take fewer bytes in compressed
// sparse rows than the dense matrix does.
func SparseIsSmaller(rows, cols, n int) bool {
	return 12*int64(n)+4*int64(rows+1) < 8*int64(rows)*int64(cols)
}

// Smallest returns the matrix, dense or sparse, whichever takes fewer bytes.
func (l *List) Smallest() *backend.Matrix {
	rows, cols := l.Shape[0], l.Shape[1]
	if SparseIsSmaller(rows, cols, len(l.Values)) {
		return l.Sparse()
	}
	m := &backend.Matrix{Rows: rows, Cols: cols, Values: make([]float64, rows*cols)}
	for k, v := range l.Values {
		m.Values[int(l.Rows[k])*cols+int(l.Columns[k])] += v
	}
	return m
}

// Dense returns the matrix of the values at(i, j), which it asks for row by row.
func Dense(rows, cols int, at func(i, j int) float64) *backend.Matrix {
	m := &backend.Matrix{Rows: rows, Cols: cols, Values: make([]float64, rows*cols)}
	for i := range rows {
		for j := range cols {
			m.Values[i*cols+j] = at(i, j)
		}
	}
	return m
}
