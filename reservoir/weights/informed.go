package weights

import (
	"cmp"
	"math/rand/v2"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/reservoir/internal/bounds"
	"github.com/echodag/echodag/reservoir/internal/draw"
	"github.com/echodag/echodag/reservoir/internal/entries"
)

// Informed is the input matrix of a hybrid (Pathak et al., Chaos 28, 041101), whose
// source is x beside a model's guess K(x), so M is even. ⌊γN⌋ random units each read
// one random column of x, and ⌊(1−γ)N⌋ others one of K(x), with weights from
// U(−1, 1). γ is in [0, 1].
func Informed(gamma float64) Init { return Init{pattern: informed{gamma}} }

type informed struct {
	Gamma float64 `json:"gamma"`
}

func (informed) Name() string { return "informed" }

func (informed) String() string { return "informed" }

func (p informed) check(_, cols int) error {
	return cmp.Or(bounds.Probability("gamma", p.Gamma), bounds.Require(cols%2 == 0, "the width of the source", "even", cols))
}

func (p informed) build(rows, cols int, rng *rand.Rand) (*backend.Matrix, error) {
	const slack = 1e-7 // or else (1−0.9)·10 would round down to 0
	raw, guessed := int(float64(p.Gamma*float64(rows))+slack), int(float64((1-p.Gamma)*float64(rows))+slack)
	l := entries.New(rows, cols, rows)
	for k, unit := range rng.Perm(rows)[:raw+guessed] {
		j := rng.IntN(cols / 2)
		if k >= raw {
			j += cols / 2
		}
		l.Add(unit, j, draw.Uniform(rng))
	}
	return l.Smallest(), nil
}
