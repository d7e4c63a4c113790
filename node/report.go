package node

import (
	"encoding/json"
	"math"
	"slices"
	"strconv"

	"github.com/echodag/echodag/backend"
)

// A Report says how a fit was computed. What a solver does not measure is nil
// or empty. X and Y are the features and targets as the solver saw them: scaled,
// weighted and, if there is a bias, centred. Norms are Frobenius norms.
type Report struct {
	RequestedSolver string `json:"requested_solver,omitempty"`
	Solver          string `json:"solver"` // the one that gave the weights

	Alpha   float64 `json:"alpha"`
	AlphaBy string  `json:"alpha_by,omitempty"` // what chose α, if the user did not

	Rows     int `json:"rows"`
	Features int `json:"features"`

	// Where and in which precision the features were computed, and the system solved.
	InputDevice    string            `json:"input_device"`
	InputPrecision backend.Precision `json:"input_precision"`
	SolveDevice    string            `json:"solve_device"`
	SolvePrecision backend.Precision `json:"solve_precision"`

	// Condition is the condition number κ of XᵀX + αI, or of XXᵀ + αI for the
	// dual solver. After a Cholesky factorisation it is an upper bound.
	Condition *Measure `json:"condition,omitempty"`

	// Roundoff bounds the relative error of the normal equations before refinement.
	Roundoff *Measure `json:"roundoff,omitempty"`

	// Optimality is ‖Xᵀ(XW−Y) + αW‖ / (‖X‖²‖W‖ + ‖X‖‖Y‖ + α‖W‖).
	Optimality *Measure `json:"optimality,omitempty"`

	// Residual is ‖XW−Y‖/‖Y‖ on the training rows. It is no forecast error.
	Residual *Measure `json:"residual,omitempty"`

	Refinements int  `json:"refinements"`          // rounds of refinement against the data
	Iterations  int  `json:"iterations,omitempty"` // of an iterative solver
	Capped      bool `json:"capped,omitempty"`     // the user's cap stopped it before it converged

	Fallbacks []string `json:"fallbacks,omitempty"` // why solvers and devices were passed over, in order
	Warnings  []string `json:"warnings,omitempty"`
}

// Clone returns a copy that shares no memory with r.
func (r Report) Clone() Report {
	for _, m := range []**Measure{&r.Condition, &r.Roundoff, &r.Optimality, &r.Residual} {
		if *m != nil {
			*m = new(**m)
		}
	}
	r.Fallbacks, r.Warnings = slices.Clone(r.Fallbacks), slices.Clone(r.Warnings)
	return r
}

// A Measure is a number that need not be finite. JSON has no such numbers, so
// there they are the strings "+Inf", "-Inf" and "NaN".
type Measure float64

// String returns two significant digits.
func (m Measure) String() string { return strconv.FormatFloat(float64(m), 'g', 2, 64) }

// MarshalJSON implements [json.Marshaler].
func (m Measure) MarshalJSON() ([]byte, error) {
	if v := float64(m); !math.IsNaN(v) && !math.IsInf(v, 0) {
		return json.Marshal(v)
	}
	return json.Marshal(m.String())
}

// UnmarshalJSON implements [json.Unmarshaler].
func (m *Measure) UnmarshalJSON(data []byte) error {
	for _, special := range []Measure{Measure(math.Inf(1)), Measure(math.Inf(-1)), Measure(math.NaN())} {
		if string(data) == strconv.Quote(special.String()) {
			*m = special
			return nil
		}
	}
	return json.Unmarshal(data, (*float64)(m))
}
