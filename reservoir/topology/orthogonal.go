package topology

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"sync"

	"gonum.org/v1/gonum/floats"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/reservoir/internal/bounds"
	"github.com/echodag/echodag/reservoir/internal/draw"
)

// Orthogonal is gain times a uniformly random orthogonal matrix: the Q of a
// Gaussian matrix whose R has a positive diagonal. It keeps its own scale, and
// takes 4N³/3 operations.
func Orthogonal(gain float64) Topology { return Topology{pattern: orthogonal{Gain: gain}} }

type orthogonal struct {
	prescaled
	Gain float64 `json:"gain"`
}

func (orthogonal) Name() string { return "orthogonal" }

func (o orthogonal) String() string { return fmt.Sprintf("orthogonal, gain %.3g", o.Gain) }

func (o orthogonal) check(units int) error {
	return cmp.Or(bounds.Finite("gain", o.Gain), checkDense(units))
}

// build needs no factorisation: what is left of a Gaussian matrix after each
// reflection is Gaussian again, so each reflection is drawn afresh. Libraries
// would round differently on each platform.
func (o orthogonal) build(units int, rng *rand.Rand) (*backend.Matrix, error) {
	mirrors, diagonal := make([][]float64, units), make([]float64, units)
	for k := range mirrors {
		mirrors[k] = draw.Many(units-k, draw.Normal, rng)
		diagonal[k] = o.Gain * householder(mirrors[k])
	}
	w := &backend.Matrix{Rows: units, Cols: units, Values: make([]float64, units*units)}
	var wg sync.WaitGroup
	workers := runtime.GOMAXPROCS(0)
	for worker := range workers {
		wg.Go(func() {
			x := make([]quad, units)
			for first := width * worker; first < units; first += width * workers {
				// Column j is H₀⋯Hⱼ·eⱼ, since later reflections leave eⱼ alone.
				end := min(first+width, units)
				clear(x)
				for j := end - 1; j >= 0; j-- {
					if j >= first {
						x[j][j-first] = diagonal[j]
					}
					reflect(x[j:], mirrors[j])
				}
				for i := range x {
					copy(w.Values[i*units:][first:end], x[i][:])
				}
			}
		})
	}
	wg.Wait()
	return w, nil
}

// householder overwrites x with the u for which I − uuᵀ maps x to a multiple of
// the first axis, and returns the sign of that multiple.
func householder(x []float64) (sign float64) {
	var sum float64
	for _, v := range x {
		sum += float64(v * v)
	}
	norm, sign := math.Sqrt(sum), -math.Copysign(1, x[0])
	x[0] -= math.Copysign(norm, sign)
	floats.Scale(1/math.Sqrt(norm*math.Abs(x[0])), x)
	return sign
}

// A quad is one row of the columns that are reflected together, so that their
// sums overlap in the processor.
type quad [width]float64

const width = 4

// reflect multiplies x by I − uuᵀ. The conversions forbid fused multiply-adds.
func reflect(x []quad, u []float64) {
	x = x[:len(u)]
	var a, b, c, d float64
	for i, v := range u {
		q := &x[i]
		a, b, c, d = a+float64(v*q[0]), b+float64(v*q[1]), c+float64(v*q[2]), d+float64(v*q[3])
	}
	for i, v := range u {
		q := &x[i]
		q[0], q[1], q[2], q[3] = q[0]-float64(v*a), q[1]-float64(v*b), q[2]-float64(v*c), q[3]-float64(v*d)
	}
}
