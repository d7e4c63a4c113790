package compile

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/compile/lower"
	"github.com/echodag/echodag/compile/optim"
	"github.com/echodag/echodag/graph"
	"github.com/echodag/echodag/node"
	"github.com/echodag/echodag/reservoir/weights"
	"github.com/echodag/echodag/series"
)

// upstream returns the owners of the nodes that the named values depend on, their
// own included, at any earlier step too. An edge counts unless one of its ends is given.
func (m *Model) upstream(values, given []string) map[string]bool {
	u, nodes, seen := m.units(), map[string]bool{}, map[string]bool{}
	for queue := slices.Clone(values); len(queue) > 0; queue = queue[1:] {
		name := queue[0]
		if seen[name] {
			continue
		}
		seen[name] = true
		if n, ok := u.nodes[name]; ok {
			nodes[n.Owner], queue = true, append(queue, n.In...)
		} else if from, fed := u.feeds[name]; fed && !slices.Contains(given, name) && !slices.Contains(given, from) {
			queue = append(queue, from)
		}
	}
	return nodes
}

// trainable returns the names of the trainable parameters of the given nodes.
func (m *Model) trainable(nodes map[string]bool) (names []string) {
	for _, n := range m.graph.Nodes() {
		for _, p := range n.Step.Params {
			if p.Trainable && nodes[n.Name] {
				names = append(names, lower.ParamName(n.Name, p.Name))
			}
		}
	}
	return names
}

// prepare returns the model from which a training starts, and the names of the
// parameters to train.
func (m *Model) prepare(ctx context.Context, c *course) (*trainer, []string, error) {
	given := c.given
	if c.horizon != nil {
		given = m.graph.Drivers()
	}
	names := m.trainable(m.upstream(c.targets, given))
	if len(names) == 0 {
		return nil, nil, errors.New(`nothing that the targets depend on is trainable; set "trainable" on a readout or a cell, or add a dense layer`)
	}
	t := &trainer{Model: m.derive(), before: m.params, given: c.given}
	for _, s := range c.train {
		t.seqs = append(t.seqs, s.only(c.given))
	}
	t.scalers, t.ranges, t.reports, t.memory = own(m.scalers), own(m.ranges), own(m.reports), own(m.memory)
	t.measure(c, !m.Fitted())
	for _, nodes := range t.learners() {
		var err error
		switch n := nodes[0]; {
		case m.Fitted():
		case node.IsReadout(n.Kind):
			err = t.startReadout(n, names)
		default:
			err = t.learn(ctx, nodes, false)
		}
		if err != nil {
			return nil, nil, err
		}
	}
	return t, names, nil
}

// measure learns the scaling of the inputs, if asked to, and of the targets that
// have none. It widens the ranges. The scores of classes have neither.
func (t *trainer) measure(c *course, inputs bool) {
	if inputs {
		for _, name := range c.inputs {
			t.learnScaling(name, c.train)
		}
	}
	for _, name := range t.behind(c.final.names()) {
		if _, target := c.final.tracks[name]; !target {
			continue
		}
		if c.lossOf(name) == optim.CrossEntropy {
			delete(t.ranges, name)
			continue
		}
		t.ranges[name] = spanOf(t.rowsOf(name, c.train)).join(t.ranges[name])
		if t.units().scaler(name) == nil {
			t.learnScaling(name, c.train)
			t.measureTerms(name)
		}
	}
}

// measureTerms gives the computed terms of a scaled sum its unit, so that they
// need be no larger than the other values that nodes see.
func (t *trainer) measureTerms(sum string) {
	u := t.units()
	for _, name := range termsOf(u.nodes[sum]) {
		if _, isNode := u.nodes[name]; isNode && !u.trace(column{name, 0}).measured {
			for _, m := range t.scalers[sum] {
				t.scalers[name] = append(t.scalers[name], series.Measure{Unit: m.Unit})
			}
		}
	}
}

// startReadout gives values to an unfitted readout: zeros if it has targets,
// and else small random weights, since no gradient would pass through zeros.
func (t *trainer) startReadout(n graph.Node, trained []string) error {
	for _, p := range n.Step.Params {
		name := lower.ParamName(n.Name, p.Name)
		if p.Init != nil || t.params[name] != nil {
			continue
		}
		if !slices.Contains(trained, name) {
			return fmt.Errorf(`%w, or set "trainable" on it and give it targets`, &NotFittedError{Node: n.Name})
		}
		spread := 0.0
		if p.Cols > 0 && !slices.Contains(t.given, n.Name) {
			spread = 1 / math.Sqrt(float64(p.Rows))
		}
		w, err := weights.Random().Scale(spread).Build(p.Rows, max(p.Cols, 1), t.graph.SeedOf(n), p.Name)
		if err == nil {
			err = t.setParam(n.Name, p, w)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// retrained returns the model with other values for some parameters. It drops
// the report and the memory of each readout that they change, or whose features
// they do when the named values are given. The ending is the caller's to find.
func (m *Model) retrained(values map[string]*backend.Matrix, given []string) (*Model, error) {
	d, changed := m.derive(), map[string]bool{}
	for _, n := range m.graph.Nodes() {
		for _, p := range n.Step.Params {
			name := lower.ParamName(n.Name, p.Name)
			if w, ok := values[name]; ok && !slices.Equal(w.Values, m.params[name].Matrix.Values) {
				if err := d.setParam(n.Name, p, w); err != nil {
					return nil, err
				}
				changed[n.Name] = true
			}
		}
	}
	d.reports, d.memory = maps.Clone(m.reports), maps.Clone(m.memory)
	for _, n := range m.graph.Nodes() {
		if !node.IsReadout(n.Kind) {
			continue
		}
		for source := range m.upstream(n.Out, given) {
			if changed[source] {
				delete(d.reports, n.Owner)
				delete(d.memory, n.Owner)
			}
		}
	}
	return d, nil
}
