package compile_test

import (
	"context"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/backend/backendtest"
	"github.com/echodag/echodag/compile"
	"github.com/echodag/echodag/graph"
	"github.com/echodag/echodag/node"
	"github.com/echodag/echodag/readout"
	"github.com/echodag/echodag/reservoir"
)

// A spy is a readout that keeps the features of two passes.
type spy struct {
	node.Learner
	passes *[2][]float64
}

func (s spy) Fit(ctx context.Context, dev backend.Device, src node.Source) (node.Fit, error) {
	for i := range s.passes {
		for c, err := range src.Chunks(ctx) {
			if err != nil {
				return node.Fit{}, err
			}
			x := make([]float64, c.Features.Rows*c.Features.Cols)
			if err := dev.Download(x, c.Features.X); err != nil {
				return node.Fit{}, err
			}
			s.passes[i] = append(s.passes[i], x...)
		}
	}
	return s.Learner.Fit(ctx, dev, src)
}

// noiseIn returns the states of a cell of two units that has nothing but noise.
func noiseIn(t *testing.T, dev backend.Device, sequences int, opts ...reservoir.Option) []float64 {
	g, seen := graph.New(graph.Washout(0)), spy{readout.Ridge(1).(node.Learner), new([2][]float64)}
	opts = append(opts, reservoir.Radius(0), reservoir.Bias(false), reservoir.Noise(0.25))
	g.Output(g.Add("y", seen, g.Add("h", reservoir.ESN(2, opts...), g.Input("u", 1))))
	zeros := mat.NewDense(1000, 1, nil)
	example := compile.Example{Inputs: compile.Data{"u": zeros}, Targets: compile.Data{"y": zeros}}
	_, err := compiled(t, g, compile.Device(dev)).FitTargets(t.Context(), slices.Repeat([]compile.Example{example}, sequences)...)
	if check(t, err); !slices.Equal(seen.passes[0], seen.passes[1]) {
		t.Error("a second pass has other noise")
	}
	return seen.passes[0]
}

func TestNoiseDependsOnSeedSequenceAndStepAlone(t *testing.T) {
	dev := new(backendtest.Reference)
	single := noiseIn(t, dev, 1)
	near(t, "the noise in small chunks", column(noiseIn(t, &backendtest.Reference{Chunk: 256}, 1)...), column(single...), 0)
	pair := mat.NewDense(1000, 4, noiseIn(t, dev, 2))
	near(t, "the noise in a batch", pair.Slice(0, 1000, 0, 2), mat.NewDense(1000, 2, single), 0)

	mean, std := stat.MeanStdDev(single, nil)
	if math.Abs(mean) > 0.02 || math.Abs(std-0.25) > 0.015 {
		t.Errorf("the mean is %v and the deviation %v", mean, std)
	}
	unit := mat.Col(nil, 0, pair)
	for name, other := range map[string][]float64{
		"unit": mat.Col(nil, 1, pair), "sequence": mat.Col(nil, 2, pair), "step": slices.Concat(unit[1:], unit[:1]),
		"seed": mat.Col(nil, 0, mat.NewDense(1000, 2, noiseIn(t, dev, 1, reservoir.Seed(5)))),
	} {
		if r := stat.Correlation(unit, other, nil); math.Abs(r) > 0.1 {
			t.Errorf("the noise of another %s has correlation %v", name, r)
		}
	}
	// h ← h/2 + ξ/2
	slow := noiseIn(t, dev, 1, reservoir.Leak(0.5))
	near(t, "the noise under a leak", column(slow[2]), column(single[0]/4+single[2]/2), 1e-15)
}

func adjusted(t *testing.T, model *compile.Model, name string, changes ...node.Adjustment) *compile.Model {
	t.Helper()
	model, err := model.Adjust(name, changes...)
	check(t, err)
	return model
}

func TestNoiseIsOnInFitsOnly(t *testing.T) {
	series := sample(0, 200, sine)
	quiet := fitted(t, compiled(t, classic(20)), series)
	noisy := adjusted(t, quiet, "h", reservoir.Noise(0.1))
	near(t, "the forecast", forecast(t, noisy, 9), forecast(t, quiet, 9), 0)

	noisy = reloaded(t, fitted(t, noisy, series))
	near(t, "the recurrent weights", noisy.Param("h.recurrent"), quiet.Param("h.recurrent"), 0)
	if mat.Norm(noisy.Param("y.weights"), 2) == mat.Norm(quiet.Param("y.weights"), 2) {
		t.Error("the noise does not reach the fit")
	}
	near(t, "the end of the fit", forecast(t, noisy, 9), forecast(t, noisy, 9, compile.History(compile.Data{"u": series})), 1e-12)
	near(t, "a fit with the noise off again",
		fitted(t, adjusted(t, noisy, "h", reservoir.Noise(0)), series).Param("y.weights"), quiet.Param("y.weights"), 0)
}

func TestAdjustKeepsTheWeights(t *testing.T) {
	model := compiled(t, leaky())
	slower := reloaded(t, adjusted(t, model, "h", reservoir.Leak(0.25, 1), reservoir.Trainable(true)))
	for m, want := range map[*compile.Model][]float64{model: {4, 4}, slower: {2, 8}} {
		got, err := m.Run(t.Context(), compile.Data{"u": column(8)})
		check(t, err)
		near(t, "the first step", got["h"].T(), column(want...), 0)
		if trainable := m.Graph().Nodes()[0].Step.Params[0].Trainable; trainable != (m == slower) {
			t.Errorf("trainable is %v", trainable)
		}
	}
	model = compiled(t, classic(5))
	for want, err := range map[string]error{
		`node "h": leak must be in (0, 1], not 2`:   second(model.Adjust("h", reservoir.Leak(2))),
		`node "h": noise must be finite`:            second(model.Adjust("h", reservoir.Noise(-1))),
		"only leak, noise and trainable":            second(model.Adjust("h", reservoir.Radius(0.5))),
		"can change once the weights are drawn":     second(model.Adjust("h", reservoir.BiasScale(0))),
		`"esn" does not suit the kind "concatenate`: second(model.Adjust("f", reservoir.Leak(1))),
		`there is no node named "u"`:                second(model.Adjust("u")),
	} {
		wantError(t, err, want)
	}
}

func TestTheAchievedRadius(t *testing.T) {
	for _, units := range []int{8, 300} { // dense and sparse
		w := compiled(t, classic(units)).Param("h.recurrent")
		for _, m := range []mat.Matrix{w, mat.DenseCopyOf(w)} {
			radius, err := reservoir.SpectralRadius(m)
			check(t, err)
			near(t, "the radius", column(radius), column(0.5), 1e-6)
		}
	}
	wantError(t, second(reservoir.SpectralRadius(column(1, 2))), "2×1")
	wantError(t, second(reservoir.SpectralRadius(nil)), "0×0")
}
