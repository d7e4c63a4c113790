package readout

import (
	"context"
	"errors"
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/internal/reals"
	"github.com/echodag/echodag/internal/strictjson"
	"github.com/echodag/echodag/node"
)

// Ridge returns a readout of the given width that minimises the ridge objective
// through the normal equations (XᵀX + αI)·W = XᵀY, in one pass over the rows and
// with no check of its accuracy. By default α = 1e-6 and the solver is Cholesky.
// With α = 0 the features must have full rank.
func Ridge(width int, opts ...RidgeOption) node.Kind {
	return configured(ridge{Linear: newLinear(width), Alpha: 1e-6}, opts, RidgeOption.setRidge)
}

// A Factorization is a solver of the normal equations, as an option.
type Factorization uint8

// The factorizations.
const (
	Cholesky Factorization = iota // on the model's device
	LU                            // with partial pivoting, on the CPU and in float64
)

var factorizations = strictjson.Enum[Factorization]{What: "solver", Names: []string{"cholesky", "lu"}}

func (f Factorization) setRidge(r *ridge) { r.Solver = f }

func (f Factorization) String() string { return factorizations.String(f) }

// MarshalText returns the word for f in a graph file.
func (f Factorization) MarshalText() ([]byte, error) { return factorizations.Marshal(f) }

// UnmarshalText is the inverse of MarshalText.
func (f *Factorization) UnmarshalText(text []byte) error { return factorizations.Unmarshal(f, text) }

type ridge struct {
	Linear
	Alpha     Alpha             `json:"alpha"`
	Solver    Factorization     `json:"solver"`
	Precision backend.Precision `json:"solve_precision,omitzero"`
	Gram      backend.Precision `json:"gram_precision,omitzero"`
}

func (ridge) Name() string { return "ridge" }

func (r ridge) Describe() []node.Setting {
	return []node.Setting{setting("α", r.Alpha), {Name: "solver", Value: r.Solver.String()}}
}

func (r ridge) Step(b *node.Builder, in []node.Value) ([]node.Value, error) {
	if r.Solver == LU && r.Precision == backend.Float32 {
		return nil, errors.New(`solver "lu" works in float64 only; change solver or solve_precision`)
	}
	return r.checkedStep(b, in, r.Alpha.check(), factorizations.Check(r.Solver),
		checkPrecision("solve_precision", r.Precision), checkPrecision("gram_precision", r.Gram))
}

func (r ridge) Fit(ctx context.Context, dev backend.Device, src node.Source) (node.Fit, error) {
	p, m, err := r.read(ctx, dev, src)
	if err != nil {
		return node.Fit{}, err
	}
	defer m.gram.Free()
	if r.Solver == Cholesky && m.gram.Precision() == p.report.SolvePrecision {
		return p.cholesky(m.gram, m.cross, m.mean)
	}
	gram, err := m.download()
	if err != nil {
		return node.Fit{}, err
	}
	return r.solve(p, gram, m)
}

// read sums the normal equations. The caller frees the Gram matrix.
func (r ridge) read(ctx context.Context, dev backend.Device, src node.Source) (*problem, *moments, error) {
	p := newProblem(r.Linear, dev, src, r.Solver.String(), r.Alpha)
	precision, err := p.workIn(r.Gram)
	if err == nil {
		_, err = p.workIn(r.Precision)
	}
	if err != nil {
		return nil, nil, err
	}
	m, err := p.sumMoments(ctx, precision)
	if err == nil && !reals.Finite(norm(m.cross)) {
		m.gram.Free()
		return nil, nil, errNotFinite
	}
	return p, m, err
}

// solve leaves m, and its Gram matrix on the host, as they are.
func (r ridge) solve(p *problem, gram *mat.Dense, m *moments) (node.Fit, error) {
	if r.Solver == LU {
		return p.lu(mat.DenseCopyOf(gram), mat.DenseCopyOf(m.cross), m.mean)
	}
	return p.choleskyOf(gram, mat.DenseCopyOf(m.cross), m.mean)
}

// resolution is the smallest relative pivot that is not rounding error. With
// α > 0 the system is definite, so only a failed factorisation is refused.
func (p *problem) resolution() float64 {
	switch {
	case p.alpha > 0:
		return 0
	case p.underdetermined(): // whatever rounding makes of the pivots
		return math.Inf(1)
	}
	return float64(16+p.features) * p.epsilon()
}

func (p *problem) singular() error { return &SingularError{p.report.Solver, p.alpha} }

// cholesky solves the normal equations, and overwrites both sides.
func (p *problem) cholesky(gram backend.Buffer, cross *mat.Dense, mean centre) (node.Fit, error) {
	pivot, err := p.dev.Cholesky(gram, p.features, p.alpha)
	if errors.Is(err, backend.ErrNotPositiveDefinite) || err == nil && pivot <= p.resolution() {
		err = p.singular()
	}
	if err == nil {
		err = p.dev.Solve(gram, cross)
	}
	if err != nil {
		return node.Fit{}, err
	}
	return p.finish(cross, mean)
}

// choleskyOf is cholesky for a Gram matrix on the host, which it leaves alone.
func (p *problem) choleskyOf(gram, cross *mat.Dense, mean centre) (node.Fit, error) {
	factor, err := upload(p.dev, p.report.SolvePrecision, values(gram))
	if err != nil {
		return node.Fit{}, err
	}
	defer factor.Free()
	return p.cholesky(factor, cross, mean)
}

// lu is cholesky by another factorisation. It scales the system to a unit
// diagonal, so that the units of the features do not count as ill-conditioning.
func (p *problem) lu(gram, cross *mat.Dense, mean centre) (node.Fit, error) {
	if err := p.bridge("an LU factorisation"); err != nil {
		return node.Fit{}, err
	}
	scale := make([]float64, p.features)
	for i := range scale {
		row := gram.RawRowView(i)[:i+1]
		row[i] += p.alpha
		scale[i] = 1 / math.Sqrt(row[i])
		for j := range row {
			row[j] *= scale[i] * scale[j]
		}
	}
	mirror(gram)
	var lu mat.LU
	if lu.Factorize(gram); !(1/lu.Cond() > p.resolution()) {
		return node.Fit{}, p.singular()
	}
	rescale := func(i, _ int, v float64) float64 { return scale[i] * v }
	cross.Apply(rescale, cross)
	if err := lu.SolveTo(cross, false, cross); err != nil {
		return node.Fit{}, p.singular()
	}
	cross.Apply(rescale, cross)
	return p.finish(cross, mean)
}
