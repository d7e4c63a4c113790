package series

import (
	"errors"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/mat"
)

const otherColumns = "choose other columns with --columns"

// A sheet is a CSV file on its way to becoming a Table or Sequences.
type sheet struct {
	settings
	separator rune
	names     []string // nil without a header
	headerEnd int      // the last line of the header, or 0
	rows      []row
	cols      []column
	notes     []Message
}

func readCSV(data []byte, set settings) (*Table, error) {
	text, err := decodeText(data)
	if err != nil {
		return nil, err
	}
	if isTS(text) {
		return nil, errors.New("this is a .ts file of labelled sequences, not one series")
	}
	s, err := newSheet(text, set)
	if err != nil {
		return nil, err
	}
	return s.table()
}

// newSheet finds the table in a text, and what its columns hold.
func newSheet(text string, set settings) (*sheet, error) {
	s := &sheet{settings: set}
	if err := s.splitText(text); err != nil {
		return nil, err
	}
	s.replaceMarkers()
	s.cutFooter()
	if err := s.cutHeader(); err != nil {
		return nil, err
	}
	if err := s.survey(); err != nil {
		return nil, err
	}
	s.handleEmptyRows(text)
	return s, nil
}

func (s *sheet) table() (*Table, error) {
	used, err := s.choose(s.names, len(s.cols))
	if err != nil {
		return nil, err
	}
	last, err := find(s.last, s.names, len(s.cols))
	if err != nil {
		return nil, err
	}
	times, timeCols, err := s.findTime(slices.Concat(used, last))
	if err != nil {
		return nil, err
	}
	if used == nil && len(last) > 0 {
		used = s.numericColumns(slices.Concat(timeCols, last))
	}
	if used, err = endWith(used, last); err != nil {
		return nil, err
	}
	t := &Table{}
	if t.Names, t.Values, err = s.values(used, timeCols); err != nil {
		return nil, err
	}
	t.Missing.Values = countNaN(t.Values)
	if times != nil {
		if err := s.layOut(t, times, s.describe(timeCols[0])); err != nil {
			return nil, err
		}
		if slices.Contains(used, timeCols[0]) && !slices.Contains(last, timeCols[0]) {
			t.Time = nil
		}
	}
	t.Notes = s.notes
	return t, nil
}

// layOut puts the rows of t on their timeline, which the given column holds.
func (s *sheet) layOut(t *Table, times *timeline, column string) error {
	t.Time = &times.Times
	if t.Reversed = times.reversed; t.Reversed {
		reverseRows(t.Values)
		s.notef("turned the rows round, since the newest came first")
	}
	if times.clockChanged {
		s.notef("%s: an hour repeats on a Sunday night, which is taken for the end of daylight-saving time", column)
	}
	flaw := times.flaw(interval.uneven)
	if s.regular && times.after != nil {
		if err := t.insertAbsent(times, column); err != nil {
			return err
		}
		flaw = times.flaw(interval.isOdd)
	}
	if flaw != "" {
		s.notef("%s: %s; the rows are used as if evenly spaced", column, flaw)
	}
	return nil
}

// handleEmptyRows notes empty rows between the data. In a single column they
// look just like missing values, and are kept so as not to shift the series.
func (s *sheet) handleEmptyRows(text string) {
	var empty []Stretch // of lines
	end := s.headerEnd
	for _, r := range s.rows {
		if end > 0 && r.line > end+1 {
			empty = append(empty, Stretch{end + 1, r.line})
		}
		end = r.lastLine()
	}
	if len(empty) > 1 && len(empty) == len(s.rows)-1+min(s.headerEnd, 1) {
		empty = nil // The whole file is double spaced.
	}
	filled := slices.DeleteFunc(slices.Clone(s.cols), func(c column) bool { return c.kind == missing })
	if len(filled) != 1 {
		if empty != nil {
			s.notef("left out empty rows in the table, first at row %d", empty[0].Start)
		}
		return
	}
	const blank = "\n\"\"" // how pandas writes a missing last value
	for text = strings.TrimSpace(text); strings.HasSuffix(text, blank); text = text[:len(text)-len(blank)] {
		end++
		empty = append(empty, Stretch{end, end + 1})
	}
	if empty != nil && s.allowMissing {
		s.note(say("took the empty rows for missing values, first row %d", empty[0].Start).advise("delete them if they are only spacing"))
	}
	for _, lines := range empty {
		for line := lines.Start; line < lines.End; line++ {
			s.rows = append(s.rows, row{line: line})
		}
	}
	slices.SortFunc(s.rows, func(a, b row) int { return a.line - b.line })
}

