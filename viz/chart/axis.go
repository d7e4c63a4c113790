package chart

import (
	"math"
	"strconv"
	"time"

	"gonum.org/v1/plot"
)

// A span is the range of an axis. The zero value holds nothing.
type span struct {
	low, high float64
	filled    bool
}

// drawable reports whether v is a number that is small enough for a range to
// stay finite.
func drawable(v float64) bool { return math.Abs(v) < 1e300 }

func (s *span) add(values ...float64) {
	for _, v := range values {
		switch {
		case !drawable(v):
		case s.filled:
			s.low, s.high = min(s.low, v), max(s.high, v)
		default:
			*s = span{v, v, true}
		}
	}
}

// apply gives an axis the span, widened on each side by a share of its length.
func (s span) apply(axis *plot.Axis, share float64) {
	room := share * (s.high - s.low)
	if size := max(-s.low, s.high); size < 1e-290 {
		room = 1
	} else if s.high-s.low < 1e-13*size { // Ticks could not be told apart.
		room = size / 10
	}
	axis.Min, axis.Max = s.low-room, s.high+room
}

// numberTicks marks multiples of 1, 2 or 5 times a power of ten. The stock
// ticker may give as few as two, and spells out every digit of 1e30.
type numberTicks struct {
	most  int  // intervals between ticks
	whole bool // whether only whole numbers make sense
}

func (n numberTicks) Ticks(low, high float64) (ticks []plot.Tick) {
	least := (high - low) / float64(n.most)
	if n.whole {
		least = max(least, 1)
	}
	step, size := roundStep(least), max(-low, high)
	power := magnitude(step)
	for i := range n.most + 1 {
		v := (math.Ceil(low/step) + float64(i)) * step
		if v > high {
			break
		}
		label := strconv.FormatFloat(v, 'f', max(0, -power), 64)
		if size >= 1e10 || size < 1e-4 {
			label = strconv.FormatFloat(v, 'g', max(1, magnitude(size)-power+1), 64)
		}
		ticks = append(ticks, plot.Tick{Value: v, Label: label})
	}
	return ticks
}

// unlabelled keeps the ticks and their grid lines for a panel above another.
type unlabelled struct{ plot.Ticker }

func (u unlabelled) Ticks(low, high float64) []plot.Tick {
	ticks := u.Ticker.Ticks(low, high)
	for i := range ticks {
		ticks[i].Label = " " // An empty label would make a minor tick.
	}
	return ticks
}

// dateTicks marks round dates and times on an axis of seconds since origin.
type dateTicks struct{ origin time.Time }

const (
	mostDates = 8
	hour      = 3600.0
	day       = 24 * hour
	month     = 365.25 / 12 * day
)

func (d dateTicks) position(t time.Time) float64 {
	return float64(t.Unix()-d.origin.Unix()) + float64(t.Nanosecond()-d.origin.Nanosecond())/1e9
}

func (d dateTicks) Ticks(low, high float64) (ticks []plot.Tick) {
	first := time.Unix(d.origin.Unix()+int64(math.Floor(low)), 0).In(d.origin.Location())
	at, layout, headings := calendar(first, (high-low)/mostDates)
	// A series of clock times or months alone has no year or day to show.
	if d.origin.Year() < 1000 {
		headings = ""
	}
	var heading string
	for k := 0; d.position(at(k)) <= high; k++ {
		t := at(k)
		if d.position(t) < low {
			continue
		}
		label := t.Format(layout)
		if next := t.Format(headings); next != heading {
			label, heading = label+"\n"+next, next
		} else if heading != "" {
			label += "\n " // Labels of one line would sit higher.
		}
		ticks = append(ticks, plot.Tick{Value: d.position(t), Label: label})
	}
	return ticks
}

// calendar returns round moments at least the given seconds apart, the first of
// them no later than t. Each is labelled in layout, above a heading where that
// changes.
func calendar(t time.Time, least float64) (at func(k int) time.Time, layout, headings string) {
	y, m, d := t.Date()
	date := func(y int, m time.Month, d int) time.Time { return time.Date(y, m, d, 0, 0, 0, 0, t.Location()) }
	for _, seconds := range []float64{0.01, 0.1, 0.5, 1, 2, 5, 15, 30, 60, 120, 300, 900, 1800, hour, 2 * hour, 3 * hour, 6 * hour, 12 * hour} {
		if seconds < least {
			continue
		}
		step := time.Duration(seconds * float64(time.Second))
		start := date(y, m, d).Add(t.Sub(date(y, m, d)).Truncate(step))
		if layout = "15:04"; seconds < 60 {
			layout = "15:04:05.99"
		}
		return func(k int) time.Time { return start.Add(time.Duration(k) * step) }, layout, "2 Jan 2006"
	}
	for _, days := range []int{1, 2, 4, 7, 14} {
		if float64(days)*day >= least {
			monday := d - (int(t.Weekday())+6)%7
			return func(k int) time.Time { return date(y, m, monday+k*days) }, "2 Jan", "2006"
		}
	}
	for _, months := range []int{1, 2, 3, 6} {
		if float64(months)*month >= least {
			return func(k int) time.Time { return date(y, time.Month(1+k*months), 1) }, "Jan", "2006"
		}
	}
	years := int(roundStep(max(1, least/(12*month))))
	return func(k int) time.Time { return date(y-y%years+k*years, time.January, 1) }, "2006", ""
}

// roundStep returns the smallest of 1, 2 or 5 times a power of ten that is at
// least the given step.
func roundStep(least float64) float64 {
	unit := math.Pow10(magnitude(least))
	for _, factor := range []float64{1, 2, 5} {
		if factor*unit >= least {
			return factor * unit
		}
	}
	return 10 * unit
}

// magnitude returns the power of ten of v's first digit.
func magnitude(v float64) int { return int(math.Floor(math.Log10(v) + 1e-9)) }
