package readout

import (
	"context"
	"errors"
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/internal/reals"
	"github.com/echodag/echodag/internal/safely"
	"github.com/echodag/echodag/node"
	"github.com/echodag/echodag/readout/internal/host"
)

// A Path has the ridge solutions for every α, from one factorisation. Any number
// of goroutines may use it at once.
type Path struct {
	problem  problem // without its rows
	reduced  *reduced
	spectrum *spectrum
	sizes    []float64  // of the rows of UᵀY
	v        *mat.Dense // with a column for each singular value
}

type pathSettings struct {
	Linear
	decomposition
	data dataSettings
}

// NewPath factors the features x, with the targets y, as the readout [SVD] does.
func NewPath(ctx context.Context, x, y mat.Matrix, opts ...PathOption) (*Path, error) {
	_, width := safely.Dims(y)
	s := configured(pathSettings{Linear: newLinear(width), data: defaultData()}, opts, PathOption.setPath)
	src, err := s.data.source(x, y)
	if err := errors.Join(err, s.check()); err != nil {
		return nil, err
	}
	return s.path(ctx, newProblem(s.Linear, src.dev, src, "svd", 0))
}

// path reads the rows of p once.
func (d decomposition) path(ctx context.Context, p *problem) (*Path, error) {
	engine, rcond, err := d.start(p)
	if err != nil {
		return nil, err
	}
	rows, err := p.reduce(ctx, engine)
	if err != nil {
		return nil, err
	}
	return newPath(ctx, p, engine, rows, rcond)
}

func newPath(ctx context.Context, p *problem, engine host.Engine, d *reduced, rcond float64) (*Path, error) {
	s, err := decompose(ctx, engine, d.x, d.y, rcond)
	if err != nil {
		return nil, err
	}
	path := &Path{*p, d, s, make([]float64, len(s.sigma)), transposed(s.vt)}
	path.problem.src, path.problem.staging = nil, nil
	for i := range path.sizes {
		path.sizes[i] = length(s.c.RawRowView(i))
	}
	return path, nil
}

// Alphas returns a grid that suits the features: two values a decade, from 100
// times the greatest σ² down to where σ would be rounding error.
func (p *Path) Alphas() (alphas []float64) {
	sigma := p.spectrum.sigma
	floor := 10 * p.problem.epsilon() * sigma[0]
	for k := 0.0; ; k++ {
		root := 10 * sigma[0] * math.Pow(10, -k/4)
		if !(root >= floor) || root*root == 0 {
			break
		}
		if reals.Finite(root * root) {
			alphas = append(alphas, root*root)
		}
	}
	if alphas == nil {
		return []float64{0}
	}
	return alphas
}

// Solution returns the weights for α, and their report.
func (p *Path) Solution(alpha float64) (*Solution, error) {
	fit, err := p.fit(Alpha(alpha))
	if err != nil {
		return nil, err
	}
	return solutionOf(fit, p.spectrum.engine), nil
}

func (p *Path) fit(alpha Alpha) (node.Fit, error) {
	if err := alpha.check(); err != nil {
		return node.Fit{}, err
	}
	own := p.problem
	own.alpha, own.report = float64(alpha), own.report.Clone()
	return own.filtered(p.reduced, p.spectrum)
}

// GCV returns the generalised cross-validation score of α, which estimates the
// mean squared error of one target on new, independent rows:
//
//	‖XW + b − Y‖² / (n·targets·(1 − df/n)²),  df = Σ σ²/(σ²+α), and 1 more with a bias
//
// It is infinite if df = n, and NaN if α is negative or not finite.
func (p *Path) GCV(alpha float64) float64 {
	if Alpha(alpha).check() != nil {
		return math.NaN()
	}
	root := p.rootGCV(alpha)
	return root * root
}

func (p *Path) rootGCV(alpha float64) float64 {
	s, n := p.spectrum, float64(p.problem.rows)
	spare, misses := n-float64(len(s.sigma)), append(make([]float64, len(s.sigma), len(s.sigma)+2), s.rest, p.reduced.rest)
	if p.problem.Bias {
		spare--
	}
	for i, sigma := range s.sigma {
		_, left := s.filter(sigma, alpha)
		spare, misses[i] = spare+left, left*p.sizes[i]
	}
	if spare <= 0 {
		return math.Inf(1)
	}
	return length(misses) / spare * math.Sqrt(n/float64(p.problem.targets))
}

// missOn returns the norm of the errors on other rows, as a function of α, less
// what no weights can explain.
func (p *Path) missOn(test *reduced) func(alpha float64) float64 {
	// One more row has the error at the mean of those rows.
	mean := p.reduced.mean
	offset := func(m *mat.Dense, from, to []float64) *mat.Dense {
		row := floats.SubTo(make([]float64, len(to)), to, from)
		floats.Scale(math.Sqrt(test.weight), row)
		var stacked mat.Dense
		stacked.Stack(m, mat.NewDense(1, len(row), row))
		return &stacked
	}
	z, y := p.spectrum.engine.Mul(offset(test.x, mean.x, test.mean.x), p.v), offset(test.y, mean.y, test.mean.y)
	return func(alpha float64) float64 {
		miss := p.spectrum.engine.Mul(z, p.spectrum.coordinates(alpha))
		miss.Sub(miss, y)
		return norm(miss)
	}
}

// A Projection is rows of features in the basis of a [Path], where a prediction
// for any α costs one product and no weights are formed.
type Projection struct {
	path *Path
	z    *mat.Dense
}

// Project prepares the rows of x, held out or new, for predictions.
func (p *Path) Project(x mat.Matrix) (*Projection, error) {
	if err := checkMatrix("features", x, p.problem.features, nil); err != nil {
		return nil, err
	}
	return &Projection{p, p.spectrum.engine.Mul(shifted(x, p.reduced.mean.x), p.v)}, nil
}

// Predict returns x·W + b for α.
func (p *Projection) Predict(alpha float64) (*mat.Dense, error) {
	if err := Alpha(alpha).check(); err != nil {
		return nil, err
	}
	s := p.path.spectrum
	if err := node.CheckSize(p.z.RawMatrix().Rows, p.path.problem.targets); err != nil {
		return nil, fmt.Errorf("the predictions: %w", err)
	}
	return withIntercept(s.engine.Mul(p.z, s.coordinates(alpha)), p.path.reduced.mean.y)
}

// Errors returns the mean squared error against the targets y, with a row for
// each α and a column for each target.
func (p *Projection) Errors(ctx context.Context, y mat.Matrix, alphas []float64) (*mat.Dense, error) {
	rows, targets := p.z.RawMatrix().Rows, p.path.problem.targets
	if err := errors.Join(checkMatrix("targets", y, targets, nil), checkRows(rows, y)); err != nil {
		return nil, err
	}
	if len(alphas) == 0 {
		return nil, errors.New("alphas is empty")
	}
	truth, means := mat.DenseCopyOf(y), mat.NewDense(len(alphas), targets, nil)
	for i, alpha := range alphas {
		miss, err := p.Predict(alpha)
		if err := errors.Join(err, ctx.Err()); err != nil {
			return nil, err
		}
		miss.Sub(miss, truth)
		kernels.Mul(values(miss), values(miss), values(miss))
		for r := range rows {
			floats.AddScaled(means.RawRowView(i), 1/float64(rows), miss.RawRowView(r))
		}
	}
	return means, nil
}
