package series

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"
)

const (
	// regularShare is the share of rows that must lie one step after the row
	// before for the step to be believed.
	regularShare = 0.75

	// manyRows is the number from which rows show a step despite many gaps, if
	// they all keep to it.
	manyRows = 10
)

// A timeline is one reading of a time column, oldest first.
type timeline struct {
	Times
	lines        []int      // of the rows in the file
	intervals    []interval // from each row to the next
	reversed     bool       // the file has the newest row first
	clockChanged bool       // the labels show daylight-saving time

	// from appends to dst the time k steps after row i.
	from func(dst *Times, i, k int)
}

// A fault is why a time column cannot be read, and in which data row.
type fault struct {
	index int
	cause Message
}

var timeAdvice = []string{"name another time column with --time", "pass --no-time"}

func timeFault(index int, cause Message, remedy string) *fault {
	return &fault{index, cause.advise(remedy).advise(timeAdvice...)}
}

func noTime(index int, label string) *fault {
	if label == "" {
		return timeFault(index, say("the time is missing"), "fill it in")
	}
	return timeFault(index, say("%s is not a time like the others", quote(label)), "correct it")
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
		if valid = append(valid, t); t.count(interval.uneven) == 0 {
			even, orders = append(even, t), append(orders, order)
		}
	}
	switch {
	case len(valid) == 0:
		return nil, furthest
	case len(readings) == 1:
		return valid[0], nil
	case len(even) == 1:
		s.note(say("read dates like %s as %s, since only that spaces them evenly", quote(labels[0]), orderNames[orders[0]]).
			advise("--dates overrides this"))
		return even[0], nil
	}
	return nil, &fault{0, say("the day and the month of dates like %s cannot be told apart", quote(labels[0])).
		advise("pass --dates day-first, month-first or year-first")}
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
			return nil, noTime(i, label)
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
	t := orient(s.rows, labels, moments, time.Time.Compare)
	t.Dates, t.clockChanged = moments, undoClockChanges(moments)
	if f := checkOrder(t, moments, time.Time.Compare); f != nil || len(moments) < 2 {
		return t, f
	}
	step, intervals := findStride(moments)
	sp := commonSpelling(t.Labels, order)
	t.setStep(intervals, func(dst *Times, i, k int) {
		moment := step.after(moments[i], k)
		dst.Dates, dst.Labels = append(dst.Dates, moment), append(dst.Labels, sp.format(moment))
	})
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
			return nil, noTime(i, label)
		}
	}
	t := orient(s.rows, labels, numbers, cmp.Compare[float64])
	t.Numbers = numbers
	if f := checkOrder(t, numbers, cmp.Compare[float64]); f != nil || len(numbers) < 2 {
		return t, f
	}
	after, intervals := findIncrement(numbers)
	t.setStep(intervals, func(dst *Times, i, k int) {
		x := after(numbers[i], k)
		dst.Numbers, dst.Labels = append(dst.Numbers, x), append(dst.Labels, strconv.FormatFloat(x, 'f', -1, 64))
	})
	return t, nil
}

// orient starts the timeline of the rows, and turns times round if they mostly fall.
func orient[T time.Time | float64](rows []row, labels []string, times []T, compare func(a, b T) int) *timeline {
	trend := 0
	for i := 1; i < len(times); i++ {
		trend += compare(times[i], times[i-1])
	}
	t := &timeline{Times: Times{Labels: slices.Clone(labels)}, lines: make([]int, len(rows)), reversed: trend < 0}
	for i, r := range rows {
		t.lines[i] = r.line
	}
	if t.reversed {
		slices.Reverse(t.Labels)
		slices.Reverse(t.lines)
		slices.Reverse(times)
	}
	return t
}

func checkOrder[T time.Time | float64](t *timeline, times []T, compare func(a, b T) int) *fault {
	for i := 1; i < len(times); i++ {
		if compare(times[i], times[i-1]) >= 0 {
			continue
		}
		index, earlier, later := i, t.Labels[i-1], t.Labels[i] // in the file
		if t.reversed {
			index, earlier, later = len(times)-i, later, earlier
		}
		return timeFault(index, say("%s is out of order after %s", quote(later), quote(earlier)), "sort the rows by time")
	}
	return nil
}

// setStep lets t continue if enough rows keep to the step.
func (t *timeline) setStep(intervals []interval, from func(dst *Times, i, k int)) {
	t.intervals, t.from = intervals, from
	last := len(intervals)
	if t.mostlyEven() || last >= manyRows && t.count(interval.isOdd) == 0 {
		t.after = func(dst *Times, k int) { from(dst, last, k) }
	}
}

func (t *timeline) mostlyEven() bool {
	return float64(t.count(interval.uneven)) <= (1-regularShare)*float64(len(t.intervals))
}

func (t *timeline) count(bad func(interval) bool) (n int) {
	for _, v := range t.intervals {
		if bad(v) {
			n++
		}
	}
	return n
}

// firstRepeat returns the first row whose time is that of the row before, or 0.
func (t *timeline) firstRepeat() int {
	for i, v := range t.intervals {
		if v.odd && t.Labels[i] == t.Labels[i+1] {
			return i + 1
		}
	}
	return 0
}

// flaw describes the bad intervals, if there are any.
func (t *timeline) flaw(bad func(interval) bool) string {
	if i := t.firstRepeat(); i > 0 {
		return fmt.Sprintf("times repeat, first %s in row %d", quote(t.Labels[i]), t.lines[i])
	}
	i := slices.IndexFunc(t.intervals, bad)
	if i < 0 {
		return ""
	}
	return fmt.Sprintf("%d of %d steps are uneven, first from %s to %s in row %d",
		t.count(bad), len(t.intervals), quote(t.Labels[i]), quote(t.Labels[i+1]), t.lines[i+1])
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
