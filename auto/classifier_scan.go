package auto

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/compile"
	"github.com/echodag/echodag/internal/safely"
	"github.com/echodag/echodag/node"
	"github.com/echodag/echodag/series"
)

// chunkRows is how many rows of outputs, over all sequences, a scan holds at once.
const chunkRows = 1024

func checkSequences(sequences []mat.Matrix, channels int) error {
	if len(sequences) == 0 {
		return errors.New("there are no sequences")
	}
	for i, m := range sequences {
		rows, cols := safely.Dims(m)
		switch {
		case rows == 0 || cols == 0:
			return fmt.Errorf("sequence %d is empty", i)
		case cols != channels:
			return fmt.Errorf("sequence %d has %s, but the classifier takes %d", i, plural(cols, "column"), channels)
		}
		if _, err := surveyOf(fmt.Sprintf("sequence %d", i), m); err != nil {
			return err
		}
	}
	return nil
}

// lengthOf leaves out the last rows if they have no value: they are padding.
func lengthOf(m mat.Matrix) int {
	rows, cols := m.Dims()
	row := make([]float64, cols)
	for rows > 1 && len(observed(mat.Row(row, rows-1, m))) == 0 {
		rows--
	}
	return rows
}

func scalerOf(sequences []mat.Matrix) series.Scaler {
	return series.Standard.Learn(func(yield func([]float64) bool) {
		var row []float64
		for _, m := range sequences {
			for t := range lengthOf(m) {
				if row = mat.Row(row, t, m); !yield(row) {
					return
				}
			}
		}
	})
}

// input returns what the model reads of a sequence, padded to a number of rows.
// Gaps are bridged by a line, and a column with no value stays at its mean.
func (e *encoder) input(m mat.Matrix, rows int) *mat.Dense {
	const far = 1e6 // deviations, so that no product overflows
	length, channels := lengthOf(m), len(e.scaler)
	u, column := mat.NewDense(rows, 2*channels, nil), mat.NewDense(length, 1, nil)
	for j, measure := range e.scaler {
		for t := range length {
			column.Set(t, 0, max(-far, min(measure.Scale(m.At(t, j)), far)))
		}
		x, err := series.Fill(column, series.Linear)
		for t := 0; t < length && err == nil; t++ {
			u.Set(t, j, x.At(t, 0))
			u.Set(t, channels+j, x.At(t, 0)-x.At(max(t-1, 0), 0))
		}
	}
	return u
}

// A chunk is the model's outputs for the rows [from, to) of a sequence.
type chunk struct {
	input            *mat.Dense // of the whole sequence
	outputs          compile.Results
	from, to, length int
}

// scan runs sequences side by side, the last of which is the longest, and shows
// their outputs to visit.
func (e *encoder) scan(ctx context.Context, batch []mat.Matrix, visit func(sequence int, c chunk)) error {
	longest := lengthOf(batch[len(batch)-1])
	inputs, lengths, data := make([]*mat.Dense, len(batch)), make([]int, len(batch)), make([]compile.Data, len(batch))
	for i, m := range batch {
		inputs[i], lengths[i] = e.input(m, longest), lengthOf(m)
	}
	session := e.model.NewSession()
	defer session.Close()
	for from, steps := 0, chunkRows/len(batch); from < longest; from += steps {
		to := min(from+steps, longest)
		for i, u := range inputs {
			data[i] = compile.Data{sequenceName: u.Slice(from, to, 0, u.RawMatrix().Cols)}
		}
		results, err := session.Run(ctx, data...)
		if err != nil {
			return err
		}
		for i, outputs := range results {
			visit(i, chunk{inputs[i], outputs, from, min(to, lengths[i]), lengths[i]})
		}
	}
	return nil
}

// batchesOf groups the indices of sequences whose lengths are alike, shortest first.
func batchesOf(sequences []mat.Matrix) (batches [][]int) {
	const most = 32
	order, lengths := make([]int, len(sequences)), make([]int, len(sequences))
	for i, m := range sequences {
		order[i], lengths[i] = i, lengthOf(m)
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(lengths[a], lengths[b]) })
	for len(order) > 0 {
		n := 1
		for n < min(most, len(order)) && lengths[order[n]] <= lengths[order[0]]*5/4+8 {
			n++
		}
		batches, order = append(batches, order[:n]), order[n:]
	}
	return batches
}

// features returns a row for each sequence.
func (e *encoder) features(ctx context.Context, sequences []mat.Matrix, progress func(compile.Status)) (*mat.Dense, error) {
	if err := node.CheckSize(len(sequences), e.width()); err != nil {
		return nil, fmt.Errorf("the features of %d sequences: %w", len(sequences), err)
	}
	x := mat.NewDense(len(sequences), e.width(), nil)
	_, err := each(ctx, "scan", batchesOf(sequences), progress, func(ctx context.Context, indices []int) (struct{}, error) {
		batch := make([]mat.Matrix, len(indices))
		for k, i := range indices {
			batch[k] = sequences[i]
		}
		return struct{}{}, e.scan(ctx, batch, func(k int, c chunk) {
			row := x.RawRowView(indices[k])
			for _, p := range e.pools {
				p.add(row[:p.width()], c)
				row = row[p.width():]
			}
		})
	})
	return x, err
}
