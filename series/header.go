package series

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var totalLabel = regexp.MustCompile(`(?i)^((grand )?totals?|sum|summe|gesamt|average|mean):?$`)

// profile returns the commonest kind of each column and the commonest length of
// a row.
func profile(rows []row) (kinds []kind, width int) {
	var counts [][moment + 1]int
	lengths := map[int]int{}
	for _, r := range rows {
		if lengths[len(r.cells)]++; lengths[len(r.cells)] > lengths[width] {
			width = len(r.cells)
		}
		for j, cell := range r.cells {
			if j == len(counts) {
				counts = append(counts, [moment + 1]int{})
			}
			counts[j][kindOf(cell)]++
		}
	}
	kinds = make([]kind, len(counts))
	for j, count := range counts {
		count[missing] = 0
		for k := word; k <= moment; k++ {
			if count[k] > 0 && count[k] >= count[kinds[j]] {
				kinds[j] = k
			}
		}
	}
	return kinds, width
}

// cutFooter drops remarks and a row of totals below the data.
func (s *sheet) cutFooter() {
	last := len(s.rows) - 1
	for last > 0 && s.rows[last].isText() && len(s.rows[last].filled()) == 1 {
		last--
	}
	// Below a single column, a word may stand for a value.
	if len(s.rows[last].filled()) < 2 {
		return
	}
	if last > 1 {
		j := slices.IndexFunc(s.rows[last].cells, totalLabel.MatchString)
		if j >= 0 && !slices.ContainsFunc(s.rows[1:last], func(r row) bool { return totalLabel.MatchString(r.cell(j)) }) {
			last--
		}
	}
	s.leaveOut(s.rows[last+1:], "below the table")
	s.rows = s.rows[:last+1]
}

// cutHeader takes the names, and whatever stands above them, off the rows.
func (s *sheet) cutHeader() error {
	sample := slices.Clone(s.rows[:min(len(s.rows), sampleRows)])
	sample = slices.DeleteFunc(sample, row.isText)
	if len(sample) == 0 {
		return errors.New("the file has no rows of numbers")
	}
	kinds, width := profile(sample[len(sample)/2:])
	at, start, err := s.findHeader(kinds, width)
	if err != nil {
		return err
	}
	if at < 0 {
		s.leaveOut(s.rows[:start], "above the table")
	} else {
		s.leaveOut(s.rows[:at], "above the header")
		s.leaveOut(s.rows[at+1:start], "below the header")
		s.names = slices.Clone(s.rows[at].cells)
		s.headerEnd = s.rows[start-1].lastLine()
	}
	if s.rows = s.rows[start:]; len(s.rows) == 0 {
		return errors.New("the file has no rows below its header")
	}
	s.tidyNames(width)
	return nil
}

// findHeader returns the index of the header, or -1, and of the first data row.
// kinds and width describe the data.
func (s *sheet) findHeader(kinds []kind, width int) (at, start int, err error) {
	at = slices.IndexFunc(s.rows, func(r row) bool { return r.line == s.headerRow })
	if s.headerIfFits {
		s.hasHeader = s.fitsHeader(at, width)
	}
	if s.hasHeader {
		if at < 0 && s.headerRow > 0 {
			return 0, 0, fmt.Errorf("row %d, given as --header-row, is empty", s.headerRow)
		}
		start = at + 1
		for start < len(s.rows) && s.rows[start].isText() {
			start++
		}
		return at, start, nil
	}

	// The header is the row above the first complete data row that puts the most
	// words over the columns of values.
	at, most, rival := -1, 0, false
	values := 0
	for _, k := range kinds {
		if k.isValue() {
			values++
		}
	}
	for i, r := range s.rows[:min(len(s.rows), sampleRows)] {
		words, fits := r.against(kinds)
		if fits == values {
			break
		}
		if fits == 0 && words > 0 && words >= most {
			rival = at >= 0 && words == most && s.rows[at].line == r.line-1 && s.rows[at].extent() == r.extent()
			at, most = i, words
		}
	}
	if rival && !isPreamble(s.rows[at-1]) {
		return 0, 0, say("rows %d and %d could both hold the column names", s.rows[at-1].line, s.rows[at].line).
			advise("say which with --header-row", "correct the second if it should hold values").err()
	}
	if at >= 0 && !s.isTitle(at, values, width) {
		return at, at + 1, nil
	}
	start = at + 1
	for start < len(s.rows)-1 && s.rows[start].isText() {
		start++
	}
	return s.numberedHeader(start)
}

