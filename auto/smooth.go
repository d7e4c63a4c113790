package auto

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
)

// A smoother is exponential smoothing of one column. With e the error of the
// prediction l + d + φb + Σs,
//
//	l ← l + d + φb + αe,  b ← φb + αβe,  s ← s + (1−α)γe for each season,
//
// and the forecast of step h also gets λʰe. The drift d is a share of the slope
// of the history. The first state comes from the history too, so that no
// calendar is needed. Clipping e keeps outliers out of the state.
type smoother struct {
	Level   float64   `json:"level"`   // α
	Trend   float64   `json:"trend"`   // β
	Damping float64   `json:"damping"` // φ; 0 for no trend
	Drift   float64   `json:"drift"`
	Carry   float64   `json:"carry"`   // λ
	Clip    float64   `json:"clip"`    // on e, in recent mean errors; 0 for none
	Seasons []float64 `json:"seasons"` // γ, for the shortest seasons
}

// An outline is what smoothing knows of a series before it starts.
type outline struct {
	rest         []float64 // the series less its seasons
	profiles     [][]float64
	movement     float64
	slope, early float64 // of all of it, and of its start
}

func outlineOf(z []float64, periods []int) (o outline) {
	o.rest, o.profiles = deseason(z, periods)
	o.movement = movement(o.rest)
	o.slope, o.early = slope(o.rest), slope(o.rest[:min(len(z), max(10, len(z)/4))])
	return o
}

// slope returns that of the least-squares line through the observed values.
func slope(x []float64) float64 {
	var times []float64
	for t, v := range x {
		if !math.IsNaN(v) {
			times = append(times, float64(t))
		}
	}
	if len(times) < 3 {
		return 0
	}
	_, b := stat.LinearRegression(times, observed(x), nil, false)
	return b
}

// A smoothing is a smoother on its way through a series.
type smoothing struct {
	smoother
	row                       int // the next
	level, trend, drift, miss float64
	usual                     float64 // the recent mean of |e|
	profiles                  [][]float64
}

func (s smoother) start(o outline) *smoothing {
	m := &smoothing{smoother: s, drift: s.Drift * o.slope, usual: o.movement}
	if s.Damping > 0 {
		m.trend = o.early
	}
	for _, p := range o.profiles {
		m.profiles = append(m.profiles, slices.Clone(p))
	}
	// The first level is the series smoothed backwards.
	var sum, total float64
	for t, weight := 0, 1.0; t < len(o.rest) && weight > 1e-6; t++ {
		if v := o.rest[t]; !math.IsNaN(v) {
			sum, total = sum+weight*(v-float64(t+1)*(m.drift+m.trend)), total+weight
			weight *= 1 - max(s.Level, s.Damping/10)
		}
	}
	m.level = sum / max(total, 1)
	return m
}

// A lead is a step of a forecast, with the factors φ + … + φʰ and λʰ.
type lead struct {
	step         int
	trend, carry float64
}

func (s smoother) leads(horizon int) []lead {
	leads, last := make([]lead, horizon), lead{carry: 1}
	for h := range leads {
		last = lead{h + 1, s.Damping * (1 + last.trend), s.Carry * last.carry}
		leads[h] = last
	}
	return leads
}

func (m *smoothing) predict(l lead) float64 {
	v := m.level + float64(l.step)*m.drift + l.trend*m.trend + l.carry*m.miss
	for _, p := range m.profiles {
		v += p[(m.row+l.step-1)%len(p)]
	}
	return v
}

func (m *smoothing) read(v float64) {
	e := v - m.predict(lead{1, m.Damping, 0})
	if math.IsNaN(e) {
		e = m.Carry * m.miss
	}
	if limit := m.Clip * m.usual; limit > 0 {
		e = min(max(e, -limit), limit)
	}
	m.usual += (math.Abs(e) - m.usual) / 8
	m.trend *= m.Damping
	m.level += m.drift + m.trend + m.Level*e
	m.trend += m.Level * m.Trend * e
	for k, p := range m.profiles {
		p[m.row%len(p)] += (1 - m.Level) * m.Seasons[k] * e
	}
	m.row, m.miss = m.row+1, e
}

