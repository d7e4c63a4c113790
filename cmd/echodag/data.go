package main

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/echodag/echodag/compile"
	"github.com/echodag/echodag/series"
)

// dataFlags name DATA, and settle what data files leave open.
type dataFlags struct {
	Data input `arg:"" help:"CSV or NPY file with a row for each time, or - for standard input."`

	Columns   []string           `group:"reading" placeholder:"NAME" help:"Use these columns of the data, in this order, not all numeric ones. Without a header they go by number, from 1."`
	HeaderRow *uint16            `group:"reading" placeholder:"N" help:"The row of the data that names the columns, or 0 for none."`
	Time      string             `group:"reading" xor:"time" placeholder:"NAME" help:"The time column of the data."`
	NoTime    bool               `group:"reading" xor:"time" help:"Look for no time column, and keep the rows in the order of the file."`
	Decimal   series.DecimalMark `group:"reading" placeholder:"MARK" help:"The decimal mark: point or comma."`
	Dates     series.DateOrder   `group:"reading" placeholder:"ORDER" help:"How to read 01/02/03: day-first, month-first or year-first."`
}

// A dataset is the table of a file, which fill shares out among a graph's values.
type dataset struct {
	*series.Table
	file input

	values compile.Data
	names  map[string][]string // by value; empty if the file has none
}

func (d *dataset) rows() int { return d.Values.RawMatrix().Rows }

func (d *dataset) width() int { return d.Values.RawMatrix().Cols }

// blame names, in an error, the data and any graph or model file that it met.
func (d *dataset) blame(source input, err error) error {
	if err == nil || source == "" {
		return d.file.blame(err)
	}
	return fmt.Errorf("%v with %v: %w", d.file, source, err)
}

// checkOrder refuses to pair rows that were turned round with rows whose order is unknown.
func (d *dataset) checkOrder(other *dataset) error {
	if d.Reversed && other.Time == nil && other.rows() > 1 {
		return fmt.Errorf("%v has the newest row first, and %v has no times to tell its own order: "+
			"give it a time column, or sort both oldest first", d.file, other.file)
	}
	return nil
}

// read reads any data file, with the flags that hold for all of them.
func (f dataFlags) read(con *console, file input, opts ...series.Option) (*dataset, error) {
	content, err := file.read(con)
	if err != nil {
		return nil, err
	}
	opts = append(opts, series.Decimal(f.Decimal), series.Dates(f.Dates))
	if f.NoTime {
		opts = append(opts, series.NoTime())
	}
	table, err := series.Read(bytes.NewReader(content), opts...)
	if err != nil {
		return nil, file.blame(err)
	}
	for _, note := range table.Notes {
		con.say("%v: note: %s", file, note)
	}
	return &dataset{Table: table, file: file}, nil
}

// readData reads DATA. Known are the names of a model's columns, if it has any.
func (f dataFlags) readData(con *console, known []string) (*dataset, error) {
	opts := []series.Option{series.ColumnsIfNamed(known...), series.TimeColumn(f.Time)}
	// A model's own columns, listed in another order, still go by name.
	if !slices.Equal(folded(f.Columns), folded(known)) {
		opts = append(opts, series.Columns(f.Columns...))
	}
	if f.HeaderRow != nil {
		opts = append(opts, series.HeaderRow(int(*f.HeaderRow)))
	}
	return f.read(con, f.Data, opts...)
}

// readInputs reads DATA into the inputs of a model.
func (f dataFlags) readInputs(con *console, model *compile.Model) (*dataset, error) {
	g := model.Graph()
	layouts := inputLayouts(g)
	data, err := f.readData(con, knownColumns(model, layouts...))
	if err != nil {
		return nil, err
	}
	return data, data.fill(g, "inputs", layouts...)
}
