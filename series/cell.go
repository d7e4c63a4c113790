package series

import (
	"strconv"
	"strings"
	"unicode"
)

// A kind is what a cell, or most of a column, holds.
type kind int

const (
	missing kind = iota
	word
	number
	moment // a date, a time of day or both
)

func (k kind) isValue() bool { return k == number || k == moment }

func kindOf(cell string) kind {
	switch {
	case isNumber(cell):
		return number
	case isMissing(cell):
		return missing
	case isMoment(cell):
		return moment
	}
	return word
}

// isMissing reports whether a cell is empty or one of the usual stand-ins for a
// value, spreadsheet errors and infinities included.
func isMissing(cell string) bool {
	switch strings.ToLower(cell) {
	case "", "na", "n/a", "#n/a", "<na>", "nan", "-nan", "nat", "null", "none", "-", "--", "–", "—", "?", ".",
		"#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!":
		return true
	}
	return isInfinity(cell)
}

func isInfinity(cell string) bool {
	return strings.EqualFold(skipSign(cell), "inf") || strings.EqualFold(skipSign(cell), "infinity")
}

func isNumber(cell string) bool { return Point.fits(cell) || Comma.fits(cell) }

// isAmount reports whether a cell is a number in a dress that is not read, like
// $5, (5), 5% or 5 kg. Its column is refused instead of left out as text.
func isAmount(cell string) bool {
	cell = strings.TrimLeftFunc(cell, func(r rune) bool { return !unicode.IsDigit(r) && !unicode.IsLetter(r) })
	cell = strings.TrimRightFunc(cell, func(r rune) bool { return !unicode.IsDigit(r) })
	return cell != "" && !strings.ContainsFunc(cell, func(r rune) bool {
		return !unicode.IsDigit(r) && !unicode.IsSpace(r) && !strings.ContainsRune(".,'’", r)
	})
}

// typography maps typeset minus signs and thousands separators to ASCII.
var typography = strings.NewReplacer("−", "-", "\u00a0", " ", "\u202f", " ", "\u2009", " ", "’", "'")

func (m DecimalMark) fits(cell string) bool {
	_, ok := m.scan(cell)
	return ok
}

// parse returns the finite number that a cell spells with this mark.
func (m DecimalMark) parse(cell string) (float64, bool) {
	cell, ok := m.scan(cell)
	if !ok {
		return 0, false
	}
	decimal, group := m.marks()
	v, err := strconv.ParseFloat(strings.Map(func(r rune) rune {
		switch r {
		case rune(decimal):
			return '.'
		case rune(group), ' ', '\'':
			return -1
		}
		return r
	}, cell), 64)
	return v, err == nil
}

func (m DecimalMark) marks() (decimal, group byte) {
	if m == Comma {
		return ',', '.'
	}
	return '.', ','
}

// scan returns the cell in ASCII and whether it is a sign, digits that may be
// grouped in threes, a fraction and an exponent. A regular expression would
// take most of the time of reading a file.
func (m DecimalMark) scan(cell string) (string, bool) {
	for i := range len(cell) {
		if cell[i] > unicode.MaxASCII {
			cell = typography.Replace(cell)
			break
		}
	}
	decimal, group := m.marks()
	whole := skipSign(cell)
	digits, rest := skipDigits(whole)
	if 1 <= digits && digits <= 3 && whole[0] != '0' && rest != "" {
		by := rest[0]
		for rest != "" && rest[0] == by && (by == group || by == ' ' || by == '\'') {
			var n int
			if n, rest = skipDigits(rest[1:]); n != 3 {
				return cell, false
			}
		}
	}
	if rest != "" && rest[0] == decimal {
		var n int
		n, rest = skipDigits(rest[1:])
		digits += n
	}
	if digits > 0 && rest != "" && (rest[0] == 'e' || rest[0] == 'E') {
		digits, rest = skipDigits(skipSign(rest[1:]))
	}
	return cell, digits > 0 && rest == ""
}

func skipSign(s string) string {
	if s != "" && (s[0] == '-' || s[0] == '+') {
		return s[1:]
	}
	return s
}

func skipDigits(s string) (n int, rest string) {
	for n < len(s) && '0' <= s[n] && s[n] <= '9' {
		n++
	}
	return n, s[n:]
}
