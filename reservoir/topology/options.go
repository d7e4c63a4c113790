package topology

import (
	"cmp"
	"fmt"
)

// An Option changes a setting of a topology. Each topology lists those that it
// takes; any other is an error.
type Option func(slots) error

// slots points to the settings of a pattern. Those that it lacks are nil.
type slots struct {
	directed, loops, random *bool
	distance                *distanceWeights
	chords                  *chords
	groups                  *groupWeights
}

func set[T any](option string, slot *T, v T) error {
	if slot == nil {
		return fmt.Errorf("it does not take the option %s", option)
	}
	*slot = v
	return nil
}

// apply lets the options set the slots, and reports the first that has none.
func (s slots) apply(opts []Option) (err error) {
	for _, opt := range opts {
		if opt != nil {
			err = cmp.Or(err, opt(s))
		}
	}
	return err
}

// Directed says whether each direction of a link is drawn on its own. If not,
// W is symmetric.
func Directed(on bool) Option { return func(s slots) error { return set("Directed", s.directed, on) } }

// Loops says whether a unit may read itself.
func Loops(on bool) Option { return func(s slots) error { return set("Loops", s.loops, on) } }

// RandomSigns says whether signs are drawn. If not, W[i][j] is (−1)^(i+j) and
// W[i][i] is (−1)^i.
func RandomSigns(on bool) Option {
	return func(s slots) error { return set("RandomSigns", s.random, on) }
}

// Weighted gives a long link over the distance d the weight d^beta.
func Weighted(beta float64) Option {
	return func(s slots) error { return set("Weighted", s.distance, distanceWeights{true, beta}) }
}

// Chords adds the chords of [RingChord] to the core of a dendrocycle.
func Chords(w, decay float64, lags ...int) Option {
	c := newChords(w, decay, lags)
	return func(s slots) error { return set("Chords", s.chords, c) }
}

// GroupWeights sets the weights of the links in the core, the dendrites and the
// detached part of a dendrocycle. Each is 1 by default.
func GroupWeights(core, dendritic, quiescent float64) Option {
	return func(s slots) error { return set("GroupWeights", s.groups, groupWeights{core, dendritic, quiescent}) }
}

// linkRules say which links a graph may have.
type linkRules struct {
	Directed bool `json:"directed"`
	Loops    bool `json:"loops"`
}

func (r *linkRules) slots() slots { return slots{directed: &r.Directed, loops: &r.Loops} }
