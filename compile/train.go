package compile

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/compile/lower"
	"github.com/echodag/echodag/compile/optim"
	"github.com/echodag/echodag/internal/safely"
)

// A Training is the record of a call of [Model.Train].
type Training struct {
	Epochs []Epoch // those that were completed

	// With validation, Initial is the loss before training, and Best the number
	// of the epoch whose weights the model has, or 0 if none did better.
	Initial float64
	Best    int
}

// An Epoch is one pass over the training data. Its losses are weighted means
// over the rows, of errors on the scale that nodes see.
type Epoch struct {
	Number     int     // from 1
	Steps      int     // of the optimiser, since training began
	Loss       float64 // of each window, before its step
	Validation float64 // after the epoch; 0 without validation
}

// A NonFiniteError says that training met a NaN or an infinity.
type NonFiniteError struct {
	What        string // such as "the loss"
	Epoch, Step int    // from 1; both are 0 before training
}

func (e *NonFiniteError) Error() string {
	advice := "lower the learning rate, or clip the gradient"
	if e.Step <= 1 {
		advice = "look for a power outside its domain, a loop that diverges, or a huge learning rate"
	}
	return fmt.Sprintf("%s is not finite at step %d, in epoch %d; %s", e.What, e.Step, e.Epoch, advice)
}

// Train returns a model whose trainable parameters have followed the gradient
// of a loss, by backpropagation through time.
//
// The examples may be of any lengths. Each runs from the zero state, with the
// washout and with noise on. Their targets may be for any readouts and outputs;
// without targets, output 0 learns the next row of input 0. The graph's seed
// shuffles them. See [Horizon] for training through the closed loop.
//
// A fitted model keeps its scaling and is refined. Otherwise the scaling and
// the nodes that need no targets are fitted first, and trainable readouts start
// from zero. The result remembers where the last example ended.
//
// If ctx ends, or there is a [NonFiniteError], Train returns the error together
// with the best model so far: by validation if there is any, and else the last
// good one. The model is nil if no step was taken.
func (m *Model) Train(ctx context.Context, examples []Example, opts ...TrainOption) (*Model, Training, error) {
	d := new(descent)
	defer d.free()
	err := safely.Do(func() error {
		if err := d.start(ctx, m, examples, opts); err != nil {
			return err
		}
		return d.run(ctx)
	})
	if d.steps == 0 {
		return nil, d.record, err
	}
	if d.scoring == nil && !errors.As(err, new(*NonFiniteError)) {
		d.kept = d.weights
	}
	// What was learned is worth one more pass, even after a cancellation.
	trained, failure := d.result(context.WithoutCancel(ctx))
	if failure != nil {
		return nil, d.record, errors.Join(err, failure)
	}
	return trained, d.record, err
}

// A descent is a training in progress.
type descent struct {
	*course
	model             *Model // as it starts
	learning, scoring *objective
	rng               *rand.Rand

	names   []string // of the trained parameters
	updates []optim.Update
	penalty map[string]float64
	bound   map[string]*lower.Param // the weights that the descent has put on the device

	// Weights are replaced at each step, never changed.
	weights, kept map[string]*backend.Matrix
	lowest        float64 // validation loss

	epoch, steps int
	status       Status
	record       Training
}

func (d *descent) start(ctx context.Context, m *Model, examples []Example, opts []TrainOption) error {
	o, err := newTrainOptions(opts)
	if err != nil {
		return err
	}
	if d.course, err = m.newCourse(examples, o); err != nil {
		return err
	}
	if err := m.checkWindow(d.course); err != nil {
		return err
	}
	t, names, err := m.prepare(ctx, d.course)
	if err != nil {
		return err
	}
	d.model, d.names, d.rng = t.Model, names, m.graph.Seed().Stream("shuffle")
	d.weights, d.penalty, d.bound = map[string]*backend.Matrix{}, map[string]float64{}, map[string]*lower.Param{}
	for _, n := range m.graph.Nodes() {
		for _, p := range n.Step.Params {
			if p.Cols > 0 {
				d.penalty[lower.ParamName(n.Name, p.Name)] = o.penalty
			}
		}
	}
	for _, name := range names {
		d.weights[name] = t.params[name].Matrix
		update, err := o.optimizer.Start(len(d.weights[name].Values))
		if err != nil {
			return err
		}
		d.updates = append(d.updates, update)
	}
	if d.learning, err = t.newObjective(d.course, names); err == nil && d.validate != nil {
		d.scoring, err = t.newObjective(d.course, nil)
	}
	return err
}

// checkWindow refuses a step that would store too many values.
func (m *Model) checkWindow(c *course) error {
	for _, seqs := range [][]sequence{c.train, c.validate} {
		pieces, rows := c.pieces(seqs, m.graph.Washout()), 0
		for _, p := range pieces {
			rows = max(rows, p.to-p.from)
		}
		if len(pieces) == 0 && seqs != nil {
			return errors.New("no forecast reaches a row with weight; lower the stride")
		}
		if err := m.checkRoom(m.behind(c.targets), min(rows, c.windowRows()), min(len(pieces), c.batchSize)); err != nil {
			return fmt.Errorf("%w; lower the window or the batch size", err)
		}
	}
	return nil
}

func (d *descent) free() {
	for _, o := range []*objective{d.learning, d.scoring} {
		if o != nil {
			o.free()
		}
	}
	for _, p := range d.bound {
		p.Free()
	}
}

func (d *descent) run(ctx context.Context) (err error) {
	pieces := d.pieces(d.train, d.model.graph.Washout())
	d.status.Task, d.kept = "train", d.weights
	for _, p := range pieces {
		d.status.Total += (p.to - p.from) * d.epochs
	}
	if d.record.Initial, err = d.validationLoss(ctx); err != nil {
		return err
	}
	d.lowest = d.record.Initial
	for d.epoch = 1; d.epoch <= d.epochs; d.epoch++ {
		d.rng.Shuffle(len(pieces), func(i, j int) { pieces[i], pieces[j] = pieces[j], pieces[i] })
		e := Epoch{Number: d.epoch}
		if e.Loss, err = d.runEpoch(ctx, pieces); err == nil {
			e.Validation, err = d.validationLoss(ctx)
		}
		if err != nil {
			return err
		}
		if e.Validation < d.lowest {
			d.kept, d.lowest, d.record.Best = d.weights, e.Validation, d.epoch
		}
		e.Steps = d.steps
		if d.record.Epochs = append(d.record.Epochs, e); d.onEpoch != nil {
			d.onEpoch(e)
		}
		if d.scoring != nil && d.epoch-d.record.Best >= d.patience {
			break
		}
	}
	return nil
}

// result returns the model with the kept weights, at the end of its data.
func (d *descent) result(ctx context.Context) (*Model, error) {
	m, err := d.model.retrained(d.kept, d.given)
	if err != nil {
		return nil, err
	}
	t := &trainer{Model: m, seqs: []sequence{d.final.only(d.given)}, last: d.last}
	return m, t.findEnd(ctx)
}
