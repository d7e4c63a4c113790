package topology

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/reservoir/internal/bounds"
)

// ErdosRenyi links each pair of units with probability p. It takes [Directed]
// and [Loops], both on by default.
func ErdosRenyi(p float64, opts ...Option) Topology {
	e := erdosRenyi{p, linkRules{Directed: true, Loops: true}}
	err := e.slots().apply(opts)
	return Topology{pattern: e, err: err}
}

type erdosRenyi struct {
	P float64 `json:"p"`
	linkRules
}

func (erdosRenyi) Name() string { return "erdos_renyi" }

func (e erdosRenyi) String() string { return fmt.Sprintf("Erdős–Rényi, p = %.3g", e.P) }

func (e erdosRenyi) check(units int) error {
	return cmp.Or(bounds.Probability("p", e.P), checkLinks(units, e.P*float64(units), "p"))
}

func (e erdosRenyi) build(units int, rng *rand.Rand) (*backend.Matrix, error) {
	type link struct {
		from int32
		sign int8
	}
	rows := make([][]link, units)
	gap := geometric(e.P, units)
	for i := range rows {
		// Undirected links are drawn in the lower triangle and mirrored, which keeps rows in order.
		end := units
		if !e.Directed {
			end = i + 1
		}
		for j := gap(rng); j < end; j += 1 + gap(rng) {
			if i == j && !e.Loops {
				continue
			}
			sign := int8(2*rng.IntN(2) - 1)
			rows[i] = append(rows[i], link{int32(j), sign})
			if !e.Directed && j != i {
				rows[j] = append(rows[j], link{int32(i), sign})
			}
		}
	}
	w := &backend.Matrix{Rows: units, Cols: units, RowStart: make([]int32, 1, units+1)}
	for _, row := range rows {
		for _, l := range row {
			w.Columns, w.Values = append(w.Columns, l.from), append(w.Values, float64(l.sign))
		}
		w.RowStart = append(w.RowStart, int32(len(w.Values)))
	}
	return w, nil
}

// geometric returns a sampler of the failures before a success of probability
// p, exact below limit. It finds the largest k with (1−p)^k > u bit by bit,
// since products round alike on every platform and logarithms do not.
func geometric(p float64, limit int) func(*rand.Rand) int {
	var powers []float64 // (1−p)^(2^i)
	for q := 1 - p; 1<<len(powers) <= limit && q > 0x1p-60; q *= q {
		powers = append(powers, q)
	}
	return func(rng *rand.Rand) (k int) {
		u, survival := rng.Float64(), 1.0
		for i, q := range slices.Backward(powers) {
			if next := survival * q; next > u {
				survival, k = next, k+1<<i
			}
		}
		return k
	}
}
