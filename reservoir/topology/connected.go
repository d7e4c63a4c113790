package topology

import (
	"cmp"
	"fmt"
	"math/rand/v2"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/reservoir/internal/bounds"
	"github.com/echodag/echodag/reservoir/internal/portable"
)

// ConnectedErdosRenyi redraws [ErdosRenyi] until it is weakly connected, and
// fails after 100 tries. p must be at least ln(N)/N.
func ConnectedErdosRenyi(p float64, opts ...Option) Topology {
	t := ErdosRenyi(p, opts...)
	t.pattern = connectedErdosRenyi{t.pattern.(erdosRenyi)}
	return t
}

type connectedErdosRenyi struct{ erdosRenyi }

func (connectedErdosRenyi) Name() string { return "connected_erdos_renyi" }

func (c connectedErdosRenyi) String() string { return "connected " + c.erdosRenyi.String() }

func (c connectedErdosRenyi) check(units int) error {
	least := portable.Log(float64(units)) / float64(units)
	// The slack lets through a bound that another logarithm has rounded down.
	return cmp.Or(c.erdosRenyi.check(units),
		bounds.Require(c.P >= least*(1-1e-14), "p", fmt.Sprintf("at least ln(N)/N = %v for %d units", least, units), c.P))
}

func (c connectedErdosRenyi) build(units int, rng *rand.Rand) (*backend.Matrix, error) {
	return untilConnected(c.erdosRenyi, units, rng, "p")
}

// ConnectedWattsStrogatz redraws [WattsStrogatz] until it is weakly connected,
// and fails after 100 tries. [Directed] and [Loops] are on by default.
func ConnectedWattsStrogatz(k int, p float64, opts ...Option) Topology {
	c := connectedWattsStrogatz{wattsStrogatz{k, p, linkRules{Directed: true, Loops: true}}}
	err := c.slots().apply(opts)
	return Topology{pattern: c, err: err}
}

type connectedWattsStrogatz struct{ wattsStrogatz }

func (connectedWattsStrogatz) Name() string { return "connected_watts_strogatz" }

func (c connectedWattsStrogatz) String() string { return "connected " + c.wattsStrogatz.String() }

func (c connectedWattsStrogatz) build(units int, rng *rand.Rand) (*backend.Matrix, error) {
	return untilConnected(c.wattsStrogatz, units, rng, "k")
}

// untilConnected draws p until it is connected. Raising the setting key helps.
func untilConnected(p pattern, units int, rng *rand.Rand, key string) (*backend.Matrix, error) {
	const tries = 100
	for range tries {
		if w, err := p.build(units, rng); err != nil || connected(w) {
			return w, err
		}
	}
	return nil, fmt.Errorf("none of %d draws was connected; raise %s", tries, key)
}

// connected reports whether the links of a sparse w, taken both ways, join all units.
func connected(w *backend.Matrix) bool {
	both := []*backend.Matrix{w, w.Transposed()}
	reached, seen := []int32{0}, make([]bool, w.Rows)
	seen[0] = true
	for k := 0; k < len(reached); k++ {
		for _, m := range both {
			for _, j := range m.Columns[m.RowStart[reached[k]]:m.RowStart[reached[k]+1]] {
				if !seen[j] {
					reached, seen[j] = append(reached, j), true
				}
			}
		}
	}
	return len(reached) == w.Rows
}
