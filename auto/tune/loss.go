package tune

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/echodag/echodag/internal/reals"
	"github.com/echodag/echodag/internal/strictjson"
)

// A Loss scores a batch of forecasts; lower is better. Its zero value is [EFH]
// of [NRMSE].
type Loss struct {
	Kind  LossKind  `json:"kind"`
	Error StepError `json:"error"`

	// Threshold is θ, for the kinds that have one. Nil means their default.
	Threshold *float64 `json:"threshold,omitzero"`
}

// A LossKind is a formula in the error at step t, counted from 0: in m, its
// median over the batch, or in g, its geometric mean with a floor of 1e-12.
type LossKind uint8

// The kinds of loss. The first three are minus a number of steps.
const (
	EFH             LossKind = iota // −Σₜ Π_{s≤t} sigmoid((θ−mₛ)/0.04), θ = 0.2
	ForecastHorizon                 // −(leading steps with mₜ < θ), θ = 0.2
	SoftHorizon                     // −Σₜ Π_{s≤t} 1/(1 + min(mₛ/θ, 1e4)⁶), θ = 0.3
	Standard                        // the mean of gₜ
	Lyapunov                        // the mean of gₜ, weighted by exp(−t/64)
)

var lossKinds = strictjson.Enum[LossKind]{What: "loss", Names: []string{"efh", "forecast_horizon", "soft_horizon", "standard", "lyapunov"}}

func (k LossKind) String() string { return lossKinds.String(k) }

// MarshalText returns the word for k.
func (k LossKind) MarshalText() ([]byte, error) { return lossKinds.Marshal(k) }

// UnmarshalText is the inverse of MarshalText.
func (k *LossKind) UnmarshalText(text []byte) error { return lossKinds.Unmarshal(k, text) }

func (k LossKind) hasThreshold() bool { return k < Standard }

// A StepError is the error of one row of a forecast, over its columns.
type StepError uint8

// The step errors.
const (
	NRMSE StepError = iota // RMSE, with each column over the population deviation of all truths, or over 1 if that is 0
	RMSE
	MSE
	MAE
)

var stepErrors = strictjson.Enum[StepError]{What: "error", Names: []string{"nrmse", "rmse", "mse", "mae"}}

func (e StepError) String() string { return stepErrors.String(e) }

// MarshalText returns the word for e.
func (e StepError) MarshalText() ([]byte, error) { return stepErrors.Marshal(e) }

// UnmarshalText is the inverse of MarshalText.
func (e *StepError) UnmarshalText(text []byte) error { return stepErrors.Unmarshal(e, text) }

// of returns the error over the columns whose truth is known, if any is.
func (e StepError) of(forecast, truth, units []float64) (_ float64, known bool) {
	var sum, n float64
	for j, unit := range units {
		if math.IsNaN(truth[j]) {
			continue
		}
		d := math.Abs(forecast[j]-truth[j]) / unit
		if e != MAE {
			d *= d
		}
		sum, n = sum+d, n+1
	}
	if sum /= n; e == NRMSE || e == RMSE {
		sum = math.Sqrt(sum)
	}
	return sum, n > 0
}

// units returns what the error of each column is divided by.
func (e StepError) units(truths []*mat.Dense) []float64 {
	units := slices.Repeat([]float64{1}, truths[0].RawMatrix().Cols)
	for j := 0; j < len(units) && e == NRMSE; j++ {
		var column []float64
		for _, truth := range truths {
			column = append(column, mat.Col(nil, j, truth)...)
		}
		column = slices.DeleteFunc(column, math.IsNaN)
		if len(column) > 0 && slices.Min(column) < slices.Max(column) { // or a rounded mean would leave a deviation
			units[j] = cmp.Or(stat.PopStdDev(column, nil), 1)
		}
	}
	return units
}

func (l Loss) check() error {
	switch {
	case l.Threshold == nil:
	case !l.Kind.hasThreshold():
		return fmt.Errorf("a threshold is given, but the loss %q has none", l.Kind)
	case !(*l.Threshold > 0 && reals.Finite(*l.Threshold)):
		return fmt.Errorf("threshold must be finite and above 0, not %v", *l.Threshold)
	}
	return errors.Join(lossKinds.Check(l.Kind), stepErrors.Check(l.Error))
}

func (l Loss) threshold() float64 {
	switch {
	case l.Threshold != nil:
		return *l.Threshold
	case l.Kind == SoftHorizon:
		return 0.3
	}
	return 0.2
}

// of returns the loss of finite forecasts, each of the shape of all the truths.
// A step at which no truth is known ends no horizon, and is in no mean.
func (l Loss) of(forecasts, truths []*mat.Dense) float64 {
	units, errs := l.Error.units(truths), make([]float64, 0, len(truths))
	var sum, weights float64
	alive := 1.0
	for t := range truths[0].RawMatrix().Rows {
		errs = errs[:0]
		for i, truth := range truths {
			if e, known := l.Error.of(forecasts[i].RawRowView(t), truth.RawRowView(t), units); known {
				errs = append(errs, max(e, 1e-12))
			}
		}
		switch n := len(errs); {
		case l.Kind.hasThreshold():
			if slices.Sort(errs); n > 0 {
				alive *= l.survival((errs[(n-1)/2] + errs[n/2]) / 2)
			}
			sum, weights = sum-alive, 1
		case n > 0:
			w := 1.0
			if l.Kind == Lyapunov {
				w = math.Exp(-float64(t) / 64)
			}
			sum, weights = sum+w*stat.GeometricMean(errs, nil), weights+w
		}
	}
	return sum / weights
}

// survival returns the share of a forecast that outlives a step of median error m.
func (l Loss) survival(m float64) float64 {
	switch theta := l.threshold(); {
	case l.Kind == EFH:
		return 1 / (1 + math.Exp((m-theta)/0.04))
	case l.Kind == SoftHorizon:
		return 1 / (1 + math.Pow(min(m/theta, 1e4), 6))
	case m < theta:
		return 1
	}
	return 0
}

// warnings returns doubts about the loss, given the best score.
func (l Loss) warnings(best float64) (list []string) {
	if !l.Kind.hasThreshold() {
		return nil
	}
	if l.Error != NRMSE {
		list = append(list, fmt.Sprintf("the threshold %v is in the units of the data, since the error is %v and not %v", l.threshold(), l.Error, NRMSE))
	}
	if best > -1 {
		list = append(list, fmt.Sprintf("even the best forecasts pass the threshold %v within a step; raise it, or use the loss %q", l.threshold(), Standard))
	}
	return list
}
