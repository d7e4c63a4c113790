// Package reservoir holds the cells: nodes with a state that their input drives.
package reservoir

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"

	"gonum.org/v1/gonum/floats"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/internal/safely"
	"github.com/echodag/echodag/node"
	"github.com/echodag/echodag/reservoir/internal/spectral"
	"github.com/echodag/echodag/reservoir/topology"
	"github.com/echodag/echodag/reservoir/weights"
)

// ESN returns the leaky echo state cell of Jaeger (2001),
//
//	h ← (1−a)⊙h + a⊙(f(Wfb·x + Win·u + b + W·h) + ν·ξ),
//
// whose output is h. Its first source is the feedback x; a second, if there is
// one, is the driver u. Its parameters are "feedback" (Wfb), "driver" (Win),
// "bias" (b) and "recurrent" (W), each with a row for each unit.
// The standard normal noise ξ is on only in fits and in training.
//
// By default a = 1, ν = 0 and f = tanh, W has 10 links per unit and spectral radius
// 0.9, and Wfb, Win and b are drawn from U(−1, 1).
func ESN(units int, opts ...Option) node.Kind {
	c := esn{
		Units: units, Leak: leak{1}, Bias: true, BiasScale: 1,
		Topology: topology.Default(), FeedbackInit: weights.Random(),
	}
	safely.Apply(&c, opts)
	return c
}

type esn struct {
	Units        int               `json:"units"`
	Radius       *radius           `json:"spectral_radius,omitempty"`
	Leak         leak              `json:"leak"`
	Activation   Activation        `json:"activation"`
	Bias         bool              `json:"bias"`
	BiasScale    float64           `json:"bias_scale"`
	BiasValues   []float64         `json:"bias_values,omitzero"`
	Noise        float64           `json:"noise,omitempty"`
	Trainable    bool              `json:"trainable,omitempty"`
	Seed         *node.Seed        `json:"seed,omitempty"`
	Topology     topology.Topology `json:"topology"`
	FeedbackInit weights.Init      `json:"feedback_init"`
	DriverInit   *weights.Init     `json:"driver_init,omitempty"`
}

func (esn) Name() string { return "esn" }

func (c esn) Step(b *node.Builder, in []node.Value) ([]node.Value, error) {
	if err := c.check(in); err != nil {
		return nil, err
	}
	if c.Seed != nil {
		b.Reseed(*c.Seed)
	}
	// The feedback comes last, so that in a forecast the other terms stay
	// outside the loop.
	var terms []node.Value
	if c.Bias {
		terms = append(terms, b.Vector(c.param("bias", 0, c.bias)))
	}
	for i, x := range slices.Backward(in) {
		name, init := c.reader(i)
		terms = append(terms, b.Product(c.param(name, x.Width(), func(seed node.Seed) (*backend.Matrix, error) {
			return init.Build(c.Units, x.Width(), seed, name)
		}), x))
	}
	p := terms[0]
	for _, term := range terms[1:] {
		p = b.Add(term, p)
	}
	h := b.State(c.Units, func(h node.Value) node.Value {
		z := b.Add(p, b.Product(c.param("recurrent", c.Units, c.recurrent), h))
		return c.Leak.mix(b, h, b.Noise(c.Activation.apply(b, z), c.Noise))
	})
	return []node.Value{h}, nil
}

// reader returns the name and the recipe of the matrix for source i.
func (c esn) reader(i int) (string, weights.Init) {
	switch {
	case i == 0:
		return "feedback", c.FeedbackInit
	case c.DriverInit != nil:
		return "driver", *c.DriverInit
	}
	return "driver", weights.Random()
}

func (c esn) param(name string, cols int, draw func(node.Seed) (*backend.Matrix, error)) node.Param {
	return node.Param{Name: name, Rows: c.Units, Cols: cols, Trainable: c.Trainable, Init: draw}
}

func (c esn) check(in []node.Value) error {
	switch r, scaled := c.radius(); {
	case c.Units < 1 || c.Units > node.MaxWidth:
		return fmt.Errorf("units must be in [1, %d], not %d", node.MaxWidth, c.Units)
	case len(in) < 1 || len(in) > 2:
		return fmt.Errorf("an ESN reads a feedback and at most one driver, not %d sources; concatenate any others", len(in))
	case len(in) == 1 && c.DriverInit != nil:
		return errors.New("driver_init is given, but there is no second source to be the driver")
	case scaled && !finiteSize(r):
		return fmt.Errorf("spectral_radius must be finite and at least 0, not %v", r)
	case !finiteSize(c.BiasScale):
		return fmt.Errorf("bias_scale must be finite and at least 0, not %v", c.BiasScale)
	case c.BiasValues != nil && !c.Bias:
		return errors.New("bias_values is given, but bias is off")
	case c.BiasValues != nil && len(c.BiasValues) != c.Units:
		return fmt.Errorf("bias_values has %d values for %d units", len(c.BiasValues), c.Units)
	case c.BiasValues != nil:
		if err := backend.Column(c.BiasValues).Check(); err != nil {
			return fmt.Errorf("bias_values: %w", err)
		}
	}
	for i, x := range in {
		name, init := c.reader(i)
		if err := init.Check(c.Units, x.Width()); err != nil {
			return fmt.Errorf("%s_init, for %d units and a source of width %d: %w", name, c.Units, x.Width(), err)
		}
	}
	return errors.Join(c.Leak.check(c.Units), activations.Check(c.Activation), c.Topology.Check(c.Units))
}

func finiteSize(v float64) bool { return v >= 0 && !math.IsInf(v, 0) }

func (c esn) bias(seed node.Seed) (*backend.Matrix, error) {
	if c.BiasValues != nil {
		return backend.Column(c.BiasValues), nil
	}
	return weights.Random().Scale(c.BiasScale).Build(c.Units, 1, seed, "bias")
}

// radius returns the spectral radius that W is scaled to, if it is scaled.
func (c esn) radius() (target float64, scaled bool) {
	if c.Radius == nil {
		return 0.9, !c.Topology.OwnScale()
	}
	return c.Radius.target, !c.Radius.off
}

func (c esn) recurrent(seed node.Seed) (*backend.Matrix, error) {
	w, err := c.Topology.Build(c.Units, seed)
	target, scaled := c.radius()
	if err != nil || !scaled {
		return w, err
	}
	drawn, err := spectral.Radius(w)
	if err != nil {
		return nil, err
	}
	if drawn <= 1e-8 {
		return nil, fmt.Errorf(`its spectral radius is %.3g and cannot be scaled to %v; `+
			`give the topology more links, or set spectral_radius to "off"`, drawn, target)
	}
	floats.Scale(target/drawn, w.Values)
	return w, nil
}

func (c esn) Describe() []node.Setting {
	list := []node.Setting{{Name: "units", Value: strconv.Itoa(c.Units)}}
	if r, scaled := c.radius(); scaled {
		list = append(list, node.Setting{Name: "radius", Value: fmt.Sprintf("%.4g", r)})
	}
	list = append(list,
		node.Setting{Name: "leak", Value: c.Leak.String()},
		node.Setting{Name: "activation", Value: c.Activation.String()},
		node.Setting{Name: "topology", Value: c.Topology.String()})
	if c.Noise > 0 {
		list = append(list, node.Setting{Name: "noise", Value: fmt.Sprintf("%.4g", c.Noise)})
	}
	if c.Trainable {
		list = append(list, node.Setting{Name: "trainable", Value: "yes"})
	}
	return list
}
