package compile

import (
	"context"
	"errors"
	"fmt"

	"github.com/echodag/echodag/compile/lower"
)

// Probe drives the model from the zero state, and returns the values of the named
// nodes, which need not be outputs. Unlike [Model.Run] it scales nothing: inputs
// and results are as the nodes see them. So only the nodes that lead to those
// named have to be fitted.
func (m *Model) Probe(ctx context.Context, inputs Data, nodes ...string) (Results, error) {
	if err := m.checkMade(); err != nil {
		return nil, err
	}
	s, err := m.inputs(inputs)
	if err != nil {
		return nil, err
	}
	if s.rows == 0 || len(nodes) == 0 {
		return nil, errors.New("a probe needs data for at least one input, and the name of a node")
	}
	for _, name := range nodes {
		if m.graph.Width(name) == 0 {
			return nil, fmt.Errorf("there is no value named %q", name)
		}
	}
	if err := m.checkRoom(nodes, s.rows, 1); err != nil {
		return nil, err
	}
	p, err := m.newPass(lower.Config{Given: s.names(), Outputs: nodes}, Status{Task: "probe", Total: s.rows})
	if err != nil {
		return nil, err
	}
	defer p.free()
	clear(p.scalers)
	state, results := lower.State{}, m.newResults(nodes, s.rows)
	defer state.Free()
	if err := p.into(ctx, []Results{results}, []sequence{s}, 0, s.rows, state); err != nil {
		return nil, err
	}
	return results, nil
}
