package compile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/internal/safely"
)

// A GapOption changes the windows of [Model.FillGaps].
type GapOption func(*gaps)

// FirstGap sets the number of true rows before the first gap. By default it is
// the number between two gaps.
func FirstGap(row int) GapOption { return func(g *gaps) { g.first = row } }

type gaps struct{ first, teacher, predict int }

func (g gaps) observed(row int) bool {
	// Unsigned, the period cannot overflow.
	return row < g.first || uint(row-g.first)%(uint(g.predict)+uint(g.teacher)) >= uint(g.predict)
}

// FillGaps is a windowed forecast. From the zero state it reads teacher true
// rows, forecasts the next predict rows, and so on to the end of the inputs,
// without a reset. It returns input 0 with the forecasts in place of those rows,
// and a mask that is true where a row was observed.
//
// Output 0 must feed input 0 after one step. Drivers are read on every row.
// Inputs that an edge feeds are not read in the gaps, and may be NaN there. If a
// forecast diverges, FillGaps returns the rows before that with a
// [DivergenceError].
func (m *Model) FillGaps(ctx context.Context, inputs Data, teacher, predict int, opts ...GapOption) (filled *mat.Dense, observed []bool, err error) {
	g := gaps{teacher, teacher, predict}
	safely.Apply(&g, opts)
	s, err := m.gapped(inputs, g)
	if err != nil {
		return nil, nil, err
	}
	filled, observed = mat.DenseCopyOf(inputs[m.inputNames()[0]]), make([]bool, s.rows)
	for t := range observed {
		observed[t] = g.observed(t)
	}
	err = m.fill(ctx, s, filled, observed)
	if failure, ok := errors.AsType[*DivergenceError](err); ok {
		return filled.Slice(0, failure.Step, 0, filled.RawMatrix().Cols).(*mat.Dense), observed[:failure.Step], err
	}
	if err != nil {
		return nil, nil, err
	}
	return filled, observed, nil
}

// gapped checks the arguments of FillGaps.
func (m *Model) gapped(inputs Data, g gaps) (s sequence, err error) {
	if min(g.first, g.teacher, g.predict) < 1 {
		return s, fmt.Errorf("each window needs at least 1 row, not %d before the first gap, %d in a gap and %d after it", g.first, g.predict, g.teacher)
	}
	if err := m.checkForecast(1, 1); err != nil {
		return s, err
	}
	loop := m.loop()
	if !slices.Contains(m.graph.Feedback(), loop) {
		return s, fmt.Errorf("to fill gaps, output %q must feed input %q with a delay of 1", loop.From, loop.To)
	}
	inputs = maps.Clone(inputs)
	for _, e := range m.graph.Feedback() {
		if x, given := inputs[e.To]; given {
			inputs[e.To] = blanked{x, g}
		}
	}
	switch s, err = m.inputs(inputs); {
	case err != nil:
	case inputs[loop.To] == nil:
		err = fmt.Errorf("input %q is given no data", loop.To)
	case s.rows <= g.first:
		err = fmt.Errorf("%d rows leave no room for a gap after the first %d", s.rows, g.first)
	}
	return s, err
}

// A blanked matrix has zeros in the gaps, so that only its other rows are checked.
type blanked struct {
	mat.Matrix
	gaps
}

func (b blanked) At(i, j int) float64 {
	if !b.observed(i) {
		return 0
	}
	return b.Matrix.At(i, j)
}

// fill goes by single steps, which lower the graph once for true rows and once
// for gaps, however many windows there are.
func (m *Model) fill(ctx context.Context, s sequence, filled *mat.Dense, observed []bool) error {
	const reportEvery = 1024 // rows
	session := m.NewSession()
	defer session.Close()
	names, drivers, output := m.inputNames(), m.graph.Drivers(), m.graph.Outputs()[0]
	out := make([]float64, m.widthOf(m.graph.Outputs()))
	guess, limit := out[:m.graph.Width(output)], m.limits()[output]
	rows, inputs := make([][]float64, len(names)), make([][]float64, len(names))
	for t := range s.rows - 1 {
		clear(inputs)
		for i, name := range names {
			if x := s.tracks[name].data; x != nil && (observed[t] || slices.Contains(drivers, name)) {
				rows[i] = readRow(rows[i], t, x)
				inputs[i] = rows[i]
			}
		}
		if err := cmp.Or(ctx.Err(), session.Step(out, inputs...)); err != nil {
			if failure, ok := errors.AsType[*DivergenceError](err); ok {
				failure.Step = t + 1 // the row that it estimates
			}
			return err
		}
		if !observed[t+1] {
			if j := limit.firstOutside(guess); j >= 0 {
				return &DivergenceError{Node: output, Step: t + 1, Column: j, Value: guess[j]}
			}
			filled.SetRow(t+1, guess)
		}
		if done := t + 2; m.progress != nil && (done%reportEvery == 0 || done == s.rows) {
			m.progress(Status{Task: "fill gaps", Done: done, Total: s.rows})
		}
	}
	return nil
}
