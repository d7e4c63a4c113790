package readout

import (
	"context"
	"errors"
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/internal/reals"
	"github.com/echodag/echodag/node"
)

// A factored system is G = A + αI on the device, where A is XᵀX or XXᵀ.
type factored struct {
	method Method
	factor backend.Buffer
	normX  float64

	condition, roundoff float64
	refinable           bool // G⁻¹ is more than rounding error
}

// factor overwrites the matrix A of the given order, whose entries are sums of
// so many terms, with the Cholesky factor of G.
func (p *problem) factor(method Method, a backend.Buffer, order, terms int) (*factored, error) {
	g := mat.NewDense(order, order, nil)
	if err := p.dev.Download(values(g), a); err != nil {
		return nil, err
	}
	var normX, normG float64
	for i := range order {
		row := g.RawRowView(i)
		normX = math.Hypot(normX, math.Sqrt(row[i]))
		row[i] += p.alpha
		normG = math.Hypot(normG, math.Hypot(row[i], math.Sqrt2*length(row[:i])))
	}
	if !reals.Finite(normG) {
		return nil, refuse(method, "the Gram matrix is not finite")
	}
	if _, err := p.dev.Cholesky(a, order, p.alpha); errors.Is(err, backend.ErrNotPositiveDefinite) {
		return nil, refuse(method, "the Cholesky factorisation fails")
	} else if err != nil {
		return nil, err
	}
	bound, err := p.inverseBound(g, normG, a)
	if err != nil {
		return nil, err
	}
	eps := p.epsilon()
	gamma := float64(terms) * eps / max(0, 1-float64(terms)*eps)
	return &factored{
		method: method, factor: a, normX: normX, condition: normG * bound, refinable: reals.Finite(bound),
		roundoff: (gamma*normX*normX + eps*p.alpha + eps*float64(order)*normG) * bound,
	}, nil
}

// inverseBound returns a bound on ‖G⁻¹‖, given the lower triangle of G. It is
// infinite if the factorisation may have succeeded by rounding alone.
func (p *problem) inverseBound(g *mat.Dense, normG float64, factor backend.Buffer) (float64, error) {
	order, eps := g.RawMatrix().Rows, p.epsilon()
	root, err := p.dev.Invert(factor, order)
	if err != nil {
		return 0, err
	}
	bound := math.Inf(1)
	if p.alpha > 0 && p.alpha >= eps*normG {
		// Two bounds that need no product: trace(G⁻¹), corrected for the
		// backward error of the factor, and the one that G ⪰ αI gives.
		trace := norm(root) * norm(root)
		bound = min(trace/max(0, 1-eps*float64(order)*normG*trace), math.Sqrt(float64(order))/p.alpha)
		if bound <= 4*trace { // or it is too loose to report
			return bound, nil
		}
	}
	inverse, err := p.multiply(root, transposed(root))
	if err != nil {
		return 0, err
	}
	mirror(g)
	miss, err := p.multiply(g, inverse)
	if err != nil {
		return 0, err
	}
	for i := range order {
		miss.RawRowView(i)[i]--
	}
	if divisor := 1 - norm(miss); divisor > 0 {
		bound = min(bound, norm(inverse)/divisor)
	}
	return bound, nil
}

// design puts a matrix that is no view on the device. The caller frees it.
func (p *problem) design(m *mat.Dense) (d backend.Design, err error) {
	d.Rows, d.Cols = m.Dims()
	d.X, err = upload(p.dev, backend.Float64, values(m))
	return d, err
}

// multiply returns a·b, computed on the device.
func (p *problem) multiply(a, b *mat.Dense) (*mat.Dense, error) {
	d, err := p.design(a)
	if err != nil {
		return nil, err
	}
	defer d.X.Free()
	return p.dev.Multiply(d, b)
}

// primal solves (XᵀX + αI)·W = XᵀY.
func (p *problem) primal(ctx context.Context, forced bool) (node.Fit, error) {
	p.hold()
	m, err := p.sumMoments(ctx, p.report.SolvePrecision)
	if err != nil {
		return node.Fit{}, err
	}
	defer m.gram.Free()
	f, err := p.factor(ForcePrimal, m.gram, p.features, p.rows)
	if err != nil {
		return node.Fit{}, err
	}
	if f.normX*f.normX < smallestNormal(p.report.SolvePrecision) { // so the trace has lost it
		f.normX = 0
		row := make([]float64, p.features)
		if err := p.eachRow(ctx, func(x, _ []float64, w float64) error {
			kernels.Mix(row, 1, x, -1, m.mean.x)
			f.normX = math.Hypot(f.normX, math.Sqrt(w)*length(row))
			return nil
		}); err != nil {
			return node.Fit{}, err
		}
	}
	if err := p.dev.Solve(f.factor, m.cross); err != nil {
		return node.Fit{}, err
	}
	w, err := p.refine(f, m.cross, forced, func(w *mat.Dense) (trial, error) {
		t, err := p.try(ctx, m.mean, w, true)
		if err != nil {
			return t, err
		}
		t.correction = mat.DenseCopyOf(t.gradient)
		return t, p.dev.Solve(f.factor, t.correction)
	})
	if err != nil {
		return node.Fit{}, err
	}
	return p.finish(w, m.mean)
}

// dual solves (XXᵀ + αI)·Z = Y, for W = XᵀZ. It holds all the rows.
func (p *problem) dual(ctx context.Context, d *reduced, forced bool) (node.Fit, error) {
	order := d.x.RawMatrix().Rows
	xt, err := p.design(transposed(d.x))
	if err != nil {
		return node.Fit{}, err
	}
	defer xt.X.Free()
	gram, err := p.dev.Alloc(p.report.SolvePrecision, order*order)
	if err != nil {
		return node.Fit{}, err
	}
	defer gram.Free()
	if err := p.dev.Gram(gram, xt); err != nil {
		return node.Fit{}, err
	}
	f, err := p.factor(ForceDual, gram, order, p.features)
	if err != nil {
		return node.Fit{}, err
	}
	f.normX = norm(d.x)

	// advance moves Z on by G⁻¹(miss − αZ), and returns what W gains.
	z := mat.NewDense(order, p.targets, nil)
	advance := func(miss *mat.Dense) (*mat.Dense, error) {
		kernels.Mix(values(miss), 1, values(miss), -p.alpha, values(z))
		if err := p.dev.Solve(f.factor, miss); err != nil {
			return nil, err
		}
		z.Add(z, miss)
		return p.dev.Multiply(xt, miss)
	}
	w, err := advance(mat.DenseCopyOf(d.y))
	if err != nil {
		return node.Fit{}, err
	}
	w, err = p.refine(f, w, forced, func(w *mat.Dense) (trial, error) {
		miss, err := p.dev.Cross(xt, w)
		if err != nil {
			return trial{}, err
		}
		miss.Sub(d.y, miss)
		t := trial{w: w, miss: norm(miss), normY: norm(d.y)}
		if t.gradient, err = p.dev.Multiply(xt, miss); err != nil {
			return t, err
		}
		kernels.Mix(values(t.gradient), 1, values(t.gradient), -p.alpha, values(w))
		if t.correction, err = advance(miss); err != nil {
			return t, err
		}
		return t, ctx.Err()
	})
	if err != nil {
		return node.Fit{}, err
	}
	return p.finish(w, d.mean)
}
