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
	dev       backend.Device
	centred   bool
	precision backend.Precision // of the features

	weight       float64
	meanX, meanY []float64      // zeros unless centred
	gram         backend.Buffer // Σ w·(x−x̄)(x−x̄)ᵀ
	cross        *mat.Dense     // Σ w·(x−x̄)(y−ȳ)ᵀ
}

// sumMoments reads src once. The caller frees the Gram matrix.
func sumMoments(ctx context.Context, dev backend.Device, src node.Source, centred bool) (*moments, error) {
	_, features, targets := src.Dims()
	gram, err := dev.Alloc(backend.Float64, features*features)
	if err != nil {
		return nil, err
	}
	m := &moments{
		dev: dev, centred: centred, gram: gram, cross: mat.NewDense(features, targets, nil),
		meanX: make([]float64, features), meanY: make([]float64, targets),
	}
	for chunk, err := range src.Chunks(ctx) {
		if err == nil {
			err = m.add(chunk)
		}
		if err != nil {
			gram.Free()
			return nil, err
		}
	}
	return m, nil
}

func (m *moments) add(c node.Chunk) (err error) {
	x, y := c.Features, c.Targets
	m.precision = x.X.Precision()
	if m.centred {
		if x, y, err = m.centre(x, y); err != nil {
			return err
		}
	}
	cross, err := m.dev.Cross(x, y)
	if err != nil {
		return err
	}
	m.cross.Add(m.cross, cross)
	return m.dev.Gram(m.gram, x)
}

// centre moves the means on by a chunk, and shifts the chunk so that its raw
// products are what the centred sums gain.
//
// With weights n before and k in the chunk, and δ the difference of their
// means, the gain is the chunk's own centred sum plus nk/(n+k)·δδᵀ. That is
// its sum about the point √(n/(n+k))·δ short of its own mean.
func (m *moments) centre(x backend.Design, y *mat.Dense) (backend.Design, *mat.Dense, error) {
	k := floats.Sum(x.Weights)
	x.Shift = m.meanX
	sums, err := m.dev.Cross(x, mat.NewDense(x.Rows, 1, slices.Repeat([]float64{1}, x.Rows)))
	if err != nil {
		return x, nil, err
	}
	sumY := make([]float64, len(m.meanY))
	for r, w := range x.Weights {
		for j, v := range y.RawRowView(r) {
			if w > 0 {
				sumY[j] += w * (v - m.meanY[j])
			}
		}
	}
	before := m.weight
	m.weight += k
	advance := func(mean, sums []float64) (shift []float64) {
		shift = floats.AddScaledTo(make([]float64, len(mean)), mean, (1-math.Sqrt(before/m.weight))/k, sums)
		floats.AddScaled(mean, 1/m.weight, sums)
		return shift
	}
	x.Shift = advance(m.meanX, mat.Col(nil, 0, sums))
	shiftY := advance(m.meanY, sumY)
	y = mat.DenseCopyOf(y)
	for r := range x.Rows {
		floats.Sub(y.RawRowView(r), shiftY)
	}
	return x, y, nil
}
