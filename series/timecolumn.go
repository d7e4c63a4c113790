package series

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// maxCandidates keeps the search linear in a file with many columns.
const maxCandidates = 8

var (
	yearName  = regexp.MustCompile(`^(year|yr|jahr|année|annee|año|ano|anno)$`)
	monthName = regexp.MustCompile(`^(month|mnth|mon|monat|mois|mes)$`)
	dayName   = regexp.MustCompile(`^(day|tag|jour|día|dia)$`)

	hourName   = regexp.MustCompile(`^(hour|hr|hh|hour[ _]of[ _]day|stunde|heure|hora)$`)
	minuteName = regexp.MustCompile(`^(minute|minuto)$`)

	// Numbers under a timeName are times. Under an axisName they may also be
	// measurements, unless they are evenly spaced.
	timeName = regexp.MustCompile(`^(date|datum|fecha|datetime|timestamp|time|zeit|ds)( ?[(\[].*)?$`)
	axisName = regexp.MustCompile(`^(t|step|time[ _]?(step|point|index|idx)|frame|period|month|week|day|hour)( ?[(\[].*)?$`)
)

// findTime returns the time of each row and the columns that give it, or nil.
// chosen lists the columns that the user takes for values.
func (s *sheet) findTime(chosen []int) (*timeline, []int, error) {
	if s.noTime {
		return nil, nil, nil
	}
	candidates, err := s.timeCandidates()
	if err != nil {
		return nil, nil, err
	}
	for _, j := range candidates {
		t, cols, f := s.readTime(j)
		sure := s.timeColumn != "" || s.isDated(j) && !slices.Contains(chosen, j)
		if f == nil && t.reversed && t.firstRepeat() > 0 {
			f = s.checkRepeats(cols)
		}
		if f != nil && sure {
			return nil, nil, s.cellError(f.index, j, f.cause)
		}
		// Numbers that are not surely times must at least look like them.
		doubtful := s.timeColumn == "" && s.cols[j].kind == number && !s.isDated(j)
		if f != nil || doubtful && (!t.mostlyEven() || t.count(interval.isOdd) > 0) {
			continue
		}
		if !slices.Contains(chosen, j) {
			s.noteTime(j)
		}
		var names []string
		for _, k := range cols {
			names = append(names, s.name(k))
		}
		t.Name = strings.TrimSpace(strings.Join(names, " "))
		return t, cols, nil
	}
	return nil, nil, nil
}

// noteTime tells the user if the time column j could pass for values.
func (s *sheet) noteTime(j int) {
	if s.cols[j].kind == number && s.timeColumn == "" {
		s.note(say("took %s for the time, not for values", s.describe(j)).advise("--no-time keeps it"))
	}
}

// timeCandidates returns the columns that may hold the time, likeliest first:
// full dates, years, other moments, and numbers with a telling name.
func (s *sheet) timeCandidates() ([]int, error) {
	if s.timeColumn != "" {
		return find([]string{s.timeColumn}, s.names, len(s.cols))
	}
	numeric := 0
	for _, c := range s.cols {
		if c.kind == number {
			numeric++
		}
	}
	var dates, years, others, numbers []int
	for j, c := range s.cols {
		switch name := fold(s.name(j)); {
		case c.kind == moment && s.isDated(j):
			dates = append(dates, j)
		case c.kind == moment:
			others = append(others, j)
		case c.kind != number || numeric < 2:
		case s.isYears(j):
			years = append(years, j)
		case timeName.MatchString(name) || axisName.MatchString(name) || yearName.MatchString(name) || s.isSerial(j):
			numbers = append(numbers, j)
		}
	}
	candidates := slices.Concat(dates, years, others, numbers)
	return candidates[:min(len(candidates), maxCandidates)], nil
}

// isDated reports whether column j surely holds times, so that a fault in it is
// an error. Clock times, months' names and most numbers may be something else.
func (s *sheet) isDated(j int) bool {
	if s.cols[j].kind != moment {
		return s.isYears(j) || timeName.MatchString(fold(s.name(j)))
	}
	for _, r := range s.rows {
		if cell := r.cell(j); isMoment(cell) {
			sp, _ := spell(cell, DayFirst)
			return strings.Contains(sp.layout, "06")
		}
	}
	return false
}

// isYears reports whether column j holds years: it is so named, or it comes
// first, has no name and counts.
func (s *sheet) isYears(j int) bool {
	name := fold(s.name(j))
	year, _ := strconv.Atoi(s.rows[0].cell(j))
	if yearName.MatchString(name) {
		return 1000 <= year && year <= 2999
	}
	return j == 0 && name == "" && 1500 <= year && year <= 2100 && len(s.rows) > 2 && counts(s.rows, j)
}

