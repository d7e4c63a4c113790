// Package lasso minimises ½wᵀGw − cᵀw + λ‖w‖₁.
package lasso

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/internal/kernel"
)

var kernels = kernel.Best[float64]()

// A Problem has one G and λ, and several c.
type Problem struct {
	Gram    Gram
	Cross   *mat.Dense // a row for each c; finite, and no view
	Penalty float64    // λ ≥ 0
	Rows    int        // of the data behind G
}

// A Result is where the iteration stopped.
type Result struct {
	Weights    *mat.Dense // a row for each c
	Iterations int
	Step       float64 // the last one, relative to the weights
	Converged  bool
}

// firstFinish is the iteration at which the active-set method is tried even if
// the steps are still large. It is tried again each time that the count doubles.
const firstFinish = 512

// Solve runs at most limit iterations of FISTA from zero. It has converged once
// the active-set method, started from an iterate, meets the conditions of a minimum.
func (p Problem) Solve(ctx context.Context, limit int, tolerance float64) (Result, error) {
	k, n := p.Cross.Dims()
	result := Result{Weights: mat.NewDense(k, n, nil)}
	sizes := make([]float64, n)
	for j := range sizes {
		sizes[j] = math.Sqrt(p.Gram.at(j, j))
	}
	lipschitz := p.largestEigenvalue(sizes)
	if result.Converged = lipschitz == 0; result.Converged {
		return result, nil
	}
	// Beside w are the point z ahead of it, and the products of both with G.
	fresh := func() []float64 { return make([]float64, k*n) }
	w, gw, z, gz, next, gnext, move, bend := result.Weights.RawMatrix().Data, fresh(), fresh(), fresh(), fresh(), fresh(), fresh(), fresh()
	t, finishAt, tried := 1.0, firstFinish, false
	for result.Iterations < limit {
		if err := ctx.Err(); err != nil {
			return result, err
		}
		result.Iterations++
		for i, c := range p.Cross.RawMatrix().Data {
			v := z[i] - (gz[i]-c)/lipschitz
			next[i] = math.Copysign(max(math.Abs(v)-p.Penalty/lipschitz, 0), v) + 0 // never −0
		}
		p.Gram.mul(kernel.NewBlock(k, n, gnext), kernel.NewBlock(k, n, next))
		floats.SubTo(move, next, z)
		floats.SubTo(bend, gnext, gz)
		size, scale := floats.Norm(move, 2), floats.Norm(next, 2)
		if size > 0x1p-26*scale && floats.Norm(bend, 2) > lipschitz*size { // the estimate was too low
			lipschitz *= 2
			continue
		}
		step := floats.SubTo(bend, next, w)
		if kernels.Dot(move, step) < 0 { // the momentum points uphill
			t = 1
		}
		if result.Step = floats.Norm(step, 2); scale > 0 {
			result.Step /= scale
		}
		after := (1 + math.Sqrt(1+4*t*t)) / 2
		momentum := (t - 1) / after
		kernels.Mix(z, 1, next, momentum, step)
		kernels.Mix(gz, 1+momentum, gnext, -momentum, gw)
		copy(w, next)
		t, gw, gnext = after, gnext, gw

		if result.Step < tolerance && !tried || result.Iterations >= finishAt {
			tried, finishAt = true, 2*max(result.Iterations, firstFinish/2)
			exact, err := p.finish(ctx, result.Weights, sizes)
			if err != nil {
				return result, err
			}
			if exact != nil {
				result.Weights, result.Converged = exact, true
				break
			}
		}
	}
	return result, nil
}

// largestEigenvalue returns 1.05 times an estimate by power iteration, from the
// axis of the greatest √G[j][j], which sizes has.
func (p Problem) largestEigenvalue(sizes []float64) float64 {
	v, image, size := make([]float64, len(sizes)), make([]float64, len(sizes)), 1.0
	v[floats.MaxIdx(sizes)] = 1
	for i := 0; i < 30 && size > 0; i++ {
		for j := range v {
			v[j] /= size
		}
		p.Gram.mulSparse(image, v)
		v, image, size = image, v, floats.Norm(image, 2)
	}
	return 1.05 * size
}
