package tune

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"
)

// Three forecasts of three steps miss a truth of deviation 2 by these amounts.
func TestLossesByHand(t *testing.T) {
	truth := mat.NewDense(3, 1, []float64{5 - math.Sqrt(6), 5, 5 + math.Sqrt(6)})
	var forecasts []*mat.Dense
	for _, misses := range [][]float64{{0.1, 0.6, 0.2}, {-0.2, 0.6, 0.2}, {0.4, -0.6, 0}} {
		f := mat.NewDense(3, 1, misses)
		f.Add(f, truth)
		forecasts = append(forecasts, f)
	}
	// In deviations, the medians are 0.1, 0.3, 0.1 and the geometric means 0.1, 0.3, ∛1e-14.
	near, far := 1/(1+math.Exp(-2.5)), 1/(1+math.Exp(2.5))
	soft, last, w := 729.0/730, math.Cbrt(1e-14), math.Exp(-1.0/64)
	for _, c := range []struct {
		loss Loss
		want float64
	}{
		{Loss{}, -(near + near*far + near*far*near)},
		{Loss{Kind: ForecastHorizon}, -1},
		{Loss{Kind: ForecastHorizon, Threshold: new(0.31)}, -3},
		{Loss{Kind: ForecastHorizon, Error: RMSE, Threshold: new(0.31)}, -1},
		{Loss{Kind: SoftHorizon}, -(soft + soft/2 + soft/2*soft)},
		{Loss{Kind: Standard}, (0.4 + last) / 3},
		{Loss{Kind: Lyapunov}, (0.1 + 0.3*w + last*w*w) / (1 + w + w*w)},
	} {
		if got := c.loss.of(forecasts, slices.Repeat([]*mat.Dense{truth}, 3)); math.Abs(got-c.want) > 1e-12 {
			t.Errorf("%v of %v is %v, want %v", c.loss.Kind, c.loss.Error, got, c.want)
		}
	}
}

// The second column is constant, so its unit is 1.
func TestStepErrorsByHand(t *testing.T) {
	truths := []*mat.Dense{mat.NewDense(1, 2, []float64{-3, 0.1}), mat.NewDense(1, 2, []float64{3, 0.1})}
	forecasts := []*mat.Dense{mat.NewDense(1, 2, []float64{0, 4.1}), mat.NewDense(1, 2, []float64{6, -3.9})}
	for e, want := range map[StepError]float64{NRMSE: math.Sqrt(8.5), RMSE: math.Sqrt(12.5), MSE: 12.5, MAE: 3.5} {
		if got := (Loss{Kind: Standard, Error: e}).of(forecasts, truths); math.Abs(got-want) > 1e-12 {
			t.Errorf("the %v is %v, want %v", e, got, want)
		}
		if warned := len(Loss{Error: e}.warnings(-5)) > 0; warned != (e != NRMSE) {
			t.Errorf("a threshold on the %v warns: %v", e, warned)
		}
	}
}

func TestTheMedianOfAnEvenBatchIsBetweenTheMiddlePair(t *testing.T) {
	one := func(v float64) *mat.Dense { return mat.NewDense(1, 1, []float64{v}) }
	forecasts, truths := []*mat.Dense{one(0.5), one(0.1), one(9)}, []*mat.Dense{one(0), one(0), one(math.NaN())}
	if got := (Loss{Kind: SoftHorizon, Error: MAE}).of(forecasts, truths); math.Abs(got+0.5) > 1e-12 {
		t.Errorf("a median at the threshold gives %v, want -0.5", got)
	}
}
