// Package series reads and writes tables of numbers over time, as CSV and NPY.
//
// A file is read as its author meant it or refused: where it could mean two
// things, the error names the row, the column and the command-line flag that
// settles it. Each such flag has an [Option]. Rows count from 1 and are lines of
// the file, as an editor shows them.
package series

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"

	"codeberg.org/sbinet/npyio/npy"
	"gonum.org/v1/gonum/mat"
)

// A Table is a series with what its file said about it.
type Table struct {
	// Names has one name per column of Values, or is nil if there are none.
	Names []string

	// Values has one row per sample, oldest first.
	Values *mat.Dense

	// Time labels the rows. It is nil if there is no time column.
	Time *Times

	// Reversed says that the file had the newest row first.
	Reversed bool

	// Notes tells the user what reading left out, turned round or assumed.
	Notes []string
}

// Read reads a CSV or NPY file, told apart by content. The values are all
// finite: a missing one in a column that is used is an error.
func Read(r io.Reader, opts ...Option) (*Table, error) {
	data, err := io.ReadAll(r)
	if err != nil {
		return nil, err
	}
	return decode(data, opts)
}

// ReadFile is [Read] for the file at path, which its errors name.
func ReadFile(path string, opts ...Option) (*Table, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	t, err := decode(data, opts)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return t, nil
}

func decode(data []byte, opts []Option) (*Table, error) {
	var s settings
	for _, opt := range opts {
		if opt != nil {
			opt(&s)
		}
	}
	if err := s.check(); err != nil {
		return nil, err
	}
	switch {
	case bytes.HasPrefix(data, npy.Magic[:]):
		return readNPY(data, s)
	case bytes.HasPrefix(data, []byte("PK\x03\x04")):
		return nil, errors.New("this is a ZIP archive, such as an Excel workbook or NPZ file: save the table as CSV or NPY")
	}
	return readCSV(data, s)
}
