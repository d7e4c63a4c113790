package compile

import (
	"iter"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/compile/lower"
	"github.com/echodag/echodag/graph"
)

// A scaler maps x to (x − centre)/unit + origin, column by column. The zero
// value leaves x as it is.
type scaler struct{ centre, unit, origin []float64 }

func (s scaler) scale(row []float64) {
	for j := range s.unit {
		row[j] = (row[j]-s.centre[j])/s.unit[j] + s.origin[j]
	}
}

func (s scaler) unscale(row []float64) {
	for j := range s.unit {
		row[j] = (row[j]-s.origin[j])*s.unit[j] + s.centre[j]
	}
}

// to returns the map from numbers scaled by s to numbers scaled by t, unless
// it is the identity.
func (s scaler) to(t scaler, width int) (lower.Affine, bool) {
	if slices.Equal(s.centre, t.centre) && slices.Equal(s.unit, t.unit) && slices.Equal(s.origin, t.origin) {
		return lower.Affine{}, false
	}
	a := lower.Affine{Scale: slices.Repeat([]float64{1}, width), Shift: make([]float64, width)}
	copy(a.Scale, s.unit)
	for j, unit := range t.unit {
		a.Scale[j] /= unit
	}
	s.unscale(a.Shift)
	t.scale(a.Shift)
	return a, true
}

// A span has the least and the greatest value of each column.
type span struct{ low, high []float64 }

// rowsAfter yields the rows of the named track that follow the washout. The
// slice is reused.
func rowsAfter(washout int, name string, seqs []sequence) iter.Seq[[]float64] {
	return func(yield func([]float64) bool) {
		var row []float64
		for _, s := range seqs {
			for i, t := washout, s.tracks[name]; i < s.rows; i++ {
				if row = mat.Row(row, i+t.offset, t.data); !yield(row) {
					return
				}
			}
		}
	}
}

func spanOf(rows iter.Seq[[]float64]) (s span) {
	for row := range rows {
		if s.low == nil {
			s = span{slices.Clone(row), slices.Clone(row)}
		}
		for j, v := range row {
			s.low[j], s.high[j] = min(s.low[j], v), max(s.high[j], v)
		}
	}
	return s
}

// learnScaler works in units of each column's half range, so that no sum or
// square overflows, and a constant column has exactly no spread.
func learnScaler(scaling graph.Scaling, rows iter.Seq[[]float64]) scaler {
	if scaling == graph.Unscaled {
		return scaler{}
	}
	extent := spanOf(rows)
	width := len(extent.low)
	s := scaler{make([]float64, width), make([]float64, width), make([]float64, width)}
	for j := range width {
		s.centre[j], s.unit[j] = extent.low[j]/2+extent.high[j]/2, extent.high[j]/2-extent.low[j]/2
	}
	mean, squares, n := make([]float64, width), make([]float64, width), 0.0
	for row := range rows { // Welford's recurrence
		n++
		for j, v := range row {
			if s.unit[j] > 0 {
				z := (v - s.centre[j]) / s.unit[j]
				d := z - mean[j]
				mean[j] += d / n
				squares[j] += d * (z - mean[j])
			}
		}
	}
	for j := range width {
		low, high, average := extent.low[j], extent.high[j], s.centre[j]+mean[j]*s.unit[j]
		switch scaling {
		case graph.Standard:
			s.centre[j], s.unit[j] = average, s.unit[j]*math.Sqrt(squares[j]/max(n-1, 1))
		case graph.NonCentered:
			s.centre[j], s.unit[j] = 0, max(-low, high)
		case graph.MeanPreserving:
			s.centre[j], s.unit[j], s.origin[j] = average, max(average-low, high-average), average
		default: // MinMax, whose divisor is the whole range
			if s.unit[j] == 0 {
				s.unit[j], s.origin[j] = 0.5, -1
			}
		}
		if s.unit[j] == 0 {
			s.unit[j] = 1
		}
	}
	return s
}
