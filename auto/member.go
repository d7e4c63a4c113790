package auto

import (
	"context"
	"math"
	"slices"

	"github.com/echodag/echodag/compile"
)

// A member is a fitted candidate. It has one of Period, Smoothers and Wiring.
type member struct {
	Name      string     `json:"name"`
	Period    int        `json:"period,omitempty"`    // of a baseline
	Scales    []scale    `json:"scales,omitempty"`    // by column, unless it is a baseline
	Smoothers []smoother `json:"smoothers,omitempty"` // by column
	Wiring    *wiring    `json:"wiring,omitempty"`
	model     *compile.Model
}

// forecast returns the member's forecasts from the origins, which ascend. One
// with a model takes only the origin after the last row.
func (m *member) forecast(ctx context.Context, f frame, origins []int, horizon int) (p paths, err error) {
	if m.Period > 0 {
		p = make(paths, len(f.y))
		for j, y := range f.y {
			for _, origin := range origins {
				p[j] = append(p[j], repeat(y[:origin], m.Period, horizon))
			}
		}
		return p, nil
	}
	switch z := f.scaled(m.Scales); {
	case m.Wiring == nil:
		for j, s := range m.Smoothers {
			p = append(p, s.forecast(z.y[j], f.seasons, origins, horizon))
		}
	case m.Wiring.Steps == 0:
		p, err = m.Wiring.loop(ctx, m.model, z, origins, horizon)
	default:
		p, err = m.Wiring.direct(ctx, m.model, z, horizon)
	}
	p.restore(m.Scales, f, origins)
	return p, err
}

// restore brings forecasts back to the units of f, in place, and cuts each
// short where it diverges or where the drivers end.
func (p paths) restore(scales []scale, f frame, origins []int) {
	for j, column := range p {
		low, high, read := math.Inf(1), math.Inf(-1), 0
		for i, x := range column {
			for ; read < origins[i]; read++ {
				if v := f.y[j][read]; !math.IsNaN(v) {
					low, high = min(low, v), max(high, v)
				}
			}
			end := len(x)
			if len(f.drivers) > 0 {
				end = min(end, f.drivers.rows()-read)
			}
			s := scales[j]
			s.restore(x[:end], f.drivers, read)
			// A short history may be flat, so the range covers the training
			// data's too. It widens with the step, to leave room for a trend.
			usual := []float64{-1, 1}
			scale{Power: s.Power, Mean: s.Mean, Std: s.Std}.restore(usual, nil, 0)
			from, to := min(low, usual[0]), max(high, usual[1])
			for h, v := range x[:end] {
				if room := (to - from) * (2 + 8*float64(h+1)/float64(read)); !(v >= from-room && v <= to+room) {
					end = h
					break
				}
			}
			copy(x[end:], slices.Repeat([]float64{math.NaN()}, len(x)-end))
		}
	}
}
