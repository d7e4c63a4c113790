package series

import (
	"errors"
	"fmt"
	"iter"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/internal/safely"
)

// Missing counts what a file lacks.
type Missing struct {
	// Values is the number of missing values in the file's own rows.
	Values int

	// Rows has the indices in [Table.Values] of the rows that [RegularTimes]
	// put in, ascending.
	Rows []int
}

// String returns a phrase like "3 missing values and 1 missing row", which is
// empty if nothing is missing.
func (m Missing) String() string {
	var parts []string
	for i, n := range []int{m.Values, len(m.Rows)} {
		if n > 0 {
			parts = append(parts, fmt.Sprintf("%d missing %s%s", n, []string{"value", "row"}[i], "s"[:min(n-1, 1)]))
		}
	}
	return strings.Join(parts, " and ")
}

func countNaN(m *mat.Dense) (n int) {
	for row := range Rows(m) {
		for _, v := range row {
			if math.IsNaN(v) {
				n++
			}
		}
	}
	return n
}

// insertAbsent adds a row of NaN for each time that the timeline skips.
func (t *Table) insertAbsent(times *timeline, column string) error {
	rows, cols := t.Values.Dims()
	total, widest := 1, 0
	for i, v := range times.intervals {
		if total += v.steps; v.steps > times.intervals[widest].steps {
			widest = i
		}
	}
	if total == rows {
		return nil
	}
	// A mistyped year must not size the matrix.
	if total > 10*rows+1000 {
		return say("the step from %s to %s leaves %d rows missing, too many beside the file's %d",
			quote(times.Labels[widest]), quote(times.Labels[widest+1]), times.intervals[widest].steps-1, rows).
			at(times.lines[widest+1], column).advise("correct the time", "pass --no-time").err()
	}
	values := mat.NewDense(total, cols, slices.Repeat([]float64{math.NaN()}, total*cols))
	regular := &Times{Name: times.Name, after: times.after}
	for i := range rows {
		for k := 1; i > 0 && k < times.intervals[i-1].steps; k++ {
			t.Missing.Rows = append(t.Missing.Rows, len(regular.Labels))
			times.from(regular, i-1, k)
		}
		values.SetRow(len(regular.Labels), t.Values.RawRowView(i))
		regular.add(&times.Times, i)
	}
	t.Values, t.Time = values, regular
	return nil
}

// A Filling is a way to stand in for missing values.
type Filling uint8

// The fillings.
const (
	// Previous repeats the last known value. It never looks ahead, so a filled
	// input gives away nothing of the row that it helps to predict.
	Previous Filling = iota

	// Linear draws a straight line between the known values on either side.
	Linear
)

// Fill returns a copy of m with a number in place of each NaN. Before a column's
// first known value and after its last, that value is repeated. A column with
// no known value is an error.
func Fill(m mat.Matrix, how Filling) (*mat.Dense, error) {
	rows, cols := safely.Dims(m)
	if rows == 0 || cols == 0 {
		return nil, errors.New("there are no values to fill")
	}
	if how > Linear {
		return nil, fmt.Errorf("unknown filling %d", how)
	}
	filled, column := mat.DenseCopyOf(m), make([]float64, rows)
	for j := range cols {
		if !how.fill(mat.Col(column, j, filled)) {
			return nil, fmt.Errorf("every value in column %d is missing", j+1)
		}
		filled.SetCol(j, column)
	}
	return filled, nil
}

// fill fills x in place, and reports whether it had any known value.
func (f Filling) fill(x []float64) bool {
	for gap := range gaps(x) {
		if gap.Start == 0 && gap.End == len(x) {
			return false
		}
		for i := gap.Start; i < gap.End; i++ {
			switch {
			case gap.Start == 0:
				x[i] = x[gap.End]
			case f == Previous || gap.End == len(x):
				x[i] = x[gap.Start-1]
			default:
				share := float64(i-gap.Start+1) / float64(gap.End-gap.Start+1)
				x[i] = (1-share)*x[gap.Start-1] + share*x[gap.End]
			}
		}
	}
	return true
}

// A Stretch is the rows from Start up to, but without, End.
type Stretch struct{ Start, End int }

// LongestGap is the usual limit, in rows, on a gap that a fit bridges.
const LongestGap = 24

// Stretches splits m at its long gaps. It returns, in order, the stretches that
// remain without the rows where some column is NaN more than longestGap times in
// a row. A stretch may have shorter gaps anywhere, also at its ends.
func Stretches(m mat.Matrix, longestGap int) []Stretch {
	rows, cols := safely.Dims(m)
	column, lost := make([]float64, rows), make([]bool, rows)
	for j := range cols {
		for gap := range gaps(mat.Col(column, j, m)) {
			for i := gap.Start; i < gap.End && gap.End-gap.Start > longestGap; i++ {
				lost[i] = true
			}
		}
	}
	return slices.Collect(runs(rows, func(i int) bool { return !lost[i] }))
}

// Weights returns 1 for each row of m that a fit can trust, and 0 for a row with
// a NaN and for the first washout rows after a gap that splits the [Stretches].
func Weights(m mat.Matrix, longestGap, washout int) []float64 {
	rows, cols := safely.Dims(m)
	weights, row := make([]float64, rows), make([]float64, cols)
	for _, s := range Stretches(m, longestGap) {
		if s.Start > 0 {
			s.Start += max(washout, 0)
		}
		for i := s.Start; i < s.End; i++ {
			if !slices.ContainsFunc(mat.Row(row, i, m), math.IsNaN) {
				weights[i] = 1
			}
		}
	}
	return weights
}

// NextWeights is [Weights] for a fit that predicts the next row of the first so
// many columns: a row before a NaN in those gets 0 too.
func NextWeights(m mat.Matrix, predicted, longestGap, washout int) []float64 {
	weights := Weights(m, longestGap, washout)
	rows, cols := safely.Dims(m)
	for i := 1; i < rows; i++ {
		for j := range min(predicted, cols) {
			if math.IsNaN(m.At(i, j)) {
				weights[i-1] = 0
			}
		}
	}
	return weights
}

func gaps(x []float64) iter.Seq[Stretch] {
	return runs(len(x), func(i int) bool { return math.IsNaN(x[i]) })
}

// runs yields the longest stretches of [0, n) in which a condition holds.
func runs(n int, holds func(i int) bool) iter.Seq[Stretch] {
	return func(yield func(Stretch) bool) {
		for i := 0; i < n; i++ {
			start := i
			for i < n && holds(i) {
				i++
			}
			if i > start && !yield(Stretch{start, i}) {
				return
			}
		}
	}
}
