package readout

import (
	"context"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/internal/reals"
	"github.com/echodag/echodag/readout/internal/host"
)

// A preconditioner is an R for which RᵀR is near XᵀX + αI, and what else its
// pass over the rows has found.
type preconditioner struct {
	divide func(z *mat.Dense, transposed bool) // overwrites z with R⁻¹·z, or R⁻ᵀ·z
	mean   centre
	normX  float64
}

func (p *problem) precondition(ctx context.Context) (preconditioner, error) {
	engine, err := p.engine("the factorisation of the preconditioner")
	switch {
	case err != nil:
		return preconditioner{}, err
	case p.underdetermined():
		return p.rowSpace(ctx, engine)
	}
	return p.sketched(ctx, engine)
}

// sketched returns the triangle of [S·X; √α·I]. S adds each row, with a random
// sign, to one row in each of a few bands. With one band, two rows that are
// each alone in showing a feature would too often collide.
func (p *problem) sketched(ctx context.Context, engine host.Engine) (s preconditioner, err error) {
	const bands = 4
	n, band := p.features, p.features/2+8
	if err := checkSquare(n, "features"); err != nil {
		return s, err
	}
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
		return s, err
	}
	if s.mean = centring.centre(n); !reals.Finite(s.normX * s.normX) {
		return s, errNotFinite
	}
	r := scaledIdentity(n, math.Sqrt(p.alpha))
	if err := engine.Fold(ctx, r, sketch); err != nil {
		return s, err
	}
	least := 1.0 // the share of a column that those before it leave unexplained
	for j, size := range columnNorms(sketch) {
		least = min(least, math.Pow(r.At(j, j)/math.Hypot(size, math.Sqrt(p.alpha)), 2))
	}
	if !(least > p.resolution()) {
		return s, p.singular()
	}
	p.warnOfCondition(1 / least)
	s.divide = func(z *mat.Dense, transposed bool) { engine.SolveUpper(r, z, transposed) }
	return s, nil
}

// rowSpace returns the symmetric R that is √(σ²+α) along each singular vector
// of X. Outside their span a residual has only rounding errors, which √α would
// magnify into weights, so there R takes its greatest value instead.
func (p *problem) rowSpace(ctx context.Context, engine host.Engine) (preconditioner, error) {
	if p.alpha == 0 {
		return preconditioner{}, p.singular()
	}
	d, err := p.gather(ctx)
	if err != nil {
		return preconditioner{}, err
	}
	normX := norm(d.x)
	if !reals.Finite(normX * normX) {
		return preconditioner{}, errNotFinite
	}
	s, err := decompose(ctx, engine, d.x, d.y, 0)
	if err != nil {
		return preconditioner{}, err
	}
	inverse := func(i int) float64 { return 1 / math.Hypot(s.sigma[i], math.Sqrt(p.alpha)) }
	p.warnOfCondition(math.Pow(inverse(len(s.sigma)-1)/inverse(0), 2))
	return preconditioner{mean: d.mean, normX: normX, divide: func(z *mat.Dense, _ bool) {
		inside := engine.Mul(s.vt, z)
		inside.Apply(func(i, _ int, v float64) float64 { return (inverse(i) - inverse(0)) * v }, inside)
		kernels.Mix(values(z), inverse(0), values(z), 1, values(engine.MulTransposed(s.vt, inside)))
	}}, nil
}
