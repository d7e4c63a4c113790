package readout

import (
	"context"

	"gonum.org/v1/gonum/mat"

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

func (r ridge) sweep(ctx context.Context, dev backend.Device, src node.Source) (_ Solver, err error) {
	p := newProblem(r.Linear, dev, src, r.Solver.String(), r.Alpha)
	for _, precision := range []*backend.Precision{&r.Gram, &r.Precision} {
		if *precision, err = p.workIn(*precision); err != nil {
			return nil, err
		}
	}
	m, err := p.sumMoments(ctx, r.Gram)
	if err != nil {
		return nil, err
	}
	defer m.gram.Free()
	if !finite(norm(m.cross)) {
		return nil, errNotFinite
	}
	gram, err := m.download()
	return func(alpha Alpha) (node.Fit, error) {
		if err := alpha.check(); err != nil {
			return node.Fit{}, err
		}
		if p.alpha = float64(alpha); r.Solver == LU {
			return p.lu(mat.DenseCopyOf(gram), mat.DenseCopyOf(m.cross), m.mean)
		}
		return p.choleskyOf(gram, mat.DenseCopyOf(m.cross), m.mean)
	}, err
}

func (a auto) sweep(ctx context.Context, dev backend.Device, src node.Source) (Solver, error) {
	rows, features, _ := src.Dims()
	epsilon := (&problem{report: node.Report{SolvePrecision: a.Precision}}).epsilon()
	a.Rcond = new(Rcond(a.rcond(epsilon * float64(max(rows, features)))))
	return svd{Linear: a.Linear, decomposition: a.decomposition}.sweep(ctx, dev, src)
}

func (s svd) sweep(ctx context.Context, dev backend.Device, src node.Source) (Solver, error) {
	p := newProblem(s.Linear, dev, src, s.Name(), s.Alpha)
	engine, rcond, err := s.start(p)
	if err != nil {
		return nil, err
	}
	d, err := p.reduce(ctx, engine)
	if err != nil {
		return nil, err
	}
	spectrum, err := decompose(ctx, engine, d.x, d.y, rcond)
	return func(alpha Alpha) (node.Fit, error) {
		if err := alpha.check(); err != nil {
			return node.Fit{}, err
		}
		own := *p
		own.alpha, own.report = float64(alpha), p.report.Clone()
		return own.filtered(d, spectrum)
	}, err
}