// fitsHeader reports whether row i, or none for -1, can be the header that was given.
func (s *sheet) fitsHeader(i, width int) bool {
	switch {
	case i < 0:
		return s.headerRow == 0 && !s.rows[0].has(word)
	case len(s.expected) == 0:
		return s.rows[i].isText() && s.rows[i].extent() >= width
	}
	_, err := find(s.expected, s.rows[i].cells, len(s.rows[i].cells))
	return err == nil
}

// against counts, among the columns of values, the row's words and its cells of
// the column's kind.
func (r row) against(kinds []kind) (words, fits int) {
	for j, cell := range r.cells[:min(len(r.cells), len(kinds))] {
		if !kinds[j].isValue() {
			continue
		}
		switch kindOf(cell) {
		case kinds[j]:
			fits++
		case word:
			words++
		}
	}
	return words, fits
}

// isPreamble reports whether a row is a comment, a key with its value, or
// Excel's hint at the separator.
func isPreamble(r row) bool {
	first := r.cells[0]
	return strings.HasPrefix(first, "# ") || strings.HasPrefix(first, "sep=") || strings.HasSuffix(first, ":")
}

// isTitle reports whether row i is a lone cell above several columns of values.
func (s *sheet) isTitle(i, values, width int) bool {
	r := s.rows[i]
	return r.extent() == 1 && values > 1 && !rowNamed(len(r.cells), width, s.rows[i+1:])
}

// rowNamed reports whether the header lacks a cell for the row numbers, as R's
// write.table leaves it.
func rowNamed(names, width int, rows []row) bool {
	return names == width-1 && len(rows) > 1 && rows[0].cell(0) == "1" && counts(rows, 0)
}

// numberedHeader checks whether row i, the first of a file without words for
// names, is 0, 1, 2, … as pandas calls columns that have no names.
func (s *sheet) numberedHeader(i int) (at, start int, err error) {
	if i == len(s.rows) {
		return -1, i, nil
	}
	r := s.rows[i]
	cells := r.cells[:r.extent()]
	indexed := cells[0] == ""
	if indexed {
		cells = cells[1:]
	}
	for j, cell := range cells {
		if cell != strconv.Itoa(j) {
			return -1, i, nil
		}
	}
	switch {
	case indexed:
		return i, i + 1, nil
	case len(cells) > 1:
		return 0, 0, say("row %d could be values or the column numbers that pandas writes", r.line).
			advise(fmt.Sprintf("pass --header-row 0 for values or --header-row %d", r.line), "name the columns").err()
	}
	s.note(say("read the 0 in row %d as a value", r.line).advise(fmt.Sprintf("if it is the column's name, pass --header-row %d", r.line)))
	return -1, i, nil
}

// tidyNames lines the names up with rows of the given width and strips what
// their writer added.
func (s *sheet) tidyNames(width int) {
	if s.names == nil {
		return
	}
	// NumPy writes the header as a comment.
	s.names[0] = strings.TrimPrefix(s.names[0], "# ")
	if s.separator == ' ' && s.names[0] == "#" && len(s.names) > width {
		s.names = s.names[1:]
	}
	if rowNamed(len(s.names), width, s.rows) {
		s.names = slices.Insert(s.names, 0, "")
	}
	for j, name := range s.names {
		s.names[j] = unescape(name)
		if strings.Contains(name, "\ufffd") {
			s.notef("the name of column %d, %s, has lost letters: save the file as UTF-8", j+1, quote(name))
		}
	}
}

func (s *sheet) leaveOut(rows []row, where string) {
	if len(rows) == 0 {
		return
	}
	text := quote(strings.Join(rows[0].filled(), " "))
	if len(rows) == 1 {
		s.notef("left out row %d, %s: %s", rows[0].line, where, text)
		return
	}
	s.notef("left out rows %d to %d, %s, starting with %s", rows[0].line, rows[len(rows)-1].line, where, text)
}
