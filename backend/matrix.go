package backend

import (
	"errors"
	"fmt"
	"iter"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// A Matrix is a parameter on the host, dense or in compressed sparse rows. It
// is a [mat.Matrix]. Nothing changes it once a model or a device has it.
type Matrix struct {
	Rows, Cols int

	// Values has the stored entries row by row: all of them if the matrix is
	// dense.
	Values []float64

	// RowStart is nil for a dense matrix. Otherwise row i has the values
	// [RowStart[i], RowStart[i+1]), whose Columns ascend.
	RowStart, Columns []int32
}

// Dense returns a dense copy of m.
func Dense(m mat.Matrix) *Matrix {
	d := mat.DenseCopyOf(m).RawMatrix()
	return &Matrix{Rows: d.Rows, Cols: d.Cols, Values: d.Data}
}

// MatrixOf returns a copy of m, which is sparse if m can list the values of its
// rows and they take less room that way.
func MatrixOf(m mat.Matrix) *Matrix {
	lister, ok := m.(mat.RowNonZeroDoer)
	rows, cols := m.Dims()
	if !ok || cols == 1 { // a vector is never sparse
		return Dense(m)
	}
	s := &Matrix{Rows: rows, Cols: cols, RowStart: make([]int32, 1, rows+1)}
	var row []Entry
	for i := range rows {
		row = row[:0]
		lister.DoRowNonZero(i, func(i, j int, v float64) { row = append(row, Entry{i, j, v}) })
		slices.SortFunc(row, func(a, b Entry) int { return a.Col - b.Col })
		for _, e := range row {
			s.Columns, s.Values = append(s.Columns, int32(e.Col)), append(s.Values, e.Value)
		}
		s.RowStart = append(s.RowStart, int32(len(s.Values)))
	}
	if 3*len(s.Values) > 2*rows*cols {
		return Dense(m)
	}
	return s
}

// Column returns a copy of values as a matrix of one column.
func Column(values []float64) *Matrix {
	return &Matrix{Rows: len(values), Cols: 1, Values: slices.Clone(values)}
}

// Sparse reports whether m is stored in compressed sparse rows.
func (m *Matrix) Sparse() bool { return m.RowStart != nil }

// Dims returns the numbers of rows and columns.
func (m *Matrix) Dims() (rows, cols int) { return m.Rows, m.Cols }

// T returns the transpose without copying.
func (m *Matrix) T() mat.Matrix { return mat.Transpose{Matrix: m} }

// At returns the entry in row i and column j.
func (m *Matrix) At(i, j int) float64 {
	if !m.Sparse() {
		return m.Values[i*m.Cols : (i+1)*m.Cols][j]
	}
	start := m.RowStart[i]
	if k, ok := slices.BinarySearch(m.Columns[start:m.RowStart[i+1]], int32(j)); ok {
		return m.Values[int(start)+k]
	}
	return 0
}

// DoRowNonZero implements [mat.RowNonZeroDoer].
func (m *Matrix) DoRowNonZero(i int, fn func(i, j int, v float64)) {
	m.row(i, func(_ int, e Entry) bool {
		if e.Value != 0 {
			fn(i, e.Col, e.Value)
		}
		return true
	})
}

// An Entry is a stored value of a Matrix and its place.
type Entry struct {
	Row, Col int
	Value    float64
}

// Entries yields the stored entries with their indices in Values.
func (m *Matrix) Entries() iter.Seq2[int, Entry] {
	return func(yield func(int, Entry) bool) {
		for i := range m.Rows {
			if !m.row(i, yield) {
				return
			}
		}
	}
}

func (m *Matrix) row(i int, yield func(int, Entry) bool) bool {
	start, end := i*m.Cols, (i+1)*m.Cols
	if m.Sparse() {
		start, end = int(m.RowStart[i]), int(m.RowStart[i+1])
	}
	for k := start; k < end; k++ {
		j := k - start
		if m.Sparse() {
			j = int(m.Columns[k])
		}
		if !yield(k, Entry{i, j, m.Values[k]}) {
			return false
		}
	}
	return true
}

// Transposed returns a copy of the transpose, dense or sparse as m is.
func (m *Matrix) Transposed() *Matrix {
	t := &Matrix{Rows: m.Cols, Cols: m.Rows, Values: make([]float64, len(m.Values))}
	if !m.Sparse() {
		for _, e := range m.Entries() {
			t.Values[e.Col*t.Cols+e.Row] = e.Value
		}
		return t
	}
	t.RowStart, t.Columns = make([]int32, t.Rows+1), make([]int32, len(m.Values))
	for _, j := range m.Columns {
		t.RowStart[j+1]++
	}
	for i := range t.Rows {
		t.RowStart[i+1] += t.RowStart[i]
	}
	next := slices.Clone(t.RowStart)
	for _, e := range m.Entries() {
		k := next[e.Col]
		t.Values[k], t.Columns[k] = e.Value, int32(e.Row)
		next[e.Col]++
	}
	return t
}

// Check reports a malformed matrix or a value that is not finite.
func (m *Matrix) Check() error {
	if err := m.checkLayout(); err != nil {
		return err
	}
	if total := floats.Sum(m.Values); !math.IsNaN(total) && !math.IsInf(total, 0) {
		return nil // several times as quick as a look at each value
	}
	for _, e := range m.Entries() {
		if math.IsNaN(e.Value) || math.IsInf(e.Value, 0) {
			return fmt.Errorf("the value in row %d, column %d is %v", e.Row, e.Col, e.Value)
		}
	}
	return nil
}

func (m *Matrix) checkLayout() error {
	n := len(m.Values)
	if m.Rows < 1 || m.Cols < 1 {
		return fmt.Errorf("a %d×%d matrix is empty", m.Rows, m.Cols)
	}
	if !m.Sparse() {
		if n%m.Cols != 0 || n/m.Cols != m.Rows {
			return fmt.Errorf("%d values for a %d×%d matrix", n, m.Rows, m.Cols)
		}
		return nil
	}
	if len(m.RowStart)-1 != m.Rows || len(m.Columns) != n ||
		m.RowStart[0] != 0 || int(m.RowStart[m.Rows]) != n || !slices.IsSorted(m.RowStart) {
		return errors.New("the row starts of a sparse matrix do not match its values")
	}
	for i := range m.Rows {
		last := -1
		for _, j := range m.Columns[m.RowStart[i]:m.RowStart[i+1]] {
			if int(j) <= last || int(j) >= m.Cols {
				return fmt.Errorf("the columns of sparse row %d do not ascend within [0, %d)", i, m.Cols)
			}
			last = int(j)
		}
	}
	return nil
}
