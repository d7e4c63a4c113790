package compile

import (
	"context"
	"fmt"
	"iter"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/compile/lower"
	"github.com/echodag/echodag/internal/reals"
)

// windows yields those of each batch in turn. Before the first of a batch, it
// has o begin that batch, unless o is nil.
func (d *descent) windows(o *objective, pieces []piece) iter.Seq[window] {
	return func(yield func(window) bool) {
		for batch := range slices.Chunk(pieces, d.batchSize) {
			if o != nil {
				o.begin(batch)
			}
			for _, w := range windowsOf(batch, d.windowRows(), d.model.graph.Washout()) {
				if !yield(w) {
					return
				}
			}
		}
	}
}

// runEpoch takes a step for each window that has weight, and returns the mean loss.
func (d *descent) runEpoch(ctx context.Context, pieces []piece) (loss float64, err error) {
	var steps, taken, weight float64
	for w := range d.windows(nil, pieces) {
		if weight += w.weight; w.weight > 0 {
			steps++
		}
	}
	for w := range d.windows(d.learning, pieces) {
		// Dividing by the mean weight of a step, not by its own, makes a row
		// count the same in a short batch or window as in a full one.
		factor := steps / weight
		if w.weight == 0 {
			factor = 0
		}
		if err := d.learning.run(ctx, w, factor); err != nil {
			return 0, err
		}
		if w.weight > 0 {
			loss += d.learning.sum / weight
			if err := d.step((float64(d.epoch-1) + (taken+0.5)/steps) / float64(d.epochs)); err != nil {
				return 0, err
			}
			taken++
		}
		if d.status.Done += w.rows; d.model.progress != nil {
			d.model.progress(d.status)
		}
	}
	return loss, nil
}

// validationLoss is 0 without validation.
func (d *descent) validationLoss(ctx context.Context) (float64, error) {
	if d.scoring == nil {
		return 0, nil
	}
	var sum, weight float64
	for w := range d.windows(d.scoring, d.pieces(d.validate, d.model.graph.Washout())) {
		if err := d.scoring.run(ctx, w, 0); err != nil {
			return 0, err
		}
		sum, weight = sum+d.scoring.sum, weight+w.weight
	}
	if !reals.Finite(sum) {
		return 0, &NonFiniteError{"the validation loss", d.epoch, d.steps}
	}
	return sum / weight, nil
}

// step moves the weights against the gradients of the last window. The given
// share of the training is done.
func (d *descent) step(done float64) error {
	if what := d.learning.fault(); what != "" {
		return &NonFiniteError{what, d.epoch, d.steps + 1}
	}
	if d.scoring == nil {
		d.kept = d.weights
	}
	factor, grads, norm := d.schedule(done), d.learning.grads, 0.0
	if factor < 0 || !reals.Finite(factor) {
		return fmt.Errorf("the schedule gives the factor %v at step %d", factor, d.steps+1)
	}
	for _, name := range d.names {
		floats.AddScaled(grads[name], 2*d.penalty[name], d.weights[name].Values)
		if reals.Finite(d.clip) {
			norm = math.Hypot(norm, floats.Norm(grads[name], 2))
		}
	}
	moved := map[string]*backend.Matrix{}
	for i, name := range d.names {
		if norm > d.clip {
			floats.Scale(d.clip/norm, grads[name])
		}
		w := *d.weights[name]
		w.Values = slices.Clone(w.Values)
		if d.updates[i](w.Values, grads[name], factor); !fitsIn(d.model.precision, w.Values) {
			return &NonFiniteError{fmt.Sprintf("the update of %q", name), d.epoch, d.steps + 1}
		}
		moved[name] = &w
	}
	d.weights = moved
	d.steps++
	return d.bind()
}

// fitsIn reports whether values are finite in a precision.
func fitsIn(p backend.Precision, values []float64) bool {
	limit := math.MaxFloat64
	if p == backend.Float32 {
		limit = math.MaxFloat32
	}
	return !slices.ContainsFunc(values, func(v float64) bool { return !(math.Abs(v) <= limit) })
}

// bind puts the weights on the device, in place of those of the last step.
func (d *descent) bind() error {
	for name, w := range d.weights {
		p, err := lower.NewParam(d.model.device, d.model.precision, w)
		if err != nil {
			return fmt.Errorf("parameter %q: %w", name, err)
		}
		if old := d.bound[name]; old != nil {
			old.Free()
		}
		d.bound[name] = p
	}
	if d.learning.bind(d.bound); d.scoring != nil {
		d.scoring.bind(d.bound)
	}
	return nil
}
