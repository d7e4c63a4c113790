package modeltest

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/compile"
	"github.com/echodag/echodag/compile/lower"
	"github.com/echodag/echodag/compile/optim"
)

// Training compares the losses of random graphs on ragged, weighted examples,
// teacher-forced and through the closed loop, with those of a plain loop, and a
// step of descent with the loop's finite differences.
func Training(t *testing.T, dev backend.Device) {
	for seed := range seeds(2 * uint64(len(transforms))) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			rng := rand.New(rand.NewPCG(seed, 7))
			s := randomSpec(rng, seed)
			model, examples := s.fit(t, rng, compile.Device(dev))
			l := lesson{oracle: newOracle(s, model, examples)}
			for range 1 + rng.IntN(3) {
				rows := s.washout + 1 + rng.IntN(7)
				e := compile.Example{Inputs: s.data(rng, s.given, rows), Targets: s.data(rng, s.heads(), rows), Weights: draws(rng, rows)}
				floats.Mul(e.Weights, e.Weights)
				l.sequences = append(l.sequences, e)
			}
			opts := []compile.TrainOption{compile.Epochs(1)}
			if rng.IntN(3) > 0 {
				l.horizon, l.stride = 1+rng.IntN(4), 1+rng.IntN(3)
				opts = append(opts, compile.Horizon(l.horizon), compile.Stride(l.stride))
			}
			train := func(rate float64, more ...compile.TrainOption) *compile.Model {
				trained, record, err := model.Train(t.Context(), l.sequences, slices.Concat(opts, more, []compile.TrainOption{compile.Optimizer(optim.SGD(rate, 0))})...)
				Check(t, err)
				if got, want := record.Epochs[0].Loss, l.loss(moved{model: model}); !(math.Abs(got-want) <= 1e-11*want) {
					t.Fatalf("with a horizon of %d the loss is %v, want %v", l.horizon, got, want)
				}
				return trained
			}
			train(0, compile.Window(1+rng.IntN(4)), compile.BatchSize(1+rng.IntN(3)))
			l.checkStep(t, rng, model, train(rate))
		})
	}
}

const rate = 1.0 / 1024

// A lesson is the data and the regime of a training.
type lesson struct {
	*oracle
	sequences       []compile.Example
	horizon, stride int // 0 for teacher forcing
}

// moved is a model with one parameter replaced.
type moved struct {
	model *compile.Model
	name  string
	value mat.Matrix
}

func (m moved) Param(name string) mat.Matrix {
	if name == m.name {
		return m.value
	}
	return m.model.Param(name)
}

func (l lesson) loss(m moved) float64 {
	l.model = m
	for _, name := range l.heads() {
		w := mat.DenseCopyOf(m.Param(name + ".weights"))
		if l.solved[name] = w; m.Param(name+".intercept") != nil {
			l.solved[name] = new(mat.Dense)
			l.solved[name].Stack(w, m.Param(name+".intercept").T())
		}
	}
	var sum, weight float64
	for _, e := range l.sequences {
		rows, known := lengthOf(e.Inputs), taught(e)
		horizon, stride := l.horizon, l.stride
		if horizon == 0 {
			horizon, stride = rows, rows
		}
		for origin := l.washout; origin < rows; origin += stride {
			from, to := origin-l.washout, min(rows, origin+horizon)
			values := l.simulate(to-from, func(name string, t int) []float64 {
				hidden := from+t == origin && slices.Contains(l.heads(), name) || from+t > origin && !slices.Contains(l.drivers(), name)
				if hidden && l.horizon > 0 {
					return nil
				}
				return known(name, from+t)
			})
			for t := origin; t < to; t++ {
				for _, name := range l.heads() {
					distance := floats.Distance(values[name][t-from], l.scale(name, known(name, t)), 2)
					sum += e.Weights[t] * distance * distance / float64(l.width[name])
				}
				weight += e.Weights[t]
			}
		}
	}
	return sum / weight
}

// checkStep wants each trainable parameter to have moved by its gradient times
// the rate, and the others to have stayed.
func (l lesson) checkStep(t *testing.T, rng *rand.Rand, before, after *compile.Model) {
	for _, n := range before.Graph().Nodes() {
		for _, p := range n.Step.Params {
			name := lower.ParamName(n.Name, p.Name)
			if p.Name == "" {
				continue
			}
			w := before.Param(name)
			var grad, direction mat.Dense
			grad.Sub(w, after.Param(name))
			// Zeros stay: they are the gaps of a sparse matrix, or put a ReLU on its kink.
			direction.Apply(func(_, _ int, v float64) float64 { return v * rng.NormFloat64() }, w)
			at := func(step float64) float64 {
				var shifted mat.Dense
				shifted.Scale(step, &direction)
				shifted.Add(&shifted, w)
				return l.loss(moved{before, name, &shifted})
			}
			const h = 1e-6
			got, want := floats.Dot(grad.RawMatrix().Data, direction.RawMatrix().Data)/rate, 0.0
			if p.Trainable {
				want = (at(h) - at(-h)) / (2 * h)
			}
			if !(math.Abs(got-want) <= 1e-6*max(1, math.Abs(want))) {
				t.Errorf("%s: with a horizon of %d the step gives a slope of %v, finite differences %v", name, l.horizon, got, want)
			}
		}
	}
}
