package compile

import (
	"context"
	"iter"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/compile/lower"
	"github.com/echodag/echodag/node"
)

// A source is a [node.Source] that scans the training data each time it is read.
type source struct {
	*trainer
	pass     *pass
	nodes    pool // each gives a row for each step
	findsEnd bool
}

func (s *source) Dims() (rows, features, targets int) {
	for _, seq := range s.seqs {
		rows += seq.weighted(s.graph.Washout()) * len(s.nodes)
	}
	features, targets = s.widths()
	return rows, features, targets
}

func (s *source) widths() (features, targets int) {
	n := s.nodes[0]
	if node.IsReadout(n.Kind) {
		targets = s.graph.Width(n.Name)
	}
	return s.graph.Width(n.In[0]), targets
}

func (s *source) Chunks(ctx context.Context) iter.Seq2[node.Chunk, error] {
	return func(yield func(node.Chunk, error) bool) {
		s.pass.status.Done, s.pass.status.Total = 0, 0
		for _, seq := range s.seqs {
			s.pass.status.Total += seq.rows
		}
		state := lower.State{}
		defer state.Free()
		scan := func(batch []sequence, from, to int) bool {
			for c, err := range s.pass.chunks(ctx, batch, from, to, state) {
				if err != nil {
					yield(node.Chunk{}, err)
					return false
				}
				if out := s.weigh(c, batch); floats.Max(out.Features.Weights) > 0 && !yield(out, nil) {
					return false
				}
			}
			return true
		}
		for from, to := range s.batches(len(s.seqs), func(i, j int) bool { return s.seqs[i].rows == s.seqs[j].rows }) {
			state.Free()
			batch, pause := s.seqs[from:to], 0
			if s.findsEnd && to == len(s.seqs) {
				if pause = s.last; !scan(batch, 0, pause) {
					return
				}
				if err := s.keepEnd(state, len(batch)); err != nil {
					yield(node.Chunk{}, err)
					return
				}
			}
			if !scan(batch, pause, batch[0].rows) {
				return
			}
		}
	}
}

// weigh pairs a chunk's features with their targets, and gives the washout no weight.
func (s *source) weigh(c chunk, batch []sequence) node.Chunk {
	features, targets := s.widths()
	rows := c.steps * c.batch * len(s.nodes) // the nodes' features lie side by side
	weights := make([]float64, rows)
	for i := range weights {
		r := i / len(s.nodes)
		weights[i] = batch[r%c.batch].weight(c.start+r/c.batch, s.graph.Washout())
	}
	out := node.Chunk{Features: backend.Design{X: c.outputs[0], Rows: rows, Cols: features, Weights: weights}}
	if targets > 0 {
		out.Targets = mat.NewDense(rows, targets, s.targets(rows, targets))
	}
	return out
}

// targets returns those of the chunk in hand, in the order of its rows.
func (s *source) targets(rows, width int) []float64 {
	if len(s.nodes) == 1 {
		return s.pass.staging[s.nodes[0].Name]
	}
	all := make([]float64, 0, rows*width)
	for i := range rows {
		all = append(all, s.pass.staging[s.nodes[i%len(s.nodes)].Name][i/len(s.nodes)*width:][:width]...)
	}
	return all
}

// findEnd runs the last sequence through the fitted model, up to its last row.
func (t *trainer) findEnd(ctx context.Context) error {
	state := lower.State{}
	defer state.Free()
	if err := t.replay(ctx, t.seqs[len(t.seqs)-1:], t.last, state); err != nil {
		return err
	}
	return t.keepEnd(state, 1)
}

// keepEnd records the state of the last sequence of a batch, and its last row.
func (t *trainer) keepEnd(state lower.State, batch int) error {
	end := &ending{state: map[string][]float64{}, row: map[string][]float64{}}
	for _, slot := range lower.Slots(t.graph) {
		all, err := state.Download(t.device, slot, batch)
		if err != nil {
			return err
		}
		end.state[slot.Key] = slot.Take(all, batch-1)
	}
	for _, name := range t.inputNames() {
		if track, given := t.seqs[len(t.seqs)-1].tracks[name]; given {
			end.row[name] = mat.Row(nil, t.last, track.data)
		}
	}
	t.end = end
	return nil
}
