package node

import "github.com/echodag/echodag/backend"

// A Report says how a fit was computed.
type Report struct {
	Solver string  `json:"solver"`
	Alpha  float64 `json:"alpha"`

	Rows     int `json:"rows"`
	Features int `json:"features"`

	// Where and in which precision the features were computed, and the system solved.
	InputDevice    string            `json:"input_device"`
	InputPrecision backend.Precision `json:"input_precision"`
	SolveDevice    string            `json:"solve_device"`
	SolvePrecision backend.Precision `json:"solve_precision"`
}

// Clone returns a copy that shares no memory with r.
func (r Report) Clone() Report { return r }
