package series

import (
	"math"
	"slices"
	"time"
)

// Periods returns the number of rows in a day, a week and a year, ascending, for
// dates with a regular step and no absent rows. It leaves out those below 2 or
// longer than the dates, and the year of rows less than a day apart.
func (t *Times) Periods() (periods []int) {
	if t == nil || t.after == nil || len(t.Dates) < 2 {
		return nil
	}
	const day, year = 24 * time.Hour, 365.25 * 24 * 3600
	seconds := float64(t.Dates[len(t.Dates)-1].Unix() - t.Dates[0].Unix())
	periods = []int{rowsIn(day, t.Dates), rowsIn(7*day, t.Dates)}
	if periods[0] <= 1 && seconds >= year {
		periods = append(periods, int(math.Round(year/seconds*float64(len(t.Dates)-1))))
	}
	return slices.DeleteFunc(periods, func(p int) bool { return p < 2 })
}

// rowsIn returns the median number of rows in a span from each date, so that
// closed hours and changes of the clock do no harm. It is 0 if none fits.
func rowsIn(span time.Duration, dates []time.Time) int {
	var counts []int
	for from, to := 0, 0; ; from++ {
		for to < len(dates) && dates[to].Sub(dates[from]) < span {
			to++
		}
		if to == len(dates) {
			break
		}
		counts = append(counts, to-from)
	}
	if counts == nil {
		return 0
	}
	slices.Sort(counts)
	return counts[len(counts)/2]
}
