package reservoir

import (
	"encoding/json"
	"fmt"
	"reflect"

	"github.com/echodag/echodag/internal/safely"
	"github.com/echodag/echodag/node"
	"github.com/echodag/echodag/reservoir/topology"
	"github.com/echodag/echodag/reservoir/weights"
)

// An Option changes a setting of an [ESN], [ES2N], [Residual] or [EuSN] cell.
// One that the cell does not take is an error of its graph.
type Option func(*cell)

// Adjust implements [node.Adjustment]. It takes [Leak], [Alpha], [Beta], [Dt],
// [Gamma], [Noise] and [Trainable]; the weights depend on the other settings.
func (o Option) Adjust(k node.Kind) (node.Kind, error) {
	c, ok := k.(cell)
	if !ok {
		return nil, fmt.Errorf("an option of the kind %q does not suit the kind %q", leaky{}.name(), k.Name())
	}
	// A setting that the option overwrites differs afterwards from one of the two.
	for _, before := range []cell{{}, newCell(c.rule, 0)} {
		after := before
		safely.Apply(&after, []Option{o})
		after.rates, after.Noise, after.Trainable = before.rates, before.Noise, before.Trainable
		if !reflect.DeepEqual(after, before) {
			var keys string
			for _, s := range c.listRates() {
				keys += s.Name + ", "
			}
			return nil, fmt.Errorf("only %snoise and trainable can change once the weights are drawn; compile a new graph", keys)
		}
	}
	safely.Apply(&c, []Option{o})
	return c, nil
}

// Radius scales W so that its largest eigenvalue has the given modulus. The
// default is 0.9, except that a given matrix keeps its own scale, and so do
// the topologies that fix theirs: see [topology.Topology.OwnScale].
func Radius(r float64) Option { return func(c *cell) { c.Radius = &radius{target: r} } }

// Unscaled leaves W as its topology draws it.
func Unscaled() Option { return func(c *cell) { c.Radius = &radius{off: true} } }

// Noise sets the deviation ν ≥ 0 of the noise in fits and in training. It has
// a stream of its own, so it changes no weight of the cell.
func Noise(nu float64) Option { return func(c *cell) { c.Noise = nu } }

// Trainable lets training by gradients change W, Wfb, Win and b. A sparse W
// keeps its links.
func Trainable(on bool) Option { return func(c *cell) { c.Trainable = on } }

// Activate sets the function f.
func Activate(f Activation) Option { return func(c *cell) { c.Activation = &f } }

// Bias says whether there is a bias. Without one, a tanh reservoir is an odd
// function of its input.
func Bias(on bool) Option { return func(c *cell) { c.Bias = on } }

// BiasScale draws the bias from U(−scale, scale).
func BiasScale(scale float64) Option { return func(c *cell) { c.BiasScale = scale } }

// BiasValues gives the bias outright, whatever BiasScale says.
func BiasValues(b []float64) Option {
	return func(c *cell) { c.BiasValues = append([]float64{}, b...) }
}

// Seed gives the cell a seed of its own, in place of the one derived from the
// graph's seed and the node's name.
func Seed(seed int64) Option { return func(c *cell) { c.Seed = new(node.Seed(seed)) } }

// Topology sets the recipe for W.
func Topology(t topology.Topology) Option { return func(c *cell) { c.Topology = t } }

// FeedbackInit sets the recipe for Wfb.
func FeedbackInit(w weights.Init) Option { return func(c *cell) { c.FeedbackInit = w } }

// DriverInit sets the recipe for Win.
func DriverInit(w weights.Init) Option { return func(c *cell) { c.DriverInit = &w } }

// A radius is a number or "off" in a graph file.
type radius struct {
	target float64
	off    bool
}

const radiusOff = `"off"`

func (r radius) MarshalJSON() ([]byte, error) {
	if r.off {
		return []byte(radiusOff), nil
	}
	return json.Marshal(r.target)
}

func (r *radius) UnmarshalJSON(data []byte) error {
	if r.off = string(data) == radiusOff; !r.off && json.Unmarshal(data, &r.target) != nil {
		return fmt.Errorf("spectral_radius must be a number or %s, not %.40s", radiusOff, data)
	}
	return nil
}
