package tune

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/c-bata/goptuna/cmaes"
	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/internal/strictjson"
	"github.com/echodag/echodag/node"
)

// A Method says where the next trials are.
type Method uint8

// The methods. Both see each range as a side of the unit cube.
const (
	CMAES  Method = iota // generations that move towards the best trials; it starts again once it has converged
	Random               // independent, uniform draws
)

var methods = strictjson.Enum[Method]{What: "method", Names: []string{"cmaes", "random"}}

func (m Method) String() string { return methods.String(m) }

// MarshalText returns the word for m.
func (m Method) MarshalText() ([]byte, error) { return methods.Marshal(m) }

// UnmarshalText is the inverse of MarshalText.
func (m *Method) UnmarshalText(text []byte) error { return methods.Unmarshal(m, text) }

// A search hands out generations of places in the unit cube. They depend on its
// seed and on the scores, and not on the budget or the workers.
type search interface {
	// next takes the trials of the generation before, if there was one.
	next(scored []Trial) ([][]float64, error)
}

func newSearch(s *Study, dims int) search {
	random := randomSearch{node.Seed(s.Seed).Stream("search"), dims}
	if s.Method == Random || dims == 0 {
		return random
	}
	return &evolution{randomSearch: random, population: s.Population}
}

type randomSearch struct {
	rng  *rand.Rand
	dims int
}

func (r randomSearch) next([]Trial) ([][]float64, error) {
	places := make([][]float64, MaxPopulation)
	for i := range places {
		places[i] = randomPlace(r.rng, r.dims)
	}
	return places, nil
}

// An evolution is goptuna's CMA-ES. That of gonum has no bounds, and does not
// sample at its step size.
type evolution struct {
	randomSearch
	population int
	optimizer  *cmaes.Optimizer
	places     [][]float64
}

func (e *evolution) next(scored []Trial) (_ [][]float64, err error) {
	if scored != nil {
		// It is told ranks, so that ties and failures have one order.
		ranked := make([]*cmaes.Solution, len(scored))
		for rank, t := range slices.SortedFunc(slices.Values(scored), compareTrials) {
			ranked[rank] = &cmaes.Solution{Params: e.places[t.Number-scored[0].Number], Value: float64(rank)}
		}
		if e.optimizer.Tell(ranked) == nil && !e.optimizer.ShouldStop() {
			if err := e.ask(); err != nil || !slices.ContainsFunc(e.places[0], math.IsNaN) {
				return e.places, err
			}
		}
	}
	const spread = 0.3
	e.optimizer, err = cmaes.NewOptimizer(slices.Repeat([]float64{0.5}, e.dims), spread,
		cmaes.OptimizerOptionSeed(e.rng.Int64()),
		cmaes.OptimizerOptionPopulationSize(e.population),
		cmaes.OptimizerOptionBounds(mat.NewDense(e.dims, 2, slices.Repeat([]float64{0, 1}, e.dims))))
	if err == nil {
		err = e.ask()
	}
	return e.places, err
}

func (e *evolution) ask() (err error) {
	e.places = make([][]float64, e.population)
	for i := 0; i < len(e.places) && err == nil; i++ {
		e.places[i], err = e.optimizer.Ask()
	}
	return err
}
