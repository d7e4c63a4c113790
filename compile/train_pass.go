package compile

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/echodag/echodag/compile/lower"
	"github.com/echodag/echodag/compile/optim"
	"github.com/echodag/echodag/internal/reals"
	"github.com/echodag/echodag/series"
)

// An objective computes the loss of windows of batches, and its gradient.
type objective struct {
	*course
	model  *Model
	slots  []lower.Slot
	phases []phase

	// The batch in hand, longest first, with the state of each sequence by slot.
	batch  []sequence
	states []map[string][]float64
	number int // of its first sequence, among all so far, so that no noise repeats

	// The last window's weighted sum of losses, and its gradients.
	sum   float64
	grads map[string][]float64
}

// A phase is the rows [from, to) of each piece, which one lowering takes.
type phase struct {
	from, to int
	pass     *pass // lays out the data
	machine  *lower.Adjoint
	slopes   map[string][]float64
}

// newObjective lowers the model to train the named parameters or, given none,
// to validate it. The phases of a closed loop are those of a forecast: the
// history, its last row, and the steps that read predictions.
func (m *Model) newObjective(c *course, params []string) (*objective, error) {
	o := &objective{course: c, model: m, slots: lower.Slots(m.graph), grads: map[string][]float64{}}
	for _, name := range params {
		o.grads[name] = make([]float64, len(m.params[name].Matrix.Values))
	}
	washout := m.graph.Washout()
	configs, ends := []lower.Config{{Given: c.given, Outputs: c.targets}}, []int{0, math.MaxInt}
	if c.horizon != nil {
		configs, ends = []lower.Config{
			{Given: c.given, Keep: m.slotKeys(c.given, false)},
			{Given: c.inputs, Outputs: c.targets, Keep: m.slotKeys(c.inputs, true)},
			{Given: m.graph.Drivers(), Outputs: c.targets},
		}, []int{0, washout, washout + 1, math.MaxInt}
	}
	wrt := lower.Names{Params: params}
	for i, config := range configs {
		if ends[i] == ends[i+1] || len(config.Outputs)+len(config.Keep) == 0 {
			continue
		}
		config.Noisy = params != nil
		config, scalers := m.configure(config)
		machine, err := lower.NewAdjoint(config, wrt)
		if err != nil {
			o.free()
			return nil, err
		}
		p := &pass{Model: m, given: config.Given, outputs: config.Outputs, scalers: scalers, staging: map[string][]float64{}}
		o.phases, wrt.State = append(o.phases, phase{ends[i], ends[i+1], p, machine, map[string][]float64{}}), machine.Varying()
	}
	return o, nil
}

func (o *objective) free() {
	for _, p := range o.phases {
		p.machine.Free()
	}
}

func (o *objective) bind(params map[string]*lower.Param) {
	for _, p := range o.phases {
		p.machine.Bind(params)
	}
}

// begin starts a batch from the zero state.
func (o *objective) begin(pieces []piece) {
	o.number += len(o.batch)
	o.batch, o.states = batchOf(pieces), make([]map[string][]float64, len(pieces))
}

// run takes the batch through its next window. The gradients are those of the
// sum times factor, and are not computed if that is 0.
//
// A sequence that ends within the window runs on with rows of no weight. They
// add exact zeros, unless they overflow or leave the domain of a power. Then
// only sequences of equal length can go together.
func (o *objective) run(ctx context.Context, w window, factor float64) error {
	end := func(b int) int { return min(o.batch[b].rows, w.to) }
	live := len(o.batch)
	for end(live-1) <= w.from {
		live--
	}
	before := slices.Clone(o.states)
	o.clear()
	err := o.runGroup(ctx, group{0, live, w.from, w.to, factor})
	if err != nil || end(live-1) == w.to || o.fault() == "" {
		return err
	}
	o.states = before
	o.clear()
	for lo, hi := 0, 0; lo < live && err == nil; lo = hi {
		for hi < live && end(hi) == end(lo) {
			hi++
		}
		err = o.runGroup(ctx, group{lo, hi, w.from, end(lo), factor})
	}
	return err
}

func (o *objective) clear() {
	o.sum = 0
	for _, g := range o.grads {
		clear(g)
	}
}

// fault names what is not finite after a run, if anything.
func (o *objective) fault() string {
	if !reals.Finite(o.sum) {
		return "the loss"
	}
	for _, name := range slices.Sorted(maps.Keys(o.grads)) {
		if firstNonFinite(o.grads[name]) >= 0 {
			return fmt.Sprintf("the gradient of %q", name)
		}
	}
	return ""
}

