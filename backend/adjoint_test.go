package backend_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/backend/backendtest"
)

func noiseLike(rng *rand.Rand, arrays [][]float64) [][]float64 {
	like := make([][]float64, len(arrays))
	for i, a := range arrays {
		for range a {
			like[i] = append(like[i], rng.NormFloat64())
		}
	}
	return like
}

// gradients runs the derivative of c, for the gradients of its results in
// seed. It returns those of the inputs, states and weights; nil stands for zero.
func gradients(t *testing.T, c *backendtest.Case, d *backend.Derivative, seed backendtest.Result) [][]float64 {
	forward := *c
	forward.Program = *d.Forward
	tape := slices.Concat(c.Inputs, forward.Run(t, new(backendtest.Reference), backend.Float64).Outputs)

	backward := backendtest.Case{Program: *d.Backward, Steps: c.Steps, Batch: c.Batch, Weights: c.Weights, State: seed.Next}
	for _, i := range d.Seeds {
		backward.Inputs = append(backward.Inputs, seed.Outputs[i])
	}
	for _, i := range d.Saved {
		backward.Inputs = append(backward.Inputs, tape[i])
	}
	back := backward.Run(t, new(backendtest.Reference), backend.Float64)

	inputs, weights := make([][]float64, len(c.Inputs)), make([][]float64, len(c.Weights))
	for i, out := range d.Inputs {
		if out != backend.None {
			inputs[i] = back.Outputs[out]
		}
	}
	for _, term := range d.Terms {
		w := c.Weights[term.Index]
		y, x := back.Outputs[term.Grad], slices.Repeat([]float64{1}, c.Steps*c.Batch)
		if term.Saved != backend.None {
			x = tape[term.Saved]
		}
		if term.Transposed {
			y, x = x, y
		}
		if weights[term.Index] == nil {
			weights[term.Index] = make([]float64, len(w.Values))
		}
		for k, e := range w.Entries() {
			for r := range c.Steps * c.Batch {
				weights[term.Index][k] += y[r*w.Rows+e.Row] * x[r*w.Cols+e.Col]
			}
		}
	}
	return slices.Concat(inputs, back.Next, weights)
}

func TestDerivativeMatchesFiniteDifferences(t *testing.T) {
	for seed := range uint64(150) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			c, rng := backendtest.RandomCase(seed), rand.New(rand.NewPCG(seed, 9))
			arrays := slices.Concat(c.Inputs, c.State)
			for _, w := range c.Weights {
				arrays = append(arrays, w.Values)
			}
			wanted := make([]bool, len(arrays))
			for i := range wanted {
				wanted[i] = rng.IntN(3) > 0
			}
			d, err := backend.Differentiate(&c.Program, func(op backend.Op) bool {
				first := map[backend.Code]int{backend.Delay: len(c.Inputs)}[op.Code]
				if op.Code == backend.Vector || op.Code == backend.Product {
					first = len(c.Inputs) + len(c.State)
				}
				return wanted[first+op.Index]
			})
			if err != nil {
				t.Fatal(err)
			}

			// The loss is a random linear function of all results.
			run := func() backendtest.Result { return c.Run(t, new(backendtest.Reference), backend.Float64) }
			slope := backendtest.Result{Outputs: noiseLike(rng, run().Outputs), Next: noiseLike(rng, run().Next)}
			loss := func() float64 {
				r := run()
				return floats.Dot(slices.Concat(slices.Concat(r.Outputs, r.Next)...),
					slices.Concat(slices.Concat(slope.Outputs, slope.Next)...))
			}
			grads := gradients(t, c, d, slope)
			for i, direction := range noiseLike(rng, arrays) {
				if !wanted[i] {
					continue
				}
				const h = 1e-7
				original := slices.Clone(arrays[i])
				floats.AddScaledTo(arrays[i], original, h, direction)
				above := loss()
				floats.AddScaledTo(arrays[i], original, -h, direction)
				want := (above - loss()) / (2 * h)
				copy(arrays[i], original)
				got := 0.0
				if grads[i] != nil {
					got = floats.Dot(grads[i], direction)
				}
				if !(math.Abs(got-want) <= 1e-5*max(1, math.Abs(want))) {
					t.Errorf("array %d: the derivative is %v, finite differences give %v", i, got, want)
				}
			}
		})
	}
}

func TestFrozenPartsHaveNoBackwardPass(t *testing.T) {
	c := backendtest.NewCase(1, 2, 1).Reservoir(5, 1, false)
	const readout = 3 // the first slot of its weights
	d, err := backend.Differentiate(&c.Program, func(op backend.Op) bool {
		return (op.Code == backend.Product || op.Code == backend.Vector) && op.Index >= readout
	})
	if err != nil {
		t.Fatal(err)
	}
	if len(d.Terms) != 2 || len(d.Backward.Ops) != 1 {
		t.Errorf("the readout's gradient takes the terms %v and the ops %v", d.Terms, d.Backward.Ops)
	}
}
