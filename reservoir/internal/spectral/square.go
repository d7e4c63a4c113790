package spectral

import (
	"slices"

	"github.com/echodag/echodag/backend"
)

// nearlyCycle reports whether a has so few paths of two links that a product with
// its square costs less than two with itself.
func nearlyCycle(a *backend.Matrix) bool {
	spare := 3 * len(a.Columns) / 2
	for _, j := range a.Columns {
		if spare -= int(a.RowStart[j+1] - a.RowStart[j]); spare < 0 {
			return false
		}
	}
	return true
}

// square returns A² for a sparse A.
func square(a *backend.Matrix) *backend.Matrix {
	s := &backend.Matrix{Rows: a.Rows, Cols: a.Cols, RowStart: make([]int32, a.Rows+1)}
	sums := make([]float64, a.Cols)
	var reached []int32
	for i := range a.Rows {
		reached = reached[:0]
		middle, first := row(a, i)
		for k, via := range middle {
			columns, second := row(a, int(via))
			reached = append(reached, columns...)
			for l, j := range columns {
				sums[j] += first[k] * second[l]
			}
		}
		slices.Sort(reached)
		for _, j := range slices.Compact(reached) {
			s.Values, s.Columns = append(s.Values, sums[j]), append(s.Columns, j)
			sums[j] = 0
		}
		s.RowStart[i+1] = int32(len(s.Values))
	}
	return s
}
