package auto

import "slices"

// Calendar gives the periods, in rows, that the dates of the data suggest, as
// series.Times.Periods does. They join those that are found from the data,
// unless that has a season which no calendar explains. [Seasons] overrules it.
func Calendar(periods ...int) Option {
	return func(o *options) { o.calendar = slices.Clone(periods) }
}

// withCalendar returns the seasons of so many rows, given those that were found.
func (o *options) withCalendar(found []int, rows int) []int {
	calendar := usableSeasons(o.calendar, rows)
	if o.hinted || len(calendar) == 0 {
		return found
	}
	seasons := slices.Clone(calendar)
	for _, p := range found {
		switch {
		case slices.ContainsFunc(calendar, func(q int) bool { return 30*max(p-q, q-p) <= q }): // an estimate of q
		case slices.ContainsFunc(calendar, func(q int) bool { return p%q == 0 }):
			seasons = append(seasons, p)
		case !slices.ContainsFunc(calendar, func(q int) bool { return q%p == 0 }):
			return found
		}
	}
	return usableSeasons(seasons, rows)
}
