package compile

import (
	"context"
	"iter"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/compile/lower"
	"github.com/echodag/echodag/series"
)

// A pass takes batches of sequences through one lowering of a model, in chunks.
type pass struct {
	*Model
	machine *lower.Machine
	given   []string
	outputs []string
	scalers map[string]series.Scaler // of the given values and the outputs
	status  Status
	staging map[string][]float64
	fetched []float64 // the outputs of a batch, on their way to its results
}

// A chunk is the steps [start, start+steps) of a batch.
type chunk struct {
	start, steps, batch int
	outputs             []backend.Buffer
}

// configure completes c, which needs only the names, and returns the scalers of
// its given values and outputs.
func (m *Model) configure(c lower.Config) (lower.Config, map[string]series.Scaler) {
	c.Graph, c.Device, c.Precision, c.Params = m.graph, m.device, m.precision, m.params
	units, scalers := m.units(), map[string]series.Scaler{}
	c.Convert, c.Factors, c.Within = units.conversions(), units.factors(), units.within()
	for _, name := range slices.Concat(c.Given, c.Outputs) {
		scalers[name] = units.scaler(name)
	}
	return c, scalers
}

// newPass lowers the model as c says.
func (m *Model) newPass(c lower.Config, status Status) (*pass, error) {
	c, scalers := m.configure(c)
	machine, err := lower.New(c)
	if err != nil {
		return nil, err
	}
	return &pass{m, machine, c.Given, c.Outputs, scalers, status, map[string][]float64{}, nil}, nil
}

func (p *pass) free() { p.machine.Free() }

// slotKeys returns the keys of the states that a teacher-forced pass must
// advance. A queue of one step before a given input is left out unless asked
// for, since the last row alone fills it.
func (m *Model) slotKeys(given []string, last bool) []string {
	var keys []string
	for _, s := range lower.Slots(m.graph) {
		unread := slices.ContainsFunc(given, func(name string) bool { return s.Key == lower.QueueKey(name) })
		if last || !unread || s.Lag > 1 {
			keys = append(keys, s.Key)
		}
	}
	return keys
}

// chunks runs the steps [from, to) of a batch, and advances state.
func (p *pass) chunks(ctx context.Context, batch []sequence, from, to int, state lower.State) iter.Seq2[chunk, error] {
	return func(yield func(chunk, error) bool) {
		size := p.machine.ChunkSteps(len(batch))
		for start := from; start < to; start += size {
			c := chunk{start: start, steps: min(size, to-start), batch: len(batch)}
			for _, name := range p.given {
				p.staging[name] = p.scaled(p.staging[name], name, batch, c)
			}
			var err error
			c.outputs, err = p.machine.Run(ctx, lower.Call{
				Steps: c.steps, Batch: c.batch, Start: start, Sequence: batch[0].number, Data: p.staging, State: state,
			})
			if !yield(c, err) || err != nil {
				return
			}
			if p.status.Done += c.steps * c.batch; p.progress != nil {
				p.progress(p.status)
			}
		}
	}
}

// scaled lays out the named track for a chunk, in dst if that has room.
func (p *pass) scaled(dst []float64, name string, batch []sequence, c chunk) []float64 {
	width, s := p.graph.Width(name), p.scalers[name]
	dst = slices.Grow(dst[:0], c.steps*c.batch*width)[:c.steps*c.batch*width]
	for b, seq := range batch {
		t := seq.tracks[name]
		rows, _ := t.data.Dims()
		for i := range c.steps {
			row := dst[(i*c.batch+b)*width:][:width]
			if r := c.start + i + t.offset; r < rows {
				s.Scale(readRow(row, r, t.data))
			} else {
				clear(row)
			}
		}
	}
	return dst
}

// collect puts a chunk's outputs, in the caller's units, into the results of
// its sequences, from the given row on.
func (p *pass) collect(results []Results, row int, c chunk) error {
	for i, name := range p.outputs {
		width, s := p.graph.Width(name), p.scalers[name]
		flat := results[0][name].RawMatrix().Data[row*width:][:c.steps*width] // one sequence needs no copy
		if c.batch > 1 {
			p.fetched = slices.Grow(p.fetched[:0], c.batch*len(flat))
			flat = p.fetched[:c.batch*len(flat)]
		}
		if err := p.device.Download(flat, c.outputs[i]); err != nil {
			return err
		}
		for b, r := range results {
			out := r[name]
			for t := range c.steps {
				out.SetRow(row+t, flat[(t*c.batch+b)*width:][:width])
				s.Unscale(out.RawRowView(row + t))
			}
		}
	}
	return nil
}

// newResults makes room for the named values.
func (m *Model) newResults(names []string, rows int) Results {
	r := Results{}
	for _, name := range names {
		if r[name] = new(mat.Dense); rows > 0 {
			r[name].ReuseAs(rows, m.graph.Width(name))
		}
	}
	return r
}
