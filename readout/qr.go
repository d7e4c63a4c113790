package readout

import (
	"context"
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/node"
	"github.com/echodag/echodag/readout/internal/host"
)

// qr solves [X; √α·I]·W = [Y; 0] by least squares.
func (p *problem) qr(ctx context.Context, engine host.Engine, d *reduced, rcond float64) (node.Fit, error) {
	n, eps := p.features, p.epsilon()
	switch {
	case d.largest > 0 && d.largest < math.Sqrt(p.alpha)*math.Sqrt(eps):
		return node.Fit{}, refuse(ForceQR, "the features, of size %v, vanish beside √alpha", node.Measure(d.largest))
	case p.alpha == 0 && p.rows < n:
		return node.Fit{}, refuse(ForceQR, "alpha is 0, and %d rows cannot determine %d weights", p.rows, n)
	}
	if err := checkSquare(n, "features"); err != nil {
		return node.Fit{}, err
	}
	refusal := func(spread float64) error {
		if spread*rcond < 1 && spread <= 1/math.Sqrt(eps) {
			return nil
		}
		return refuse(ForceQR, "the singular values of R differ by a factor of %v or more, past 1/rcond or 1/√ε", node.Measure(spread))
	}

	// Targets go in groups, since the triangle has a row for each of them.
	var r *mat.Dense
	w, rows := mat.NewDense(n, p.targets, nil), d.x.RawMatrix().Rows
	for j, group := 0, max(n, 256); j < p.targets; j += group {
		k := min(group, p.targets-j)
		var stacked mat.Dense
		stacked.Augment(d.x, part(d.y, 0, rows, j, j+k))
		triangle := mat.NewDense(n+k, n+k, nil)
		for i := range n {
			triangle.Set(i, i, math.Sqrt(p.alpha))
		}
		if err := engine.Fold(ctx, triangle, &stacked); err != nil {
			return node.Fit{}, err
		}
		r = part(triangle, 0, n, 0, n)
		part(w, 0, n, j, j+k).Copy(part(triangle, 0, n, n, n+k))
	}
	if err := refusal(pivotRatio(r)); err != nil { // which saves the singular values
		return node.Fit{}, err
	}
	engine.SolveUpper(r, w, false)
	sigma, _, err := engine.SVD(ctx, r, nil)
	if err != nil {
		return node.Fit{}, err
	}
	spread := sigma[0] / sigma[n-1]
	if err := refusal(spread); err != nil {
		return node.Fit{}, err
	}
	p.assess(engine, d, w, spread*spread)
	return p.finish(w, d.mean)
}