// isSerial reports whether column j comes first and starts like a spreadsheet's
// day numbers or Unix seconds, from about 1980 to 2040 and at most a month apart.
func (s *sheet) isSerial(j int) bool {
	if j > 0 || len(s.rows) < 4 {
		return false
	}
	mark := cmp.Or(s.cols[j].mark, Point)
	v, _ := mark.parse(s.rows[0].cell(j))
	next, _ := mark.parse(s.rows[1].cell(j))
	step := math.Abs(next - v)
	return 29e3 < v && v < 52e3 && step <= 31 || 3e8 < v && v < 22e8 && step/day.Seconds() <= 31
}

// checkRepeats guards the turning of rows whose times repeat. If a number such
// as the hour rises within each date, only the dates are newest first.
func (s *sheet) checkRepeats(timeCols []int) *fault {
	labels := s.join(timeCols, " ")
	for j := range s.cols {
		repeat, rises, resets := 0, true, false
		for i := 1; i < len(labels) && rises; i++ {
			before, _ := strconv.Atoi(strings.TrimPrefix(s.rows[i-1].cell(j), "Q"))
			now, _ := strconv.Atoi(strings.TrimPrefix(s.rows[i].cell(j), "Q"))
			if labels[i] == labels[i-1] {
				repeat, rises = cmp.Or(repeat, i), now > before
			} else if now < before {
				resets = true
			}
		}
		if rises && resets {
			return timeFault(repeat, say("the times run backwards but %s runs forwards within each", s.describe(j)), "sort the rows oldest first")
		}
	}
	return nil
}

// isCompactDate reports whether column j starts and ends with dates like 20240131.
func (s *sheet) isCompactDate(j int) bool {
	plausible := func(r row) bool {
		cell := r.cell(j)
		return len(cell) > 4 && "17" <= cell[:2] && cell[:2] <= "20" && isMoment(cell)
	}
	return plausible(s.rows[0]) && plausible(s.rows[len(s.rows)-1])
}

// readTime reads column j, along with the columns that complete it: a month and
// a day for a year, a time of day or an hour for a date.
func (s *sheet) readTime(j int) (*timeline, []int, *fault) {
	cols, separator := []int{j}, " "
	switch {
	case s.cols[j].kind == number && s.isYears(j):
		separator = "-"
		for _, pattern := range []*regexp.Regexp{monthName, dayName} {
			k := s.named(pattern)
			if k < 0 || !isMoment(s.rows[0].join(append(cols, k), separator)) {
				break
			}
			cols = append(cols, k)
		}
	case s.cols[j].kind == number && !s.isCompactDate(j):
		t, f := s.readNumbers(j)
		return t, cols, f
	case s.cols[j].kind == moment:
		for _, k := range []int{j + 1, j - 1} {
			if k >= 0 && len(cols) == 1 && s.isClock(k) && isMoment(s.rows[0].join([]int{j, k}, separator)) {
				cols = append(cols, k)
			}
		}
	}
	labels := s.join(cols, separator)
	cols = append(cols, s.addHours(labels)...)
	t, f := s.readDates(labels)
	return t, cols, f
}

// addHours completes dates that repeat with the numbers in a column of hours,
// and one of minutes, and returns those columns.
func (s *sheet) addHours(labels []string) (cols []int) {
	hour, minute := s.named(hourName), s.named(minuteName)
	if hour < 0 || len(slices.Compact(slices.Clone(labels))) == len(labels) {
		return nil
	}
	timed := make([]string, len(labels))
	for i, r := range s.rows {
		minutes := "0"
		if minute >= 0 {
			minutes = r.cell(minute)
		}
		timed[i] = fmt.Sprintf("%s %02s:%02s", labels[i], cmp.Or(r.cell(hour), "??"), cmp.Or(minutes, "??"))
	}
	if !isMoment(timed[0]) {
		return nil
	}
	if copy(labels, timed); minute >= 0 {
		return []int{hour, minute}
	}
	return []int{hour}
}

// named returns the first column whose name fits the pattern, or -1.
func (s *sheet) named(pattern *regexp.Regexp) int {
	return slices.IndexFunc(s.names, func(name string) bool { return pattern.MatchString(fold(name)) })
}

// isClock reports whether column j starts with a time of day. 18.00.00 could be
// a date, so its column's name must say that it is a time.
func (s *sheet) isClock(j int) bool {
	cell := s.rows[0].cell(j)
	return cell != "" && clockPattern.FindString(cell) == cell || timeName.MatchString(fold(s.name(j))) && dottedClock.MatchString("date "+cell)
}

// join returns each row's cells in the given columns as one label.
func (s *sheet) join(cols []int, separator string) []string {
	labels := make([]string, len(s.rows))
	for i, r := range s.rows {
		labels[i] = r.join(cols, separator)
	}
	return labels
}

func (r row) join(cols []int, separator string) string {
	label := r.cell(cols[0])
	for _, j := range cols[1:] {
		label += separator + r.cell(j)
	}
	return label
}
