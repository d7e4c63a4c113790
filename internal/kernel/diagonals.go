package kernel

// diagonals is the layout of a matrix whose entries lie mostly on diagonals,
// such as a ring or a band. The rows are cut into panels. Where a diagonal
// crosses a panel it is a window: its values meet consecutive values of x, so
// nothing has to be gathered.
type diagonals[T Float] struct {
	values []T     // Panel for each window
	starts []int32 // the column of each window's first row
	edges  []int32 // the first window of each whole panel, and the end of the last

	// rest has the other entries, such as those where a diagonal wraps round.
	rest *sparse[T]
}

// NewDiagonals is [Set.NewSparse] for a matrix that has most of its entries on
// diagonals, or stretches of them. It reports whether the matrix is such.
func (s *Set[T]) NewDiagonals(rows, cols int, rowStart, columns []int32, values []float64) (Matrix[T], bool) {
	checkSparse(rows, cols, rowStart, columns, values)
	width, w := s.Panel(), &diagonals[T]{edges: []int32{0}}
	// entries yields those of a panel that a window could hold, with its start.
	entries := func(panel int, yield func(k int32, lane, start int)) {
		for lane := range width {
			for k := rowStart[panel*width+lane]; k < rowStart[panel*width+lane+1]; k++ {
				if start := int(columns[k]) - lane; start >= 0 && start+width <= cols {
					yield(k, lane, start)
				}
			}
		}
	}
	tally, covered := make([]int, cols), 0
	for panel := range rows / width {
		entries(panel, func(_ int32, _, start int) { tally[start]++ })
		entries(panel, func(_ int32, _, start int) {
			if 2*tally[start] > width {
				w.starts, covered = append(w.starts, int32(start)), covered+tally[start]
			}
			tally[start] = 0
		})
		w.edges = append(w.edges, int32(len(w.starts)))
	}
	if 2*covered <= len(values) {
		return nil, false
	}

	w.values = Aligned[T](len(w.starts) * width)
	window, placed := tally, make([]bool, len(values)) // window is by start, and counts from 1
	for panel := range rows / width {
		for i := w.edges[panel]; i < w.edges[panel+1]; i++ {
			window[w.starts[i]] = int(i) + 1
		}
		entries(panel, func(k int32, lane, start int) {
			if i := window[start] - 1; i >= int(w.edges[panel]) {
				w.values[i*width+lane], placed[k] = T(values[k]), true
			}
		})
	}
	restStart, restColumns, restValues := make([]int32, rows+1), []int32{}, []float64{}
	for i := range rows {
		for k := rowStart[i]; k < rowStart[i+1]; k++ {
			if !placed[k] {
				restColumns, restValues = append(restColumns, columns[k]), append(restValues, values[k])
			}
		}
		restStart[i+1] = int32(len(restValues))
	}
	w.rest = s.newSparse(rows, cols, restStart, restColumns, restValues)
	return w, true
}

func (w *diagonals[T]) Scratch() int { return 0 }
func (w *diagonals[T]) Cost() int    { return len(w.values) + w.rest.cost }

func (w *diagonals[T]) MulVec(y, x []T) {
	require(len(y) == w.rest.rows && len(x) == w.rest.cols)
	w.product(y, x, 0, len(y))
}

func (w *diagonals[T]) Mul(y, x Block[T], lo, hi int, _ []T) {
	checkProduct(w.rest.shape, y, x, lo, hi)
	const strip = 8 * Grain // rows whose values stay in the cache for the whole batch
	for ; lo < hi; lo += strip {
		for r := range x.Rows {
			w.product(y.Row(r), x.Row(r), lo, min(lo+strip, hi))
		}
	}
}

// product sets rows lo to hi−1 of y = W·x.
func (w *diagonals[T]) product(y, x []T, lo, hi int) {
	s := w.rest.set
	width := s.Panel()
	edges := w.edges[lo/width : hi/width+1]
	s.windows(y[lo:hi], x, w.values[int(edges[0])*width:], w.starts[edges[0]:], edges)
	clear(y[hi/width*width : hi])
	w.rest.add(s.sparseVec, 1, y, x, lo, hi)
}

// windowsGo sets a panel of y for each of the edges after the first, to the sum
// of the windows between that edge and the one before.
func windowsGo[T Float](y, x, values []T, starts, edges []int32) {
	for panel, end := range edges[1:] {
		var sums [goPanel]T
		for range end - edges[panel] {
			v, from := (*[goPanel]T)(values), (*[goPanel]T)(x[starts[0]:])
			for lane := range sums {
				sums[lane] += v[lane] * from[lane]
			}
			values, starts = values[goPanel:], starts[1:]
		}
		copy(y[panel*goPanel:], sums[:])
	}
}
