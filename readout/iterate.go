package readout

import (
	"fmt"

	"github.com/echodag/echodag/node"
)

// iteration is the settings that stop an iterative solver.
type iteration struct {
	Iterations *Iterations `json:"iterations,omitzero"`
	Tolerance  Tolerance   `json:"tolerance"`
}

func (it iteration) check() error {
	if n := it.limit(1); n < 1 {
		return fmt.Errorf("iterations must be at least 1, not %d", n)
	}
	return nil
}

func (it iteration) limit(byDefault int) int {
	if it.Iterations == nil {
		return byDefault
	}
	return int(*it.Iterations)
}

// capped ends a solve that has used all its iterations.
func (it iteration) capped(p *problem, remaining float64) error {
	if it.Iterations == nil {
		return &ConvergenceError{p.report.Solver, p.report.Iterations, node.Measure(remaining)}
	}
	p.report.Capped = true
	p.warn("the cap of %d iterations stopped the solver with an error of %v; raise iterations", *it.Iterations, node.Measure(remaining))
	return nil
}
