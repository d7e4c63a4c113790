package tune

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/compile"
	"github.com/echodag/echodag/graph"
	"github.com/echodag/echodag/node"
	"github.com/echodag/echodag/readout"
)

// A fitter returns the fitted model for one α, and its states at the origins.
type fitter func(alpha Settings) (*compile.Model, []compile.State, error)

// fitter shares one draw, one scan and one factorisation among all α if it can,
// and otherwise fits the graph anew for each.
func (r *scoring) fitter(ctx context.Context, s Settings) (fitter, error) {
	g, err := r.graph(s)
	if err != nil {
		return nil, err
	}
	nodes := g.Nodes()
	head := nodes[slices.IndexFunc(nodes, func(n graph.Node) bool { return node.IsReadout(n.Kind) })]
	shared := &sweeper{Learner: head.Kind.(node.Learner), params: head.Step.Params, sweep: readout.SweepOf(head.Kind)}

	// Under any other feedback, the states at the origins could depend on α.
	edges := g.Feedback()
	if len(r.alphas) == 1 || shared.sweep == nil || len(edges) > 1 || edges[0].From != g.Outputs()[0] {
		return func(alpha Settings) (*compile.Model, []compile.State, error) {
			g, err := r.graph(s.with(alpha))
			if err != nil {
				return nil, nil, err
			}
			return r.fit(ctx, g)
		}, nil
	}

	if g, err = g.Adjusted(head.Name, shared); err != nil {
		return nil, err
	}
	blank, states, err := r.fit(ctx, g)
	return func(setting Settings) (*compile.Model, []compile.State, error) {
		var alpha readout.Alpha
		if err := json.Unmarshal(setting[head.Name+".alpha"], &alpha); err != nil {
			return nil, nil, err
		}
		fit, err := shared.solve(alpha)
		if err != nil {
			return nil, nil, err
		}
		model, err := blank.WithParams(head.Name, fit.Params)
		return model, states, err
	}, err
}

func (r *scoring) fit(ctx context.Context, g *graph.Graph) (*compile.Model, []compile.State, error) {
	model, err := compile.Graph(g, r.options...)
	if err != nil {
		return nil, nil, err
	}
	if model, err = r.held.fit(ctx, model); err != nil {
		return nil, nil, err
	}
	states, err := r.held.states(ctx, model)
	return model, states, err
}

// A sweeper takes the place of a readout, so that it sees the rows as the model
// scales them. Its fit is all zeros, and leaves behind a solver for any α.
type sweeper struct {
	node.Learner
	params []node.Param
	sweep  readout.Sweep
	solve  readout.Solver
}

func (s *sweeper) Adjust(node.Kind) (node.Kind, error) { return s, nil }

func (s *sweeper) Fit(ctx context.Context, dev backend.Device, src node.Source) (fit node.Fit, err error) {
	fit.Params = map[string]*backend.Matrix{}
	for _, p := range s.params {
		cols := max(p.Cols, 1)
		fit.Params[p.Name] = &backend.Matrix{Rows: p.Rows, Cols: cols, Values: make([]float64, p.Rows*cols)}
	}
	s.solve, err = s.sweep(ctx, dev, src)
	return fit, err
}
