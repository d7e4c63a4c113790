package series

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"
)

// A timeline is one reading of a time column, oldest first.
type timeline struct {
	Times
	reversed bool   // the file has the newest row first
	flaw     string // why the times are not evenly spaced, if they are not
}

// A fault is why a time column cannot be read, and in which data row.
type fault struct {
	index int
	cause string
}

const timeAdvice = "name another time column with --time, or pass --no-time"

func whyNoTime(label string) string {
	if label == "" {
		return "the time is missing: fill it in, " + timeAdvice
	}
	return quote(label) + " is not a time like the others: correct it, " + timeAdvice
}

// readDates reads labels as dates, trying each order of the fields that the
// settings and the labels allow.
func (s *sheet) readDates(labels []string) (*timeline, *fault) {
	var (
		valid, even []*timeline
		orders      []DateOrder // of even
		readings    [][]time.Time
		furthest    *fault
	)
	for _, order := range s.dateOrders(labels[0]) {
		moments, f := parseMoments(labels, order)
		if f == nil && slices.ContainsFunc(readings, func(other []time.Time) bool {
			return slices.EqualFunc(other, moments, time.Time.Equal)
		}) {
			continue
		}
		var t *timeline
		if f == nil {
			readings = append(readings, moments)
			t, f = s.dateTimeline(labels, slices.Clone(moments), order)
		}
		if f != nil {
			if furthest == nil || f.index > furthest.index {
				furthest = f
			}
			continue
		}
		if valid = append(valid, t); t.flaw == "" {
			even, orders = append(even, t), append(orders, order)
		}
	}
	switch {
	case len(valid) == 0:
		return nil, furthest
	case len(readings) == 1:
		return valid[0], nil
	case len(even) == 1:
		s.notef("read dates like %s as %s, since only that spaces them evenly; --dates overrides this",
			quote(labels[0]), orderNames[orders[0]])
		return even[0], nil
	}
	return nil, &fault{0, "the day and the month of dates like " + quote(labels[0]) + " cannot be told apart: " +
		"pass --dates day-first, month-first or year-first"}
}

// dateOrders returns the orders in which dates like label are customarily written.
func (s *sheet) dateOrders(label string) []DateOrder {
	sp, _ := spell(label, DayFirst)
	_, rest := skipDigits(label)
	switch {
	case s.dates != 0:
		return []DateOrder{s.dates}
	case !sp.ordered || rest[0] == '.':
		return []DateOrder{DayFirst}
	case rest[0] == '-':
		return []DateOrder{DayFirst, MonthFirst, YearFirst}
	}
	return []DateOrder{DayFirst, MonthFirst}
}

// parseMoments parses labels, whose spelling may change from row to row.
func parseMoments(labels []string, order DateOrder) ([]time.Time, *fault) {
	moments := make([]time.Time, len(labels))
	var sp spelling
	var years, days int
	for i, label := range labels {
		t, ok := sp.parse(label)
		if !ok {
			if sp, ok = spell(label, order); ok {
				t, ok = sp.parse(label)
			}
			years, days = sp.cycle()
		}
		if !ok {
			return nil, &fault{i, whyNoTime(label)}
		}
		// A label that repeats means the moment nearest to the row before.
		if i > 0 && years+days > 0 {
			period := (float64(years)*365.25 + float64(days)) * day.Seconds()
			turns := int(math.Round(float64(moments[i-1].Unix()-t.Unix()) / period))
			t = t.AddDate(turns*years, 0, turns*days)
		}
		moments[i] = t
	}
	return moments, nil
}

func (s *sheet) dateTimeline(labels []string, moments []time.Time, order DateOrder) (*timeline, *fault) {
	t, f := orient(labels, moments, time.Time.Compare)
	if f != nil || len(moments) < 2 {
		return t, f
	}
	step, misses := findStride(moments)
	sp, last := commonSpelling(t.Labels, order), moments[len(moments)-1]
	s.setStep(t, misses, func(k int) string { return sp.format(step(last, k)) })
	return t, nil
}

// readNumbers reads column j as times in a unit of its own.
func (s *sheet) readNumbers(j int) (*timeline, *fault) {
	mark := cmp.Or(s.decimal, s.cols[j].mark, Point)
	labels := s.join([]int{j}, "")
	numbers := make([]float64, len(labels))
	for i, label := range labels {
		var ok bool
		if numbers[i], ok = mark.parse(label); !ok {
			return nil, &fault{i, whyNoTime(label)}
		}
	}
	t, f := orient(labels, numbers, cmp.Compare[float64])
	if f == nil && len(numbers) > 1 {
		after, misses := findIncrement(numbers)
		s.setStep(t, misses, after)
	}
	return t, f
}

// orient turns times round if the newest is first, and checks their order.
func orient[T time.Time | float64](labels []string, times []T, compare func(a, b T) int) (*timeline, *fault) {
	trend := 0
	for i := 1; i < len(times); i++ {
		trend += compare(times[i], times[i-1])
	}
	t := &timeline{Times: Times{Labels: slices.Clone(labels)}, reversed: trend < 0}
	for i := 1; i < len(times); i++ {
		if c := compare(times[i], times[i-1]); c != 0 && (c < 0) != t.reversed {
			return nil, &fault{i, fmt.Sprintf("%s is out of order after %s: sort the rows by time, %s",
				quote(labels[i]), quote(labels[i-1]), timeAdvice)}
		}
	}
	if t.reversed {
		slices.Reverse(t.Labels)
		slices.Reverse(times)
	}
	return t, nil
}

// setStep lets t continue if few enough rows miss the step, and describes those.
func (s *sheet) setStep(t *timeline, misses []int, after func(k int) string) {
	steps := len(t.Labels) - 1
	if float64(steps-len(misses)) >= regularShare*float64(steps) {
		t.after = after
	}
	if len(misses) == 0 {
		return
	}
	i := misses[0]
	at := i
	if t.reversed {
		at = steps - i
	}
	if t.Labels[i-1] == t.Labels[i] {
		t.flaw = fmt.Sprintf("times repeat, first %s in row %d", quote(t.Labels[i]), s.rows[at].line)
		return
	}
	t.flaw = fmt.Sprintf("%d of %d steps are uneven, first from %s to %s in row %d",
		len(misses), steps, quote(t.Labels[i-1]), quote(t.Labels[i]), s.rows[at].line)
}

// commonSpelling returns the spelling that reproduces the most of the latest
// labels. One label is not enough: 12/25 does not show whether 1/5 is padded.
func commonSpelling(labels []string, order DateOrder) (best spelling) {
	labels = labels[max(0, len(labels)-sampleRows):]
	tried, most := map[spelling]bool{}, -1
	for _, label := range slices.Backward(labels) {
		sp, ok := spell(label, order)
		if !ok || tried[sp] {
			continue
		}
		tried[sp] = true
		same := 0
		for _, other := range labels {
			if t, ok := sp.parse(other); ok && sp.format(t) == other {
				same++
			}
		}
		if same > most {
			best, most = sp, same
		}
	}
	return best
}
