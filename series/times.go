package series

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"
)

const (
	day = 24 * time.Hour

	// maxHorizon turns a mistyped horizon into an error instead of a failed allocation.
	maxHorizon = 100_000_000

	// regularShare is the share of rows that must lie one step after the row
	// before for the step to be continued.
	regularShare = 0.75
)

// ErrNoStep is the error of [Times.Continue] for times that repeat, are unevenly
// spaced or are too few to show a step.
var ErrNoStep = errors.New("the times have no regular step")

// Times is the time column of a table.
type Times struct {
	// Name is the column's name, or empty if it has none.
	Name string

	// Labels has one label per row, as the file spells it.
	Labels []string

	// after returns the label k ≥ 1 steps after the last. It is nil if there is
	// no regular step.
	after func(k int) string
}

// Continue returns the times of the given number of rows after the file's last,
// in the file's spelling. The step is a duration, a number of calendar months,
// a weekday or a plain number; a few gaps in the file do no harm. The error is
// [ErrNoStep] if there is none, or if t is nil.
func (t *Times) Continue(rows int) (*Times, error) {
	if rows < 0 || rows > maxHorizon {
		return nil, fmt.Errorf("cannot continue the times by %d rows", rows)
	}
	if t == nil || t.after == nil {
		return nil, ErrNoStep
	}
	after := t.after
	next := &Times{Name: t.Name, Labels: make([]string, rows), after: func(k int) string { return after(rows + k) }}
	for i := range next.Labels {
		next.Labels[i] = after(i + 1)
	}
	return next, nil
}

// A stride returns the moment k steps after t.
type stride func(t time.Time, k int) time.Time

// findStride returns the stride that best explains two or more ascending
// moments, and the indices of those that it does not explain.
func findStride(moments []time.Time) (best stride, misses []int) {
	gaps := make([]time.Duration, len(moments)-1)
	for i := range gaps {
		gaps[i] = moments[i+1].Sub(moments[i])
	}
	gap := median(gaps)

	var strides []stride
	if gap >= 28*day {
		dayOfMonth := 1
		for _, t := range moments[max(0, len(moments)-12):] {
			dayOfMonth = max(dayOfMonth, t.Day())
		}
		months := int(math.Round(float64(gap) / float64(day) / (365.25 / 12)))
		strides = append(strides, byMonths(months, dayOfMonth), byMonths(months, 31))
	}
	strides = append(strides, byDuration(gap))
	if gap == day {
		strides = append(strides, byWeekdays)
	}
	for _, step := range strides {
		var missed []int
		for i := 1; i < len(moments); i++ {
			if gap == 0 || !step(moments[i-1], 1).Equal(moments[i]) {
				missed = append(missed, i)
			}
		}
		if best == nil || len(missed) < len(misses) {
			best, misses = step, missed
		}
	}
	return best, misses
}

// byDuration adds whole days apart, since a Duration ends at 292 years.
func byDuration(gap time.Duration) stride {
	return func(t time.Time, k int) time.Time {
		if gap >= day {
			t = t.AddDate(0, 0, k*int(gap/day))
		}
		return t.Add(time.Duration(k) * (gap % day))
	}
}

// byMonths lands on the given day of the month, or the last of a shorter month.
func byMonths(months, dayOfMonth int) stride {
	return func(t time.Time, k int) time.Time {
		first := t.AddDate(0, k*months, 1-t.Day())
		return first.AddDate(0, 0, min(dayOfMonth, first.AddDate(0, 1, -1).Day())-1)
	}
}

func byWeekdays(t time.Time, k int) time.Time {
	sinceMonday := (int(t.Weekday()) + 6) % 7
	n := min(sinceMonday, 4) + k
	return t.AddDate(0, 0, n/5*7+n%5-sinceMonday)
}

// findIncrement is findStride for plain numbers. It returns the labels after
// the last number.
func findIncrement(numbers []float64) (after func(k int) string, misses []int) {
	gaps := make([]float64, len(numbers)-1)
	for i := range gaps {
		gaps[i] = numbers[i+1] - numbers[i]
	}
	typical := median(slices.Clone(gaps))
	// The mean of the regular gaps cancels the rounding of the file's numbers.
	var sum float64
	for i, gap := range gaps {
		if math.Abs(gap-typical) < typical/50 {
			sum += gap
		} else {
			misses = append(misses, i+1)
		}
	}
	last, step := numbers[len(numbers)-1], sum/float64(len(gaps)-len(misses))
	return func(k int) string {
		decimals := max(0, 6-int(math.Log10(step)))
		rounded, _ := strconv.ParseFloat(strconv.FormatFloat(last+float64(k)*step, 'f', decimals, 64), 64)
		return strconv.FormatFloat(rounded, 'f', -1, 64)
	}, misses
}

// median sorts values and returns the lower median.
func median[T time.Duration | float64](values []T) T {
	slices.Sort(values)
	return values[(len(values)-1)/2]
}
