// Package reservoir holds the cells: nodes with a state that their input drives.
package reservoir

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"gonum.org/v1/gonum/floats"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/internal/safely"
	"github.com/echodag/echodag/node"
	"github.com/echodag/echodag/reservoir/internal/bounds"
	"github.com/echodag/echodag/reservoir/internal/spectral"
	"github.com/echodag/echodag/reservoir/topology"
	"github.com/echodag/echodag/reservoir/weights"
)

// A cell has the projection p = Wfb·x + Win·u + b and the matrix W, from which
// its rule makes the next state.
type cell struct {
	rule rule

	Units  int     `json:"units"`
	Radius *radius `json:"spectral_radius,omitempty"`
	rates
	Activation   *Activation       `json:"activation,omitempty"`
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

// A rule is what sets one kind of cell apart.
type rule interface {
	name() string

	// defaults has the rates and the activation. The rule takes only those that are not nil.
	defaults() (rates, *Activation)

	check(c cell) error
	next(c cell, b *node.Builder, p, h node.Value) node.Value
}

func newCell(r rule, units int, opts ...Option) cell {
	c := cell{rule: r, Units: units, Bias: true, BiasScale: 1, Topology: topology.Default(), FeedbackInit: weights.Random()}
	c.rates, c.Activation = r.defaults()
	safely.Apply(&c, opts)
	return c
}

func (c cell) Name() string { return c.rule.name() }

func (c cell) Step(b *node.Builder, in []node.Value) ([]node.Value, error) {
	if err := c.check(in); err != nil {
		return nil, err
	}
	if c.Seed != nil {
		b.Reseed(*c.Seed)
	}
	p := c.project(b, in)
	return []node.Value{b.State(c.Units, func(h node.Value) node.Value { return c.rule.next(c, b, p, h) })}, nil
}

// project returns p. The feedback comes last, so that in a forecast the other
// terms stay outside the loop.
func (c cell) project(b *node.Builder, in []node.Value) node.Value {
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
	return p
}

// activate returns f(p + W·h) + ν·ξ.
func (c cell) activate(b *node.Builder, p, h node.Value) node.Value {
	z := b.Add(p, b.Product(c.recurrent(spectral.Radius), h))
	return b.Noise(c.Activation.Apply(b, z), c.Noise)
}

// reader returns the name and the recipe of the matrix for source i.
func (c cell) reader(i int) (string, weights.Init) {
	switch {
	case i == 0:
		return "feedback", c.FeedbackInit
	case c.DriverInit != nil:
		return "driver", *c.DriverInit
	}
	return "driver", weights.Random()
}

func (c cell) param(name string, cols int, draw func(node.Seed) (*backend.Matrix, error)) node.Param {
	return node.Param{Name: name, Rows: c.Units, Cols: cols, Trainable: c.Trainable, Init: draw}
}

func (c cell) check(in []node.Value) error {
	switch {
	case c.Units < 1 || c.Units > node.MaxWidth:
		return fmt.Errorf("units must be in [1, %d], not %d", node.MaxWidth, c.Units)
	case len(in) < 1 || len(in) > 2:
		return fmt.Errorf("the cell reads a feedback and at most one driver, not %d sources; concatenate any others", len(in))
	case len(in) == 1 && c.DriverInit != nil:
		return errors.New("driver_init is given, but there is no second source to be the driver")
	}
	if err := cmp.Or(c.checkTaken(), c.checkRadius(), c.checkBias()); err != nil {
		return err
	}
	for i, x := range in {
		name, init := c.reader(i)
		if err := init.Check(c.Units, x.Width()); err != nil {
			return fmt.Errorf("%s_init, for %d units and a source of width %d: %w", name, c.Units, x.Width(), err)
		}
	}
	var err error
	if c.Activation != nil {
		err = activations.Check(*c.Activation)
	}
	return errors.Join(c.rule.check(c), err, c.Topology.Check(c.Units))
}

// checkTaken refuses the settings of other rules.
func (c cell) checkTaken() error {
	taken := newCell(c.rule, 0).particulars()
	for _, s := range c.particulars() {
		if !slices.ContainsFunc(taken, func(t node.Setting) bool { return t.Name == s.Name }) {
			return fmt.Errorf("the kind %q has no setting %q", c.Name(), s.Name)
		}
	}
	return nil
}

// particulars lists the settings that are present, of those that only some rules take.
func (c cell) particulars() []node.Setting {
	list := c.listRates()
	if c.Activation != nil {
		list = append(list, node.Setting{Name: "activation", Value: c.Activation.String()})
	}
	return list
}

func (c cell) checkRadius() error {
	if c.Radius == nil {
		return nil
	}
	return bounds.Size("spectral_radius", c.Radius.target)
}

func (c cell) checkBias() error {
	switch err := bounds.Size("bias_scale", c.BiasScale); {
	case err != nil || c.BiasValues == nil:
		return err
	case !c.Bias:
		return errors.New("bias_values is given, but bias is off")
	case len(c.BiasValues) != c.Units:
		return fmt.Errorf("bias_values has %d values for %d units", len(c.BiasValues), c.Units)
	}
	if err := backend.Column(c.BiasValues).Check(); err != nil {
		return fmt.Errorf("bias_values: %w", err)
	}
	return nil
}

func (c cell) bias(seed node.Seed) (*backend.Matrix, error) {
	if c.BiasValues != nil {
		return backend.Column(c.BiasValues), nil
	}
	return weights.Random().Scale(c.BiasScale).Build(c.Units, 1, seed, "bias")
}

// radius returns the spectral radius that W is scaled to, if it is scaled.
func (c cell) radius() (target float64, scaled bool) {
	if c.Radius == nil {
		return 0.9, !c.Topology.OwnScale()
	}
	return c.Radius.target, !c.Radius.off
}

// recurrent declares W, scaled so that measure gives the spectral radius.
func (c cell) recurrent(measure func(w *backend.Matrix) (float64, error)) node.Param {
	return c.param("recurrent", c.Units, func(seed node.Seed) (*backend.Matrix, error) {
		w, err := c.Topology.Build(c.Units, seed)
		target, scaled := c.radius()
		if err != nil || !scaled {
			return w, err
		}
		drawn, err := measure(w)
		if err != nil {
			return nil, err
		}
		if drawn <= leastRadius {
			return nil, fmt.Errorf(`its spectral radius is %.3g and cannot be scaled to %v; `+
				`give the topology more links, or set spectral_radius to "off"`, drawn, target)
		}
		floats.Scale(target/drawn, w.Values)
		return w, nil
	})
}

// leastRadius may be the rounding error of a radius of 0.
const leastRadius = 1e-8

func (c cell) Describe() []node.Setting {
	list := []node.Setting{{Name: "units", Value: strconv.Itoa(c.Units)}}
	if r, scaled := c.radius(); scaled {
		list = append(list, number("radius", r))
	}
	list = append(list, c.particulars()...)
	list = append(list, node.Setting{Name: "topology", Value: c.Topology.String()})
	if init := c.FeedbackInit.String(); init != weights.Random().String() {
		list = append(list, node.Setting{Name: "feedback", Value: init})
	}
	if c.Noise > 0 {
		list = append(list, number("noise", c.Noise))
	}
	if c.Trainable {
		list = append(list, node.Setting{Name: "trainable", Value: "yes"})
	}
	return list
}

func number(name string, v float64) node.Setting {
	return node.Setting{Name: name, Value: fmt.Sprintf("%.4g", v)}
}
