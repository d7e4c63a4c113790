package auto

import (
	"context"
	"errors"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/echodag/echodag/compile"
	"github.com/echodag/echodag/readout"
)

func diverged(err error) bool { return errors.As(err, new(*compile.DivergenceError)) }

// loop returns the closed-loop forecasts of a model from the origins.
func (w wiring) loop(ctx context.Context, model *compile.Model, f frame, origins []int, horizon int) (paths, error) {
	var starts []compile.Start
	groups := w.groups(f.y.filled(f.period()))
	for _, z := range groups {
		levels := w.levels(z)
		for _, origin := range origins {
			s := compile.Start{History: w.inputs(z, levels, f.drivers, origin-max(w.Warm, fewestKnownLags), origin)}
			if len(f.drivers) > 0 {
				s.Future = compile.Data{knownName: ahead(f.drivers, origin, origin+horizon)}
			}
			starts = append(starts, s)
		}
	}
	results, err := model.ForecastBatch(ctx, horizon, starts...)
	if err != nil && !diverged(err) {
		return nil, err
	}
	p, width := newPaths(len(f.y), len(origins), horizon), len(groups[0])
	for i, r := range results {
		rows, _ := r[nextName].Dims()
		for j, x := range columnsOf(r[nextName], 0, rows) {
			copy(p[i/len(origins)*width+j][i%len(origins)], x)
		}
	}
	return p, nil
}

// direct returns the forecast of a model after the last row of f. Past the steps
// of its readout, it goes on from what it has forecast.
func (w wiring) direct(ctx context.Context, model *compile.Model, f frame, horizon int) (paths, error) {
	p := newPaths(len(f.y), 1, horizon)
	for g, z := range w.groups(f.y.filled(f.period())) {
		for done := 0; done < horizon && !floats.HasNaN(z[0]); done += w.Steps {
			z = z.slice(max(0, z.rows()-w.Warm-w.Level), z.rows())
			rows, levels := z.rows(), w.levels(z)
			out, err := model.Run(ctx, w.inputs(z, levels, nil, rows-w.Warm, rows))
			if diverged(err) {
				break
			} else if err != nil {
				return nil, err
			}
			for j := range z {
				steps := w.unpack(out[readoutName].RawRowView(w.Warm-1), j, levels[j][rows-1])
				copy(p[g*len(z)+j][0][done:], steps)
				z[j] = append(z[j], steps...)
			}
		}
	}
	return p, nil
}

// unpack returns the forecast of column j in a row of a direct readout.
func (w wiring) unpack(row []float64, j int, level float64) []float64 {
	steps := make([]float64, w.Steps)
	for h := range steps {
		steps[h] = level + row[h*len(row)/w.Steps+j]
	}
	return steps
}

// A tuning is how a readout is regularised.
type tuning struct {
	alpha float64

	// jitter is the deviation of noise on the training input. It teaches a closed
	// loop to come back to a thin attractor, off which the data says nothing.
	jitter float64
}

// A variant is the forecasts of a candidate with one tuning.
type variant struct {
	tuning
	paths paths
}

// variants fits the network to the rows before the first origin, and forecasts
// from all origins with each tuning that is worth a try.
func (n network) variants(ctx context.Context, f frame, origins []int, horizon int, o *options) ([]variant, error) {
	if n.Steps == 0 {
		return n.loopVariants(ctx, f, origins, horizon, o)
	}
	d, err := n.design(ctx, f, origins, 0, o)
	if err != nil {
		return nil, err
	}
	probes, err := d.Project(d.probes)
	if err != nil {
		return nil, err
	}
	levels := n.levels(f.y.filled(f.period()))
	width, _, _ := n.widths(f)
	var variants []variant
	for _, perRow := range []float64{10, 3, 1, 0.3, 0.1, 0.03, 0.01, 3e-3, 1e-3, 1e-4, 1e-5, 1e-6, 1e-8, 1e-11} {
		v := variant{tuning{alpha: perRow * float64(d.rows)}, newPaths(len(f.y), len(origins), min(horizon, n.Steps))}
		out, err := probes.Predict(v.alpha)
		if err != nil {
			return nil, err
		}
		for j := range f.y {
			for i, origin := range origins {
				copy(v.paths[j][i], n.unpack(out.RawRowView(j/width*len(origins)+i), j%width, levels[j][origin-1]))
			}
		}
		variants = append(variants, v)
	}
	return variants, nil
}

// loopVariants tries the α that is best for one step and, for a nonlinear loop,
// what may hold it on its course for longer: a greater α, and jitter.
func (n network) loopVariants(ctx context.Context, f frame, origins []int, horizon int, o *options) (variants []variant, err error) {
	_, _, width := n.widths(f)
	try := func(d *design, t tuning) error {
		fit, err := d.Solution(t.alpha)
		if err != nil {
			return err
		}
		model, err := n.compile(f, readout.SVD(width, readout.Weights(fit.Weights, fit.Intercept)), o)
		if err != nil {
			return err
		}
		p, err := n.loop(ctx, model, f, origins, horizon)
		variants = append(variants, variant{t, p})
		return err
	}
	d, err := n.design(ctx, f, origins[:1], 0, o)
	if err != nil {
		return nil, err
	}
	alpha, miss := d.best()
	if err := try(d, tuning{alpha, 0}); err != nil || n.size == 0 && n.degree == 1 {
		return variants, err
	}
	if err := try(d, tuning{alpha * 300, 0}); err != nil {
		return nil, err
	}
	// A noisy series has jitter of its own. Past two tries, there is more only
	// for a loop that still runs away.
	const mostJitter = 0.03
	for k, jitter := 0, 1.5*miss; jitter < mostJitter && (k < 2 || k < 4 && variants[len(variants)-1].paths.runsAway()); k, jitter = k+1, 10*jitter {
		if d, err = n.design(ctx, f, origins[:1], jitter, o); err != nil {
			return nil, err
		}
		alpha, _ = d.best()
		if err := try(d, tuning{alpha, jitter}); err != nil {
			return nil, err
		}
	}
	return variants, nil
}

// best returns the α that promises the least error on new rows, and that error.
func (d *design) best() (alpha, miss float64) {
	alphas := d.Alphas()
	scores := make([]float64, len(alphas))
	for i, alpha := range alphas {
		scores[i] = d.GCV(alpha)
	}
	return alphas[floats.MinIdx(scores)], math.Sqrt(floats.Min(scores))
}
