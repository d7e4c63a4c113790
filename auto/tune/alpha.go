package tune

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/compile"
	"github.com/echodag/echodag/graph"
	"github.com/echodag/echodag/node"
	"github.com/echodag/echodag/readout"
)

// A fitter returns the fitted model for one of the study's α, and its states at
// the origins.
type fitter func(alpha int) (*compile.Model, []compile.State, error)

// fitter shares one draw, one scan and one factorisation among all α if it can,
// and otherwise fits the graph anew for each.
func (r *scoring) fitter(ctx context.Context, s Settings) (fitter, error) {
	g, err := r.graph(s)
	if err != nil {
		return nil, err
	}
	nodes := g.Nodes()
	head := nodes[slices.IndexFunc(nodes, func(n graph.Node) bool { return node.IsReadout(n.Kind) })]
	shared := &sweeper{Learner: head.Kind.(node.Learner), params: head.Step.Params, sweep: readout.SweepOf(head.Kind), alphas: r.alphas, path: head.Name + ".alpha"}

	// Under any other feedback, the states at the origins could depend on α.
	edges := g.Feedback()
	if len(r.alphas) == 1 || shared.sweep == nil || len(edges) > 1 || edges[0].From != g.Outputs()[0] {
		return func(alpha int) (*compile.Model, []compile.State, error) {
			g, err := r.graph(s.with(r.alphas[alpha]))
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
	return func(alpha int) (*compile.Model, []compile.State, error) {
		if err := shared.failures[alpha]; err != nil {
			return nil, nil, err
		}
		model, err := blank.WithParams(head.Name, shared.fits[alpha].Params)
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
// scales them. It gives the model zeros, and keeps the fit of every α.
type sweeper struct {
	node.Learner
	params []node.Param
	sweep  readout.Sweep
	alphas []Settings
	path   string

	fits     []node.Fit
	failures []error
}

func (s *sweeper) Adjust(node.Kind) (node.Kind, error) { return s, nil }

func (s *sweeper) Fit(ctx context.Context, dev backend.Device, src node.Source) (node.Fit, error) {
	solve, err := s.sweep(ctx, dev, src)
	if err != nil {
		return node.Fit{}, err
	}
	s.fits, s.failures = make([]node.Fit, len(s.alphas)), make([]error, len(s.alphas))
	for i, setting := range s.alphas {
		var alpha readout.Alpha
		if err := cmp.Or(ctx.Err(), json.Unmarshal(setting[s.path], &alpha)); err != nil {
			return node.Fit{}, err
		}
		s.fits[i], s.failures[i] = solve(alpha)
	}
	zeros := map[string]*backend.Matrix{}
	for _, p := range s.params {
		zeros[p.Name] = backend.Dense(mat.NewDense(p.Rows, max(p.Cols, 1), nil))
	}
	return node.Fit{Params: zeros}, nil
}
