package compile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/compile/lower"
	"github.com/echodag/echodag/graph"
	"github.com/echodag/echodag/internal/safely"
	"github.com/echodag/echodag/node"
	"github.com/echodag/echodag/series"
)

// A Learner follows one live sequence with a model whose online readouts, such
// as RLS and IncrementalRidge, go on learning. Call Predict with the rows that
// have come, and Update when their targets are known. The scaling stays as it
// is, and noise is off. A Learner serves one goroutine at a time.
type Learner struct {
	session *Session // whose model is the Learner's own, and changes
	pupils  []*pupil
	dst     []float64

	// The rows of the last Predict, until they are learned.
	rows   int
	buffer backend.Buffer
}

// A pupil is an online readout.
type pupil struct {
	graph.Node
	node.Updater
	features []float64
	stale    bool // it has learned since the model took its parameters
	learned  bool // since the Learner began
}

// NewLearner returns a learner that continues the model's fit from [Model.End].
// With scaling off, a model need not be fitted: its online readouts then start
// at zero, and so does its state.
func (m *Model) NewLearner(ctx context.Context) (_ *Learner, err error) {
	if !m.Fitted() && m.graph.Scaling() != series.Unscaled {
		return nil, fmt.Errorf(`scaling %q is learned by a fit; fit the model to the first rows, or set scaling to "off"`, m.graph.Scaling())
	}
	own := m.derive()
	own.ranges = map[string]span{}
	maps.Copy(own.ranges, m.ranges)
	l := &Learner{session: own.NewSession()}
	defer func() {
		if err != nil {
			l.Close()
		}
	}()
	for _, n := range m.graph.Sorted() {
		if kind, online := n.Kind.(node.Online); online {
			if err := l.enrol(n, kind); err != nil {
				return nil, err
			}
		}
	}
	if len(l.pupils) == 0 {
		return nil, errors.New(`no readout of the graph learns online; use the kind "rls" or "incremental_ridge"`)
	}
	for _, width := range m.outputSizes() {
		l.dst = append(l.dst, make([]float64, width)...)
	}
	states := make([]State, 1)
	if m.end != nil {
		if states, err = m.End(ctx); err != nil {
			return nil, err
		}
	}
	l.session.set(states[len(states)-1:])
	return l, nil
}

func (l *Learner) enrol(n graph.Node, kind node.Online) error {
	m := l.session.model
	from := node.Fit{Params: map[string]*backend.Matrix{}, Report: m.reports[n.Name].Clone(), Memory: m.memory[n.Name]}
	for _, p := range n.Step.Params {
		if stored := m.params[lower.ParamName(n.Name, p.Name)]; stored != nil {
			from.Params[p.Name] = stored.Matrix
		} else if p.Name != "" {
			cols := max(p.Cols, 1)
			if err := m.setParam(n.Name, p, &backend.Matrix{Rows: p.Rows, Cols: cols, Values: make([]float64, p.Rows*cols)}); err != nil {
				return err
			}
		}
	}
	p := &pupil{Node: n}
	err := p.do(func() (err error) {
		p.Updater, err = kind.Resume(m.device, m.graph.Width(n.In[0]), from)
		return err
	})
	if err == nil {
		l.pupils, l.session.taps = append(l.pupils, p), append(l.session.taps, n.In[0])
	}
	return err
}

// do calls the code of the pupil's kind.
func (p *pupil) do(f func() error) error {
	if err := safely.Do(f); err != nil {
		return fmt.Errorf("node %q: %w", p.Name, err)
	}
	return nil
}

// Close releases what the learner holds on the device.
func (l *Learner) Close() {
	l.session.Close()
	for _, p := range l.pupils {
		p.Free()
	}
	if l.buffer != nil {
		l.buffer.Free()
	}
	l.pupils, l.buffer = nil, nil
}

var errClosed = errors.New("the learner is closed")

// Predict reads one or more rows, and returns their outputs under what has been
// learned so far. It keeps their features for [Learner.Update], so its memory
// grows with the rows of one call. If it fails, nothing has changed.
func (l *Learner) Predict(ctx context.Context, inputs Data) (Results, error) {
	m := l.session.model
	s, err := m.inputs(inputs)
	if err == nil && s.rows == 0 {
		err = errors.New("a prediction needs data for at least one input")
	}
	if err == nil {
		err = cmp.Or(m.checkRoom(slices.Concat(m.graph.Outputs(), l.session.taps), s.rows, 1), l.refresh(ctx))
	}
	var before []State
	if err == nil && s.rows > 1 {
		before, err = l.session.State()
	}
	if err != nil {
		return nil, err
	}
	results, features := m.newResults(m.graph.Outputs(), s.rows), make([][]float64, len(l.pupils))
	names := m.inputNames()
	row := make([][]float64, len(names))
	for t := range s.rows {
		for i, name := range names {
			if given, ok := s.tracks[name]; ok {
				row[i] = readRow(row[i], t, given.data)
			}
		}
		var st *stepper
		if err = ctx.Err(); err == nil {
			st, err = l.session.step(len(l.dst), row)
		}
		if err != nil {
			if t > 0 {
				l.session.set(before)
			}
			return nil, err
		}
		for i, p := range st.outputs {
			results[p.name].SetRow(t, st.Out[i])
		}
		for i, tap := range st.Out[len(st.outputs):] {
			features[i] = append(slices.Grow(features[i], (s.rows-t)*len(tap)), tap...)
		}
	}
	for i, p := range l.pupils {
		p.features = features[i]
	}
	l.rows = s.rows
	return results, nil
}

