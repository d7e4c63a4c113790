package compile

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/node"
)

// Update learns from the rows of the last [Learner.Predict], given their targets
// by readout. A readout that is left out learns nothing from them, and nor do any
// from rows within the washout. The targets also take the place of predictions
// that are still on a feedback edge.
//
// A readout whose update fails has learned none of the rows; those before it in
// the graph have learned them.
func (l *Learner) Update(ctx context.Context, targets Data) error {
	if l.pupils == nil {
		return errClosed
	}
	m, s, names := l.model, sequence{}, []string{}
	for _, p := range l.pupils {
		names = append(names, p.Name)
	}
	switch err := m.add(&s, "online readout", targets, names); {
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
	m, rows := l.model, s.rows-washout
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
		return p.owner.Update(ctx, node.Chunk{
			Features: backend.Design{X: l.buffer, Rows: rows, Cols: width, Weights: slices.Repeat([]float64{1}, rows)},
			Targets:  mat.NewDense(rows, len(y)/rows, y),
		})
	})
	if err == nil {
		p.owner.stale, p.owner.learned, m.ranges[p.Name] = true, true, spanOf(targets).join(m.ranges[p.Name])
	}
	return err
}

// correct puts the targets on the edges from their readouts.
func (l *Learner) correct(targets Data, rows int) error {
	m := l.model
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
