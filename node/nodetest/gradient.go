package nodetest

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/compile/lower"
	"github.com/echodag/echodag/internal/lists"
)

// checkGradient moves each source and parameter in a random direction, and
// compares the change of a random sum of the outputs with its gradient.
func (s *subject) checkGradient(ctx context.Context) error {
	const h = 1e-6
	arrays, wrt := map[string]*backend.Matrix{}, s.differentiable()
	for input, m := range s.data {
		arrays[input] = backend.Dense(m)
	}
	for _, param := range s.model.Params() {
		arrays[param] = backend.MatrixOf(s.model.Param(param))
	}
	slopes := map[string][]float64{}
	for _, output := range s.graph.Outputs()[1:] {
		slopes[output] = s.direction(rows * s.graph.Width(output))
	}
	_, grads, err := s.differentiate(ctx, arrays, wrt, slopes)
	if err != nil {
		return err
	}
	for _, array := range wrt {
		at, want := arrays[array], 0.0
		direction := s.direction(len(at.Values))
		for _, step := range []float64{h, -h} {
			moved := *at
			moved.Values, arrays[array] = floats.AddScaledTo(make([]float64, len(direction)), at.Values, step, direction), &moved
			sum, _, err := s.differentiate(ctx, arrays, wrt, slopes)
			if err != nil {
				return err
			}
			want += sum / (2 * step)
		}
		arrays[array] = at
		if got := floats.Dot(grads[array], direction); !(math.Abs(got-want) <= sameSlope*max(1, math.Abs(want))) {
			return fmt.Errorf("for %q it gives %v, and finite differences give %v", array, got, want)
		}
	}
	return nil
}

func (s *subject) direction(n int) []float64 {
	return uniform(s.rng, 1, n+1, -1, 1).RawRowView(0)[:n] // a sparse matrix may have no links
}

// differentiable names the sources and stored parameters that the outputs depend on.
func (s *subject) differentiable() (names []string) {
	for _, op := range needed(s.step()) {
		switch op.Code {
		case backend.Input:
			lists.Intern(&names, source(op.Index))
		case backend.Vector, backend.Product:
			if p := s.step().Params[op.Index]; p.Name != "" {
				lists.Intern(&names, lower.ParamName(name, p.Name))
			}
		default:
		}
	}
	return names
}

// differentiate returns Σ slopes·outputs and its gradients, for the given
// sources and parameters.
func (s *subject) differentiate(ctx context.Context, arrays map[string]*backend.Matrix, wrt []string, slopes map[string][]float64) (sum float64, grads map[string][]float64, err error) {
	config := lower.Config{Graph: s.graph, Device: s.device, Params: map[string]*lower.Param{}, Outputs: s.graph.Outputs()[1:]}
	call := lower.Call{Steps: rows, Batch: 1, Data: map[string][]float64{}}
	for array, m := range arrays {
		if !slices.Contains(s.model.Params(), array) {
			config.Given, call.Data[array] = append(config.Given, array), m.Values
		} else if config.Params[array], err = lower.NewParam(s.device, backend.Float64, m); err != nil {
			return 0, nil, err
		}
	}
	machine, err := lower.NewAdjoint(config, lower.Names{Data: wrt, Params: wrt})
	if err != nil {
		return 0, nil, err
	}
	defer machine.Free()
	back, err := machine.Run(ctx, call, nil, func(results lower.Arrays) (*lower.Arrays, error) {
		for _, output := range config.Outputs {
			sum += floats.Dot(results.Data[output], slopes[output])
		}
		return &lower.Arrays{Data: slopes}, nil
	})
	if err != nil {
		return 0, nil, err
	}
	maps.Copy(back.Data, back.Params)
	return sum, back.Data, nil
}
