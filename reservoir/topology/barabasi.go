package topology

import (
	"cmp"
	"fmt"
	"math/rand/v2"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/reservoir/internal/bounds"
)

// BarabasiAlbert grows a scale-free graph from a clique of m units. Each further
// unit is linked both ways to m distinct earlier ones, which it picks the more
// often the more links they have. It takes [Directed] (off), which signs each
// direction on its own.
func BarabasiAlbert(m int, opts ...Option) Topology {
	b := barabasiAlbert{M: m}
	err := slots{directed: &b.Directed}.apply(opts)
	return Topology{pattern: b, err: err}
}

type barabasiAlbert struct {
	M        int  `json:"m"`
	Directed bool `json:"directed"`
}

func (barabasiAlbert) Name() string { return "barabasi_albert" }

func (b barabasiAlbert) String() string { return fmt.Sprintf("Barabási–Albert, m = %d", b.M) }

func (b barabasiAlbert) check(units int) error {
	m := float64(b.M)
	return cmp.Or(bounds.Between("m", b.M, 1, units-1, units), bounds.Count(m*(2*float64(units)-m-1), "units or m"))
}

func (b barabasiAlbert) build(units int, rng *rand.Rand) (*backend.Matrix, error) {
	a := newAdjacency(units, linkRules{Directed: b.Directed})
	// A unit is in the urn m times, and once more for each time that it was picked.
	urn := make([]int32, 0, b.M*(2*units-b.M))
	pickedBy := make([]int, units)
	for u := range units {
		for v := 0; v < u && u < b.M; v++ {
			a.join(u, v)
		}
		for size := len(urn); u >= b.M && len(urn) < size+b.M; {
			if v := urn[rng.IntN(size)]; pickedBy[v] != u {
				pickedBy[v], urn = u, append(urn, v)
				a.join(u, int(v))
			}
		}
		for range b.M {
			urn = append(urn, int32(u))
		}
	}
	return a.matrix(randomSigns(rng)), nil
}
