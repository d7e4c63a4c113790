package series

import (
	"maps"
	"math"
	"slices"
	"strconv"
	"time"
)

const (
	day   = 24 * time.Hour
	month = 36525 * (day / 1200)

	// slack is the share of a step by which a moment may miss its place: a
	// logger's jitter, a clock change in daily data, a month's last working day.
	slack = 0.15

	// maxSteps keeps the number of steps in a gap, and the sum of many, in range.
	maxSteps = 1 << 30
)

// An interval is the way from one row to the next.
type interval struct {
	steps int  // the nearest whole number, at least 1
	odd   bool // whether the way is not that long
}

func (v interval) isOdd() bool { return v.odd }

func (v interval) uneven() bool { return v.odd || v.steps > 1 }

// intervalOf rounds a length in steps, which may be off by less than tolerance.
func intervalOf(length, tolerance float64) interval {
	if !(length < maxSteps) {
		length = 0 // The step is 0, or means nothing beside this gap.
	}
	steps := max(1, math.Round(length))
	return interval{int(steps), !(math.Abs(length-steps) < tolerance)}
}

// A stride is a way to step through time.
type stride struct {
	after   func(t time.Time, k int) time.Time // the moment k steps after t
	between func(a, b time.Time) float64       // the number of steps from a to b
}

// findStride returns the stride that best explains two or more ascending
// moments, and their intervals in it.
func findStride(moments []time.Time) (best stride, intervals []interval) {
	gap := typicalGap(moments)
	var strides []stride
	if gap >= 28*day {
		var days []int
		for _, t := range moments[max(0, len(moments)-12):] {
			days = append(days, t.Day())
		}
		months := int(math.Round(float64(gap) / float64(month)))
		strides = append(strides, byMonths(months, median(days)), byMonths(months, 31))
	}
	strides = append(strides, byDuration(gap))
	if gap >= time.Minute && day%gap == 0 {
		strides = append(strides, bySchedule(moments, gap))
	}
	most := -1
	for _, step := range strides {
		found, score := make([]interval, len(moments)-1), 0
		for i := range found {
			// An exact step counts twice.
			if found[i] = intervalOf(step.between(moments[i], moments[i+1]), slack); !found[i].uneven() {
				if score++; step.after(moments[i], 1).Equal(moments[i+1]) {
					score++
				}
			}
		}
		if score > most {
			best, intervals, most = step, found, score
		}
	}
	return best, intervals
}

func typicalGap(moments []time.Time) time.Duration {
	gaps := make([]time.Duration, len(moments)-1)
	for i := range gaps {
		gaps[i] = moments[i+1].Sub(moments[i])
	}
	return median(gaps)
}

// seconds returns b − a, which as a Duration would end at 292 years.
func seconds(a, b time.Time) float64 {
	return float64(b.Unix()-a.Unix()) + float64(b.Nanosecond()-a.Nanosecond())/1e9
}

func byDuration(gap time.Duration) stride {
	return stride{
		after: func(t time.Time, k int) time.Time {
			if gap >= day { // Whole days go apart, for the same reason.
				t = t.AddDate(0, 0, k*int(gap/day))
			}
			return t.Add(time.Duration(k) * (gap % day))
		},
		between: func(a, b time.Time) float64 { return seconds(a, b) / gap.Seconds() },
	}
}

// byMonths lands on the given day of the month, or the last of a shorter month.
func byMonths(months, dayOfMonth int) stride {
	return stride{
		after: func(t time.Time, k int) time.Time {
			first := t.AddDate(0, k*months, 1-t.Day())
			return first.AddDate(0, 0, min(dayOfMonth, first.AddDate(0, 1, -1).Day())-1)
		},
		between: func(a, b time.Time) float64 { return seconds(a, b) / month.Seconds() / float64(months) },
	}
}

