package auto

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/internal/safely"
)

// Run returns, in row t, the forecast of row t+1 of data from the rows up to t.
// The known columns are nil if the forecaster has none; their last row also
// stands in for the one after it.
//
// A member joins in once it has the rows that it needs. Smoothers start from the
// first rows alone, so they differ a little from those of a [Forecaster.Forecast].
func (f *Forecaster) Run(ctx context.Context, data, known mat.Matrix) (*mat.Dense, error) {
	rows, _ := safely.Dims(data)
	e, err := f.excerpt(start{data, known, known, true}, 1) // for its checks
	if err := cmp.Or(err, ctx.Err()); err != nil {
		return nil, err
	}
	var drivers columns
	if len(f.known) > 0 {
		drivers = columnsOf(known, 0, rows).each(func(x []float64) []float64 { return append(x, x[rows-1]) })
	}
	past, forecasts := f.frame(columnsOf(data, 0, rows), drivers), make([]paths, len(f.members))
	for m, member := range f.members {
		if f.blend.reach(m, 1) > 0 && member.objection(past) == "" {
			if forecasts[m], err = member.run(ctx, past); err != nil {
				return nil, fmt.Errorf("member %q: %w", member.Name, err)
			}
		}
	}
	out := mat.NewDense(rows, len(past.y), nil)
	for j, y := range past.y {
		for t, latest := range fill(y, 1) {
			v := f.blend.mix(forecasts, j, t, []float64{latest})[0]
			if !f.negative[j] && !e.negative[j] {
				v = math.Max(v, 0)
			}
			out.Set(t, j, v)
		}
	}
	return out, nil
}

// run returns the member's forecasts of one step, with an origin after each row.
func (m *member) run(ctx context.Context, f frame) (paths, error) {
	rows, first := f.y.rows(), max(MinRows, m.Period)
	if m.Wiring != nil {
		first = m.Wiring.Span
	} else if len(m.Smoothers) > 0 && len(m.Smoothers[0].Seasons) > 0 {
		first = max(first, 2*f.seasons[len(m.Smoothers[0].Seasons)-1])
	}
	var origins []int
	for origin := first; origin <= rows; origin++ {
		origins = append(origins, origin)
	}
	if origins == nil {
		return nil, nil
	}
	var p paths
	var err error
	if m.Wiring == nil {
		p, err = m.forecast(ctx, f, origins, 1)
	} else if p, err = m.runModel(ctx, f.scaled(m.Scales), origins); err == nil {
		p.restore(m.Scales, f, origins)
	}
	for j := range p {
		p[j] = slices.Concat(make(columns, first-1), p[j])
	}
	return p, err
}

func (m *member) runModel(ctx context.Context, f frame, origins []int) (p paths, err error) {
	w := m.Wiring
	for _, z := range w.groups(f.y.filled(f.period())) {
		levels := w.levels(z)
		out, err := m.model.Run(ctx, w.inputs(z, levels, f.drivers, -w.Warm, z.rows()))
		if err != nil {
			return nil, err
		}
		for j := range z {
			column := make(columns, len(origins))
			for i, origin := range origins {
				column[i] = []float64{levels[j][origin-1] + out[w.output()].At(w.Warm+origin-1, j)}
			}
			p = append(p, column)
		}
	}
	return p, nil
}
