package compile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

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
	model   *Model   // with the parameters that the Learner began with
	session *Session // whose model is a copy with the latest ones
	pupils  []*pupil // nil once closed
	room    int      // for the outputs of a step

	// The rows of the last Predict, until they are learned.
	rows   int
	buffer backend.Buffer
}

// A pupil is an online readout.
type pupil struct {
	graph.Node
	node.Updater
	owner    *pupil // whose Updater it shares, or itself
	features []float64
	stale    bool // it has learned since the model took its parameters
	learned  bool // since the Learner began
}

// NewLearner returns a learner that continues the model's fit from [Model.End].
// With scaling off, a model need not be fitted: its online readouts then start
// at zero, and so does its state.
func (m *Model) NewLearner(ctx context.Context) (_ *Learner, err error) {
	if err := m.checkMade(); err != nil {
		return nil, err
	}
	if !m.Fitted() && m.graph.Scaling() != series.Unscaled {
		return nil, fmt.Errorf(`scaling %q is learned by a fit; fit the model to the first rows, or set scaling to "off"`, m.graph.Scaling())
	}
	l := &Learner{model: m.derive(), session: m.NewSession(), room: m.widthOf(m.graph.Outputs())}
	l.model.ranges = own(m.ranges)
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
	if err := l.model.unfittedNode(); err != nil {
		return nil, err
	}
	l.session.model = l.model.derive()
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
	m, p := l.model, &pupil{Node: n}
	if i := slices.IndexFunc(l.pupils, func(p *pupil) bool { return p.Name == n.Owner }); i >= 0 {
		p.owner = l.pupils[i]
		l.add(p)
		return nil
	}
	from := node.Fit{Params: map[string]*backend.Matrix{}, Report: m.reports[n.Name].Clone(), Memory: m.memory[n.Name]}
	for _, w := range n.Step.Params {
		if stored := m.params[lower.ParamName(n.Name, w.Name)]; stored != nil {
			from.Params[w.Name] = stored.Matrix
		} else if w.Init == nil {
			cols := max(w.Cols, 1)
			if err := m.setParam(n.Name, w, &backend.Matrix{Rows: w.Rows, Cols: cols, Values: make([]float64, w.Rows*cols)}); err != nil {
				return err
			}
		}
	}
	err := p.do(func() (err error) {
		p.Updater, err = kind.Resume(m.device, m.graph.Width(n.In[0]), from)
		return err
	})
	if err == nil {
		p.owner = p
		l.add(p)
	}
	return err
}

func (l *Learner) add(p *pupil) {
	l.pupils, l.session.taps = append(l.pupils, p), append(l.session.taps, p.In[0])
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
	if l.pupils == nil {
		return
	}
	l.session.Close()
	for _, p := range l.pupils {
		if p.owner == p {
			p.Free()
		}
	}
	l.release(l.session.model.params, nil)
	if l.buffer != nil {
		l.buffer.Free()
	}
	l.pupils, l.buffer = nil, nil
}

// release frees the parameters that are neither to be kept nor shared with a model.
func (l *Learner) release(params, keep map[string]*lower.Param) {
	for name, p := range params {
		if p != keep[name] && p != l.model.params[name] {
			p.Free()
		}
	}
}

var errClosed = errors.New("the learner is closed, or does not come from Model.NewLearner")

// Predict reads one or more rows, and returns their outputs under what has been
// learned so far. It keeps their features for [Learner.Update], so its memory
// grows with the rows of one call. If it fails, nothing has changed.
//
// An input that a declared edge feeds may be left out. With none given, Predict
// takes one step.
func (l *Learner) Predict(ctx context.Context, inputs Data) (Results, error) {
	if l.pupils == nil {
		return nil, errClosed
	}
	m := l.model
	s, err := m.inputs(inputs)
	if s.rows = max(s.rows, 1); err == nil {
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
			st, err = l.session.step(l.room, row)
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
		for i, tap := range st.Out[len(st.watched):] {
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
	for _, p := range l.pupils {
		if !p.stale {
			continue
		}
		var params map[string]*backend.Matrix
		err := p.do(func() (err error) {
			params, err = p.Params(ctx)
			return err
		})
		next := l.session.model.derive()
		if err == nil {
			err = next.setParams(p.Node, params)
		}
		if err != nil {
			return err
		}
		for _, st := range l.session.steppers {
			st.Bind(next.params)
		}
		l.release(l.session.model.params, next.params)
		l.session.model, p.stale = next, false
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
	m.params, m.ranges, m.reports, m.memory = own(l.model.params), own(m.ranges), own(m.reports), own(m.memory)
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
			err = m.setParams(p.Node, fit.Params)
		}
		if err != nil {
			return nil, err
		}
		m.reports[p.Name], m.memory[p.Name] = fit.Report, fit.Memory
	}
	return m, nil
}
