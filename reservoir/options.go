package reservoir

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"

	"github.com/echodag/echodag/internal/safely"
	"github.com/echodag/echodag/node"
	"github.com/echodag/echodag/reservoir/topology"
	"github.com/echodag/echodag/reservoir/weights"
)

// An Option changes a setting of an [ESN].
type Option func(*esn)

// Adjust implements [node.Adjustment]. It takes [Leak], [Noise] and
// [Trainable]; the weights depend on the other settings.
func (o Option) Adjust(k node.Kind) (node.Kind, error) {
	c, ok := k.(esn)
	if !ok {
		return nil, fmt.Errorf("an option of the kind %q does not suit the kind %q", c.Name(), k.Name())
	}
	// A setting that the option overwrites differs afterwards from one of the two.
	for _, before := range []esn{{}, ESN(0).(esn)} {
		after := before
		safely.Apply(&after, []Option{o})
		after.Leak, after.Noise, after.Trainable = before.Leak, before.Noise, before.Trainable
		if !reflect.DeepEqual(after, before) {
			return nil, errors.New("only leak, noise and trainable can change once the weights are drawn; compile a new graph")
		}
	}
	safely.Apply(&c, []Option{o})
	return c, nil
}

// Radius scales W so that its largest eigenvalue has the given modulus. The
// default is 0.9, except that a given matrix keeps its own scale.
func Radius(r float64) Option { return func(c *esn) { c.Radius = &radius{target: r} } }

// Unscaled leaves W as its topology draws it.
func Unscaled() Option { return func(c *esn) { c.Radius = &radius{off: true} } }

// Leak sets the leak a in (0, 1]: one value for all units, or one for each.
func Leak(a ...float64) Option { return func(c *esn) { c.Leak = append(leak{}, a...) } }

// Noise sets the deviation ν ≥ 0 of the noise in fits and in training. It has
// a stream of its own, so it changes no weight of the cell.
func Noise(nu float64) Option { return func(c *esn) { c.Noise = nu } }

// Trainable lets training by gradients change W, Wfb, Win and b. A sparse W
// keeps its links.
func Trainable(on bool) Option { return func(c *esn) { c.Trainable = on } }

// Activate sets the function f.
func Activate(f Activation) Option { return func(c *esn) { c.Activation = f } }

// Bias says whether there is a bias. Without one, a tanh reservoir is an odd
// function of its input.
func Bias(on bool) Option { return func(c *esn) { c.Bias = on } }

// BiasScale draws the bias from U(−scale, scale).
func BiasScale(scale float64) Option { return func(c *esn) { c.BiasScale = scale } }

// BiasValues gives the bias outright, whatever BiasScale says.
func BiasValues(b []float64) Option {
	return func(c *esn) { c.BiasValues = append([]float64{}, b...) }
}

// Seed gives the cell a seed of its own, in place of the one derived from the
// graph's seed and the node's name.
func Seed(seed int64) Option { return func(c *esn) { c.Seed = new(node.Seed(seed)) } }

// Topology sets the recipe for W.
func Topology(t topology.Topology) Option { return func(c *esn) { c.Topology = t } }

// FeedbackInit sets the recipe for Wfb.
func FeedbackInit(w weights.Init) Option { return func(c *esn) { c.FeedbackInit = w } }

// DriverInit sets the recipe for Win.
func DriverInit(w weights.Init) Option { return func(c *esn) { c.DriverInit = &w } }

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
