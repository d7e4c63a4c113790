package readout

import (
	"context"
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/node"
	"github.com/echodag/echodag/readout/internal/host"
)

// norms are the sizes that the errors of a solution are measured against.
type norms struct{ x, y, w float64 }

// unit is the size of X·W − Y before cancellation.
func (n norms) unit() float64 { return max(n.x*n.w+n.y, smallestNormal(backend.Float64)) }

// optimality returns that measure of a report, given ‖Xᵀ(XW−Y) + αW‖/unit.
func (n norms) optimality(gradient, alpha float64) float64 {
	return ratio(gradient, n.x+alpha*(n.w/n.unit()))
}

// assess reports the residuals of w, and warns of a condition number that
// makes them no guarantee.
func (p *problem) assess(engine host.Engine, d *reduced, w *mat.Dense, condition float64) {
	n := norms{norm(d.x), math.Hypot(norm(d.y), d.rest), norm(w)}
	miss := engine.Mul(d.x, w)
	miss.Sub(miss, d.y)
	p.report.Residual = measure(ratio(math.Hypot(norm(miss), d.rest), n.y))
	miss.Scale(1/n.unit(), miss) // or the gradient might overflow
	gradient := engine.MulTransposed(d.x, miss)
	for i, v := range values(w) {
		values(gradient)[i] += p.alpha * (v / n.unit())
	}
	p.report.Optimality, p.report.Condition = measure(n.optimality(norm(gradient), p.alpha)), measure(condition)
	p.warnOfCondition(condition)
}

func (p *problem) warnOfCondition(condition float64) {
	if p.alpha > 0 && condition > 1/p.epsilon() {
		p.warn("with condition number %v the weights may be wrong despite small residuals; scale the data, raise alpha or solve in more precision",
			node.Measure(condition))
	}
}

// A trial is weights, measured against the data.
type trial struct {
	w          *mat.Dense
	gradient   *mat.Dense // Xᵀ(Y − XW) − αW
	miss       float64    // ‖Y − XW‖
	normY      float64
	correction *mat.Dense // what refinement would add to w
}

// try reads the rows, centred on c, to measure w. Without targets Y is zero,
// which makes the gradient −G·W.
func (p *problem) try(ctx context.Context, c centre, w *mat.Dense, targets bool) (trial, error) {
	t := trial{w: w, gradient: new(mat.Dense)}
	t.gradient.Scale(-p.alpha, w)
	err := p.eachOnDevice(ctx, func(chunk node.Chunk) error {
		x := chunk.Features
		x.Shift = c.x
		miss, err := p.dev.Multiply(x, w)
		if err != nil {
			return err
		}
		miss.Scale(-1, miss)
		if targets {
			y := shifted(chunk.Targets, c.y)
			miss.Add(miss, y)
			t.miss, t.normY = math.Hypot(t.miss, weightedNorm(miss, x.Weights)), math.Hypot(t.normY, weightedNorm(y, x.Weights))
		}
		sum, err := p.dev.Cross(x, miss)
		if err == nil {
			t.gradient.Add(t.gradient, sum)
		}
		return err
	})
	return t, err
}

// weightedNorm returns √(Σ w·‖row‖²) over the rows that have weight.
func weightedNorm(m *mat.Dense, weights []float64) float64 {
	lengths := make([]float64, len(weights))
	for i, w := range weights {
		if w > 0 {
			lengths[i] = math.Sqrt(w) * length(m.RawRowView(i))
		}
	}
	return length(lengths)
}

// record puts the residuals of a trial in the report.
func (p *problem) record(t trial, normX float64) {
	p.report.Optimality, p.report.Residual = measure(p.optimality(t, normX)), measure(ratio(t.miss, t.normY))
}

func (p *problem) optimality(t trial, normX float64) float64 {
	n := norms{normX, t.normY, norm(t.w)}
	return n.optimality(norm(t.gradient)/n.unit(), p.alpha)
}
