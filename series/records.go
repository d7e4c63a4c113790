package series

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"golang.org/x/text/unicode/norm"
)

// sampleRows is how many rows decide the separator, the header and which
// columns hold dates.
const sampleRows = 400

// A row is a record of a CSV file that is not empty, with its cells trimmed.
type row struct {
	line  int
	cells []string
}

// cell returns cell j, which is empty if the row ends before it.
func (r row) cell(j int) string {
	if j < len(r.cells) {
		return r.cells[j]
	}
	return ""
}

// extent returns the number of cells up to the last that is not empty.
func (r row) extent() int {
	n := len(r.cells)
	for n > 0 && r.cells[n-1] == "" {
		n--
	}
	return n
}

// lastLine returns the line on which the row ends.
func (r row) lastLine() int {
	line := r.line
	for _, cell := range r.cells {
		line += strings.Count(cell, "\n")
	}
	return line
}

// filled returns the cells that are not empty.
func (r row) filled() []string {
	return slices.DeleteFunc(slices.Clone(r.cells), func(cell string) bool { return cell == "" })
}

func (r row) has(k kind) bool {
	return slices.ContainsFunc(r.cells, func(cell string) bool { return kindOf(cell) == k })
}

// isText reports whether the row has words and no values.
func (r row) isText() bool { return r.has(word) && !r.has(number) && !r.has(moment) }

// decodeText returns the file as composed UTF-8 with "\n" ending its lines.
func decodeText(data []byte) (string, error) {
	data, _, err := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), data)
	if err != nil {
		return "", err
	}
	if slices.Contains(data, 0) {
		return "", errors.New("this is neither NPY nor text in UTF-8 or UTF-16 with a byte-order mark: save it as CSV in UTF-8")
	}
	text := norm.NFC.String(string(data))
	if strings.Contains(text, "\r") {
		text = strings.NewReplacer("\r\r\n", "\n", "\r\n", "\n", "\r", "\n").Replace(text)
	}
	return text, nil
}

// split returns up to limit rows. With an error it returns the rows before it.
func split(text string, separator rune, limit int) ([]row, error) {
	r := csv.NewReader(strings.NewReader(text))
	r.Comma = separator
	r.FieldsPerRecord = -1
	// Trimming joins runs of spaces, but would also swallow empty cells between tabs.
	r.TrimLeadingSpace = separator != '\t'
	var rows []row
	for len(rows) < limit {
		cells, err := r.Read()
		if errors.Is(err, io.EOF) {
			break
		}
		if syntax, ok := errors.AsType[*csv.ParseError](err); ok {
			err = fmt.Errorf("row %d, column %d: %w", syntax.StartLine, len(cells)+1, syntax.Err)
		}
		if err != nil {
			return rows, err
		}
		for j, cell := range cells {
			cells[j] = strings.TrimSpace(cell)
		}
		line, _ := r.FieldPos(0)
		next := row{line, cells}
		if separator == ' ' {
			next.cells = cells[:next.extent()]
		}
		if next.extent() > 0 {
			rows = append(rows, next)
		}
	}
	return rows, nil
}

// splitText finds the separator and cuts the text into rows.
func (s *sheet) splitText(text string) error {
	s.separator = findSeparator(text)
	if s.separator == ',' || s.separator == ' ' {
		single, err := s.isSingleColumn(text)
		if err != nil {
			return err
		}
		if single {
			s.separator = '\t'
		}
	}
	var err error
	if s.rows, err = split(text, s.separator, math.MaxInt); err != nil {
		return err
	}
	if len(s.rows) == 0 {
		return errors.New("the file is empty")
	}
	return nil
}

// findSeparator returns the separator that leaves the most text in cells that
// are values. It returns a tab for a single column.
func findSeparator(text string) rune {
	best, most, splits := ',', 0, false
	for _, separator := range "\t;|, " {
		// Spaces also occur inside cells, so they are the last resort.
		if separator == ' ' && splits {
			break
		}
		rows, err := split(text, separator, sampleRows)
		score, several := 0, 0
		if err == nil { // The full pass reports errors.
			score++
		}
		if len(rows) > 1 {
			rows = rows[1:] // Names may contain anything.
		}
		for _, r := range rows {
			n := r.valueText()
			if score += n; n > 0 && len(r.cells) > 1 {
				several++
			}
		}
		if many := 3*several > len(rows); score > most && (many || separator != ' ') {
			best, most, splits = separator, score, many
		}
	}
	return best
}

// valueText returns the length of the row's cells that hold values.
func (r row) valueText() (n int) {
	// Unsplit, 1,5 would always beat 1 and 5.
	if len(r.cells) == 1 && strings.ContainsAny(r.cells[0], ", ") {
		return 0
	}
	for _, cell := range r.cells {
		if kindOf(cell).isValue() || isAmount(cell) && !strings.ContainsAny(cell, "\t;|,") {
			n += len(cell)
		}
	}
	return n
}

// isSingleColumn tells one column of numbers like 1,5 or 1 500 from two columns.
func (s *sheet) isSingleColumn(text string) (bool, error) {
	cut := func(r row) bool { return strings.ContainsRune(r.cells[0], s.separator) }
	lines, _ := split(text, '\t', sampleRows)
	first := slices.IndexFunc(lines, func(r row) bool { return isNumber(r.cell(0)) })
	if first < 0 || first > 0 && cut(lines[first-1]) {
		return false, nil
	}
	var doubtful []row
	whole := false // whether a number has no separator in it
	for _, r := range lines[first:] {
		switch numeric := isNumber(r.cells[0]); {
		case numeric && cut(r):
			doubtful = append(doubtful, r)
		case numeric:
			whole = true
		case cut(r):
			return false, nil
		}
	}
	named := first > 0 && (!s.hasHeader || s.headerRow > 0)
	switch {
	case doubtful == nil, s.decimal == Comma, named && (whole || s.decimal == Point):
		return true, nil
	case named:
		return false, say("%s under a single name could be one number or two", quote(doubtful[0].cells[0])).
			at(doubtful[0].line, "column 1").advise("pass --decimal comma or --decimal point for one", "name both columns").err()
	case s.decimal == 0 && !s.hasHeader:
		s.note(say("read %s as separate columns", quote(doubtful[0].cells[0])).advise("if it is one number, pass --decimal comma"))
	}
	return false, nil
}
