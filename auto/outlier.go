package auto

import (
	"cmp"
	"math"
	"slices"
)

// setAside makes the outliers of y missing values, and counts them. One is enough
// to swamp every mean, slope and error, and so to make all candidates look alike.
// Far values stay if they may be a new level or a season, if the training data
// has their like, or if a known column stands out in the same row.
func setAside(y, training []float64, known columns) int {
	const widths = 20 // of the bulk, from it to an outlier
	low, high := bulk(y)
	for _, v := range observed(training) {
		low, high = min(low, v), max(high, v)
	}
	room := widths * cmp.Or(high-low, math.Abs(high))
	if room == 0 { // all that such a series has is a few events
		return 0
	}
	var rows []int
	settled := 0 // how many of them an ordinary value follows
	for t, v := range y {
		if v < low-room || v > high+room {
			rows = append(rows, t)
		} else if !math.IsNaN(v) {
			settled = len(rows)
		}
	}
	if settled == 0 || recurs(rows, len(y)) {
		return 0
	}
	rows = rows[:settled]
	for _, x := range known {
		low, high := bulk(x)
		rows = slices.DeleteFunc(rows, func(t int) bool { return max(low-x[t], x[t]-high) > high-low })
	}
	for _, t := range rows {
		y[t] = math.NaN()
	}
	return len(rows)
}

// bulk returns the range of the observed values, less the few at each end. With
// too few values to tell, it is unbounded.
func bulk(x []float64) (low, high float64) {
	x = observed(x)
	n := len(x)
	if n < MinRows {
		return math.Inf(-1), math.Inf(1)
	}
	slices.Sort(x)
	few := min(n/MinRows, 3+n/200)
	return x[few], x[n-1-few]
}

// recurs reports whether the rows are all those of one phase of some period.
func recurs(rows []int, of int) bool {
	if len(rows) < 2 {
		return false
	}
	period := rows[1] - rows[0]
	for i, t := range rows {
		if t != rows[0]+i*period {
			return false
		}
	}
	return rows[0] < period && rows[len(rows)-1]+period >= of
}
