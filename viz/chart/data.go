package chart

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/plot"

	"github.com/echodag/echodag/internal/safely"
)

// column returns the rows [from, to) of column j.
func column(m mat.Matrix, j, from, to int) []float64 {
	values := make([]float64, to-from)
	for i := range values {
		values[i] = m.At(from+i, j)
	}
	return values
}

// count returns the numbers of the rows [from, to), counted from 1.
func count(from, to int) []float64 {
	numbers := make([]float64, to-from)
	for i := range numbers {
		numbers[i] = float64(from + i + 1)
	}
	return numbers
}

// absent is also true of a nil pointer inside the interface.
func absent(m mat.Matrix) bool {
	rows, cols := safely.Dims(m)
	return rows == 0 || cols == 0
}

func checkNames(names []string, cols int) error {
	if len(names) != 0 && len(names) != cols {
		return fmt.Errorf("there are %d names for %d columns", len(names), cols)
	}
	return nil
}

// nameOf returns the label of column j.
func nameOf(names []string, j int) string {
	if len(names) == 0 || strings.TrimSpace(names[j]) == "" {
		return "column " + strconv.Itoa(j+1)
	}
	return plain(names[j], 60)
}

// plain cuts a user's text to one line of at most the given number of
// characters, with none that XML forbids or that would not show.
func plain(text string, most int) string {
	runes := []rune(strings.Map(func(r rune) rune {
		if !unicode.IsGraphic(r) {
			return ' '
		}
		return r
	}, text))
	if len(runes) > most {
		runes = append(runes[:most-1], '…')
	}
	return string(runes)
}

// stepAxis sets up an axis of row numbers.
func stepAxis(axis *plot.Axis) {
	axis.Label.Text, axis.Tick.Marker = "step", numberTicks{most: 10, whole: true}
}
