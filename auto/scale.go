package auto

import (
	"cmp"
	"context"
	"math"
	"slices"
)

// A scale maps one column to the values that a member models:
//
//	z = (yᴾ − Mean)/Std − Effect·drivers,  where y⁰ stands for log y
type scale struct {
	Power  float64   `json:"power"` // 1, ½ or 0
	Mean   float64   `json:"mean"`
	Std    float64   `json:"std"`
	Effect []float64 `json:"effect,omitempty"`
}

// Units are a way to choose scales.
type units uint8

const (
	standard   units = iota // mean 0 and deviation 1
	compressed              // the same, of logarithms or roots
	ranged                  // from −1 to 1, where high powers stay small
)

// compression returns the power that evens out a spread which grows with the
// level, or 1 if there is none or it would change little.
func compression(y []float64) float64 {
	y = observed(y)
	switch low, high := slices.Min(y), slices.Max(y); {
	case low < 0 || high <= 1.2*low:
		return 1
	case low == 0:
		return 0.5
	}
	return 0
}

// standardScale returns the scale that standardises a power of y.
func standardScale(y []float64, power float64) scale {
	mean, std := moments(scale{Power: power, Std: 1}.apply(y, nil))
	return scale{Power: power, Mean: mean, Std: cmp.Or(std, 1)}
}

// scalesOf fits the scale of each column to the rows before a cut.
func scalesOf(ctx context.Context, f frame, cut int, u units) (scales []scale, err error) {
	for _, y := range f.y {
		power := 1.0
		if u == compressed {
			power = compression(y)
		}
		s := standardScale(y[:cut], power)
		if known := observed(y[:cut]); u == ranged && len(known) > 0 {
			low, high := slices.Min(known), slices.Max(known)
			s.Mean, s.Std = (low+high)/2, cmp.Or((high-low)/2, 1)
		}
		if len(f.drivers) > 0 {
			if s.Effect, err = effectOf(ctx, s.apply(y[:cut], nil), f.drivers, f.seasons); err != nil {
				return nil, err
			}
		}
		scales = append(scales, s)
	}
	return scales, nil
}

// admits reports whether y is in the domain of the power, and scales to values
// that a model can multiply.
func (s scale) admits(y []float64) bool {
	s.Effect = nil
	return !slices.ContainsFunc(s.apply(observed(y), nil), func(z float64) bool { return !(math.Abs(z) < 1e100) })
}

func (s scale) apply(y []float64, drivers columns) []float64 {
	z := make([]float64, len(y))
	for t, v := range y {
		if s.Power == 0 {
			v = math.Log(v)
		} else {
			v = math.Pow(v, s.Power)
		}
		z[t] = (v - s.Mean) / s.Std
	}
	return less(z, drivers, s.Effect)
}

// effectAt returns what apply takes from a row for its drivers.
func (s scale) effectAt(drivers columns, row int) (effect float64) {
	for k, w := range s.Effect {
		effect += w * drivers[k][row]
	}
	return effect
}

// invert undoes apply for a value that has its effect back.
func (s scale) invert(z float64) float64 {
	v := z*s.Std + s.Mean
	switch s.Power {
	case 0:
		return math.Exp(v)
	case 1:
		return v
	}
	return v * math.Abs(v)
}

// scaled returns f with z in place of y.
func (f frame) scaled(scales []scale) frame {
	z := make(columns, len(f.y))
	for j, y := range f.y {
		z[j] = scales[j].apply(y, f.drivers)
	}
	f.y = z
	return f
}
