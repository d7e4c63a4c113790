// Package tune searches the settings of a graph for the best closed-loop
// forecasts of held-out rows.
//
// A [Study] is plain data, so any process can run any of its trials; package
// cluster spreads them over machines. The same study gives the same trials and
// the same winner with any number of workers. The manual is docs/tuning.md.
package tune

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/graph"
	"github.com/echodag/echodag/internal/safely"
	"github.com/echodag/echodag/node"
)

// A Study is a search. [NewStudy] fills in the defaults, and any field may then
// be overwritten. Its JSON form holds all of it.
type Study struct {
	// Graph is a graph file, of a model that [compile.Model.Fit] can fit.
	Graph json.RawMessage `json:"graph"`

	// Data has the series and the drivers, by the name of their input. NaN is a
	// missing value: it is filled in where a model reads it, and neither fitted
	// nor scored.
	Data map[string][][]node.Measure `json:"data"`

	// Space has the settings to search. If it is empty, they are the radius,
	// leak and input scales of every cell, and the α of the readouts.
	Space []Range `json:"space"`

	Horizon int     `json:"horizon"` // rows in each forecast
	Holdout float64 `json:"holdout"` // the share of the rows, at the end, that no fit sees: 0.25
	Origins int     `json:"origins"` // forecasts, spread evenly over those rows: 8
	Seeds   int     `json:"seeds"`   // draws of the weights, from the graph's seed up: 3
	Loss    Loss    `json:"loss"`    // whose mean over the seeds is the score

	Precision backend.Precision `json:"precision"`

	Method     Method `json:"method"`
	Population int    `json:"population"` // trials in a generation of CMA-ES: 12
	Seed       int64  `json:"seed"`       // of the search
	Trials     int    `json:"trials"`     // the budget: 96
}

// Limits on a study.
const (
	MaxTrials     = 100_000
	MaxPopulation = 1024
	MaxRanges     = 256
	MaxSeeds      = 100
)

// NewStudy returns a study of g with the defaults. As in [compile.Model.Fit],
// the series goes to input 0 and the drivers to the others in order; nil ones
// are left to their feedback edges.
func NewStudy(g *graph.Graph, horizon int, series mat.Matrix, drivers ...mat.Matrix) (*Study, error) {
	if g == nil {
		return nil, errors.New("the graph is nil")
	}
	file, err := g.MarshalJSON()
	if err != nil {
		return nil, err
	}
	inputs := g.Inputs()
	if len(drivers) >= len(inputs) {
		return nil, fmt.Errorf("%d drivers are given, but the graph has inputs for %d", len(drivers), len(inputs)-1)
	}
	s := &Study{Graph: file, Data: map[string][][]node.Measure{}, Horizon: horizon, Holdout: 0.25, Origins: 8, Seeds: 3, Population: 12, Trials: 96}
	for i, m := range slices.Concat([]mat.Matrix{series}, drivers) {
		rows, cols := safely.Dims(m)
		for t := range rows {
			row := make([]node.Measure, cols)
			for j := range row {
				row[j] = node.Measure(m.At(t, j))
			}
			s.Data[inputs[i].Name] = append(s.Data[inputs[i].Name], row)
		}
	}
	return s, nil
}

// check refuses the numbers that are wrong whatever the graph and the data.
func (s *Study) check() error {
	for _, c := range []struct {
		name           string
		n, least, most int
	}{
		{"horizon", s.Horizon, 1, node.MaxValues}, {"origins", s.Origins, 1, node.MaxValues}, {"seeds", s.Seeds, 1, MaxSeeds},
		{"population", s.Population, 4, MaxPopulation}, {"trials", s.Trials, 1, MaxTrials},
	} {
		if c.n < c.least || c.n > c.most {
			return fmt.Errorf("%s must be in [%d, %d], not %d", c.name, c.least, c.most, c.n)
		}
	}
	if !(s.Holdout > 0 && s.Holdout < 1) {
		return fmt.Errorf("holdout must be in (0, 1), not %v", s.Holdout)
	}
	_, err := s.Precision.MarshalText()
	return errors.Join(err, methods.Check(s.Method), s.Loss.check())
}
