package compile

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"sync"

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
// Output 0 is a readout, or is made of all the readouts: it may rearrange their
// columns, aggregate them, and add them to input 0. Each learns its own columns
// of the next row or, in a sum, of the increment.
//
// The result remembers where the series ended, so that it can forecast on.
func (m *Model) Fit(ctx context.Context, series mat.Matrix, drivers ...mat.Matrix) (*Model, error) {
	return m.FitWeighted(ctx, nil, series, drivers...)
}

// FitWeighted is [Model.Fit] with a weight for each row, as in an [Example]:
// weight t is that of predicting row t+1, so the last has no effect.
func (m *Model) FitWeighted(ctx context.Context, weights []float64, series mat.Matrix, drivers ...mat.Matrix) (*Model, error) {
	if err := m.checkMade(); err != nil {
		return nil, err
	}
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
// The result remembers where the last example ended. If edges feed all inputs,
// the examples may have targets alone, which a forecast then continues.
func (m *Model) FitTargets(ctx context.Context, examples ...Example) (*Model, error) {
	if err := m.checkMade(); err != nil {
		return nil, err
	}
	seqs, err := m.examples(examples, func(e Example) (sequence, error) { return m.example(e, m.graph.Readouts()) })
	if err != nil {
		return nil, err
	}
	return m.newTrainer(seqs, m.lastOf(seqs[len(seqs)-1])).fit(ctx)
}

// A trainer is a fitted model in the making.
type trainer struct {
	*Model
	before map[string]*lower.Param
	seqs   []sequence
	given  []string
	last   int // the last row of the last sequence's data
	tied   map[column]*tie
}

// newTrainer forgets any earlier fit, and learns the scaling.
func (m *Model) newTrainer(seqs []sequence, last int) *trainer {
	t := &trainer{Model: m.derive(), before: m.params, seqs: seqs, given: seqs[0].names(), last: last}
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

// learnScaling learns that of an input or a target. The next row of input 0 has
// that input's.
func (t *trainer) learnScaling(name string, seqs []sequence) {
	scaling, tracks, input := t.graph.Scaling(), seqs[0].tracks, t.scalers[t.inputNames()[0]]
	if scaling == series.Unscaled {
		return
	}
	if t.tied == nil {
		t.tied = t.ties(tracks)
	}
	alone := sync.OnceValue(func() series.Scaler { return scaling.Learn(t.rowsOf(name, seqs)) })
	s := make(series.Scaler, t.graph.Width(name))
	for j := range s {
		lead, tie := column{name, j}, t.tied[column{name, j}]
		if tie != nil {
			lead = tie.columns[0]
		}
		switch k, next := tracks[lead.value].nextOf(lead.index); {
		case next && input != nil:
			s[j] = input[k]
		case tie != nil:
			s[j] = t.pooled(tie, seqs)
		default:
			s[j] = alone()[j]
		}
	}
	t.scalers[name] = s
	for _, twin := range t.twins(name) {
		if _, given := tracks[twin]; !given { // it answers as the readout whose weights it has
			t.scalers[twin] = s
		}
	}
}

func (t *trainer) fit(ctx context.Context) (*Model, error) {
	learners := t.learners()
	for _, nodes := range learners {
		for _, p := range nodes[0].Step.Params {
			delete(t.params, lower.ParamName(nodes[0].Name, p.Name))
		}
	}
	noisy := slices.ContainsFunc(t.graph.Nodes(), func(n graph.Node) bool { return len(n.Step.Noises) > 0 })
	for i, nodes := range learners {
		if err := t.learn(ctx, nodes, i == len(learners)-1 && !nodes[0].Step.Program.Stateful() && !noisy); err != nil {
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

// learn fits one pool. The pass for the last one also finds the ending, unless
// some state depends on that pool, belongs to it or has noise.
func (t *trainer) learn(ctx context.Context, nodes pool, last bool) error {
	n, src := nodes[0], &source{trainer: t, nodes: nodes, findsEnd: last}
	config := lower.Config{Given: t.given, Outputs: nodes.sources(), Joined: len(nodes) > 1, Keep: t.slotKeys(t.given, false), Noisy: true}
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
		config.Joined = false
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
