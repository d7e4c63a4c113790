package compile

import (
	"iter"
	"slices"
)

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
