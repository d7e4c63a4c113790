package series

import (
	"fmt"
	"slices"
	"strings"
)

// An Option chooses columns, or settles what a file leaves open.
type Option func(*settings)

type settings struct {
	columns      []string // chosen by the user
	expected     []string // used if the file has names and the user chose none
	last         []string // put after those
	timeColumn   string
	noTime       bool
	headerRow    int
	hasHeader    bool // whether headerRow was given
	headerIfFits bool
	decimal      DecimalMark
	dates        DateOrder

	allowMissing, regular bool
	missingWords          []string
	missingNumbers        []float64

	idColumn, labelColumn string
}

// Columns reads the named columns, in that order, instead of all numeric ones
// (flag --columns). Letter case and surrounding spaces matter only where two
// names would otherwise match. In a file without names, "1" is the first column.
func Columns(names ...string) Option {
	names = slices.Clone(names)
	return func(s *settings) { s.columns = names }
}

// ColumnsIfNamed is [Columns] for a file that has names, and has no effect on
// one that has none. It is how a saved model finds its columns again. Columns
// takes precedence.
func ColumnsIfNamed(names ...string) Option {
	names = slices.Clone(names)
	return func(s *settings) { s.expected = names }
}

// LastColumns has [Read] put the named columns, in that order, after the others
// that it reads (flag --known). At least one other must be left.
func LastColumns(names ...string) Option {
	names = slices.Clone(names)
	return func(s *settings) { s.last = names }
}

// TimeColumn names the time column of a CSV file (flag --time). The empty name
// leaves it to be recognized.
func TimeColumn(name string) Option {
	return func(s *settings) { s.timeColumn = name }
}

// NoTime looks for no time column and keeps the rows in the file's order (flag
// --no-time).
func NoTime() Option {
	return func(s *settings) { s.noTime = true }
}

// HeaderRow gives the row of a CSV file that holds the column names, or 0 if it
// has none (flag --header-row). Rows of words just below it, such as units, are
// left out.
func HeaderRow(row int) Option {
	return func(s *settings) { s.headerRow, s.hasHeader = row, true }
}

// HeaderRowIfFits is [HeaderRow] for a file that may be laid out like another. It
// has no effect unless that row has the names of [ColumnsIfNamed] or, without
// those, a word for each column. Row 0 fits a file that starts with no word.
func HeaderRowIfFits(row int) Option {
	return func(s *settings) { s.headerRow, s.hasHeader, s.headerIfFits = row, true, true }
}

// Decimal gives the decimal mark of a CSV file (flag --decimal).
func Decimal(mark DecimalMark) Option {
	return func(s *settings) { s.decimal = mark }
}

// Dates gives the order of the fields in dates like 01/02/03 (flag --dates).
func Dates(order DateOrder) Option {
	return func(s *settings) { s.dates = order }
}

// AllowMissing reads a missing value as NaN instead of refusing it: an empty
// cell, NA and the like, or one of the [MissingMarkers]. [Table.Missing] counts
// them. An infinity is still refused.
func AllowMissing() Option {
	return func(s *settings) { s.allowMissing = true }
}

// MissingMarkers gives further spellings of a missing value (flag --missing). A
// word matches in any letter case, and a number by its value: -200 is also
// -200,0.
func MissingMarkers(markers ...string) Option {
	var words []string
	var numbers []float64
	for _, marker := range markers {
		marker = strings.TrimSpace(marker)
		if v, ok := Point.parse(marker); ok {
			numbers = append(numbers, v)
		} else if v, ok := Comma.parse(marker); ok {
			numbers = append(numbers, v)
		} else if marker != "" {
			words = append(words, marker)
		}
	}
	return func(s *settings) { s.missingWords, s.missingNumbers = words, numbers }
}

func (s *settings) isMarker(cell string) bool {
	return slices.ContainsFunc(s.missingWords, func(word string) bool { return strings.EqualFold(word, cell) })
}

// RegularTimes puts in a row of NaN, with its time, for each step that the time
// column skips. [Table.Missing] lists them. Times without a regular step are
// left as they are, with a note.
func RegularTimes() Option {
	return func(s *settings) { s.regular = true }
}

// IDColumn names the column that says which sequence a row belongs to, for
// [ReadSequences] (flag --id). The empty name looks for id, sequence, series,
// case and the like.
func IDColumn(name string) Option {
	return func(s *settings) { s.idColumn = name }
}

// LabelColumn names the column of the labels, for [ReadSequences] (flag
// --label). The empty name looks for label, class, target or category. A file
// without the column has no labels.
func LabelColumn(name string) Option {
	return func(s *settings) { s.labelColumn = name }
}

// A DecimalMark separates a number's fraction; the other mark may group its
// thousands. The zero value leaves it to be found from the file.
type DecimalMark int

// The decimal marks.
const (
	Point DecimalMark = iota + 1 // 1,234.5
	Comma                        // 1.234,5
)

var markNames = []string{"auto", "point", "comma"}

// UnmarshalText reads "auto", "point" or "comma".
func (m *DecimalMark) UnmarshalText(text []byte) error { return parseChoice(m, text, markNames) }

// A DateOrder says which field of a date comes first. The zero value leaves it
// to be found from the file.
type DateOrder int

// The orders of a date's fields.
const (
	DayFirst   DateOrder = iota + 1 // 31/01/24
	MonthFirst                      // 01/31/24
	YearFirst                       // 24/01/31
)

var orderNames = []string{"auto", "day-first", "month-first", "year-first"}

// UnmarshalText reads "auto", "day-first", "month-first" or "year-first".
func (o *DateOrder) UnmarshalText(text []byte) error { return parseChoice(o, text, orderNames) }

func parseChoice[T ~int](dst *T, text []byte, names []string) error {
	i := slices.Index(names, string(text))
	if i < 0 {
		return fmt.Errorf("%q is not one of %s", text, list(names))
	}
	*dst = T(i)
	return nil
}

func (s *settings) check() error {
	switch {
	case s.headerRow < 0:
		return fmt.Errorf("the header row must be at least 0, not %d", s.headerRow)
	case s.decimal < 0 || s.decimal > Comma:
		return fmt.Errorf("unknown decimal mark %d", s.decimal)
	case s.dates < 0 || s.dates > YearFirst:
		return fmt.Errorf("unknown date order %d", s.dates)
	case s.noTime && s.timeColumn != "":
		return fmt.Errorf("--no-time contradicts --time %q", s.timeColumn)
	}
	return nil
}
