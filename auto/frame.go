package auto

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/internal/safely"
	"github.com/echodag/echodag/series"
)

// maxMagnitude keeps squares of values, and sums of those, finite.
const maxMagnitude = 1e150

// columns is a table with a slice for each column. NaN is a missing value.
type columns [][]float64

func newColumns(cols, rows int, value float64) columns {
	c := make(columns, cols)
	for j := range c {
		c[j] = slices.Repeat([]float64{value}, rows)
	}
	return c
}

// columnsOf copies the rows [from, to) of m.
func columnsOf(m mat.Matrix, from, to int) columns {
	_, cols := m.Dims()
	c := newColumns(cols, to-from, 0)
	for i := from; i < to; i++ {
		for j := range c {
			c[j][i-from] = m.At(i, j)
		}
	}
	return c
}

func (c columns) rows() int {
	if len(c) == 0 {
		return 0
	}
	return len(c[0])
}

// each returns the results of f for each column.
func (c columns) each(f func([]float64) []float64) columns {
	out := make(columns, len(c))
	for j, x := range c {
		out[j] = f(x)
	}
	return out
}

func (c columns) slice(from, to int) columns {
	return c.each(func(x []float64) []float64 { return x[from:to:to] })
}

func (c columns) dense() *mat.Dense {
	m := mat.NewDense(c.rows(), len(c), nil)
	for j, x := range c {
		m.SetCol(j, x)
	}
	return m
}

// filled has a number in place of each missing value.
func (c columns) filled(period int) columns {
	return c.each(func(x []float64) []float64 { return fill(x, period) })
}

// fill returns x with each missing value replaced by the one before it or,
// further into a gap, by the one a period before. Only values before the first
// known one look ahead, to that; if there is none they are 0.
func fill(x []float64, period int) []float64 {
	out, last := slices.Clone(x), 0 // the last known row
	for t, v := range x {
		switch {
		case !math.IsNaN(v):
			last = t
		case t == 0:
			out[0] = append(observed(x), 0)[0]
		case t > last+1 && t >= period && (t > last+period || !math.IsNaN(x[t-period])):
			out[t] = out[t-period]
		default:
			out[t] = out[t-1]
		}
	}
	return out
}

// observed returns a copy of the values that are not missing.
func observed(x []float64) []float64 { return slices.DeleteFunc(slices.Clone(x), math.IsNaN) }

// moments returns the mean and the deviation of the observed values. They are
// exact for a constant, and zero if there are none.
func moments(x []float64) (mean, std float64) {
	if x = observed(x); len(x) == 0 {
		return 0, 0
	}
	first, n := x[0], float64(len(x))
	floats.AddConst(-first, x)
	mean = floats.Sum(x) / n
	floats.AddConst(-mean, x)
	return first + mean, floats.Norm(x, 2) / math.Sqrt(n)
}

// A frame is the rows that members read.
type frame struct {
	y       columns
	drivers columns // the known columns, encoded; in a forecast they go on past y
	seasons []int   // ascending
}

func (f frame) before(row int) frame {
	f.y = f.y.slice(0, row)
	return f
}

// period returns the shortest season, or 1.
func (f frame) period() int {
	if len(f.seasons) == 0 {
		return 1
	}
	return f.seasons[0]
}

// longest returns the longest season, or 1.
func (f frame) longest() int { return slices.Max(append([]int{1}, f.seasons...)) }

// Missing counts what data lacks.
type Missing struct {
	Values int `json:"values"` // filled for the input, and left out as targets
	Known  int `json:"known"`  // values of known columns, filled by the one before
	Gaps   int `json:"gaps"`   // long enough to split the rows that are used

	// Outliers lie far from the other values of their column, and are treated
	// as missing. Values does not count them.
	Outliers int `json:"outliers,omitempty"`
}

// A survey is what one pass over all the rows of a matrix finds.
type survey struct {
	rows, cols, missing int
	negative            []bool // by column
}

func surveyOf(what string, m mat.Matrix) (survey, error) {
	var s survey
	if s.rows, s.cols = safely.Dims(m); s.rows == 0 || s.cols == 0 {
		return s, fmt.Errorf("%s is empty", what)
	}
	s.negative = make([]bool, s.cols)
	for i := range s.rows {
		for j := range s.cols {
			switch v := m.At(i, j); {
			case math.IsNaN(v):
				s.missing++
			case math.Abs(v) > maxMagnitude:
				return s, fmt.Errorf("%s has %v in row %d, column %d, and the limit is ±%v", what, v, i, j, maxMagnitude)
			case v < 0:
				s.negative[j] = true
			}
		}
	}
	return s, nil
}

// An excerpt is the recent rows of a series and of its known columns.
type excerpt struct {
	survey
	y, known columns
	Missing
}

// recentRows is how many of the last rows are used.
func recentRows(cols int) int { return min(max(100_000/cols, 4000), 12_000) }

// excerptOf checks a series, called what, and copies its recent rows. Its known
// columns may be nil.
func excerptOf(what string, data, known mat.Matrix) (e excerpt, err error) {
	if e.survey, err = surveyOf(what, data); err != nil {
		return e, err
	}
	from := max(0, e.rows-recentRows(e.cols))
	e.y, e.Values = columnsOf(data, from, e.rows), e.missing
	for j, x := range e.y {
		if len(observed(x)) == 0 {
			return e, fmt.Errorf("column %d of %s has no value in its last %d rows", j, what, len(x))
		}
	}
	e.Gaps = max(0, len(series.Stretches(e.y.dense(), series.LongestGap))-1)
	if known == nil {
		return e, nil
	}
	s, err := surveyOf("the table of known columns", known)
	if err != nil {
		return e, err
	}
	if s.rows != e.rows {
		return e, fmt.Errorf("the known columns have %d rows, but %s has %d", s.rows, what, e.rows)
	}
	e.known, e.Known = columnsOf(known, from, e.rows), s.missing
	return e, nil
}
