package compile

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/compile/lower"
	"github.com/echodag/echodag/graph"
	"github.com/echodag/echodag/internal/safely"
	"github.com/echodag/echodag/node"
)

// An Example is one training sequence. Row t of each target is what its
// readout should give on reading row t of the inputs. Both include the washout.
type Example struct {
	Inputs  Data // by input; one that a declared edge feeds may be left out
	Targets Data // by readout, for each of them
}

// Fit returns a model that predicts the next row of a series. The series goes
// to input 0, and its row t+1 is the target of output 0 on reading row t. The
// drivers go to the other inputs in order; nil or absent ones are left to
// their feedback edges.
//
// The result remembers where the series ended, so that it can forecast on.
func (m *Model) Fit(ctx context.Context, series mat.Matrix, drivers ...mat.Matrix) (*Model, error) {
	inputs, output := m.graph.Inputs(), m.graph.Outputs()[0]
	if len(drivers) >= len(inputs) {
		return nil, fmt.Errorf("%d drivers are given, but the graph has inputs for %d", len(drivers), len(inputs)-1)
	}
	switch readouts := m.graph.Readouts(); {
	case !slices.Contains(readouts, output):
		return nil, fmt.Errorf("output %q is not a readout, so it cannot learn the next row", output)
	case len(readouts) > 1:
		return nil, fmt.Errorf("the graph has the readouts %q, and each needs targets of its own", readouts)
	case m.graph.Width(output) != inputs[0].Width:
		return nil, fmt.Errorf("output %q has width %d, so it cannot learn the next row of input %q, of width %d; give it targets",
			output, m.graph.Width(output), inputs[0].Name, inputs[0].Width)
	}
	for _, e := range m.graph.Feedback() {
		if e.From == output && e.To == inputs[0].Name && e.Delay > 1 {
			return nil, fmt.Errorf("output %q feeds input %q after %d steps, so the next row is not its target; give it targets", e.From, e.To, e.Delay)
		}
	}
	data := Data{inputs[0].Name: series}
	for i, d := range drivers {
		if d != nil {
			data[inputs[1+i].Name] = d
		}
	}
	s, err := m.inputs(data)
	if err != nil {
		return nil, err
	}
	if washout := m.graph.Washout(); s.rows-2 < washout {
		return nil, fmt.Errorf("too few rows: the series has %d, and a fit needs two more than the washout of %d", s.rows, washout)
	}
	last := s.rows - 1 // it has no target
	s.rows, s.tracks[output] = last, track{series, 1}
	t := m.newTrainer([]sequence{s}, last)
	if s, scaled := t.scalers[inputs[0].Name]; scaled {
		t.scalers[output] = s
	}
	return t.fit(ctx)
}

// FitTargets returns a model fitted to examples of any lengths, each run from
// the zero state with its own washout. Nodes are fitted in dependency order,
// each seeing the fitted outputs of those before it. Neighbouring examples of
// equal length run as one batch.
//
// The result remembers where the last example ended.
func (m *Model) FitTargets(ctx context.Context, examples ...Example) (*Model, error) {
	if len(examples) == 0 {
		return nil, errors.New("a fit needs at least one example")
	}
	seqs := make([]sequence, len(examples))
	for i, e := range examples {
		var err error
		if seqs[i], err = m.example(e); err == nil && !slices.Equal(seqs[i].names(), seqs[0].names()) {
			err = fmt.Errorf("it gives %q, but example 0 gives %q", seqs[i].names(), seqs[0].names())
		}
		if err != nil {
			return nil, numbered("example", i, len(examples), err)
		}
	}
	return m.newTrainer(seqs, seqs[len(seqs)-1].rows-1).fit(ctx)
}

// numbered says which of n things err is about, if there are several.
func numbered(thing string, i, n int, err error) error {
	if n == 1 {
		return err
	}
	return fmt.Errorf("%s %d: %w", thing, i, err)
}

func (m *Model) example(e Example) (sequence, error) {
	s, err := m.inputs(e.Inputs)
	if err != nil {
		return s, err
	}
	if err := m.add(&s, "readout", e.Targets, m.graph.Readouts()); err != nil {
		return s, fmt.Errorf("targets: %w", err)
	}
	for _, name := range m.graph.Readouts() {
		if _, given := e.Targets[name]; !given {
			return s, fmt.Errorf("readout %q is given no targets", name)
		}
	}
	if s.rows <= m.graph.Washout() {
		return s, fmt.Errorf("too few rows: the data has %d, and a fit needs more than the washout of %d", s.rows, m.graph.Washout())
	}
	return s, nil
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
	t.scalers, t.ranges, t.reports, t.end = map[string]scaler{}, map[string]span{}, map[string]node.Report{}, nil
	for _, name := range t.given {
		rows := rowsAfter(m.graph.Washout(), name, seqs)
		if scaling := m.graph.Scaling(); scaling != graph.Unscaled {
			t.scalers[name] = learnScaler(scaling, rows)
		}
		if slices.Contains(m.graph.Readouts(), name) {
			t.ranges[name] = spanOf(rows)
		}
	}
	return t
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
	for i, n := range learners {
		if err := t.learn(ctx, n, i == len(learners)-1 && !n.Step.Program.Stateful()); err != nil {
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
// some state depends on that node or belongs to it.
func (t *trainer) learn(ctx context.Context, n graph.Node, last bool) error {
	src := &source{trainer: t, node: n, findsEnd: last}
	config := lower.Config{Given: t.given, Outputs: n.In, Keep: t.slotKeys(t.given, false)}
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
	t.reports[n.Name] = fit.Report
	return t.adopt(n, fit)
}

// adopt takes the parameters of a fit. Those that it leaves out stay as they were.
func (t *trainer) adopt(n graph.Node, fit node.Fit) error {
	for name := range fit.Params {
		if !slices.ContainsFunc(n.Step.Params, func(p node.Param) bool { return p.Name == name }) {
			return fmt.Errorf("node %q: its fit returned %q, which its step does not use", n.Name, name)
		}
	}
	for _, p := range n.Step.Params {
		w, learned := fit.Params[p.Name]
		switch name := lower.ParamName(n.Name, p.Name); {
		case p.Name == "":
		case !learned && p.Init != nil:
			t.params[name] = t.before[name]
		default:
			if err := t.setParam(n.Name, p, w); err != nil {
				return err
			}
		}
	}
	return nil
}