// values parses the chosen columns or, if there are none, all numeric ones that
// have no other role.
func (s *sheet) values(used, taken []int) (names []string, values *mat.Dense, err error) {
	if used == nil {
		if used = s.numericColumns(taken); used == nil {
			return nil, nil, errors.New("the file has no column of numbers")
		}
	}
	marks := make([]DecimalMark, len(used))
	for k, j := range used {
		if s.allowMissing && s.cols[j].kind == missing {
			return nil, nil, say("%s has no values", s.describe(j)).advise(otherColumns).err()
		}
		if marks[k], err = s.markOf(j); err != nil {
			return nil, nil, err
		}
		if s.names != nil {
			names = append(names, s.name(j))
		}
	}
	// A wide header over short rows must not size the matrix.
	cells := 0
	for _, r := range s.rows {
		cells += min(len(r.cells), len(used))
	}
	data := make([]float64, 0, cells)
	for i, r := range s.rows {
		for k, j := range used {
			v, why := s.value(r.cell(j), marks[k])
			if why != nil && r.cells == nil {
				return nil, nil, s.cellError(i, j, why.advise("delete the row if it is only a gap"))
			}
			if why != nil {
				return nil, nil, s.cellError(i, j, why.advise(otherColumns))
			}
			data = append(data, v)
		}
	}
	return names, mat.NewDense(len(s.rows), len(used), data), nil
}

// value returns the number in a cell, NaN if it may be missing and is, or else
// why there is none.
func (s *settings) value(cell string, mark DecimalMark) (float64, *Message) {
	v, ok := mark.parse(cell)
	if ok && !slices.Contains(s.missingNumbers, v) {
		return v, nil
	}
	absent := ok || isMissing(cell) && !isInfinity(cell) || s.isMarker(cell)
	if absent && s.allowMissing {
		return math.NaN(), nil
	}
	why := say("%s is not a number", quote(cell))
	advice := []string{"correct it"}
	switch {
	case cell == "":
		why = say("the value is missing")
	case absent || isInfinity(cell) || mark.fits(cell):
		why = say("%s is a missing or infinite value", quote(cell))
	case isNumber(cell):
		why.Text += " with a decimal " + markNames[mark]
		advice = append(advice, "pass --decimal")
	case isAmount(cell):
		why = say("%s is not a plain number", quote(cell))
	case s.allowMissing:
		advice = append(advice, "pass it to --missing if it marks a missing value")
	}
	return 0, new(why.advise(advice...))
}

// replaceMarkers puts the usual spelling in place of the user's words for a
// missing value, so that they make no row or column look like text.
func (s *sheet) replaceMarkers() {
	if s.missingWords == nil {
		return
	}
	for _, r := range s.rows {
		for j, cell := range r.cells {
			if s.isMarker(cell) {
				r.cells[j] = "NA"
			}
		}
	}
}

func reverseRows(m *mat.Dense) {
	slices.Reverse(m.RawMatrix().Data)
	for row := range Rows(m) {
		slices.Reverse(row)
	}
}

// name returns the name of column j, which is empty if it has none.
func (s *sheet) name(j int) string { return row{cells: s.names}.cell(j) }

func (s *sheet) describe(j int) string { return describe(s.names, j) }

// cellError reports a fault in column j of data row i.
func (s *sheet) cellError(i, j int, cause Message) error {
	if first := s.rows[0]; i == 0 && !s.hasHeader && first.has(word) && (s.names == nil || first.isText()) {
		cause = cause.advise("give the row of the names with --header-row if this row holds names or units")
	}
	return cause.at(s.rows[i].line, s.describe(j)).err()
}

func (s *sheet) note(m Message) { s.notes = append(s.notes, m) }

func (s *sheet) notef(format string, args ...any) { s.note(say(format, args...)) }
