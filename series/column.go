package series

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// longCount is the length from which a column that counts the rows is taken for
// row numbers whatever its name.
const longCount = 20

var (
	// pandas, R and readr give these names to a column that had none.
	noName    = regexp.MustCompile(`^(|unnamed: \d+|\.\.\.\d+)$`)
	indexName = regexp.MustCompile(`^(#|index|idx|id|instant|row|no\.?|nr\.?)$`)
)

// A column sums up the cells of one column.
type column struct {
	kind           kind
	numbers, words int
	points, commas int         // numbers that fit only this decimal mark
	mark           DecimalMark // what the cells or the other columns show, or 0
}

// survey finds what each column holds and checks that the rows line up.
func (s *sheet) survey() error {
	kinds, width := profile(s.rows[:min(len(s.rows), sampleRows)])
	s.cols = make([]column, max(width, len(s.names)))
	for j := range min(len(kinds), len(s.cols)) {
		s.cols[j].kind = kinds[j]
	}
	for _, r := range s.rows {
		if len(r.cells) > len(s.cols) || s.names != nil && r.extent() > len(s.names) {
			return s.lengthError(r, width)
		}
		for j, cell := range r.cells {
			s.cols[j].add(cell)
		}
	}

	var all column
	needed := 0
	for j := range s.cols {
		c := &s.cols[j]
		switch {
		case c.kind == moment:
		case c.numbers > 0 && c.numbers >= c.words:
			c.kind, needed = number, j+1
			all.points += c.points
			all.commas += c.commas
		case c.words > 0:
			c.kind = word
		}
	}
	for j := range s.cols {
		c := &s.cols[j]
		if c.mark = c.commonerMark(); c.mark == 0 && min(all.points, all.commas) == 0 {
			c.mark = all.commonerMark()
		}
	}
	// A row may omit trailing text. If it omits a number, there is no telling which.
	if s.separator == ' ' {
		needed = len(s.cols) // Spaces cannot show an empty cell.
	}
	for _, r := range s.rows {
		if len(r.cells) < needed {
			return s.lengthError(r, width)
		}
	}
	return nil
}

func (c *column) add(cell string) {
	if c.kind == moment {
		return
	}
	switch point, comma := Point.fits(cell), Comma.fits(cell); {
	case point && !comma:
		c.points++
		c.numbers++
	case comma && !point:
		c.commas++
		c.numbers++
	case point || isAmount(cell):
		c.numbers++
	case !isMissing(cell):
		c.words++
	}
}

func (c *column) commonerMark() DecimalMark {
	switch {
	case c.commas > c.points:
		return Comma
	case c.points > 0:
		return Point
	}
	return 0
}

// lengthError reports a row that does not line up with the header or, without
// one, with rows of the given width.
func (s *sheet) lengthError(r row, width int) error {
	if s.names != nil {
		width = len(s.names)
	}
	if len(r.cells) < width {
		return fmt.Errorf("row %d, %s: the row ends after %d of %d cells", r.line, s.describe(len(r.cells)), len(r.cells), width)
	}
	return fmt.Errorf("row %d, column %d: the row has %d cells instead of %d: quote any cell that contains %q",
		r.line, width+1, len(r.cells), width, s.separator)
}

// markOf returns the decimal mark of column j.
func (s *sheet) markOf(j int) (DecimalMark, error) {
	if s.decimal != 0 {
		return s.decimal, nil
	}
	if s.cols[j].mark != 0 {
		return s.cols[j].mark, nil
	}
	// Semicolons hint at a country where 1.234 is a whole number.
	doubtful := ","
	if s.separator == ';' || s.separator != ',' && s.looksGrouped(j) {
		doubtful = ",."
	}
	for i, r := range s.rows {
		if cell := r.cell(j); strings.ContainsAny(cell, doubtful) && isNumber(cell) {
			return 0, s.cellError(i, j, say("%s could have a decimal mark or a thousands separator", quote(cell)).
				advise("pass --decimal point or --decimal comma"))
		}
	}
	return Point, nil
}

// looksGrouped reports whether column j has both 1.200 and 980. A program that
// pads the one with zeros would pad the other, so the point may group thousands.
func (s *sheet) looksGrouped(j int) bool {
	padded, bare := false, false
	for _, r := range s.rows {
		cell := r.cell(j)
		pointed := strings.Contains(cell, ".")
		padded = padded || pointed && strings.HasSuffix(cell, "0")
		bare = bare || !pointed && isNumber(cell)
	}
	return padded && bare
}

// numericColumns returns the columns to read when none are chosen, and notes
// the others.
func (s *sheet) numericColumns(taken []int) []int {
	var used, indices []int
	for j, c := range s.cols {
		switch {
		case slices.Contains(taken, j):
		case c.kind == number && s.isIndex(j):
			indices = append(indices, j)
		case c.kind == number:
			used = append(used, j)
		case c.kind == word:
			s.notef("left out %s, which holds text", s.describe(j))
		case c.kind == moment:
			s.notef("left out %s, which holds dates or times", s.describe(j))
		case s.name(j) != "":
			s.notef("left out %s, which has no values", s.describe(j))
		}
	}
	if n := len(indices); used == nil && n > 0 {
		indices, used = indices[:n-1], indices[n-1:]
	}
	for _, j := range indices {
		s.note(say("left out %s, which numbers the rows", s.describe(j)).advise("--columns can choose it"))
	}
	return used
}

// isIndex reports whether column j holds row numbers.
func (s *sheet) isIndex(j int) bool {
	name := fold(s.name(j))
	if s.names != nil && noName.MatchString(name) && (j == 0 || name != "") {
		// Filtering and sorting leave gaps and disorder in such a column.
		return !slices.ContainsFunc(s.rows, func(r row) bool {
			_, err := strconv.Atoi(r.cell(j))
			return err != nil
		})
	}
	if indexName.MatchString(name) {
		return counts(s.rows, j)
	}
	return len(s.rows) >= longCount && countsFromStart(s.rows, j)
}

// countsFromStart reports whether column j counts up from 0 or 1, or down to it.
func countsFromStart(rows []row, j int) bool {
	first, last := rows[0].cell(j), rows[len(rows)-1].cell(j)
	return (first == "0" || first == "1" || last == "0" || last == "1") && counts(rows, j)
}

// counts reports whether column j counts up or down in ones.
func counts(rows []row, j int) bool {
	first, up, down := 0, true, true
	for i, r := range rows {
		n, err := strconv.Atoi(r.cell(j))
		if i == 0 {
			first = n
		}
		up, down = up && n == first+i, down && n == first-i
		if err != nil || !up && !down {
			return false
		}
	}
	return true
}
