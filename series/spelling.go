package series

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// longestLabel keeps long text away from the patterns.
const longestLabel = 60

var (
	clockPattern = regexp.MustCompile(`(?:^|T|,? +)(\d\d?):\d\d(:\d\d([.,]\d+)?)?( ?(?:AM|PM|am|pm))?( ?)(Z|UTC|GMT|[+-]\d\d(?::?\d\d)?)?$`)
	dottedClock  = regexp.MustCompile(`^(.+ )(\d\d?\.\d\d\.\d\d)$`)
	weekPattern  = regexp.MustCompile(`^\d{4}([- ]?W)\d\d$`)
	datePattern  = regexp.MustCompile(`^(?:[0-9A-Za-z]|[-/., 年月日])*$`)
	weekdayName  = regexp.MustCompile(`^(Mon|Tue|Wed|Thu|Fri|Sat|Sun)`)
	fieldPattern = regexp.MustCompile(`\d+|[A-Za-z]+`)
)

// dateFields gives the meaning of a date's fields from their look. In a key, Y
// is four digits, n is one or two, M is a month's name and Q is that letter.
var dateFields = map[string]string{
	"": "", "M": "m", "Y": "y", "Yn": "ym", "nY": "my", "YM": "ym", "MY": "my", "Mn": "my",
	"Ynn": "ymd", "YMn": "ymd", "nMY": "dmy", "nMn": "dmy", "MnY": "mdy",
	"YQn": "yQm", "QnY": "Qmy",
}

// compactDates has the layouts of dates without separators, by length.
var compactDates = map[int]string{6: "200601", 8: "20060102", 12: "200601021504", 14: "20060102150405"}

// A spelling is a way to write a moment: layouts of package time, and what
// those cannot express.
type spelling struct {
	layout   string
	clock    int  // where the hour starts in the layout
	bareHour bool // 9:00, not 09:00
	upper    bool // JAN, not Jan
	quarter  bool // the layout's month counts quarters
	week     bool // an ISO week, whose number follows the layout
	ordered  bool // the DateOrder decided which field is which
}

func isMoment(cell string) bool {
	for order := DayFirst; order <= MonthFirst; order++ {
		sp, ok := spell(cell, order)
		if !ok {
			return false
		}
		if _, ok := sp.parse(cell); ok {
			return true
		}
	}
	return false
}

// spell derives a spelling from the look of a label, which may yet fail to parse.
func spell(label string, order DateOrder) (sp spelling, ok bool) {
	if label == "" || len(label) > longestLabel {
		return sp, false
	}
	if digits, rest := skipDigits(label); rest == "" && digits != 4 {
		sp.layout, ok = compactDates[digits]
		return sp, ok
	}
	if m := weekPattern.FindStringSubmatch(label); m != nil {
		return spelling{layout: "2006" + m[1], week: true}, true
	}
	if m := dottedClock.FindStringSubmatch(label); m != nil {
		if sp, ok = spell(m[1]+strings.ReplaceAll(m[2], ".", ":"), order); ok {
			sp.layout = strings.ReplaceAll(sp.layout, ":", ".")
			return sp, true
		}
		sp = spelling{}
	}
	m := clockPattern.FindStringSubmatch(label)
	if m == nil {
		ok = sp.spellDate(label, order)
		return sp, ok
	}
	ok = sp.spellDate(strings.TrimSuffix(label, m[0]), order)
	joint, _, _ := strings.Cut(m[0], m[1])
	sp.layout += joint
	sp.spellClock(m[1], m[2], m[3], m[4])
	sp.layout += m[5] + zoneLayout(m[6])
	return sp, ok
}

func (sp *spelling) spellDate(date string, order DateOrder) bool {
	if !datePattern.MatchString(date) {
		return false
	}
	fields := fieldPattern.FindAllString(date, -1)
	var look string
	padded := true
	for _, field := range fields {
		look += lookOf(field)
		padded = padded && len(field) > 1
	}
	weekday := strings.HasPrefix(look, "W") && len(look) == 4
	if weekday {
		look = look[1:]
	}
	meaning, ok := dateFields[look]
	switch {
	case look == "nnn" && order == YearFirst:
		meaning, sp.ordered = "ymd", true
	case (look == "nnY" || look == "nnn") && order == MonthFirst:
		meaning, sp.ordered = "mdy", true
	case look == "nnY" || look == "nnn":
		meaning, sp.ordered = "dmy", true
	case !ok, look == "" && date != "", look == "Mn" && !strings.Contains(date, "-"): // Jan 24 may be a day.
		return false
	}
	if weekday {
		meaning = "w" + meaning
	}
	if strings.Contains(look, "M") && strings.Contains(date, " ") || strings.Contains(date, "年") {
		padded = false
	}
	sp.quarter = strings.Contains(meaning, "Q")
	sp.upper = strings.Contains(look, "M") && date == strings.ToUpper(date)
	sp.layout = fieldPattern.ReplaceAllStringFunc(date, func(field string) string {
		layout := fieldLayout(field, meaning[0], padded)
		meaning = meaning[1:]
		return layout
	})
	return true
}

