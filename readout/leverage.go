package readout

import "math"

// Leverages returns, for each projected row z,
//
//	h = Σ z²/(σ²+α), and 1/Σw more with a bias.
//
// If the row is one of the path's own, with weight w and error e, then a fit to
// all the other rows misses it by exactly e/(1 − w·h).
func (p *Projection) Leverages(alpha float64) ([]float64, error) {
	if err := Alpha(alpha).check(); err != nil {
		return nil, err
	}
	s := p.path.spectrum
	roots := make([]float64, len(s.sigma))
	for k, sigma := range s.sigma {
		if alpha > 0 || sigma > s.cutoff {
			roots[k] = 1 / math.Hypot(sigma, math.Sqrt(alpha))
		}
	}
	leverages := make([]float64, p.z.RawMatrix().Rows)
	for i := range leverages {
		if p.path.problem.Bias {
			leverages[i] = 1 / p.path.reduced.weight
		}
		for k, z := range p.z.RawRowView(i) {
			z *= roots[k]
			leverages[i] += z * z
		}
	}
	return leverages, nil
}
