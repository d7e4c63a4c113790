package readout

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"runtime"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/backend/cpu"
	"github.com/echodag/echodag/internal/reals"
	"github.com/echodag/echodag/internal/safely"
	"github.com/echodag/echodag/node"
	"github.com/echodag/echodag/readout/internal/host"
)

// A DataOption is a setting of a fit to plain matrices.
type DataOption func(*dataSettings)

type dataSettings struct {
	dev     backend.Device
	weights []float64
}

func defaultData() dataSettings { return dataSettings{dev: cpu.New()} }

func (o DataOption) setPath(s *pathSettings) { safely.Apply(&s.data, []DataOption{o}) }

// Device sets where the fit is computed. The default is the CPU with all its cores.
func Device(dev backend.Device) DataOption { return func(s *dataSettings) { s.dev = dev } }

// RowWeights gives each row a weight ≥ 0, which multiplies its squared error. A
// row of weight zero is left out whatever it holds. By default all weights are 1.
func RowWeights(weights []float64) DataOption { return func(s *dataSettings) { s.weights = weights } }

// engine returns the processor for predictions.
func (s dataSettings) engine() host.Engine {
	threads := runtime.GOMAXPROCS(0)
	if h, ok := s.dev.(backend.Host); ok {
		threads = min(threads, h.Threads())
	}
	return host.Engine{Threads: threads}
}

// A table is a [node.Source] of plain matrices.
type table struct {
	dataSettings
	x, y                    mat.Matrix
	rows, features, targets int
}

func (s dataSettings) source(x, y mat.Matrix) (*table, error) {
	t := &table{dataSettings: s, x: x, y: y}
	var all int
	all, t.features = safely.Dims(x)
	_, t.targets = safely.Dims(y)
	if t.weights == nil {
		t.weights = slices.Repeat([]float64{1}, all)
	}
	switch {
	case s.dev == nil:
		return nil, errors.New("the device is nil")
	case len(t.weights) != all:
		return nil, fmt.Errorf("%d row weights are given for %d rows", len(t.weights), all)
	}
	var err error
	if t.rows, err = countWeighted(t.weights); err != nil {
		return nil, err
	}
	if err := checkMatrix("features", x, t.features, t.weights); err != nil {
		return nil, err
	}
	if err := checkRows(all, y); err != nil {
		return nil, err
	}
	if t.rows == 0 {
		return nil, errors.New("no row has weight")
	}
	return t, checkMatrix("targets", y, t.targets, t.weights)
}

// countWeighted checks the weights of rows, and counts those above zero.
func countWeighted(weights []float64) (rows int, err error) {
	for i, w := range weights {
		if !(w >= 0) || !reals.Finite(w) {
			return 0, fmt.Errorf("the weight of row %d must be finite and at least 0, not %v", i, w)
		}
		if w > 0 {
			rows++
		}
	}
	return rows, nil
}

func checkRows(rows int, y mat.Matrix) error {
	if n, _ := safely.Dims(y); n != rows {
		return fmt.Errorf("the targets have %d rows, but the features have %d", n, rows)
	}
	return nil
}

// checkMatrix refuses a matrix that is empty, of another width, or not finite
// in a row that has weight.
func checkMatrix(what string, m mat.Matrix, width int, weights []float64) error {
	rows, cols := safely.Dims(m)
	switch {
	case rows == 0 || cols == 0:
		return fmt.Errorf("the %s are empty", what)
	case cols != width:
		return fmt.Errorf("the %s have %d columns, want %d", what, cols, width)
	}
	row := make([]float64, cols)
	for i := range rows {
		if weights != nil && weights[i] == 0 || reals.Finite(length(mat.Row(row, i, m))) {
			continue
		}
		if j := slices.IndexFunc(row, func(v float64) bool { return !reals.Finite(v) }); j >= 0 {
			return fmt.Errorf("the %s have %v in row %d, column %d", what, row[j], i, j)
		}
	}
	return nil
}

func (t *table) Dims() (rows, features, targets int) { return t.rows, t.features, t.targets }

func (t *table) Chunks(ctx context.Context) iter.Seq2[node.Chunk, error] {
	return t.chunks(ctx, max(1, t.dev.ChunkBytes()/8/(t.features+t.targets)))
}

// chunks yields at most size rows at a time.
func (t *table) chunks(ctx context.Context, size int) iter.Seq2[node.Chunk, error] {
	return func(yield func(node.Chunk, error) bool) {
		size := min(size, len(t.weights))
		buffer, err := t.dev.Alloc(backend.Float64, size*t.features)
		if err != nil {
			yield(node.Chunk{}, err)
			return
		}
		defer buffer.Free()
		x, y := mat.NewDense(size, t.features, nil), mat.NewDense(size, t.targets, nil)
		for start := 0; start < len(t.weights); start += size {
			weights := t.weights[start:min(start+size, len(t.weights))]
			if floats.Max(weights) == 0 {
				continue
			}
			for i := range weights {
				mat.Row(x.RawRowView(i), start+i, t.x)
				mat.Row(y.RawRowView(i), start+i, t.y)
			}
			err := errors.Join(ctx.Err(), t.dev.Upload(buffer, values(x)[:len(weights)*t.features]))
			design := backend.Design{X: buffer, Rows: len(weights), Cols: t.features, Weights: weights}
			if !yield(node.Chunk{Features: design, Targets: part(y, 0, len(weights), 0, t.targets)}, err) || err != nil {
				return
			}
		}
	}
}
