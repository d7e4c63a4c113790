package readout

import (
	"context"
	"math"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/node"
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
	m, err := p.sumMoments(ctx, k.Gram)
	if err != nil {
		return node.Fit{}, err
	}
	defer m.gram.Free()
	gram, err := m.download()
	if err != nil {
		return node.Fit{}, err
	}
	if err := p.bridge("the iteration of FISTA"); err != nil {
		return node.Fit{}, err
	}
	p.report.SolvePrecision = backend.Float64
	mirror(gram)
	if !finite(math.Hypot(norm(gram), norm(m.cross))) {
		return node.Fit{}, errNotFinite
	}
	// Half the objective is ½wᵀGw − cᵀw + λ‖w‖₁ for each target.
	rho := float64(k.L1Ratio)
	for i := range p.features {
		gram.RawRowView(i)[i] += p.alpha * (1 - rho) / 2
	}
	half := lasso.Problem{Gram: gram, Cross: transposed(m.cross), Penalty: p.alpha * rho / 2}
	if norm(gram) < smallestNormal(k.Gram) && norm(m.cross) > half.Penalty {
		return node.Fit{}, errUnderflow
	}
	result, err := half.Solve(ctx, k.limit(1_000_000), float64(k.Tolerance))
	if p.report.Iterations = result.Iterations; err == nil && !result.Converged {
		err = k.capped(p, result.Step)
	}
	if err != nil {
		return node.Fit{}, err
	}
	return p.finish(transposed(result.Weights), m.mean)
}
