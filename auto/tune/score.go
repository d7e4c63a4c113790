package tune

import (
	"context"
	"errors"
	"math"
	"slices"
	"strconv"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/echodag/echodag/backend/cpu"
	"github.com/echodag/echodag/compile"
	"github.com/echodag/echodag/graph"
	"github.com/echodag/echodag/internal/reals"
	"github.com/echodag/echodag/internal/safely"
	"github.com/echodag/echodag/node"
)

// Score runs a trial on so many threads, which change no bit of the result. It
// returns the trial with its score and its best α, or with the reason why it
// failed. The only error is that of the context.
func (e *Evaluator) Score(ctx context.Context, t Trial, threads int) (Trial, error) {
	r := &scoring{
		Evaluator: e, best: math.Inf(1),
		options: []compile.Option{compile.Device(cpu.New(cpu.Threads(threads))), compile.Precision(e.study.Precision)},
	}
	switch err := safely.Do(func() error { return r.run(ctx, t.Settings) }); {
	case ctx.Err() != nil:
		return t, ctx.Err()
	case err != nil:
		return Trial{t.Number, t.Settings, math.Inf(1), err.Error()}, nil
	}
	return Trial{Number: t.Number, Settings: t.Settings.with(r.alpha), Score: r.best}, nil
}

// A scoring is one trial under way.
type scoring struct {
	*Evaluator
	options []compile.Option
	fitters []fitter // by seed

	alpha Settings // the first of least score so far
	best  float64
}

// run fails if every α does, and then as the last did.
func (r *scoring) run(ctx context.Context, s Settings) error {
	g, err := r.graph(s)
	if err != nil {
		return err
	}
	seeds := r.study.Seeds
	if !slices.ContainsFunc(g.Nodes(), isRandom) {
		seeds = 1
	}
	for k := range int64(seeds) {
		fit, err := r.fitter(ctx, s.with(Settings{"seed": strconv.AppendInt(nil, int64(g.Seed())+k, 10)}))
		if err != nil {
			return err
		}
		r.fitters = append(r.fitters, fit)
	}
	for i := 0; i < len(r.alphas) && ctx.Err() == nil; i++ {
		err = r.try(ctx, i)
	}
	if reals.Finite(r.best) {
		return nil
	}
	return err
}

// isRandom reports whether a node may depend on the seed.
func isRandom(n graph.Node) bool {
	return len(n.Step.Noises) > 0 || slices.ContainsFunc(n.Step.Params, func(p node.Param) bool { return p.Name != "" && p.Init != nil })
}

var errBeaten = errors.New("its loss is not finite, or no less than that of another α")

// try scores an α, and keeps it if it is the best. What is yet to be forecast
// counts as perfect. That bounds the score from below, so an α that cannot win
// is dropped early.
func (r *scoring) try(ctx context.Context, alpha int) error {
	loss, truths := r.study.Loss, r.held.truths
	losses := slices.Repeat([]float64{loss.of(truths, truths)}, len(r.fitters))
	for k, fit := range r.fitters {
		model, states, err := fit(alpha)
		if err != nil {
			return err
		}
		if err := r.held.forecast(ctx, model, states, func(forecasts []*mat.Dense) error {
			if losses[k] = loss.of(forecasts, truths); !(stat.Mean(losses, nil) < r.best) {
				return errBeaten
			}
			return nil
		}); err != nil {
			return err
		}
	}
	r.alpha, r.best = r.alphas[alpha], stat.Mean(losses, nil)
	return nil
}
