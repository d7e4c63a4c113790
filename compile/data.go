package compile

import (
	"errors"
	"fmt"
	"iter"
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/compile/lower"
	"github.com/echodag/echodag/internal/safely"
)

// Data holds one sequence's matrices, by the name of their input or readout.
// They have the same number of rows.
type Data map[string]mat.Matrix

// Results holds one sequence's outputs by name.
type Results map[string]*mat.Dense

// A track is a matrix read from some row on. Rows past its end are zero.
type track struct {
	data   mat.Matrix
	offset int
}

// readRow is [mat.Row], with a path for the usual matrices that is several times as fast.
func readRow(dst []float64, i int, x mat.Matrix) []float64 {
	if d, ok := x.(*mat.Dense); ok {
		return append(dst[:0], d.RawRowView(i)...)
	}
	return mat.Row(dst, i, x)
}

// A sequence is checked data, by the name of the value that it gives.
type sequence struct {
	rows    int
	tracks  map[string]track
	weights []float64 // of the rows in a fit; nil means ones
	number  int       // among the examples
}

// weight returns that of row i in a fit.
func (s sequence) weight(i, washout int) float64 {
	switch {
	case i < washout:
		return 0
	case s.weights == nil:
		return 1
	}
	return s.weights[i]
}

// weighted counts the rows that enter a fit.
func (s sequence) weighted(washout int) (n int) {
	for i := range s.rows {
		if s.weight(i, washout) > 0 {
			n++
		}
	}
	return n
}

func (s sequence) names() []string { return slices.Sorted(maps.Keys(s.tracks)) }

// alike reports whether two sequences can step together.
func (s sequence) alike(other sequence) bool {
	return s.rows == other.rows && slices.Equal(s.names(), other.names())
}

// firstNonFinite returns an index, or −1.
func firstNonFinite(row []float64) int { return span{}.firstOutside(row) }

// checkMatrix returns the number of rows of x, of which it checks up to limit.
func checkMatrix(x mat.Matrix, width, limit int) (int, error) {
	rows, cols := safely.Dims(x)
	if rows == 0 {
		return 0, errors.New("the data has no rows")
	}
	if cols != width {
		return 0, fmt.Errorf("the data has width %d, want %d", cols, width)
	}
	row := make([]float64, cols)
	for i := range min(rows, limit) {
		if j := firstNonFinite(readRow(row, i, x)); j >= 0 {
			return 0, fmt.Errorf("row %d, column %d is %v", i, j, row[j])
		}
	}
	return rows, nil
}

// add checks data, whose names must be among those allowed, and adds it to s.
func (m *Model) add(s *sequence, role string, data Data, allowed []string) error {
	if s.tracks == nil {
		s.tracks = map[string]track{}
	}
	for _, name := range slices.Sorted(maps.Keys(data)) {
		if !slices.Contains(allowed, name) {
			return fmt.Errorf("there is no %s named %q; the graph has %q", role, name, allowed)
		}
		rows, err := checkMatrix(data[name], m.graph.Width(name), math.MaxInt)
		if err != nil {
			return fmt.Errorf("%s %q: %w", role, name, err)
		}
		if s.rows != 0 && rows != s.rows {
			return fmt.Errorf("%s %q has %d rows, but %q has %d", role, name, rows, s.names()[0], s.rows)
		}
		s.rows, s.tracks[name] = rows, track{data: data[name]}
	}
	return nil
}

// widthOf returns that of the named values side by side.
func (m *Model) widthOf(names []string) (width int) {
	for _, name := range names {
		width += m.graph.Width(name)
	}
	return width
}

func (m *Model) inputNames() []string {
	var names []string
	for _, in := range m.graph.Inputs() {
		names = append(names, in.Name)
	}
	return names
}

// inputs checks the inputs of a teacher-forced pass.
func (m *Model) inputs(data Data) (s sequence, err error) {
	if err := m.add(&s, "input", data, m.inputNames()); err != nil {
		return s, err
	}
	for _, name := range m.inputNames() {
		if _, given := data[name]; !given && m.graph.NeedsData(name) {
			return s, fmt.Errorf("input %q is given no data", name)
		}
	}
	return s, nil
}

// Bounds on the sequences that step together, and on the numbers in their states.
const (
	maxBatch      = 256
	maxBatchState = 1 << 24
)

// batches yields the runs [from, to) of neighbours that can step together.
func (m *Model) batches(n int, alike func(i, j int) bool) iter.Seq2[int, int] {
	state := 1
	for _, s := range lower.Slots(m.graph) {
		state += s.Lag * s.Width
	}
	limit := min(maxBatch, maxBatchState/state)
	return func(yield func(from, to int) bool) {
		for from, to := 0, 1; from < n; from, to = to, to+1 {
			for to < n && to-from < limit && alike(from, to) {
				to++
			}
			if !yield(from, to) {
				return
			}
		}
	}
}