// refresh gives the model what the readouts have learned.
func (l *Learner) refresh(ctx context.Context) error {
	if l.pupils == nil {
		return errClosed
	}
	for _, p := range l.pupils {
		if !p.stale {
			continue
		}
		var params map[string]*backend.Matrix
		err := p.do(func() (err error) {
			params, err = p.Params(ctx)
			return err
		})
		if err == nil {
			err = l.session.model.takeParams(p.Node, params)
		}
		if err != nil {
			return err
		}
		p.stale = false
		for _, st := range l.session.steppers {
			st.Bind(l.session.model.params)
		}
	}
	return nil
}

// takeParams replaces those of a node's parameters that are among the given ones.
func (m *Model) takeParams(n graph.Node, params map[string]*backend.Matrix) error {
	for _, p := range n.Step.Params {
		if w, ok := params[p.Name]; ok {
			if err := m.setParam(n.Name, p, w); err != nil {
				return err
			}
		}
	}
	return nil
}

// Update learns from the rows of the last [Learner.Predict], given their targets
// by readout. A readout that is left out learns nothing from them, and nor do any
// from rows within the washout. The targets also take the place of predictions
// that are still on a feedback edge.
//
// A readout whose update fails has learned none of the rows; those before it in
// the graph have learned them.
func (l *Learner) Update(ctx context.Context, targets Data) error {
	m, s, names := l.session.model, sequence{}, []string{}
	for _, p := range l.pupils {
		names = append(names, p.Name)
	}
	switch err := m.add(&s, "online readout", targets, names); {
	case l.pupils == nil:
		return errClosed
	case err != nil:
		return fmt.Errorf("targets: %w", err)
	case l.rows == 0:
		return errors.New("there is no prediction to learn from; call Predict before each Update")
	case s.rows != l.rows:
		return fmt.Errorf("the targets have %d rows, but the last prediction has %d", s.rows, l.rows)
	}
	washout := max(0, m.graph.Washout()-(l.session.states[0].Steps-s.rows))
	for _, p := range l.pupils {
		if _, given := targets[p.Name]; given && p.features != nil && washout < s.rows {
			if err := l.teach(ctx, p, s, washout); err != nil {
				return err
			}
			p.features = nil // so that a second try does not count them twice
		}
	}
	l.rows = 0
	return l.correct(targets, s.rows)
}

func (l *Learner) teach(ctx context.Context, p *pupil, s sequence, washout int) (err error) {
	m, rows := l.session.model, s.rows-washout
	width := len(p.features) / s.rows
	if l.buffer == nil || l.buffer.Len() < rows*width {
		if l.buffer != nil {
			l.buffer.Free()
		}
		if l.buffer, err = m.device.Alloc(m.precision, rows*width); err != nil {
			return err
		}
	}
	if err := m.device.Upload(l.buffer, p.features[washout*width:]); err != nil {
		return err
	}
	targets := rowsAfter(washout, p.Name, true, []sequence{s})
	var y []float64
	for row := range targets {
		y = append(y, row...)
		m.scalers[p.Name].Scale(y[len(y)-len(row):])
	}
	err = p.do(func() error {
		return p.Update(ctx, node.Chunk{
			Features: backend.Design{X: l.buffer, Rows: rows, Cols: width, Weights: slices.Repeat([]float64{1}, rows)},
			Targets:  mat.NewDense(rows, len(y)/rows, y),
		})
	})
	if err == nil {
		p.stale, p.learned, m.ranges[p.Name] = true, true, spanOf(targets).join(m.ranges[p.Name])
	}
	return err
}

// correct puts the targets on the edges from their readouts.
func (l *Learner) correct(targets Data, rows int) error {
	m := l.session.model
	for _, e := range m.graph.Feedback() {
		// Only a forecast reads an edge that is not declared.
		if truth, given := targets[e.From]; given && !m.graph.NeedsData(e.To) {
			states, err := l.session.State()
			if err != nil {
				return err
			}
			states[0].enqueue(e, m.units().scaler(e.To), truth, rows)
			l.session.set(states)
		}
	}
	return nil
}

// Model returns the model as it stands, which ends where the stream does. A
// learner made from it, or from its file, goes on with the same bits, but from a
// new Predict.
func (l *Learner) Model(ctx context.Context) (*Model, error) {
	if l.pupils == nil {
		return nil, errClosed
	}
	m, err := l.session.Model()
	if err != nil {
		return nil, err
	}
	before := l.session.model
	m.ranges, m.reports, m.memory = maps.Clone(before.ranges), map[string]node.Report{}, map[string]map[string]*backend.Matrix{}
	maps.Copy(m.reports, before.reports)
	maps.Copy(m.memory, before.memory)
	for _, p := range l.pupils {
		if !p.learned {
			continue
		}
		var fit node.Fit
		err := p.do(func() (err error) {
			fit, err = p.Fit(ctx)
			return err
		})
		if err == nil {
			err = m.takeParams(p.Node, fit.Params)
		}
		if err != nil {
			return nil, err
		}
		m.reports[p.Name], m.memory[p.Name] = fit.Report, fit.Memory
	}
	return m, nil
}