// forecast returns a forecast from each origin. The first state depends on the
// rows before the first origin alone.
func (s smoother) forecast(z []float64, seasons, origins []int, horizon int) [][]float64 {
	m, leads := s.start(outlineOf(z[:origins[0]], seasons[:len(s.Seasons)])), s.leads(horizon)
	out := newColumns(len(origins), horizon, 0)
	for i, origin := range origins {
		for m.row < origin {
			m.read(z[m.row])
		}
		for h, l := range leads {
			out[i][h] = m.predict(l)
		}
	}
	return out
}

// A smoothingStyle says which parts a smoother has, and what it is tuned for.
type smoothingStyle struct {
	seasons int     // how many of them
	drift   float64 // ½ gives the Theta method
	trend   bool
	horizon int // if above 1, tuned for steps up to this one, and with a carry
}

// tune returns the smoother of least error on z, by coordinate descent on a grid.
func (style smoothingStyle) tune(z []float64, seasons []int) smoother {
	type knob struct {
		value *float64
		grid  []float64
	}
	s := smoother{Level: 0.3, Drift: style.drift, Seasons: make([]float64, style.seasons)}
	knobs := []knob{{&s.Level, []float64{0, 0.003, 0.01, 0.03, 0.06, 0.1, 0.15, 0.2, 0.3, 0.4, 0.55, 0.7, 0.85, 1}}}
	knobs = append(knobs, knob{&s.Clip, []float64{0, 3}})
	for k := range s.Seasons {
		knobs = append(knobs, knob{&s.Seasons[k], []float64{0.02, 0.06, 0.12, 0.2, 0.35, 0.6}})
		s.Seasons[k] = 0.06
	}
	if style.trend {
		s.Trend, s.Damping = 0.1, 0.95
		knobs = append(knobs, knob{&s.Trend, []float64{0.01, 0.03, 0.1, 0.2, 0.4, 0.8}}, knob{&s.Damping, []float64{0.8, 0.9, 0.95, 0.98}})
	}
	steps := []int{1}
	if h := min(style.horizon, len(z)/4); h > 1 {
		steps = []int{1, (h + 3) / 4, (h + 1) / 2, h}
		knobs = append(knobs, knob{&s.Carry, []float64{0, 0.3, 0.6, 0.8, 0.9, 0.95, 0.98}})
	}
	o := outlineOf(z, seasons[:style.seasons])
	least := s.loss(z, o, steps)
	for round, before := 0, math.Inf(1); round < 4 && least < before; round++ {
		before = least
		for _, k := range knobs {
			best := *k.value
			for _, *k.value = range k.grid {
				if loss := s.loss(z, o, steps); loss < least {
					least, best = loss, *k.value
				}
			}
			*k.value = best
		}
	}
	return s
}

// loss returns the absolute errors at the given steps, summed over z.
func (s smoother) loss(z []float64, o outline, steps []int) (sum float64) {
	m, leads := s.start(o), s.leads(slices.Max(steps))
	for t, v := range z {
		for _, h := range steps {
			if t > 0 && t+h <= len(z) && !math.IsNaN(z[t+h-1]) {
				sum += math.Abs(z[t+h-1] - m.predict(leads[h-1]))
			}
		}
		m.read(v)
	}
	return sum
}

// repeat returns the seasonal-naive forecast: the last observed value at each
// phase of the period or, if there is none, the last of all.
func repeat(y []float64, period, horizon int) []float64 {
	latest := func(t, stride int) float64 {
		for ; t >= 0; t -= stride {
			if !math.IsNaN(y[t]) {
				return y[t]
			}
		}
		return math.NaN()
	}
	out := make([]float64, horizon)
	for h := range out {
		if h >= period {
			out[h] = out[h-period]
		} else if out[h] = latest(len(y)+h-period, period); math.IsNaN(out[h]) {
			out[h] = latest(len(y)-1, 1)
		}
	}
	return out
}