// A group is the rows [from, to) of the sequences [lo, hi) of a batch.
type group struct {
	lo, hi, from, to int
	factor           float64
}

func (o *objective) runGroup(ctx context.Context, g group) error {
	phases := slices.DeleteFunc(slices.Clone(o.phases), func(p phase) bool { return p.to <= g.from || p.from >= g.to })
	if len(phases) == 0 {
		return nil
	}
	_, err := o.runPhases(ctx, g, phases, o.joinStates(o.states[g.lo:g.hi]))
	return err
}

// runPhases runs the later phases between the forward and the backward pass of
// the first, so that the gradient of their start is that of its end.
func (o *objective) runPhases(ctx context.Context, g group, phases []phase, state map[string][]float64) (*lower.Arrays, error) {
	p, batch := phases[0], o.batch[g.lo:g.hi]
	c := chunk{start: max(g.from, p.from), batch: len(batch)}
	c.steps = min(g.to, p.to) - c.start
	for _, name := range p.pass.given {
		p.pass.staging[name] = p.pass.scaled(p.pass.staging[name], name, batch, c)
	}
	call := lower.Call{Steps: c.steps, Batch: c.batch, Start: c.start, Sequence: o.number + g.lo, Data: p.pass.staging}
	grads, err := p.machine.Run(ctx, call, state, func(results lower.Arrays) (*lower.Arrays, error) {
		for _, name := range p.pass.outputs {
			y := results.Data[name]
			p.slopes[name] = slices.Grow(p.slopes[name][:0], len(y))[:len(y)]
			o.score(p.slopes[name], y, name, p.pass.scalers[name], g, c)
		}
		if len(phases) > 1 {
			later, err := o.runPhases(ctx, g, phases[1:], results.State)
			if later == nil || err != nil {
				return nil, err
			}
			return &lower.Arrays{Data: p.slopes, State: later.State}, nil
		}
		if o.splitStates(o.states[g.lo:g.hi], results.State); g.factor == 0 {
			return nil, nil
		}
		return &lower.Arrays{Data: p.slopes}, nil
	})
	if grads != nil && err == nil {
		for name, grad := range grads.Params {
			floats.Add(o.grads[name], grad)
		}
	}
	return grads, err
}

// score adds the losses of a chunk of one output to the sum, and fills slopes.
// Errors are measured on the scale of the nodes, and the scores of classes as
// the model answers with them.
func (o *objective) score(slopes, outputs []float64, name string, s series.Scaler, g group, c chunk) {
	loss, width, washout := o.lossOf(name), o.model.graph.Width(name), o.model.graph.Washout()
	var target []float64
	clear(slopes)
	for b, seq := range o.batch[g.lo:g.hi] {
		t := seq.tracks[name]
		for row := c.start; row < min(c.start+c.steps, seq.rows); row++ {
			weight := seq.weight(row, washout)
			if weight == 0 {
				continue
			}
			at := ((row-c.start)*c.batch + b) * width
			y, slope := outputs[at:][:width], slopes[at:][:width]
			if target = readRow(target, row+t.offset, t.data); loss == optim.CrossEntropy {
				s.Unscale(y)
				o.sum += weight * loss.Score(slope, y, target)
				pullBack(s, slope)
			} else {
				s.Scale(target)
				o.sum += weight * loss.Score(slope, y, target)
			}
			floats.Scale(weight*g.factor, slope)
		}
	}
}

// pullBack turns a gradient with respect to a row in the caller's units into
// that with respect to the scaled row.
func pullBack(s series.Scaler, grad []float64) {
	for j, m := range s {
		grad[j] *= m.Unit
	}
}

// joinStates lays out the states of sequences as that of a batch.
func (o *objective) joinStates(states []map[string][]float64) map[string][]float64 {
	joined := map[string][]float64{}
	for _, slot := range o.slots {
		joined[slot.Key] = make([]float64, slot.Lag*len(states)*slot.Width)
		for b, s := range states {
			slot.Put(joined[slot.Key], b, s[slot.Key])
		}
	}
	return joined
}

// splitStates is the inverse of joinStates.
func (o *objective) splitStates(states []map[string][]float64, joined map[string][]float64) {
	for b := range states {
		states[b] = map[string][]float64{}
		for _, slot := range o.slots {
			if all := joined[slot.Key]; all != nil {
				states[b][slot.Key] = slot.Take(all, b)
			}
		}
	}
}
