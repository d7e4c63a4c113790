package readout

import (
	"context"
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/internal/reals"
	"github.com/echodag/echodag/node"
	"github.com/echodag/echodag/readout/internal/host"
	"github.com/echodag/echodag/readout/internal/lasso"
)

// FISTA returns a readout of the given width that minimises
//
//	‖X·W + b − Y‖² + αρ‖W‖₁ + ½α(1−ρ)‖W‖²
//
// which is the lasso for ρ = 1 and the elastic net below. It iterates as in Beck
// and Teboulle (2009), with restarts, until a step is under Tolerance times ‖W‖.
// Steps on reservoir states are that small far from the minimum, so an
// active-set method finishes the work and confirms it. By default α = 1e-3,
// ρ = 1, Tolerance = 1e-6, and a million iterations must suffice.
func FISTA(width int, opts ...FISTAOption) node.Kind {
	return configured(fista{Linear: newLinear(width), Alpha: 1e-3, L1Ratio: 1, iteration: iteration{Tolerance: 1e-6}}, opts, FISTAOption.setFISTA)
}

// L1Ratio is ρ in [0, 1], the share of [FISTA]'s penalty that is on ‖W‖₁, as an option.
type L1Ratio float64

func (r L1Ratio) setFISTA(k *fista) { k.L1Ratio = r }

type fista struct {
	Linear
	Alpha   Alpha   `json:"alpha"`
	L1Ratio L1Ratio `json:"l1_ratio"`
	iteration
	Gram backend.Precision `json:"gram_precision,omitzero"`
}

func (fista) Name() string { return "fista" }

func (k fista) Describe() []node.Setting {
	return []node.Setting{setting("α", k.Alpha), setting("ρ", k.L1Ratio)}
}

func (k fista) Step(b *node.Builder, in []node.Value) ([]node.Value, error) {
	return k.checkedStep(b, in, k.Alpha.check(), within("l1_ratio", k.L1Ratio, k.L1Ratio >= 0 && k.L1Ratio <= 1, "in [0, 1]"),
		k.check(), atLeastZero("tolerance", k.Tolerance), checkPrecision("gram_precision", k.Gram))
}

func (k fista) Fit(ctx context.Context, dev backend.Device, src node.Source) (_ node.Fit, err error) {
	p := newProblem(k.Linear, dev, src, k.Name(), k.Alpha)
	if k.Gram, err = p.workIn(k.Gram); err != nil {
		return node.Fit{}, err
	}
	// Half the objective is ½wᵀGw − cᵀw + λ‖w‖₁ for each target.
	rho := float64(k.L1Ratio)
	half, ridge := lasso.Problem{Penalty: p.alpha * rho / 2, Rows: p.rows}, p.alpha*(1-rho)/2
	if half.Penalty == 0 || ridge > 0 { // then every feature may be in the active set
		if err := checkSquare(p.features, "features"); err != nil {
			return node.Fit{}, err
		}
	}
	var q quadratic
	if 2*p.rows < p.features {
		q, err = p.factoredQuadratic(ctx, ridge)
	} else {
		q, err = p.fullQuadratic(ctx, k.Gram, ridge)
	}
	if err == nil {
		err = p.bridge("the iteration of FISTA")
	}
	switch {
	case err != nil:
		return node.Fit{}, err
	case !reals.Finite(math.Hypot(q.size, norm(q.cross))):
		return node.Fit{}, errNotFinite
	case q.size < smallestNormal(k.Gram) && norm(q.cross) > half.Penalty:
		return node.Fit{}, errUnderflow
	}
	p.report.SolvePrecision = backend.Float64
	half.Gram, half.Cross = q.gram, transposed(q.cross)
	result, err := half.Solve(ctx, k.limit(1_000_000), float64(k.Tolerance))
	if p.report.Iterations = result.Iterations; err == nil && !result.Converged {
		err = k.capped(p, result.Step)
	}
	if err != nil {
		return node.Fit{}, err
	}
	return p.finish(transposed(result.Weights), q.mean)
}

// A quadratic is the smooth part of the objective, for centred data.
type quadratic struct {
	gram  lasso.Gram // G = XᵀX + ridge·I
	size  float64    // ‖G‖, or near it
	cross *mat.Dense // XᵀY
	mean  centre
}

func (p *problem) fullQuadratic(ctx context.Context, precision backend.Precision, ridge float64) (quadratic, error) {
	m, err := p.sumMoments(ctx, precision)
	if err != nil {
		return quadratic{}, err
	}
	defer m.gram.Free()
	gram, err := m.download()
	if err != nil {
		return quadratic{}, err
	}
	mirror(gram)
	for i := range p.features {
		gram.RawRowView(i)[i] += ridge
	}
	return quadratic{lasso.Full(gram), norm(gram), m.cross, m.mean}, nil
}

// factoredQuadratic keeps the rows, for when they are far smaller than G.
func (p *problem) factoredQuadratic(ctx context.Context, ridge float64) (quadratic, error) {
	d, err := p.gather(ctx)
	if err != nil {
		return quadratic{}, err
	}
	xt := transposed(d.x)
	return quadratic{lasso.Factored(xt, ridge), norm(xt)*norm(xt) + ridge, host.Engine{Threads: 1}.Mul(xt, d.y), d.mean}, nil
}
