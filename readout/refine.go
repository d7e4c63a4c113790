package readout

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/internal/reals"
	"github.com/echodag/echodag/node"
)

// refine accepts or refuses a solution w of the normal equations. If rounding
// may have spoilt it, it is first corrected against the data, which try reads.
// A forced solver is warned where another would be refused for its accuracy.
func (p *problem) refine(f *factored, w *mat.Dense, forced bool, try func(*mat.Dense) (trial, error)) (*mat.Dense, error) {
	limit := math.Sqrt(p.epsilon())
	suspect := !(f.roundoff <= limit)
	var doubts []string
	if suspect && !f.refinable {
		doubts = append(doubts, fmt.Sprintf("roundoff %v exceeds √ε, and the Gram matrix is too nearly singular to refine", node.Measure(f.roundoff)))
		if !forced {
			return nil, &RefusedError{f.method, doubts[0]}
		}
	}
	t, err := try(w)
	if err != nil {
		return nil, err
	}
	switch {
	case f.normX > 0 && t.normY > 0 && f.normX*t.normY < smallestNormal(p.report.SolvePrecision):
		return nil, refuse(f.method, "the products of the features and targets underflow")
	case !reals.Finite(norm(w) + norm(t.gradient)):
		return nil, refuse(f.method, "the products of the features and targets are not finite")
	}
	rounds := 0
	if suspect && f.refinable {
		var settled bool
		if t, rounds, settled, err = settle(t, limit, try); err != nil {
			return nil, err
		}
		if !settled {
			doubts = append(doubts, fmt.Sprintf("roundoff %v exceeds √ε, and refinement stalls in round %d", node.Measure(f.roundoff), rounds))
		}
	}
	if optimality := p.optimality(t, f.normX); !(optimality <= limit) {
		doubts = append(doubts, fmt.Sprintf("optimality %v exceeds √ε", node.Measure(optimality)))
	}
	for _, doubt := range doubts {
		if !forced {
			return nil, &RefusedError{f.method, doubt}
		}
		p.warn(`%s, so the weights may be wrong; set solver to "auto" or raise alpha`, doubt)
	}
	p.record(t, f.normX)
	p.report.Condition, p.report.Roundoff, p.report.Refinements = measure(f.condition), measure(f.roundoff), rounds
	return t.w, nil
}

// settle applies corrections while each is under half the one before. The last
// is too small to be worth measuring, so the residuals are those before it. If
// the corrections stall, it returns the trial that needed the least.
func settle(t trial, limit float64, try func(*mat.Dense) (trial, error)) (_ trial, rounds int, settled bool, err error) {
	const mostRounds = 10
	negligible := limit * (1e-9 / 0x1p-26) // 1e-9 in float64
	for rounds = 1; ; rounds++ {
		size := norm(t.correction)
		var w mat.Dense
		w.Add(t.w, t.correction)
		if size <= negligible*norm(t.w) {
			t.w = &w
			return t, rounds, true, nil
		}
		if rounds == mostRounds {
			return t, rounds, false, nil
		}
		next, err := try(&w)
		if err != nil {
			return t, rounds, false, err
		}
		after := norm(next.correction)
		if after < size {
			t = next
		}
		if !(after < size/2) {
			return t, rounds + 1, false, nil
		}
	}
}
