package compile

import (
	"iter"
	"math"
	"slices"

	"github.com/echodag/echodag/graph"
)

// A measure maps x to (x − centre)/unit + origin.
type measure struct{ centre, unit, origin float64 }

func (m measure) scale(x float64) float64   { return (x-m.centre)/m.unit + m.origin }
func (m measure) unscale(z float64) float64 { return (z-m.origin)*m.unit + m.centre }

// A scaler has the measure of each column. Nil leaves rows as they are.
type scaler []measure

func (s scaler) scale(row []float64) {
	for j, m := range s {
		row[j] = m.scale(row[j])
	}
}

func (s scaler) unscale(row []float64) {
	for j, m := range s {
		row[j] = m.unscale(row[j])
	}
}

// A span has the least and the greatest value of each column.
type span struct{ low, high []float64 }

// rowsAfter yields the rows of the named track that follow the washout, and
// only those with weight if it is a target. The slice is reused.
func rowsAfter(washout int, name string, target bool, seqs []sequence) iter.Seq[[]float64] {
	return func(yield func([]float64) bool) {
		var row []float64
		for _, s := range seqs {
			for i, t := washout, s.tracks[name]; i < s.rows; i++ {
				if target && s.weight(i, washout) == 0 {
					continue
				}
				if row = readRow(row, i+t.offset, t.data); !yield(row) {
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

// join widens s, in place, to cover another span, which may be empty.
func (s span) join(other span) span {
	for j := range other.low {
		s.low[j], s.high[j] = min(s.low[j], other.low[j]), max(s.high[j], other.high[j])
	}
	return s
}

// learnScaler works in units of each column's half range, so that no sum or
// square overflows, and a constant column has exactly no spread.
func learnScaler(scaling graph.Scaling, rows iter.Seq[[]float64]) scaler {
	extent := spanOf(rows)
	s := make(scaler, len(extent.low))
	for j, low := range extent.low {
		s[j] = measure{centre: low/2 + extent.high[j]/2, unit: extent.high[j]/2 - low/2}
	}
	mean, squares, n := make([]float64, len(s)), make([]float64, len(s)), 0.0
	for row := range rows { // Welford's recurrence
		n++
		for j, m := range s {
			if m.unit > 0 {
				z := m.scale(row[j])
				d := z - mean[j]
				mean[j] += d / n
				squares[j] += d * (z - mean[j])
			}
		}
	}
	for j, m := range s {
		low, high, average := extent.low[j], extent.high[j], m.unscale(mean[j])
		switch scaling {
		case graph.Standard:
			m = measure{centre: average, unit: m.unit * math.Sqrt(squares[j]/max(n-1, 1))}
		case graph.NonCentered:
			m = measure{unit: max(-low, high)}
		case graph.MeanPreserving:
			m = measure{average, max(average-low, high-average), average}
		default: // MinMax, whose divisor is the whole range
			if m.unit == 0 {
				m.unit, m.origin = 0.5, -1
			}
		}
		if m.unit == 0 {
			m.unit = 1
		}
		s[j] = m
	}
	return s
}