// lookOf returns a field's letter in the keys of dateFields, or W for a weekday.
func lookOf(field string) string {
	switch digits, _ := skipDigits(field); {
	case digits == 4:
		return "Y"
	case digits == 1 || digits == 2:
		return "n"
	case field == "Q":
		return "Q"
	case digits == 0 && weekdayName.MatchString(field):
		return "W"
	case digits == 0 && len(field) >= 3:
		return "M"
	}
	return "?"
}

// fieldLayout returns the layout of one field. padded says how to write 5 where
// the field shows 15.
func fieldLayout(field string, meaning byte, padded bool) string {
	pick := func(condition bool, yes, no string) string {
		if condition {
			return yes
		}
		return no
	}
	padded = padded || field[0] == '0'
	switch {
	case meaning == 'y':
		return pick(len(field) == 4, "2006", "06")
	case meaning == 'd':
		return pick(padded, "02", "2")
	case meaning == 'w':
		return pick(len(field) > 3, "Monday", "Mon")
	case meaning == 'm' && len(field) > 2:
		return pick(len(field) > 3, "January", "Jan")
	case meaning == 'm':
		return pick(padded, "01", "1")
	}
	return field
}

func (sp *spelling) spellClock(hour, seconds, fraction, half string) {
	sp.clock, sp.bareHour = len(sp.layout), len(hour) == 1
	switch {
	case half == "":
		sp.layout += "15:04"
	case hour[0] == '0':
		sp.layout += "03:04"
	default:
		sp.layout, sp.bareHour = sp.layout+"3:04", false
	}
	if seconds != "" {
		sp.layout += ":05"
	}
	if fraction != "" {
		sp.layout += fraction[:1] + strings.Repeat("0", len(fraction)-1)
	}
	sp.layout += strings.NewReplacer("A", "P", "a", "p").Replace(half)
}

func zoneLayout(zone string) string {
	if zone == "Z" {
		return "Z07:00"
	}
	if skipSign(zone) == zone {
		return zone
	}
	return cmp.Or(map[int]string{3: "-07", 5: "-0700"}[len(zone)], "-07:00")
}

// parse never consults the local time zone, so a file reads alike everywhere.
func (sp spelling) parse(label string) (time.Time, bool) {
	if sp.week {
		return sp.parseWeek(label)
	}
	t, err := time.ParseInLocation(sp.layout, label, time.UTC)
	if err != nil && strings.Contains(label, "24:00") { // the end of a day
		t, err = time.ParseInLocation(sp.layout, strings.Replace(label, "24:00", "00:00", 1), time.UTC)
		return t.Add(day), err == nil && t.Hour() == 0 && t.Minute() == 0
	}
	if sp.quarter {
		return t.AddDate(0, 2*(int(t.Month())-1), 0), err == nil && t.Month() <= 4
	}
	return t, err == nil && sp.layout != ""
}

// parseWeek returns the Monday of an ISO week. 4 January is always in the first.
func (sp spelling) parseWeek(label string) (time.Time, bool) {
	if !weekPattern.MatchString(label) {
		return time.Time{}, false
	}
	year, _ := strconv.Atoi(label[:4])
	week, _ := strconv.Atoi(label[len(label)-2:])
	fourth := time.Date(year, time.January, 4, 0, 0, 0, 0, time.UTC)
	_, weekday, _ := inWeek(fourth)
	monday := fourth.AddDate(0, 0, 7*(week-1)-weekday)
	return monday, sp.format(monday) == label
}

func (sp spelling) format(t time.Time) string {
	if sp.week {
		year, week := t.ISOWeek()
		return fmt.Sprintf("%04d%s%02d", year, sp.layout[4:], week)
	}
	if sp.quarter {
		t = t.AddDate(0, -2*(int(t.Month())-1)/3, 0)
	}
	label := t.Format(sp.layout)
	if sp.bareHour {
		label = t.Format(sp.layout[:sp.clock]) + strings.TrimPrefix(t.Format(sp.layout[sp.clock:]), "0")
	}
	if sp.upper {
		return strings.ToUpper(label)
	}
	return label
}

// cycle returns the years and days after which labels repeat: a century, a
// year, a day, or never.
func (sp spelling) cycle() (years, days int) {
	switch {
	case strings.Contains(sp.layout, "2006"):
		return 0, 0
	case strings.Contains(sp.layout, "06"):
		return 100, 0
	case strings.Contains(sp.layout, "Jan"):
		return 1, 0
	}
	return 0, 1
}
