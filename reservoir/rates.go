package reservoir

import "github.com/echodag/echodag/node"

// rates say how a cell mixes its old state with the new. No weight depends on
// them. Those that its rule does not take are nil.
type rates struct {
	Leak  leak     `json:"leak,omitzero"`
	Alpha *float64 `json:"alpha,omitempty"`
	Beta  *float64 `json:"beta,omitempty"`
	Dt    *float64 `json:"dt,omitempty"`
	Gamma *float64 `json:"gamma,omitempty"`
}

// listRates returns those that are present, under their keys.
func (r rates) listRates() (list []node.Setting) {
	if r.Leak != nil {
		list = append(list, node.Setting{Name: "leak", Value: r.Leak.String()})
	}
	add := func(key string, v *float64) {
		if v != nil {
			list = append(list, number(key, *v))
		}
	}
	add("alpha", r.Alpha)
	add("beta", r.Beta)
	add("dt", r.Dt)
	add("gamma", r.Gamma)
	return list
}

// Leak sets the leak a in (0, 1] of an [ESN]: one value for all units, or one for each.
func Leak(a ...float64) Option { return func(c *cell) { c.Leak = append(leak{}, a...) } }

// Alpha sets the weight α of the rotated state in a [Residual] cell.
func Alpha(alpha float64) Option { return func(c *cell) { c.Alpha = &alpha } }

// Beta sets the weight β of the nonlinear term: in (0, 1] for an [ES2N], and any
// finite number for a [Residual] cell.
func Beta(beta float64) Option { return func(c *cell) { c.Beta = &beta } }

// Dt sets the step dt > 0 of an [EuSN].
func Dt(dt float64) Option { return func(c *cell) { c.Dt = &dt } }

// Gamma sets the damping γ ≥ 0 of an [EuSN].
func Gamma(gamma float64) Option { return func(c *cell) { c.Gamma = &gamma } }
