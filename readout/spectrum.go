package readout

import (
	"context"
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/node"
	"github.com/echodag/echodag/readout/internal/host"
)

const orthogonalFactorisations = "QR and the SVD"

// decomposition is the settings of a solver that may take an SVD.
type decomposition struct {
	Rcond     *Rcond            `json:"rcond,omitzero"`
	Precision backend.Precision `json:"solve_precision,omitzero"`
}

func (d decomposition) check() error {
	if err := atLeastZero("rcond", d.rcond(0)); err != nil {
		return err
	}
	return checkPrecision("solve_precision", d.Precision)
}

func (d decomposition) rcond(byDefault float64) float64 {
	if d.Rcond == nil {
		return byDefault
	}
	return float64(*d.Rcond)
}

// start returns the processor that decomposes p, and rcond, which by default is
// 1e-15 in float64 and as many roundings in float32.
func (d decomposition) start(p *problem) (engine host.Engine, rcond float64, err error) {
	if _, err = p.workIn(d.Precision); err == nil {
		engine, err = p.engine(orthogonalFactorisations)
	}
	return engine, d.rcond(1e-15 / 0x1p-52 * p.epsilon()), err
}

// A spectrum is X = U·diag(σ)·Vᵀ, with Y in the basis of U. It has the solution
// for every α.
type spectrum struct {
	engine host.Engine
	sigma  []float64
	vt     *mat.Dense
	c      *mat.Dense // UᵀY
	rest   float64    // the norm of what U leaves of Y
	cutoff float64    // with α = 0, a σ up to this is dropped
}

// decompose leaves x and y alone.
func decompose(ctx context.Context, engine host.Engine, x, y *mat.Dense, rcond float64) (*spectrum, error) {
	c := mat.DenseCopyOf(y)
	sigma, vt, err := engine.SVD(ctx, x, c)
	if err != nil {
		return nil, err
	}
	cols := c.RawMatrix().Cols
	return &spectrum{engine, sigma, vt, part(c, 0, len(sigma), 0, cols), length(values(c)[len(sigma)*cols:]), rcond * sigma[0]}, nil
}

// filter returns σ/(σ²+α), and the share α/(σ²+α) of Y that stays unexplained,
// without forming σ².
func (s *spectrum) filter(sigma, alpha float64) (gain, left float64) {
	switch {
	case alpha == 0 && sigma <= s.cutoff:
		return 0, 1
	case sigma >= math.Sqrt(alpha):
		r := alpha / sigma / sigma
		return 1 / sigma / (1 + r), r / (1 + r)
	}
	q := sigma / alpha
	return q / (1 + q*sigma), 1 / (1 + q*sigma)
}

// coordinates returns Vᵀ·W.
func (s *spectrum) coordinates(alpha float64) *mat.Dense {
	z := mat.NewDense(len(s.sigma), s.c.RawMatrix().Cols, nil)
	for i, sigma := range s.sigma {
		gain, _ := s.filter(sigma, alpha)
		kernels.Scale(z.RawRowView(i), gain, s.c.RawRowView(i))
	}
	return z
}

// weights returns W = V·diag(σ/(σ²+α))·UᵀY.
func (s *spectrum) weights(alpha float64) *mat.Dense {
	return s.engine.MulTransposed(s.vt, s.coordinates(alpha))
}

// condition returns (σmax² + α)/(σmin² + α).
func (s *spectrum) condition(alpha float64) float64 {
	least := s.sigma[len(s.sigma)-1]
	if len(s.sigma) < s.vt.RawMatrix().Cols {
		least = 0
	}
	if least == 0 && alpha == 0 {
		return math.Inf(1)
	}
	root := math.Hypot(s.sigma[0], math.Sqrt(alpha)) / math.Hypot(least, math.Sqrt(alpha))
	return root * root
}

func (p *problem) svd(ctx context.Context, engine host.Engine, d *reduced, rcond float64) (node.Fit, error) {
	s, err := decompose(ctx, engine, d.x, d.y, rcond)
	if err != nil {
		return node.Fit{}, err
	}
	return p.filtered(d, s)
}

// filtered returns the fit that the spectrum of d gives for p's α.
func (p *problem) filtered(d *reduced, s *spectrum) (node.Fit, error) {
	w := s.weights(p.alpha)
	p.assess(s.engine, d, w, s.condition(p.alpha))
	return p.finish(w, d.mean)
}
