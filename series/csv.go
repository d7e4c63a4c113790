package series

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/gonum/mat"
)

// A sheet is a CSV file on its way to becoming a Table.
type sheet struct {
	settings
	separator rune
	names     []string // nil without a header
	headerEnd int      // the last line of the header, or 0
	rows      []row
	cols      []column
	notes     []string
}

func readCSV(data []byte, set settings) (*Table, error) {
	text, err := decodeText(data)
	if err != nil {
		return nil, err
	}
	s := &sheet{settings: set}
	if err := s.splitText(text); err != nil {
		return nil, err
	}
	s.cutFooter()
	if err := s.cutHeader(); err != nil {
		return nil, err
	}
	if err := s.survey(); err != nil {
		return nil, err
	}
	if err := s.checkEmptyRows(text); err != nil {
		return nil, err
	}
	return s.table()
}

func (s *sheet) table() (*Table, error) {
	used, err := s.choose(s.names, len(s.cols))
	if err != nil {
		return nil, err
	}
	times, timeCols, err := s.findTime(used)
	if err != nil {
		return nil, err
	}
	if used == nil {
		if used = s.numericColumns(timeCols); used == nil {
			return nil, errors.New("the file has no column of numbers")
		}
	}
	t := &Table{}
	if t.Values, err = s.values(used); err != nil {
		return nil, err
	}
	if s.names != nil {
		for _, j := range used {
			t.Names = append(t.Names, s.name(j))
		}
	}
	if times != nil {
		if t.Reversed = times.reversed; t.Reversed {
			reverseRows(t.Values)
			s.notef("turned the rows round, since the newest came first")
		}
		if times.flaw != "" {
			s.notef("%s: %s; the rows are used as if evenly spaced", s.describe(timeCols[0]), times.flaw)
		}
		if !slices.Contains(used, timeCols[0]) {
			t.Time = &times.Times
		}
	}
	t.Notes = s.notes
	return t, nil
}

// checkEmptyRows notes empty rows between the data. In a single column they
// look just like missing values, so skipping them could shift the series.
func (s *sheet) checkEmptyRows(text string) error {
	var gaps []int
	end := s.headerEnd
	for _, r := range s.rows {
		if end > 0 && r.line > end+1 {
			gaps = append(gaps, end+1)
		}
		end = r.lastLine()
	}
	if len(gaps) > 1 && len(gaps) == len(s.rows)-1+min(s.headerEnd, 1) {
		gaps = nil // The whole file is double spaced.
	}
	filled := slices.DeleteFunc(slices.Clone(s.cols), func(c column) bool { return c.kind == missing })
	if len(filled) == 1 && strings.HasSuffix(strings.TrimSpace(text), "\n\"\"") {
		gaps = append(gaps, end+1) // how pandas writes a missing last value
	}
	switch {
	case gaps == nil:
	case len(filled) == 1:
		return fmt.Errorf("row %d, %s: the value is missing: fill it in, or delete the row if it is only a gap",
			gaps[0], s.describe(slices.Index(s.cols, filled[0])))
	default:
		s.notef("left out empty rows in the table, first at row %d", gaps[0])
	}
	return nil
}

// values parses the given columns.
func (s *sheet) values(used []int) (*mat.Dense, error) {
	marks := make([]DecimalMark, len(used))
	for k, j := range used {
		var err error
		if marks[k], err = s.markOf(j); err != nil {
			return nil, err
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
			v, ok := marks[k].parse(r.cell(j))
			if !ok {
				return nil, s.cellError(i, j, whyNoNumber(r.cell(j), marks[k]))
			}
			data = append(data, v)
		}
	}
	return mat.NewDense(len(s.rows), len(used), data), nil
}

func whyNoNumber(cell string, mark DecimalMark) string {
	const advice = ": correct it, or choose other columns with --columns"
	switch {
	case cell == "":
		return "the value is missing" + advice
	case isMissing(cell) || mark.fits(cell):
		return quote(cell) + " is a missing or infinite value" + advice
	case isNumber(cell):
		return fmt.Sprintf("%s is not a number with a decimal %s: correct it, or pass --decimal", quote(cell), markNames[mark])
	case isAmount(cell):
		return quote(cell) + " is not a plain number" + advice
	}
	return quote(cell) + " is not a number" + advice
}

func reverseRows(m *mat.Dense) {
	slices.Reverse(m.RawMatrix().Data)
	for i := range m.RawMatrix().Rows {
		slices.Reverse(m.RawRowView(i))
	}
}

// name returns the name of column j, which is empty if it has none.
func (s *sheet) name(j int) string { return row{cells: s.names}.cell(j) }

// describe names column j in a message.
func (s *sheet) describe(j int) string {
	if s.name(j) == "" {
		return "column " + strconv.Itoa(j+1)
	}
	return "column " + quote(s.name(j))
}

// cellError reports a fault in column j of data row i.
func (s *sheet) cellError(i, j int, cause string) error {
	if i == 0 && !s.hasHeader && s.rows[0].has(word) && (s.names == nil || s.rows[0].isText()) {
		cause += "; if this row holds names or units, give the row of the names with --header-row"
	}
	return fmt.Errorf("row %d, %s: %s", s.rows[i].line, s.describe(j), cause)
}

func (s *sheet) notef(format string, args ...any) {
	s.notes = append(s.notes, fmt.Sprintf(format, args...))
}
