package modeltest

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/compile"
	"github.com/echodag/echodag/compile/lower"
)

// configOf returns the lowering of a model's outputs, with no data given. A
// matrix with zeros is made sparse. Vectors are moved off zero, where a ReLU has
// no derivative.
func configOf(t *testing.T, dev backend.Device, model *compile.Model) lower.Config {
	c := lower.Config{Graph: model.Graph(), Device: dev, Params: map[string]*lower.Param{}, Outputs: model.Graph().Outputs()}
	for _, name := range model.Params() {
		m := backend.Dense(model.Param(name))
		if m.Cols == 1 {
			floats.AddConst(0.01, m.Values)
		} else if slices.Contains(m.Values, 0) {
			sparse := &backend.Matrix{Rows: m.Rows, Cols: m.Cols, RowStart: make([]int32, m.Rows+1)}
			for _, e := range m.Entries() {
				if e.Value != 0 {
					sparse.Values, sparse.Columns = append(sparse.Values, e.Value), append(sparse.Columns, int32(e.Col))
				}
				sparse.RowStart[e.Row+1] = int32(len(sparse.Values))
			}
			m = sparse
		}
		var err error
		c.Params[name], err = lower.NewParam(dev, backend.Float64, m)
		Check(t, err)
	}
	return c
}

// Gradients compares the gradients of random graphs, with open and closed
// feedback, with finite differences. The loss reads the outputs and the final
// state, and varies with data, parameters and the first state.
func Gradients(t *testing.T, dev backend.Device) {
	for seed := range seeds(3 * uint64(len(transforms))) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			rng := rand.New(rand.NewPCG(seed, 6))
			s := randomSpec(rng, seed)
			model, _ := s.fit(t, rng, compile.Device(dev))
			p := probe{t: t, config: configOf(t, dev, model), start: map[string][]float64{}}
			p.call = lower.Call{Steps: 1 + rng.IntN(7), Batch: 1 + rng.IntN(3), Data: map[string][]float64{}}
			p.config.Given = s.given
			for _, name := range s.given {
				p.call.Data[name] = draws(rng, p.call.Steps*p.call.Batch*s.width[name])
			}
			wrt := lower.Names{Data: s.given[:1], Params: slices.DeleteFunc(model.Params(), func(string) bool { return rng.IntN(3) == 0 })}
			for _, slot := range lower.Slots(p.config.Graph) {
				if p.start[slot.Key] = draws(rng, slot.Lag*p.call.Batch*slot.Width); rng.IntN(2) == 0 {
					wrt.State = append(wrt.State, slot.Key)
				}
			}
			p.check(wrt, rng)
		})
	}
}

func draws(rng *rand.Rand, n int) []float64 { return Noise(rng, 1, 1+n).RawRowView(0)[1:] } // n may be 0

// A probe is one run of a lowering.
type probe struct {
	t      *testing.T
	config lower.Config
	call   lower.Call
	start  map[string][]float64
}

// run returns the loss Σ sin(i + yᵢ) over each array of results, and its gradients.
func (p probe) run(machine *lower.Adjoint) (loss float64, grads *lower.Arrays) {
	score := func(results map[string][]float64) map[string][]float64 {
		slopes := map[string][]float64{}
		for _, name := range slices.Sorted(maps.Keys(results)) {
			for i, y := range results[name] {
				sin, cos := math.Sincos(float64(i) + y)
				loss, slopes[name] = loss+sin, append(slopes[name], cos)
			}
		}
		return slopes
	}
	grads, err := machine.Run(p.t.Context(), p.call, p.start, func(r lower.Arrays) (*lower.Arrays, error) {
		return &lower.Arrays{Data: score(r.Data), State: score(r.State)}, nil
	})
	Check(p.t, err)
	return loss, grads
}

func (p probe) check(wrt lower.Names, rng *rand.Rand) {
	machine, err := lower.NewAdjoint(p.config, wrt)
	Check(p.t, err)
	defer machine.Free()
	forward, err := lower.NewAdjoint(p.config, lower.Names{})
	Check(p.t, err)
	defer forward.Free()
	_, grads := p.run(machine)

	// compare moves an array, through set, along a random direction.
	compare := func(name string, grad, values []float64, set func([]float64)) {
		const h = 1e-6
		direction := draws(rng, len(values))
		at := func(step float64) float64 {
			set(floats.AddScaledTo(make([]float64, len(values)), values, step, direction))
			loss, _ := p.run(forward)
			return loss
		}
		got, want := 0.0, (at(h)-at(-h))/(2*h)
		if set(values); grad != nil {
			got = floats.Dot(grad, direction)
		}
		if !(math.Abs(got-want) <= 1e-6*max(1, math.Abs(want))) {
			p.t.Errorf("%s: the gradient gives %v, finite differences %v, in\n%v", name, got, want, machine)
		}
	}
	for _, name := range wrt.Data {
		compare(name, grads.Data[name], p.call.Data[name], func(x []float64) { p.call.Data[name] = x })
	}
	for _, key := range wrt.State {
		compare(key, grads.State[key], p.start[key], func(x []float64) { p.start[key] = x })
	}
	for _, name := range wrt.Params {
		original := *p.config.Params[name].Matrix
		compare(name, grads.Params[name], original.Values, func(x []float64) {
			m := original
			m.Values = x
			param, err := lower.NewParam(p.config.Device, p.config.Precision, &m)
			Check(p.t, err)
			forward.Bind(map[string]*lower.Param{name: param})
		})
	}
}