// bySchedule keeps to the weekdays and the times of day that the moments have,
// so that weekends and nights without rows are no gaps. The same rows must be
// absent thrice to count as closed; only a weekend is believed at once.
func bySchedule(moments []time.Time, gap time.Duration) stride {
	onDay, atClock := map[int]bool{}, map[time.Duration]bool{}
	for _, t := range moments {
		_, weekday, clock := inWeek(t)
		onDay[weekday], atClock[clock] = true, true
	}
	span := moments[len(moments)-1].Sub(moments[0])
	for weekday := range 7 {
		if span < 21*day && (weekday < 5 || onDay[5] || onDay[6]) {
			onDay[weekday] = true
		}
	}
	_, _, first := inWeek(moments[0])
	for clock := range atClock {
		if (clock-first)%gap != 0 {
			return byDuration(gap)
		}
	}
	for clock := first % gap; span < 3*day && clock < day; clock += gap {
		atClock[clock] = true
	}
	days, clocks := slices.Sorted(maps.Keys(onDay)), slices.Sorted(maps.Keys(atClock))
	index := func(t time.Time) int {
		week, weekday, clock := inWeek(t)
		c, _ := slices.BinarySearch(clocks, clock)
		return (week*len(days)+slices.Index(days, weekday))*len(clocks) + c
	}
	return stride{
		after: func(t time.Time, k int) time.Time {
			week, weekday, clock := inWeek(t)
			n := index(t) + k - week*len(days)*len(clocks)
			d := n / len(clocks)
			return t.AddDate(0, 0, d/len(days)*7+days[d%len(days)]-weekday).Add(clocks[n%len(clocks)] - clock)
		},
		between: func(a, b time.Time) float64 { return float64(index(b) - index(a)) },
	}
}

// inWeek returns the number of t's week, its days since Monday, and its clock.
func inWeek(t time.Time) (week, weekday int, clock time.Duration) {
	year, m, d := t.Date()
	weekday = (int(t.Weekday()) + 6) % 7
	monday := time.Date(year, m, d-weekday, 0, 0, 0, 0, time.UTC)
	days := monday.Unix()/int64(day.Seconds()) + 3 // 1 January 1970 was a Thursday.
	return int(days / 7), weekday, t.Sub(time.Date(year, m, d, 0, 0, 0, 0, t.Location()))
}

// undoClockChanges finds daylight-saving time in ascending labels that have no
// UTC offset, by the hour that repeats at its end. If there is one, it gives the
// moments offsets, so that no change of the clock is disorder or a gap.
func undoClockChanges(moments []time.Time) bool {
	if len(moments) < 3 {
		return false
	}
	gap := typicalGap(moments)
	if gap <= 0 || gap > time.Hour {
		return false
	}
	jumps, repeats := map[int]time.Duration{}, false
	last := moments[0].AddDate(-1, 0, 0)
	for i := 1; i < len(moments); i++ {
		t := moments[i]
		jump := t.Sub(moments[i-1]) - gap
		if jump.Abs() == time.Hour && t.Location() == time.UTC && clocksMayChange(t) && seconds(last, t) > month.Seconds() {
			jumps[i], repeats, last = jump, repeats || jump < 0, t
		}
	}
	if !repeats {
		return false
	}
	var offset time.Duration
	zone := time.UTC
	for i, t := range moments {
		if jumps[i] != 0 {
			offset += jumps[i]
			zone = time.FixedZone("", int(offset.Seconds()))
		}
		moments[i] = t.Add(-offset).In(zone)
	}
	return true
}

func clocksMayChange(t time.Time) bool {
	m := t.Month()
	return t.Weekday() == time.Sunday && t.Hour() <= 4 && (m == time.March || m == time.April || time.September <= m && m <= time.November)
}

// findIncrement is findStride for plain numbers. after returns the number k
// steps after x.
func findIncrement(numbers []float64) (after func(x float64, k int) float64, intervals []interval) {
	gaps := make([]float64, len(numbers)-1)
	for i := range gaps {
		gaps[i] = numbers[i+1] - numbers[i]
	}
	const tolerance = 0.02
	typical := median(slices.Clone(gaps))
	// The mean of the regular gaps cancels the rounding of the file's numbers.
	var sum, n float64
	for _, gap := range gaps {
		if !intervalOf(gap/typical, tolerance).uneven() {
			sum, n = sum+gap, n+1
		}
	}
	step := sum / n
	for _, gap := range gaps {
		intervals = append(intervals, intervalOf(gap/step, tolerance))
	}
	return func(x float64, k int) float64 {
		decimals := max(0, 6-int(math.Log10(step)))
		rounded, _ := strconv.ParseFloat(strconv.FormatFloat(x+float64(k)*step, 'f', decimals, 64), 64)
		return rounded
	}, intervals
}

// median sorts values and returns the lower median.
func median[T time.Duration | float64 | int](values []T) T {
	slices.Sort(values)
	return values[(len(values)-1)/2]
}
