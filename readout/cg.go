package readout

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/internal/reals"
	"github.com/echodag/echodag/node"
)

// CG returns a readout of the given width that solves (XᵀX + αI)·W = XᵀY by
// conjugate gradients, without forming XᵀX. The preconditioner is the triangle
// of a QR factorisation of [S·X; √α·I], where S is a seeded sparse sketch of
// about 2F rows; with fewer rows than features it comes from the SVD of X, which
// is smaller. Each iteration reads the rows once. A target stops once its residual
// is Tolerance times its column of XᵀY. By default α = 1e-6, Tolerance = 1e-12,
// and 500 iterations must suffice. With α = 0 the features must have full rank.
func CG(width int, opts ...CGOption) node.Kind {
	return configured(cg{Linear: newLinear(width), Alpha: 1e-6, iteration: iteration{Tolerance: 1e-12}}, opts, CGOption.setCG)
}

type cg struct {
	Linear
	Alpha Alpha `json:"alpha"`
	iteration
	Precision backend.Precision `json:"solve_precision,omitzero"`
}

func (cg) Name() string { return "cg" }

func (k cg) Describe() []node.Setting { return []node.Setting{setting("α", k.Alpha)} }

func (k cg) Step(b *node.Builder, in []node.Value) ([]node.Value, error) {
	return k.checkedStep(b, in, k.Alpha.check(), k.check(), aboveZero("tolerance", k.Tolerance), checkPrecision("solve_precision", k.Precision))
}

func (k cg) Fit(ctx context.Context, dev backend.Device, src node.Source) (node.Fit, error) {
	p := newProblem(k.Linear, dev, src, k.Name(), k.Alpha)
	defer p.free()
	if _, err := p.workIn(k.Precision); err != nil {
		return node.Fit{}, err
	}
	p.hold()
	pre, err := p.precondition(ctx)
	if err != nil {
		return node.Fit{}, err
	}
	s := descent{problem: p, preconditioner: pre}
	p.dev = p.input // the products need no bridge
	t, err := p.try(ctx, s.mean, mat.NewDense(p.features, p.targets, nil), true)
	if err != nil {
		return node.Fit{}, err
	}
	if s.normX > 0 && t.normY > 0 && s.normX*t.normY < smallestNormal(backend.Float64) {
		return node.Fit{}, errUnderflow
	}
	s.scale = columnNorms(t.gradient)

	// The residual that the iteration updates drifts from the true one, so it
	// starts again from that for as long as it gains.
	tolerance, limit := float64(k.Tolerance), k.limit(500)
	for before := math.Inf(1); ; {
		if !reals.Finite(norm(t.gradient)) {
			return node.Fit{}, errNotFinite
		}
		remaining := floats.Max(s.relative(t.gradient))
		if remaining <= tolerance {
			break
		}
		if p.report.Iterations == limit {
			if err := k.capped(p, remaining); err != nil {
				return node.Fit{}, err
			}
			break
		}
		if remaining > before/2 && p.optimality(t, s.normX) <= 0x1p-46 { // all that is left is rounding error
			break
		}
		before = remaining
		if err := s.descend(ctx, t.w, t.gradient, tolerance, limit); err != nil {
			return node.Fit{}, err
		}
		if t, err = p.try(ctx, s.mean, t.w, true); err != nil {
			return node.Fit{}, err
		}
	}
	p.record(t, s.normX)
	return p.finish(t.w, s.mean)
}

// A descent is conjugate gradients for all targets side by side.
type descent struct {
	*problem
	preconditioner
	scale []float64 // the norms of the columns of XᵀY
}

// relative returns the norm of each column of a residual, over that of XᵀY.
func (s *descent) relative(residual *mat.Dense) []float64 {
	sizes := columnNorms(residual)
	for j := range sizes {
		sizes[j] = ratio(sizes[j], s.scale[j])
	}
	return sizes
}

// descend improves w, whose residual it is given and overwrites. It works with
// the lengths of R⁻ᵀ·r and with unit directions, whose squares are always in range.
func (s *descent) descend(ctx context.Context, w, residual *mat.Dense, tolerance float64, limit int) error {
	direction := mat.NewDense(s.features, s.targets, nil)
	var before []float64
	for ; s.report.Iterations < limit; s.report.Iterations++ {
		remaining := s.relative(residual)
		if !(floats.Max(remaining) > tolerance) {
			break
		}
		z := mat.DenseCopyOf(residual)
		s.divide(z, true)
		now := columnNorms(z)
		s.divide(z, false)
		direction.Apply(func(i, j int, v float64) float64 {
			switch {
			case remaining[j] <= tolerance: // frozen
				return 0
			case before == nil:
				return z.At(i, j) / now[j]
			}
			return z.At(i, j)/now[j] + now[j]/before[j]*v
		}, direction)
		image, err := s.try(ctx, s.mean, direction, false)
		if err != nil {
			return err
		}
		for j := range now {
			if remaining[j] > tolerance {
				along, bent := direction.ColView(j), image.gradient.ColView(j)
				step := now[j] / -mat.Dot(along, bent)
				addScaled(w, j, step, along)
				addScaled(residual, j, step, bent)
			}
		}
		before = now
	}
	return nil
}

// addScaled adds a·v to column j of m.
func addScaled(m *mat.Dense, j int, a float64, v mat.Vector) {
	column := m.ColView(j).(*mat.VecDense)
	column.AddScaledVec(column, a, v)
}
