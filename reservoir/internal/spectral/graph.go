package spectral

import (
	"iter"
	"slices"

	"github.com/echodag/echodag/backend"
)

// nonzeros returns a sparse copy of m in which every stored entry is a link.
func nonzeros(m *backend.Matrix) *backend.Matrix {
	values, columns := make([]float64, len(m.Values)), make([]int32, len(m.Values))
	rowStart, n := make([]int32, m.Rows+1), int32(0)
	var from []int32 // the columns of a row
	for j := 0; j < m.Cols && !m.Sparse(); j++ {
		from = append(from, int32(j))
	}
	for i := range m.Rows {
		var stored []float64
		if m.Sparse() {
			from, stored = row(m, i)
		} else {
			stored = m.Values[i*m.Cols:][:m.Cols]
		}
		for k, v := range stored {
			if v != 0 {
				values[n], columns[n] = v, from[k]
				n++
			}
		}
		rowStart[i+1] = n
	}
	return &backend.Matrix{Rows: m.Rows, Cols: m.Cols, Values: values[:n], Columns: columns[:n], RowStart: rowStart}
}

// row returns the columns and values of row i of a sparse matrix.
func row(a *backend.Matrix, i int) ([]int32, []float64) {
	start, end := a.RowStart[i], a.RowStart[i+1]
	return a.Columns[start:end], a.Values[start:end]
}

// submatrix returns the given rows of a sparse matrix, with column j moved to
// place[j]−1 or dropped if place[j] is 0.
func submatrix(a *backend.Matrix, rows []int, place []int32, cols int) *backend.Matrix {
	b := &backend.Matrix{Rows: len(rows), Cols: cols, RowStart: make([]int32, len(rows)+1)}
	for k, i := range rows {
		columns, values := row(a, i)
		for l, j := range columns {
			if place[j] > 0 {
				b.Values, b.Columns = append(b.Values, values[l]), append(b.Columns, place[j]-1)
			}
		}
		b.RowStart[k+1] = int32(len(b.Values))
	}
	return b
}

// blocks yields the diagonal blocks of the block triangular form of a sparse
// matrix, which have all its eigenvalues. Units keep their order, and blocks
// without links are left out. A block may be a itself.
func blocks(a *backend.Matrix) iter.Seq[*backend.Matrix] {
	return func(yield func(*backend.Matrix) bool) {
		place := make([]int32, a.Rows)
		for units := range components(a) {
			if len(units) == a.Rows && len(a.Values) > 0 {
				yield(a)
				return
			}
			slices.Sort(units)
			for k, i := range units {
				place[i] = int32(k + 1)
			}
			b := submatrix(a, units, place, len(units))
			for _, i := range units {
				place[i] = 0
			}
			if len(b.Values) > 0 && !yield(b) {
				return
			}
		}
	}
}

// components yields the units of each strongly connected component, in a slice
// that is valid until the next. It is Tarjan's algorithm with an explicit
// stack: gonum's recurses, and needs a graph of maps.
func components(a *backend.Matrix) iter.Seq[[]int] {
	return func(yield func([]int) bool) {
		type visit struct {
			unit, height int   // height is the unit's index in open
			link         int32 // the next to follow
		}
		var (
			path []visit
			open []int // visited units that have no component yet
		)
		// low is 0 before a visit and done after a unit's component. In between
		// it is 1 + the least index in open that the unit is known to reach.
		low, done := make([]int, a.Rows), a.Rows+1
		enter := func(i int) {
			path = append(path, visit{i, len(open), a.RowStart[i]})
			open = append(open, i)
			low[i] = len(open)
		}
		for root := range a.Rows {
			if low[root] == 0 {
				enter(root)
			}
			for len(path) > 0 {
				v := &path[len(path)-1]
				if v.link < a.RowStart[v.unit+1] {
					if j := int(a.Columns[v.link]); low[j] == 0 {
						enter(j)
					} else {
						low[v.unit] = min(low[v.unit], low[j])
						v.link++
					}
					continue
				}
				if low[v.unit] == v.height+1 {
					for _, i := range open[v.height:] {
						low[i] = done
					}
					if !yield(open[v.height:]) {
						return
					}
					open = open[:v.height]
				}
				path = path[:len(path)-1]
			}
		}
	}
}

// A tree is a breadth-first spanning tree of a strongly connected block, rooted
// at unit 0.
type tree struct {
	order  []int // parents come before their children
	parent []int // row parent[j] has a link in column j
	depth  []int
}

func newTree(a *backend.Matrix) tree {
	t := tree{order: make([]int, 1, a.Rows), parent: make([]int, a.Rows), depth: make([]int, a.Rows)}
	for k := 0; len(t.order) < a.Rows; k++ {
		i := t.order[k]
		columns, _ := row(a, i)
		for _, j := range columns {
			if j != 0 && t.depth[j] == 0 {
				t.order, t.parent[j], t.depth[j] = append(t.order, int(j)), i, t.depth[i]+1
			}
		}
	}
	return t
}

// period returns the greatest common divisor d of the lengths of the cycles in a
// strongly connected block, and each unit's distance from unit 0.
func period(a *backend.Matrix) (depth []int, d int) {
	depth = newTree(a).depth
	for _, e := range a.Entries() {
		for r := depth[e.Row] + 1 - depth[e.Col]; r != 0; {
			d, r = r, d%r
		}
		if d == 1 {
			break
		}
	}
	return depth, d
}

// cyclicFactors splits a strongly connected block by its period d. The units form
// a ring of d classes that each read only the next, and factor c has the rows of
// class c. Each d-fold tie λ·exp(2πi·k/d) of the block is one eigenvalue λᵈ of the
// factors' product.
func cyclicFactors(a *backend.Matrix) []*backend.Matrix {
	depth, d := period(a)
	if d == 1 {
		return []*backend.Matrix{a}
	}
	classes, place := make([][]int, d), make([]int32, a.Rows)
	for i := range a.Rows {
		c := depth[i] % d
		classes[c] = append(classes[c], i)
		place[i] = int32(len(classes[c]))
	}
	factors := make([]*backend.Matrix, d)
	for c, units := range classes {
		factors[c] = submatrix(a, units, place, len(classes[(c+1)%d]))
	}
	return factors
}
