package auto

import (
	"context"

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
