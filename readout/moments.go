package readout

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/node"
)

// moments are the two sides of the normal equations, summed chunk by chunk.
type moments struct {
	dev     backend.Device
	centred bool

	weight float64
	mean   centre
	gram   backend.Buffer // Σ w·(x−x̄)(x−x̄)ᵀ
	cross  *mat.Dense     // Σ w·(x−x̄)(y−ȳ)ᵀ
}

// newMoments returns those of no rows. The caller frees the Gram matrix.
func (p *problem) newMoments(precision backend.Precision) (*moments, error) {
	if err := checkSquare(p.features, "features"); err != nil {
		return nil, err
	}
	gram, err := p.dev.Alloc(precision, p.features*p.features)
	return &moments{
		dev: p.dev, centred: p.Bias, mean: newCentre(p.features, p.targets), gram: gram, cross: mat.NewDense(p.features, p.targets, nil),
	}, err
}

// sumMoments reads the rows once. The caller frees the Gram matrix.
func (p *problem) sumMoments(ctx context.Context, precision backend.Precision) (*moments, error) {
	m, err := p.newMoments(precision)
	if err != nil {
		return nil, err
	}
	if err := p.eachOnDevice(ctx, m.add); err != nil {
		m.gram.Free()
		return nil, err
	}
	return m, nil
}

func (m *moments) add(c node.Chunk) (err error) {
	x, y := c.Features, c.Targets
	if m.centred {
		if x, y, err = m.centre(x, y); err != nil {
			return err
		}
	}
	m.weight += floats.Sum(x.Weights)
	cross, err := m.dev.Cross(x, y)
	if err != nil {
		return err
	}
	m.cross.Add(m.cross, cross)
	return m.dev.Gram(m.gram, x)
}

// download returns the Gram matrix, of which only the lower triangle has a meaning.
func (m *moments) download() (*mat.Dense, error) {
	g := mat.NewDense(len(m.mean.x), len(m.mean.x), nil)
	return g, m.dev.Download(values(g), m.gram)
}

// centre moves the means on by a chunk, and shifts the chunk so that its raw
// products are what the centred sums gain.
//
// With weights n before and k in the chunk, and δ the difference of their
// means, the gain is the chunk's own centred sum plus nk/(n+k)·δδᵀ. That is
// its sum about the point √(n/(n+k))·δ short of its own mean.
func (m *moments) centre(x backend.Design, y *mat.Dense) (backend.Design, *mat.Dense, error) {
	if m.weight == 0 {
		if err := m.startAt(x, y); err != nil {
			return x, nil, err
		}
	}
	k := floats.Sum(x.Weights)
	x.Shift = m.mean.x
	sums, err := m.dev.Cross(x, mat.NewDense(x.Rows, 1, slices.Repeat([]float64{1}, x.Rows)))
	if err != nil {
		return x, nil, err
	}
	sumY := make([]float64, len(m.mean.y))
	for r, w := range x.Weights {
		for j, v := range y.RawRowView(r) {
			if w > 0 {
				sumY[j] += w * (v - m.mean.y[j])
			}
		}
	}
	total := m.weight + k
	advance := func(mean, sums []float64) (shift []float64) {
		shift = floats.AddScaledTo(make([]float64, len(mean)), mean, (1-math.Sqrt(m.weight/total))/k, sums)
		floats.AddScaled(mean, 1/total, sums)
		return shift
	}
	x.Shift = advance(m.mean.x, mat.Col(nil, 0, sums))
	return x, shifted(y, advance(m.mean.y, sumY)), nil
}

// startAt puts the means at the first row that has weight. Sums about that row
// are exactly zero for a constant column.
func (m *moments) startAt(x backend.Design, y *mat.Dense) error {
	first := slices.IndexFunc(x.Weights, func(w float64) bool { return w > 0 })
	x.Rows, x.Weights = first+1, append(make([]float64, first), 1)
	row, err := m.dev.Cross(x, mat.NewDense(x.Rows, 1, x.Weights))
	if err != nil {
		return err
	}
	mat.Col(m.mean.x, 0, row)
	copy(m.mean.y, y.RawRowView(first))
	return nil
}
