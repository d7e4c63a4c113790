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
	if len(r.alphas) == 1 || !canSweep(g) {
		return func(alpha int) (*compile.Model, []compile.State, error) {
			g, err := r.graph(s.with(r.alphas[alpha]))
			if err != nil {
				return nil, nil, err
			}
			return r.fit(ctx, g)
		}, nil
	}

	var sweepers []*sweeper
	for _, head := range heads(g) {
		sweep := &sweeper{Learner: head.Kind.(node.Learner), head: head, alphas: r.alphas, path: r.alphaPath}
		if g, err = g.Adjusted(head.Name, sweep); err != nil {
			return nil, err
		}
		sweepers = append(sweepers, sweep)
	}
	blank, states, err := r.fit(ctx, g)
	return func(alpha int) (model *compile.Model, _ []compile.State, err error) {
		model = blank
		for _, sweep := range sweepers {
			if err = sweep.failures[alpha]; err == nil {
				model, err = model.WithParams(sweep.head.Name, sweep.fits[alpha].Params)
			}
			if err != nil {
				return nil, nil, err
			}
		}
		return model, states, nil
	}, err
}

// heads returns the readouts that have parameters of their own.
func heads(g *graph.Graph) []graph.Node {
	return slices.DeleteFunc(g.Nodes(), func(n graph.Node) bool { return !node.IsReadout(n.Kind) || n.Shares() })
}

// setsEveryAlpha reports whether a path leads to the α of each of the heads, and to nothing else.
func (e *Evaluator) setsEveryAlpha(path string, g *graph.Graph) bool {
	var root object
	_ = decode(e.study.Graph, &root) // the graph wrote it
	owners, key, _ := find(root, path)
	return key == "alpha" && slices.EqualFunc(owners, heads(g), func(o object, n graph.Node) bool { return o["name"] == n.Name })
}

// canSweep reports whether each readout can solve for many α, and α changes
// neither the features of any nor the states at the origins.
func canSweep(g *graph.Graph) bool {
	if edges := g.Feedback(); len(edges) > 1 || edges[0].From != g.Outputs()[0] {
		return false
	}
	fitted := map[string]bool{} // the values that depend on a readout
	for _, n := range g.Sorted() {
		head, after := node.IsReadout(n.Kind), slices.ContainsFunc(n.In, func(in string) bool { return fitted[in] })
		_, learns := n.Kind.(node.Learner)
		if head && readout.SweepOf(n.Kind) == nil || after && (learns || n.Step.Program.Stateful()) {
			return false
		}
		for _, out := range n.Out {
			fitted[out] = head || after
		}
	}
	return true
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
	head   graph.Node
	alphas []Settings
	path   string

	fits     []node.Fit
	failures []error
}

func (s *sweeper) Adjust(node.Kind) (node.Kind, error) { return s, nil }

func (s *sweeper) Fit(ctx context.Context, dev backend.Device, src node.Source) (node.Fit, error) {
	solve, err := readout.SweepOf(s.head.Kind)(ctx, dev, src)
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
	for _, p := range s.head.Step.Params {
		zeros[p.Name] = backend.Dense(mat.NewDense(p.Rows, max(p.Cols, 1), nil))
	}
	return node.Fit{Params: zeros}, nil
}
