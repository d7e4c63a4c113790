package auto

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/echodag/echodag/readout"
)

// maxLevels is the most that a category has: the days of a month.
const maxLevels = 31

// An encoding turns a known column into drivers: its standard score and, if it
// looks like a category, an indicator for each level. A constant has none.
type encoding struct {
	Mean   float64   `json:"mean"`
	Std    float64   `json:"std"`
	Levels []float64 `json:"levels,omitempty"`
}

// encodingsOf gives levels to the first categories, while there is room.
func encodingsOf(known columns) (encodings []encoding) {
	const rowsPerLevel = 8
	room := 4 * maxLevels
	for _, x := range known {
		var e encoding
		e.Mean, e.Std = moments(x)
		levels := slices.Compact(slices.Sorted(slices.Values(observed(x))))
		whole := !slices.ContainsFunc(levels, func(v float64) bool { return v != math.Round(v) })
		if whole && len(levels) > 2 && len(levels) <= min(maxLevels, room, len(x)/rowsPerLevel) {
			e.Levels, room = slices.Clone(levels), room-len(levels)
		}
		encodings = append(encodings, e)
	}
	return encodings
}

// encode returns the drivers of the known columns.
func encode(encodings []encoding, known columns) (drivers columns) {
	for j, x := range known.filled(1) {
		e := encodings[j]
		if e.Std == 0 {
			continue
		}
		own := newColumns(1+len(e.Levels), len(x), 0)
		for t, v := range x {
			own[0][t] = (v - e.Mean) / e.Std
			if level := slices.Index(e.Levels, v); level >= 0 {
				own[1+level][t] = 1
			}
		}
		drivers = append(drivers, own...)
	}
	return drivers
}

// effectOf returns the coefficients of the drivers in a regression of z with
// autoregressive errors, by the iteration of Cochrane and Orcutt. Least squares
// alone would credit the drivers with any trend or season that they share with z.
func effectOf(ctx context.Context, z []float64, drivers columns, seasons []int) ([]float64, error) {
	lags := []int{1}
	for _, p := range seasons {
		if 3*p <= len(z) {
			lags = append(lags, p, p+1)
		}
	}
	first, effect := slices.Max(lags), make([]float64, len(drivers))
	lagged := func(x []float64) (past columns) {
		for _, lag := range lags {
			past = append(past, x[first-lag:len(z)-lag])
		}
		return past
	}
	for range 3 {
		rest := less(z, drivers, effect)
		memory, err := regress(ctx, lagged(rest), rest[first:])
		if err != nil {
			return nil, err
		}
		whiten := func(x []float64) []float64 { return less(x[first:len(z)], lagged(x), memory) }
		if effect, err = regress(ctx, drivers.each(whiten), whiten(z)); err != nil {
			return nil, err
		}
	}
	return effect, nil
}

// less returns y − Σ w[k]·x[k].
func less(y []float64, x columns, w []float64) []float64 {
	y = slices.Clone(y)
	for k := range w {
		floats.AddScaled(y, -w[k], x[k][:len(y)])
	}
	return y
}

// regress returns the ridge coefficients from the complete rows, or zeros if
// those are too few.
func regress(ctx context.Context, x columns, y []float64) ([]float64, error) {
	features, weights := x.dense(), make([]float64, len(y))
	for t, v := range y {
		if !math.IsNaN(v + floats.Sum(features.RawRowView(t))) {
			weights[t] = 1
		}
	}
	if floats.Sum(weights) < float64(min(fewestRows, 4+2*len(x))) {
		return make([]float64, len(x)), nil
	}
	fit, err := readout.Fit(ctx, readout.SVD(1, readout.Search{By: readout.GCV}), features, columns{y}.dense(), readout.RowWeights(weights))
	if err != nil {
		return nil, err
	}
	return columnsOf(fit.Weights, 0, len(x))[0], nil
}
