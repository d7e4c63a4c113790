// Package series reads and writes tables of numbers over time, and prepares
// them for learning: gaps, scaling, splits and windows.
//
// A file is read as its author meant it or refused: where it could mean two
// things, the [Error] names the row, the column and the command-line flag that
// settles it. Each such flag has an [Option]. Rows count from 1 and are lines of
// the file, as an editor shows them.
package series

import (
	"bytes"
	"fmt"
	"io"
	"os"

	"codeberg.org/sbinet/npyio/npy"
	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/internal/safely"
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

	// Missing accounts for every NaN in Values.
	Missing Missing

	// Notes tells the user what reading left out, turned round or assumed.
	Notes []Message
}

// Read reads a CSV, NPY or NPZ file, told apart by content. The values are all
// finite, unless [AllowMissing] or [RegularTimes] lets NaN in.
func Read(r io.Reader, opts ...Option) (*Table, error) { return read(r, opts, decodeTable) }

// ReadFile is [Read] for the file at path, which its errors name.
func ReadFile(path string, opts ...Option) (*Table, error) { return readFile(path, opts, decodeTable) }

// A decoder makes something of a file's content.
type decoder[T Table | Sequences] func(data []byte, s settings) (*T, error)

func read[T Table | Sequences](r io.Reader, opts []Option, decode decoder[T]) (*T, error) {
	var s settings
	safely.Apply(&s, opts)
	if err := s.check(); err != nil {
		return nil, err
	}
	data, err := io.ReadAll(r)
	if err != nil {
		return nil, err
	}
	return decode(data, s)
}

func readFile[T Table | Sequences](path string, opts []Option, decode decoder[T]) (*T, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	result, err := read(f, opts, decode)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return result, nil
}

func decodeTable(data []byte, s settings) (*Table, error) {
	switch {
	case bytes.HasPrefix(data, npy.Magic[:]):
		return readNPY(data, s)
	case bytes.HasPrefix(data, []byte("PK\x03\x04")):
		return readNPZ(data, s)
	}
	return readCSV(data, s)
}
