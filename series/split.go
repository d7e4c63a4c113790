package series

import (
	"fmt"
	"iter"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/internal/safely"
)

// Parts is a series cut for one-step-ahead training. With w rows of warm-up, n
// of training and e = w + n, the comments give the rows of each part, counted
// from 0 after those discarded. The parts are views of one copy of the data.
type Parts struct {
	Warmup     *mat.Dense // [0, w)
	Inputs     *mat.Dense // [w, e)
	Targets    *mat.Dense // [w+1, e+1)
	History    *mat.Dense // [e+1−w, e+1), from which a forecast starts
	Validation *mat.Dense // from e+1, what that forecast estimates; nil if it has no rows

	// Scaler was learned from Inputs and applied to every part. It is nil
	// without [Scale].
	Scaler Scaler

	// Notes warns of a split that leaves nothing to validate on.
	Notes []Message
}

// A SplitOption changes a setting of [Split].
type SplitOption func(*splitSettings)

type splitSettings struct {
	discard, validation int
	limited             bool // whether validation was given
	scaling             Scaling
}

// Discard drops rows from the start of the data. The default is 0.
func Discard(rows int) SplitOption { return func(s *splitSettings) { s.discard = rows } }

// Validation sets the number of validation rows. The default is all that remain.
func Validation(rows int) SplitOption {
	return func(s *splitSettings) { s.validation, s.limited = rows, true }
}

// Scale scales the parts; [MinMax] is the usual choice. The default is [Unscaled].
func Scale(scaling Scaling) SplitOption { return func(s *splitSettings) { s.scaling = scaling } }

// Split cuts data into rows for warm-up, training and validation.
func Split(data mat.Matrix, warmup, training int, opts ...SplitOption) (*Parts, error) {
	s := splitSettings{scaling: Unscaled}
	safely.Apply(&s, opts)
	rows, _ := safely.Dims(data)
	if err := s.check(rows, warmup, training); err != nil {
		return nil, fmt.Errorf("split: %w", err)
	}
	all := rowRange(mat.DenseCopyOf(data), s.discard, rows)
	e, end := warmup+training, rows-s.discard
	if s.limited {
		end = e + 1 + s.validation
	}
	p := &Parts{
		Warmup:  rowRange(all, 0, warmup),
		Inputs:  rowRange(all, warmup, e),
		Targets: rowRange(all, warmup+1, e+1),
		History: rowRange(all, e+1-warmup, e+1),
	}
	if end > e+1 {
		p.Validation = rowRange(all, e+1, end)
	} else {
		p.Notes = []Message{say("no rows are left for validation")}
	}
	p.Scaler = s.scaling.Learn(Rows(p.Inputs))
	for row := range Rows(all) {
		p.Scaler.Scale(row)
	}
	return p, nil
}

func (s *splitSettings) check(rows, warmup, training int) error {
	switch {
	case warmup < 1 || training < 1:
		return fmt.Errorf("warm-up and training need at least 1 row each, not %d and %d", warmup, training)
	case s.discard < 0 || s.validation < 0:
		return fmt.Errorf("discard and validation must be at least 0, not %d and %d", s.discard, s.validation)
	case max(s.discard, warmup, training, s.validation) > rows || s.discard+warmup+training+1+s.validation > rows:
		return fmt.Errorf("%d rows are too few for %d to discard, %d of warm-up, %d of training, the last target and %d of validation",
			rows, s.discard, warmup, training, s.validation)
	}
	return s.scaling.Check()
}

// Rows yields the rows of m, which share its memory.
func Rows(m *mat.Dense) iter.Seq[[]float64] {
	return func(yield func([]float64) bool) {
		rows, _ := safely.Dims(m)
		for i := range rows {
			if !yield(m.RawRowView(i)) {
				return
			}
		}
	}
}

// rowRange returns a view of the rows [from, to) of m.
func rowRange(m *mat.Dense, from, to int) *mat.Dense {
	var view mat.Dense
	raw := m.RawMatrix()
	raw.Rows, raw.Data = to-from, raw.Data[from*raw.Stride:(to-1)*raw.Stride+raw.Cols]
	view.SetRawMatrix(raw)
	return &view
}
