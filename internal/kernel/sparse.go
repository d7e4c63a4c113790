package kernel

import (
	"slices"
	"unsafe"

	"github.com/echodag/echodag/internal/ints"
)

const (
	sliceRows = 8             // rows whose entries are interleaved
	headSize  = 1 + sliceRows // a slice's length, then its rows
	bandCols  = 1 << 16       // columns that a uint16 can name
)

// sparse is the SELL-C-σ layout of Kreutzer et al. (2014), with C = sliceRows
// and σ = Grain: the rows of a grain are sorted by length and cut into slices,
// whose rows are padded to one length and interleaved.
type sparse[T Float] struct {
	set *Set[T]
	shape
	bands []band[T]
	cost  int
}

// A band holds bandCols columns. Products are bound by memory, so short
// indices pay for the rare matrix that needs a second band.
type band[T Float] struct {
	values  []T
	columns []uint16
	heads   []int32
	grains  []offset // where each grain starts, and the last ends
}

type offset struct{ head, value int }

// A run is the entries of one row in one band.
type run struct{ row, start, length int }

// SparseCost estimates the [Matrix.Cost] of a sparse matrix. A matrix that has
// fewer places than this is faster when dense.
func (s *Set[T]) SparseCost(rows, entries int) int {
	// An entry takes the time that 24 bytes of a dense matrix do.
	return (entries + 2*rows) * 24 / int(unsafe.Sizeof(T(0)))
}

// NewSparse lays out a copy of a matrix in compressed sparse rows: row i has
// the entries from rowStart[i] to rowStart[i+1]−1, whose columns ascend.
func (s *Set[T]) NewSparse(rows, cols int, rowStart, columns []int32, values []float64) Matrix[T] {
	checkSparse(rows, cols, rowStart, columns, values)
	return s.newSparse(rows, cols, rowStart, columns, values)
}

func checkSparse(rows, cols int, rowStart, columns []int32, values []float64) {
	require(rows > 0 && cols > 0 && len(rowStart) == rows+1 && len(columns) == len(values))
	require(!slices.ContainsFunc(columns, func(j int32) bool { return j < 0 || int(j) >= cols }))
}

func (s *Set[T]) newSparse(rows, cols int, rowStart, columns []int32, values []float64) *sparse[T] {
	w := &sparse[T]{set: s, shape: shape{rows, cols}}
	next := slices.Clone(rowStart)
	for first := 0; first < cols; first += bandCols {
		runs := make([]run, rows)
		for i := range runs {
			start := next[i]
			for next[i] < rowStart[i+1] && int(columns[next[i]]) < first+bandCols {
				require(int(columns[next[i]]) >= first)
				next[i]++
			}
			runs[i] = run{i, int(start), int(next[i] - start)}
		}
		b := newBand[T](runs, columns, values)
		w.bands, w.cost = append(w.bands, b), w.cost+s.SparseCost(len(b.heads)/headSize*sliceRows, len(b.values))
	}
	w.cost += rows // to clear the result
	return w
}

func newBand[T Float](runs []run, columns []int32, values []float64) band[T] {
	b := band[T]{grains: []offset{{}}}
	var cuts [][]run
	size := 0
	for grain := range slices.Chunk(runs, Grain) {
		grain = slices.DeleteFunc(grain, func(r run) bool { return r.length == 0 })
		slices.SortStableFunc(grain, func(p, q run) int { return q.length - p.length })
		for cut := range slices.Chunk(grain, sliceRows) {
			cuts = append(cuts, cut)
			size += cut[0].length * sliceRows
		}
		b.grains = append(b.grains, offset{len(cuts) * headSize, size})
	}
	b.values, b.columns = Aligned[T](size), make([]uint16, size)
	at := 0
	for _, cut := range cuts {
		length := cut[0].length
		b.heads = append(b.heads, int32(length))
		// The rows are then consecutive if the last is the first plus sliceRows−1.
		slices.SortFunc(cut, func(p, q run) int { return p.row - q.row })
		for lane := range sliceRows {
			// Padding adds zeros, at places that the row reads anyway.
			r := cut[0]
			if lane < len(cut) {
				r = cut[lane]
			}
			b.heads = append(b.heads, int32(r.row))
			for p := range length {
				k := at + p*sliceRows + lane
				b.columns[k] = uint16(columns[r.start+min(p, r.length-1)] % bandCols)
				if lane < len(cut) && p < r.length {
					b.values[k] = T(values[r.start+p])
				}
			}
		}
		at += length * sliceRows
	}
	return b
}

func (w *sparse[T]) Scratch() int { return (w.rows + w.cols) * w.set.lanes }
func (w *sparse[T]) Cost() int    { return w.cost }

func (w *sparse[T]) MulVec(y, x []T) {
	require(len(y) == w.rows && len(x) == w.cols)
	w.product(w.set.sparseVec, 1, y, x, 0, w.rows)
}

func (w *sparse[T]) Mul(y, x Block[T], lo, hi int, scratch []T) {
	checkProduct(w.shape, y, x, lo, hi)
	s, r := w.set, 0
	// With states side by side, one load serves them all. Fewer than three
	// do not repay the transposes.
	for ; x.Rows-r >= 3; r += s.lanes {
		n := min(s.lanes, x.Rows-r)
		xt := NewBlock(w.cols, s.lanes, scratch)
		yt := NewBlock(w.rows, s.lanes, scratch[len(xt.Data):])
		if n < s.lanes {
			clear(xt.Data) // a stale subnormal number would be slow
		}
		s.Transpose(xt.Sub(0, 0, w.cols, n), x.Sub(r, 0, n, w.cols))
		w.product(s.sparseLanes, s.lanes, yt.Data, xt.Data, lo, hi)
		s.Transpose(y.Sub(r, lo, n, hi-lo), yt.Sub(lo, 0, hi-lo, n))
	}
	for ; r < x.Rows; r++ {
		w.product(s.sparseVec, 1, y.Row(r), x.Row(r), lo, hi)
	}
}

type sparseRoutine[T Float] = func(y, x, values []T, columns []uint16, heads []int32)

// product sets rows lo to hi−1 of y = W·x, where y and x have n columns and
// the routine is for that many.
func (w *sparse[T]) product(routine sparseRoutine[T], n int, y, x []T, lo, hi int) {
	clear(y[lo*n : hi*n])
	w.add(routine, n, y, x, lo, hi)
}

// add is product, added to y.
func (w *sparse[T]) add(routine sparseRoutine[T], n int, y, x []T, lo, hi int) {
	for i := range w.bands {
		b := &w.bands[i]
		from, to := b.grains[lo/Grain], b.grains[ints.CeilDiv(hi, Grain)]
		routine(y, x[i*bandCols*n:], b.values[from.value:], b.columns[from.value:], b.heads[from.head:to.head])
	}
}
