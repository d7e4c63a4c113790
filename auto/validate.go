package auto

import (
	"context"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/echodag/echodag/internal/ints"
)

// A plan says from where candidates forecast, and how far.
type plan struct {
	folds   [][]int // origins; candidates are fitted again before each fold
	origins []int   // of all folds
	span    int     // rows from the first origin on
	reach   int     // steps
	stages  []int   // the last step of each stretch of the horizon with weights of its own
}

func planFor(rows, cols, horizon int, seasons []int) (p plan) {
	span, folds := rows/4, 1
	switch {
	case rows < 200:
		span, folds = rows/2, 4
	case rows < 2000:
		span, folds = max(rows/3, 100), 2
	}
	// A season is of no use before it has been seen twice.
	for _, period := range seasons {
		span = min(span, max(rows-2*period, rows/6))
	}
	p.span, p.reach = span, min(max(horizon, 12), max(1, 3*span/4), 2048)
	// Long or wide forecasts cost more, so there are fewer of them.
	count := min(span, 200, max(40, 1000/cols), max(20, min(20_000, 100_000/cols)/p.reach))
	for i := range count {
		// Uneven spacing keeps the origins from falling in step with a season.
		from, to := i*span/count, (i+1)*span/count
		p.origins = append(p.origins, rows-span+from+int(scatter(i)*float64(to-from)))
	}
	p.folds = slices.Collect(slices.Chunk(p.origins, ints.CeilDiv(count, folds)))
	p.stages = []int{p.reach}
	for end := p.reach / 2; end > min(2, horizon-1); end /= 2 {
		p.stages = append(p.stages, end)
	}
	slices.Reverse(p.stages)
	return p
}

// A search tries candidates on one series.
type search struct {
	plan
	frame
	*options
	horizon int
	truth   paths
	scales  [ranged + 1][][]scale // by units; for each fold, and then for all rows
}

func newSearch(ctx context.Context, f frame, horizon int, o *options) (*search, error) {
	rows, cols := f.y.rows(), len(f.y)
	end := rows // of the rows with any value
	for end > MinRows && !slices.ContainsFunc(f.y, func(y []float64) bool { return !math.IsNaN(y[end-1]) }) {
		end--
	}
	s := &search{plan: planFor(end, cols, horizon, f.seasons), frame: f, options: o}
	s.horizon, s.truth = min(horizon, s.reach), newPaths(cols, len(s.origins), s.reach)
	for j, y := range f.y {
		first := slices.IndexFunc(y, func(v float64) bool { return !math.IsNaN(v) })
		for i, origin := range s.origins {
			if origin > first {
				copy(s.truth[j][i], y[origin:])
			}
		}
	}
	for u := range s.scales {
		for _, origins := range append(slices.Clip(s.folds), []int{rows}) {
			scales, err := scalesOf(ctx, f, origins[0], units(u))
			if err != nil {
				return nil, err
			}
			s.scales[u] = append(s.scales[u], scales)
		}
	}
	return s, nil
}

// A trial is a candidate with its best α and its forecasts from all origins.
type trial struct {
	candidate
	variant
	demerit float64
}

// try returns the trial of a candidate, or nil if it cannot be fitted.
func (s *search) try(ctx context.Context, c candidate) (*trial, error) {
	var variants []variant
	for k := range s.folds {
		more, err := s.tryFold(ctx, c, k)
		if errors.Is(err, errUnsuited) || diverged(err) {
			return nil, nil
		} else if err != nil {
			return nil, err
		}
		if k > 0 {
			more = more[:min(len(more), len(variants))]
			for i, v := range more {
				for j := range v.paths {
					v.paths[j] = append(variants[i].paths[j], v.paths[j]...)
				}
			}
		}
		variants = more
	}
	demerits := make([]float64, len(variants))
	for i, v := range variants {
		demerits[i] = s.demerit(v.paths, c.network != nil && c.network.Steps == 0)
	}
	return &trial{c, variants[floats.MinIdx(demerits)], slices.Min(demerits)}, nil
}

func (s *search) tryFold(ctx context.Context, c candidate, fold int) ([]variant, error) {
	origins := s.folds[fold]
	if c.network == nil {
		m, err := s.fit(ctx, trial{candidate: c}, fold, origins[0])
		if err != nil {
			return nil, err
		}
		p, err := m.forecast(ctx, s.frame, origins, s.reach)
		return []variant{{paths: p}}, err
	}
	scales := s.scales[c.units][fold]
	for j, y := range s.y {
		if !scales[j].admits(y) {
			return nil, errUnsuited
		}
	}
	variants, err := c.network.variants(ctx, s.scaled(scales), origins, s.reach, s.options)
	for _, v := range variants {
		v.paths.restore(scales, s.frame, origins)
	}
	return variants, err
}

// fit fits a candidate to the rows before a cut, with the scales of a fold.
func (s *search) fit(ctx context.Context, t trial, fold, cut int) (m *member, err error) {
	m = &member{Name: t.name, Period: t.period}
	if t.period > 0 {
		return m, nil
	}
	m.Scales = s.scales[t.units][fold]
	z := s.before(cut).scaled(m.Scales)
	if t.network != nil {
		m.Wiring = &t.network.wiring
		m.model, err = t.network.fit(ctx, z, t.tuning, s.options)
		return m, err
	}
	// A few rates need no more rows than these.
	rows := max(6000/len(z.y), 500, 4*z.longest())
	for _, x := range z.y.slice(max(0, cut-rows), cut) {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		m.Smoothers = append(m.Smoothers, t.smoothing.tune(x, z.seasons))
	}
	return m, nil
}

// demerit ranks the variants of a candidate: by their error over the horizon
// or, for a closed loop, over every stage, because the late ones may all be lost.
func (s *search) demerit(p paths, loop bool) (sum float64) {
	ends := []int{min(s.horizon, p[0].rows())}
	if loop {
		ends = s.stages
	}
	losses := s.overall(p, ends)
	for _, loss := range losses {
		// Precision at first counts only as far as it lasts.
		sum += math.Log(loss + losses[len(losses)-1]/100 + tiny)
	}
	return sum
}

// overall returns the errors up to the given steps, in deviations and summed
// over the columns.
func (s *search) overall(p paths, ends []int) []float64 {
	totals := make([]float64, len(ends))
	for j := range p {
		losses := s.losses(p, j, nil)
		for k, end := range ends {
			totals[k] += min(losses[end-1]/s.deviation(j), lostError)
		}
	}
	return totals
}

// lostError is what a step costs, in deviations, once a forecast has diverged.
const lostError = 10

func (s *search) deviation(j int) float64 { return s.scales[standard][len(s.folds)][j].Std }

// losses returns, for each horizon, the mean absolute error of column j over
// the steps up to it. It is infinite past the steps of a direct readout. Origins
// that skip reports are left out.
func (s *search) losses(p paths, j int, skip func(origin int) bool) []float64 {
	losses, counts := make([]float64, s.reach), make([]float64, s.reach)
	for i, truth := range s.truth[j] {
		if skip != nil && skip(i) {
			continue
		}
		for h, v := range truth {
			switch x := p[j][i]; {
			case math.IsNaN(v):
				continue
			case h >= len(x):
				losses[h] = math.Inf(1)
			case math.IsNaN(x[h]):
				losses[h] += lostError * s.deviation(j)
			default:
				losses[h] += math.Abs(x[h] - v)
			}
			counts[h]++
		}
	}
	var sum, steps float64
	for h, count := range counts {
		if count > 0 {
			sum, steps = sum+losses[h]/count, steps+1
		}
		losses[h] = sum / max(steps, 1)
	}
	return losses
}
