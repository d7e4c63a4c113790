package optim_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/diff/fd"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/echodag/echodag/compile/optim"
	"github.com/echodag/echodag/internal/modeltest"
)

// A pair is a parameter for Gorgonia's solvers.
type pair struct{ value, grad *tensor.Dense }

func (p pair) Value() gorgonia.Value         { return p.value }
func (p pair) Grad() (gorgonia.Value, error) { return p.grad, nil }

func TestOptimizersAgreeWithGorgonia(t *testing.T) {
	for ours, theirs := range map[optim.Optimizer]gorgonia.Solver{
		optim.SGD(0.2, 0): gorgonia.NewVanillaSolver(gorgonia.WithLearnRate(0.1)),
		optim.Adam(0.2, optim.Betas(0.8, 0.95), optim.Epsilon(1e-3)): gorgonia.NewAdamSolver(
			gorgonia.WithLearnRate(0.1), gorgonia.WithBeta1(0.8), gorgonia.WithBeta2(0.95), gorgonia.WithEps(1e-3)),
	} {
		update, err := ours.Start(4)
		modeltest.Check(t, err)
		rng, got, want := rand.New(rand.NewPCG(1, 1)), []float64{1, -2, 0, 3}, []float64{1, -2, 0, 3}
		for range 10 {
			grad := modeltest.Noise(rng, 1, 4).RawRowView(0)
			update(got, grad, 0.5)
			modeltest.Check(t, theirs.Step([]gorgonia.ValueGrad{pair{tensor.New(tensor.WithBacking(want)), tensor.New(tensor.WithBacking(grad))}}))
		}
		if !floats.EqualApprox(got, want, 1e-14) {
			t.Errorf("%T gives %v, want %v", ours, got, want)
		}
	}
}

// Under a constant gradient of 2, momentum sums a geometric series, and each
// step of Adam is as long as its rate.
func TestMomentumAndDecay(t *testing.T) {
	for o, want := range map[optim.Optimizer]float64{
		optim.SGD(0.1, 0.5): 1 - 0.2*(1+1.5+1.75),
		optim.AdamW(0.1, 2): ((1*0.8-0.1)*0.8-0.1)*0.8 - 0.1,
	} {
		update, err := o.Start(1)
		modeltest.Check(t, err)
		w := []float64{1}
		for range 3 {
			update(w, []float64{2}, 1)
		}
		if math.Abs(w[0]-want) > 1e-8 {
			t.Errorf("%v gives %v, want %v", o, w[0], want)
		}
	}
}

func TestBadSettings(t *testing.T) {
	for want, o := range map[string]optim.Optimizer{
		"learning rate": optim.SGD(math.NaN(), 0),
		"momentum":      optim.SGD(1, 1),
		"weight decay":  optim.AdamW(1, -1),
		"beta2":         optim.Adam(1, optim.Betas(0, 1)),
		"epsilon":       optim.Adam(1, optim.Epsilon(0)),
	} {
		if _, err := o.Start(1); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got the error %v, want one about %s", err, want)
		}
	}
}

func TestSchedules(t *testing.T) {
	warm := optim.Warmup(0.2, optim.Linear)
	got := []float64{optim.Constant(0.3), optim.Linear(0.25), optim.Cosine(1.0 / 3), optim.Exponential(0.01)(0.5), warm(0.05), warm(0.2), warm(0.6)}
	if want := []float64{1, 0.75, 0.75, 0.1, 0.25, 1, 0.5}; !floats.EqualApprox(got, want, 1e-15) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestLossesAndTheirGradients(t *testing.T) {
	for _, c := range []struct {
		loss optim.Loss
		y, t []float64
		want float64
	}{
		{optim.Squared, []float64{1, 5}, []float64{2, 2}, 5},
		{optim.Absolute, []float64{1, 5, 2}, []float64{2, 2, 2}, 4.0 / 3},
		{optim.CrossEntropy, []float64{0, math.Log(3)}, []float64{1, 0}, math.Log(4)},
		{optim.CrossEntropy, []float64{800, -800, 800}, []float64{0.5, 0.5, 0}, 800 + math.Ln2},
		{optim.CrossEntropy, []float64{math.Log(3)}, []float64{1}, math.Log(4.0 / 3)},
		{optim.CrossEntropy, []float64{900}, []float64{0}, 900},
	} {
		grad := make([]float64, len(c.y))
		got := c.loss.Score(grad, c.y, c.t)
		slope := fd.Gradient(nil, func(y []float64) float64 { return c.loss.Score(slices.Clone(y), y, c.t) }, c.y, &fd.Settings{Formula: fd.Central})
		if !(math.Abs(got-c.want) < 1e-12) || !floats.EqualApprox(grad, slope, 1e-7) || c.loss.Check(c.t) != nil {
			t.Errorf("%v of %v is %v with gradient %v, want %v and %v", c.loss, c.y, got, grad, c.want, slope)
		}
	}
	for _, labels := range [][]float64{{2}, {1, 1}, {0, 0}, {-0.5, 0.5, 1}} {
		if optim.CrossEntropy.Check(labels) == nil {
			t.Errorf("%v pass for probabilities", labels)
		}
	}
}

func TestProbabilities(t *testing.T) {
	scores := mat.NewDense(2, 2, []float64{0, math.Log(3), 1000, -1000})
	modeltest.Near(t, "softmax", optim.Probabilities(scores), mat.NewDense(2, 2, []float64{0.25, 0.75, 1, 0}), 1e-15)
	modeltest.Near(t, "logistic", optim.Probabilities(scores.ColView(1)), mat.NewDense(2, 1, []float64{0.75, 0}), 1e-15)
	if !optim.Probabilities(nil).IsEmpty() {
		t.Error("no scores should give no probabilities")
	}
}
