package lasso

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

const epsilon = 0x1p-52

// finish returns the minimum, found from the weights near, or nil.
func (p Problem) finish(ctx context.Context, near *mat.Dense, sizes []float64) (*mat.Dense, error) {
	k, n := near.Dims()
	exact := mat.DenseCopyOf(near)
	s := activeSet{Problem: p, size: sizes, slope: make([]float64, n), noise: make([]float64, n)}
	for i := range k {
		if !s.minimise(ctx, exact.RawRowView(i), p.Cross.RawRowView(i)) {
			return nil, ctx.Err()
		}
	}
	return exact, nil
}

// An activeSet is the weights that are not zero, each with its sign. While the
// signs hold the objective is quadratic, so Newton's step finds its minimum. A
// weight leaves the set where it would change sign, and joins it where the
// slope exceeds λ.
type activeSet struct {
	Problem
	members []int
	signs   []float64
	root    [][]float64 // the lower Cholesky factor of G among the members, by rows

	size         []float64 // √G[j][j]
	slope, noise []float64 // c − Gw, and the rounding error to allow it
}

// minimise overwrites w, and reports whether it ends as a minimum.
func (s *activeSet) minimise(ctx context.Context, w, c []float64) bool {
	s.members, s.signs = s.members[:0], s.signs[:0]
	// A lasso needs no more weights than there are rows, and it is far cheaper
	// to add those than to factor many more and drop them.
	if s.Penalty > 0 && floats.Count(func(v float64) bool { return v != 0 }, w) > s.Rows {
		clear(w)
	}
	for j, v := range w {
		if v != 0 && ctx.Err() == nil {
			s.join(j, v)
		}
	}
	for range 100 + 50*len(w) {
		if ctx.Err() != nil {
			return false
		}
		s.measure(w, c)
		step, settled := make([]float64, len(s.members)), true
		for i, j := range s.members {
			step[i] = s.slope[j] - s.Penalty*s.signs[i]
			settled = settled && math.Abs(step[i]) <= s.noise[j]
		}
		if !settled {
			s.advance(w, step)
			continue
		}
		worst, excess := -1, 0.0
		for j, slope := range s.slope {
			if e := math.Abs(slope) - s.Penalty; w[j] == 0 && e > 2*s.noise[j] && e > excess {
				worst, excess = j, e
			}
		}
		if worst < 0 {
			return true
		}
		s.join(worst, s.slope[worst])
	}
	return false
}

func (s *activeSet) measure(w, c []float64) {
	s.Gram.mulSparse(s.slope, w)
	floats.SubTo(s.slope, c, s.slope)
	total := 0.0
	for _, j := range s.members {
		total += math.Abs(w[j]) * s.size[j]
	}
	for j := range s.noise {
		s.noise[j] = 8 * epsilon * (math.Abs(c[j]) + s.size[j]*total + s.Penalty)
	}
}

// advance moves w by Newton's step for the given slopes, but no further than
// the first change of sign.
func (s *activeSet) advance(w, step []float64) {
	s.substitute(step)
	for i := len(step) - 1; i >= 0; i-- {
		row := s.root[i]
		step[i] /= row[i]
		kernels.Mix(step[:i], 1, step[:i], -step[i], row[:i])
	}
	reach := 1.0
	crossing := func(i int) float64 {
		if s.Penalty == 0 || step[i]*s.signs[i] >= 0 {
			return math.Inf(1)
		}
		return math.Abs(w[s.members[i]] / step[i])
	}
	for i := range step {
		reach = min(reach, crossing(i))
	}
	for i := len(step) - 1; i >= 0; i-- {
		if j := s.members[i]; crossing(i) > reach {
			w[j] += reach * step[i]
		} else {
			w[j] = 0
			s.leave(i)
		}
	}
}

// substitute overwrites b with L⁻¹·b.
func (s *activeSet) substitute(b []float64) {
	for i := range b {
		row := s.root[i]
		b[i] = (b[i] - kernels.Dot(row[:i], b[:i])) / row[i]
	}
}

// join adds weight j with the sign of v. The factor is that of a G whose diagonal
// is a few roundings larger, so dependent features give long steps, not NaN.
func (s *activeSet) join(j int, v float64) {
	n := len(s.members)
	if n == len(s.root) {
		s.root = append(s.root, make([]float64, n+2)) // leave needs one value past the diagonal
	}
	row, diagonal := s.root[n], s.Gram.at(j, j)
	for i, member := range s.members {
		row[i] = s.Gram.at(j, member)
	}
	s.substitute(row[:n])
	margin := 32 * epsilon * diagonal
	row[n] = math.Sqrt(max(diagonal+margin-kernels.Dot(row[:n], row[:n]), margin))
	s.members, s.signs = append(s.members, j), append(s.signs, math.Copysign(1, v))
}

// leave removes the i-th member, and rotates the columns of L back to a triangle.
func (s *activeSet) leave(i int) {
	s.members, s.signs = slices.Delete(s.members, i, i+1), slices.Delete(s.signs, i, i+1)
	type rotation struct{ cos, sin float64 }
	rotations := make([]rotation, 0, len(s.members)-i)
	for r := i; r < len(s.members); r++ {
		row := s.root[r]
		copy(row, s.root[r+1])
		for q, g := range rotations {
			a, b := row[i+q], row[i+q+1]
			row[i+q], row[i+q+1] = g.cos*a+g.sin*b, g.cos*b-g.sin*a
		}
		radius := math.Hypot(row[r], row[r+1])
		rotations = append(rotations, rotation{row[r] / radius, row[r+1] / radius})
		row[r] = radius
	}
}
