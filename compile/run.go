package compile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/echodag/echodag/compile/lower"
	"github.com/echodag/echodag/graph"
	"github.com/echodag/echodag/node"
)

// A NotFittedError says that a result needs a node that is yet to be fitted.
type NotFittedError = lower.NotFittedError

// Run is a teacher-forced pass from the zero state. Each output has a row for
// each row of the inputs. Readouts, and nodes that only rearrange their columns,
// answer in the units of the targets; other nodes answer as they are.
//
// An input may be left out if a declared feedback edge feeds it. A result that
// is not finite is a [DivergenceError].
func (m *Model) Run(ctx context.Context, inputs Data) (Results, error) {
	s, err := m.inputs(inputs)
	if err != nil {
		return nil, err
	}
	if s.rows == 0 {
		return nil, errors.New("a run needs data for at least one input")
	}
	if err := cmp.Or(m.checkFitted(), m.checkRoom(m.graph.Outputs(), s.rows, 1)); err != nil {
		return nil, err
	}
	s = m.withTruth(s)
	config := lower.Config{Given: s.names(), Outputs: m.graph.Outputs()}
	p, err := m.newPass(config, Status{Task: "run", Total: s.rows})
	if err != nil {
		return nil, err
	}
	defer p.free()
	state, results := lower.State{}, m.newResults(p.outputs, s.rows)
	defer state.Free()
	for c, err := range p.chunks(ctx, []sequence{s}, 0, s.rows, state) {
		if err == nil {
			err = p.collect([]Results{results}, c.start, c)
		}
		if err != nil {
			return nil, err
		}
		if found := firstOutside(results, p.outputs, nil, c.start, c.start+c.steps); found != nil {
			return nil, m.blame(ctx, config, []sequence{s}, found)
		}
	}
	return results, nil
}

// checkFitted refuses a model whose scaling is yet to be learned. The lowering
// refuses the unfitted nodes that a result needs.
func (m *Model) checkFitted() error {
	if m.Fitted() || m.graph.Scaling() == graph.Unscaled {
		return nil
	}
	return cmp.Or(m.unfittedNode(),
		fmt.Errorf(`scaling %q is learned by a fit; fit the model first, or set scaling to "off"`, m.graph.Scaling()))
}

// unfittedNode names the first node of an unfitted model that lacks a parameter.
func (m *Model) unfittedNode() error {
	for _, n := range m.graph.Sorted() {
		if slices.ContainsFunc(n.Step.Params, func(p node.Param) bool { return p.Init == nil }) {
			return &NotFittedError{Node: n.Name}
		}
	}
	return nil
}

// checkRoom refuses results of more than node.MaxValues numbers.
func (m *Model) checkRoom(names []string, rows, sequences int) error {
	width := 0
	for _, name := range names {
		width += m.graph.Width(name)
	}
	if err := node.CheckSize(rows, sequences*width); err != nil {
		return fmt.Errorf("the results would be too large: %w", err)
	}
	return nil
}

// Lowered lists the ops of the Gorgonia graphs behind [Model.Run], given input
// 0 and the inputs that need data, and behind the closed loop of
// [Model.Forecast]. The second is empty if the graph has no feedback.
func (m *Model) Lowered() (run, forecast string, err error) {
	list := func(given []string) (string, error) {
		p, err := m.newPass(lower.Config{Given: given, Outputs: m.graph.Outputs()}, Status{})
		if err != nil {
			return "", err
		}
		defer p.free()
		return p.machine.String(), nil
	}
	usual := sequence{tracks: map[string]track{}}
	for _, name := range m.inputNames() {
		if m.graph.NeedsData(name) || name == m.inputNames()[0] {
			usual.tracks[name] = track{}
		}
	}
	run, err = list(m.withTruth(usual).names())
	if err == nil && len(m.graph.Feedback()) > 0 {
		forecast, err = list(m.graph.Drivers())
	}
	return run, forecast, err
}
