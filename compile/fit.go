package compile

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/compile/lower"
	"github.com/echodag/echodag/graph"
	"github.com/echodag/echodag/internal/safely"
	"github.com/echodag/echodag/node"
	"github.com/echodag/echodag/series"
)

// Fit returns a model that predicts the next row of a series. The series goes
// to input 0, and its row t+1 is the target of output 0 on reading row t. The
// drivers go to the other inputs in order; nil or absent ones are left to
// their feedback edges.
//
// Output 0 is the only readout, or the sum of input 0 and that readout, which
// then learns the increment.
//
// The result remembers where the series ended, so that it can forecast on.
func (m *Model) Fit(ctx context.Context, series mat.Matrix, drivers ...mat.Matrix) (*Model, error) {
	return m.FitWeighted(ctx, nil, series, drivers...)
}

// FitWeighted is [Model.Fit] with a weight for each row, as in an [Example]:
// weight t is that of predicting row t+1, so the last has no effect.
func (m *Model) FitWeighted(ctx context.Context, weights []float64, series mat.Matrix, drivers ...mat.Matrix) (*Model, error) {
	seqs, err := m.examples([]Example{{}}, func(Example) (sequence, error) { return m.nextRows(series, drivers, weights) })
	if err != nil {
		return nil, err
	}
	return m.newTrainer(seqs, seqs[0].rows).fit(ctx)
}

// FitTargets returns a model fitted to examples of any lengths, each run from
// the zero state with its own washout. Nodes are fitted in dependency order,
// each seeing the fitted outputs of those before it. Neighbouring examples of
// equal length run as one batch.
//
// The result remembers where the last example ended.
func (m *Model) FitTargets(ctx context.Context, examples ...Example) (*Model, error) {
	seqs, err := m.examples(examples, func(e Example) (sequence, error) { return m.example(e, m.graph.Readouts()) })
	if err != nil {
		return nil, err
	}
	return m.newTrainer(seqs, seqs[len(seqs)-1].rows-1).fit(ctx)
}

// A trainer is a fitted model in the making.
type trainer struct {
	*Model
	before map[string]*lower.Param
	seqs   []sequence
	given  []string
	last   int // the last row of the last sequence's data
}

// newTrainer forgets any earlier fit, and learns the scaling.
func (m *Model) newTrainer(seqs []sequence, last int) *trainer {
	t := &trainer{m.derive(), m.params, seqs, seqs[0].names(), last}
	t.scalers, t.ranges, t.reports, t.end = map[string]series.Scaler{}, map[string]span{}, map[string]node.Report{}, nil
	t.memory = map[string]map[string]*backend.Matrix{}
	for _, name := range slices.Concat(m.inputNames(), m.graph.Readouts()) {
		if _, given := seqs[0].tracks[name]; given {
			t.learnScaling(name, seqs)
		}
	}
	for _, name := range m.graph.Readouts() {
		t.ranges[name] = spanOf(t.rowsOf(name, seqs))
	}
	return t
}

// rowsOf yields the rows of an input or a target from which its statistics come.
func (m *Model) rowsOf(name string, seqs []sequence) iter.Seq[[]float64] {
	return rowsAfter(m.graph.Washout(), name, !slices.Contains(m.inputNames(), name), seqs)
}

// learnScaling learns that of an input or a target.
func (t *trainer) learnScaling(name string, seqs []sequence) {
	switch scaling, input := t.graph.Scaling(), t.scalers[t.inputNames()[0]]; {
	case scaling == series.Unscaled:
	case seqs[0].tracks[name].offset > 0 && input != nil: // the next row of input 0
		t.scalers[name] = input
	default:
		t.scalers[name] = scaling.Learn(t.rowsOf(name, seqs))
	}
}

func (t *trainer) fit(ctx context.Context) (*Model, error) {
	var learners []graph.Node
	for _, n := range t.graph.Sorted() {
		if _, learns := n.Kind.(node.Learner); learns {
			learners = append(learners, n)
			for _, p := range n.Step.Params {
				delete(t.params, lower.ParamName(n.Name, p.Name))
			}
		}
	}
	noisy := slices.ContainsFunc(t.graph.Nodes(), func(n graph.Node) bool { return len(n.Step.Noises) > 0 })
	for i, n := range learners {
		if err := t.learn(ctx, n, i == len(learners)-1 && !n.Step.Program.Stateful() && !noisy); err != nil {
			return nil, err
		}
	}
	if t.end == nil {
		if err := t.findEnd(ctx); err != nil {
			return nil, err
		}
	}
	return t.Model, nil
}

// learn fits one node. The pass for the last one also finds the ending, unless
// some state depends on that node, belongs to it or has noise.
func (t *trainer) learn(ctx context.Context, n graph.Node, last bool) error {
	src := &source{trainer: t, node: n, findsEnd: last}
	config := lower.Config{Given: t.given, Outputs: n.In, Keep: t.slotKeys(t.given, false), Noisy: true}
	status := Status{Task: fmt.Sprintf("fit %q", n.Name)}
	var err error
	if last {
		src.pass, err = t.newPass(config, status)
	}
	if !last || errors.As(err, new(*NotFittedError)) {
		config.Keep, config.StandIn, src.findsEnd = nil, true, false
		src.pass, err = t.newPass(config, status)
	}
	if err != nil {
		return fmt.Errorf("node %q cannot be fitted: %w", n.Name, err)
	}
	defer src.pass.free()

	var fit node.Fit
	err = safely.Do(func() (err error) {
		fit, err = n.Kind.(node.Learner).Fit(ctx, t.device, src)
		return err
	})
	if err != nil {
		return t.blame(ctx, config, t.seqs, fmt.Errorf("node %q: %w", n.Name, err))
	}
	if node.IsReadout(n.Kind) {
		t.reports[n.Name], t.memory[n.Name] = fit.Report, fit.Memory
	}
	t.warn(n.Name, fit.Report.Warnings...)
	return t.adopt(n, fit)
}

// adopt takes the parameters of a fit. Those that it leaves out stay as they were.
func (t *trainer) adopt(n graph.Node, fit node.Fit) error {
	for _, p := range n.Step.Params {
		switch name := lower.ParamName(n.Name, p.Name); {
		case p.Init == nil && fit.Params[p.Name] == nil:
			return fmt.Errorf("node %q: its fit returned no parameter %q", n.Name, p.Name)
		case p.Init != nil && p.Name != "":
			t.params[name] = t.before[name]
		}
	}
	return t.setParams(n, fit.Params)
}
