package readout

import (
	"context"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/node"
)

// A Sweep is the Fit of a readout for every α at once. It reads the rows once,
// and does all the work that α does not enter.
type Sweep func(ctx context.Context, dev backend.Device, src node.Source) (Solver, error)

// A Solver finishes a [Sweep] for one α. It serves one goroutine at a time.
type Solver func(alpha Alpha) (node.Fit, error)

// SweepOf returns the sweep of a readout, or nil if it has none. [Ridge] keeps
// its Gram matrix. [SVD] without a [Search], and [Auto] unless it is forced to a
// solver that may refuse, keep one SVD.
func SweepOf(kind node.Kind) Sweep {
	switch k := kind.(type) {
	case ridge:
		return k.sweep
	case svd:
		if k.Search == nil {
			return k.sweep
		}
	case auto:
		if k.Solver == Automatic || k.Solver == ForceSVD {
			return k.sweep
		}
	}
	return nil
}

func (r ridge) sweep(ctx context.Context, dev backend.Device, src node.Source) (Solver, error) {
	p, m, err := r.read(ctx, dev, src)
	if err != nil {
		return nil, err
	}
	defer m.gram.Free()
	gram, err := m.download()
	if err != nil {
		return nil, err
	}
	return func(alpha Alpha) (node.Fit, error) {
		if err := alpha.check(); err != nil {
			return node.Fit{}, err
		}
		p.alpha = float64(alpha)
		return r.solve(p, gram, m)
	}, nil
}

func (a auto) sweep(ctx context.Context, dev backend.Device, src node.Source) (Solver, error) {
	p := newProblem(a.Linear, dev, src, a.Solver.String(), a.Alpha)
	if _, err := p.workIn(a.Precision); err != nil {
		return nil, err
	}
	p.report.Solver, a.Rcond = ForceSVD.String(), new(Rcond(a.rcondFor(p)))
	return a.sweepPath(ctx, p)
}

func (s svd) sweep(ctx context.Context, dev backend.Device, src node.Source) (Solver, error) {
	return s.sweepPath(ctx, newProblem(s.Linear, dev, src, s.Name(), s.Alpha))
}

func (d decomposition) sweepPath(ctx context.Context, p *problem) (Solver, error) {
	path, err := d.path(ctx, p)
	if err != nil {
		return nil, err
	}
	return path.fit, nil
}
