package series

import (
	"bufio"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"math"
	"path/filepath"
	"strconv"
	"strings"

	"codeberg.org/sbinet/npyio/npy"

	"github.com/echodag/echodag/internal/atomicfile"
)

// WriteFile writes the table as NPY if path ends in .npy, and as CSV otherwise.
// If it fails, an existing file is left as it was.
func (t *Table) WriteFile(path string) error {
	if strings.EqualFold(filepath.Ext(path), ".npy") {
		return atomicfile.Write(path, t.WriteNPY)
	}
	return atomicfile.Write(path, t.WriteCSV)
}

// WriteCSV writes a header and the rows, with the time first if there is one.
// The numbers read back to the same bits. Columns without a name are called x1,
// x2, … and time. A name or label that a spreadsheet would take for a formula
// gets a leading apostrophe, which [Read] removes from names.
func (t *Table) WriteCSV(w io.Writer) error {
	if err := t.check(); err != nil {
		return err
	}
	out := csv.NewWriter(w)
	record := t.header()
	if err := out.Write(record); err != nil {
		return err
	}
	for i := range t.Values.RawMatrix().Rows {
		record = record[:0]
		if t.Time != nil {
			record = append(record, TextCell(t.Time.Labels[i]))
		}
		for _, v := range t.Values.RawRowView(i) {
			record = append(record, formatNumber(v))
		}
		if err := out.Write(record); err != nil {
			return err
		}
	}
	out.Flush()
	return out.Error()
}

// TextCell returns text for a cell of a CSV file, with a leading apostrophe if a
// spreadsheet would take it for a formula.
func TextCell(text string) string {
	if formula(text) && !isNumber(text) {
		return "'" + text
	}
	return text
}

// WriteNPY writes the values as a two-dimensional float64 array. The format has
// no place for names or times.
func (t *Table) WriteNPY(w io.Writer) error {
	if err := t.check(); err != nil {
		return err
	}
	out := bufio.NewWriter(w)
	if err := npy.Write(out, t.Values); err != nil {
		return err
	}
	return out.Flush()
}

func (t *Table) header() []string {
	var header []string
	add := func(name, fallback string) {
		if strings.TrimSpace(name) == "" {
			name = fallback
		}
		header = append(header, escape(name))
	}
	if t.Time != nil {
		add(t.Time.Name, "time")
	}
	for j := range t.Values.RawMatrix().Cols {
		add(row{cells: t.Names}.cell(j), "x"+strconv.Itoa(j+1))
	}
	return header
}

// formatNumber gives the shortest exact digits, with an exponent only where
// zeros would pile up.
func formatNumber(v float64) string {
	if size := math.Abs(v); 1e-4 <= size && size < 1e15 {
		return strconv.FormatFloat(v, 'f', -1, 64)
	}
	return strconv.FormatFloat(v, 'g', -1, 64)
}

func (t *Table) check() error {
	if t == nil || t.Values == nil || t.Values.IsEmpty() {
		return errors.New("the table has no values")
	}
	rows, cols := t.Values.Dims()
	if len(t.Names) != 0 && len(t.Names) != cols {
		return fmt.Errorf("the table has %d names for %d columns", len(t.Names), cols)
	}
	if t.Time != nil && len(t.Time.Labels) != rows {
		return fmt.Errorf("the table has %d times for %d rows", len(t.Time.Labels), rows)
	}
	return nil
}
