package readout

import (
	"context"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/node"
	"github.com/echodag/echodag/readout/internal/host"
)

// CG returns a readout of the given width that solves (XᵀX + αI)·W = XᵀY by
// conjugate gradients, without forming XᵀX. The preconditioner is the triangle
// of a QR factorisation of [S·X; √α·I], where S is a seeded sparse sketch of
// about 2F rows. Each iteration reads the rows once. A target stops once its
// residual is Tolerance times its column of XᵀY. By default α = 1e-6, Tolerance
// = 1e-12, and 500 iterations must suffice. With α = 0 the features must have
// full rank.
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
	s, err := p.precondition(ctx)
	if err != nil {
		return node.Fit{}, err
	}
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
		if !finite(norm(t.gradient)) {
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
	engine host.Engine
	r      *mat.Dense // RᵀR is near XᵀX + αI
	mean   centre
	normX  float64
	scale  []float64 // the norms of the columns of XᵀY
}

// precondition reads the rows once. Each is added, with a random sign, to one
// row in each of a few bands of the sketch. With one band, two rows that are
// each alone in showing a feature would too often collide.
func (p *problem) precondition(ctx context.Context) (*descent, error) {
	const bands = 4
	n, band := p.features, p.features/2+8
	engine, err := p.engine("the QR factorisation of the preconditioner")
	if err != nil {
		return nil, err
	}
	if err := checkSquare(n, "features"); err != nil {
		return nil, err
	}
	s := &descent{problem: p, engine: engine, r: scaledIdentity(n, math.Sqrt(p.alpha))}
	sketch, filled := mat.NewDense(min(p.rows, bands*band), n, nil), 0
	centring, row := newCentring(p.Bias, n+p.targets), make([]float64, n+p.targets)
	rng := rand.NewPCG(1, 2)
	if err := p.eachRow(ctx, func(x, y []float64, w float64) error {
		copy(row[copy(row, x):], y)
		if !centring.apply(row, w) {
			return nil
		}
		s.normX = math.Hypot(s.normX, length(row[:n]))
		if p.rows <= bands*band {
			copy(sketch.RawRowView(filled), row)
			filled++
			return nil
		}
		for b := range bands {
			draw := rng.Uint64()
			sum := sketch.RawRowView(b*band + int(draw>>1%uint64(band)))
			kernels.Mix(sum, 1, sum, float64(draw&1)-0.5, row[:n]) // ±1/√bands
		}
		return nil
	}); err != nil {
		return nil, err
	}
	if s.mean = centring.centre(n); !finite(s.normX * s.normX) {
		return nil, errNotFinite
	}
	sizes := columnNorms(sketch)
	if err := engine.Fold(ctx, s.r, sketch); err != nil {
		return nil, err
	}
	least := 1.0 // the share of a column that those before it leave unexplained
	for j, size := range sizes {
		least = min(least, math.Pow(s.r.At(j, j)/math.Hypot(size, math.Sqrt(p.alpha)), 2))
	}
	if !(least > p.resolution()) {
		return nil, p.singular()
	}
	p.warnOfCondition(1 / least)
	return s, nil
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
		s.engine.SolveUpper(s.r, z, true)
		now := columnNorms(z)
		s.engine.SolveUpper(s.r, z, false)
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

func columnNorms(m *mat.Dense) []float64 {
	columns := transposed(m)
	sizes := make([]float64, columns.RawMatrix().Rows)
	for j := range sizes {
		sizes[j] = length(columns.RawRowView(j))
	}
	return sizes
}
