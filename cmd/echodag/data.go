package main

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/compile"
	"github.com/echodag/echodag/graph"
	"github.com/echodag/echodag/series"
)

// dataFlags name DATA, and say how to read it.
type dataFlags struct {
	Data input `arg:"" help:"CSV or NPY file with a row for each time, or - for standard input."`
	readingFlags
}

// A dataset is the table of a file, which fill shares out among a graph's values.
type dataset struct {
	*series.Table
	file input

	filled *mat.Dense // Values without NaN; see bridge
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

// inputs returns what fill gave to each input of g, in order.
func (d *dataset) inputs(g *graph.Graph) (inputs []mat.Matrix) {
	for _, in := range g.Inputs() {
		inputs = append(inputs, d.values[in.Name])
	}
	return inputs
}

// bridge fills the gaps for a graph, which takes no NaN, and counts them.
func (d *dataset) bridge(con *console, how series.Filling) (err error) {
	if d.Missing.String() != "" {
		con.noteMissing(d.file, d.Missing)
		d.filled, err = series.Fill(d.Values, how)
	}
	return d.file.blame(err)
}

// slice returns a view of some rows, with their times and what they lack.
func (d *dataset) slice(from, to int) *dataset {
	t := &series.Table{Names: d.Names, Values: d.Values.Slice(from, to, 0, d.width()).(*mat.Dense), Time: d.Time.Slice(from, to), Reversed: d.Reversed}
	for i := from; i < to; i++ {
		if _, absent := slices.BinarySearch(d.Missing.Rows, i); absent {
			t.Missing.Rows = append(t.Missing.Rows, i-from)
			continue
		}
		for _, v := range d.Values.RawRowView(i) {
			if math.IsNaN(v) {
				t.Missing.Values++
			}
		}
	}
	return &dataset{Table: t, file: d.file}
}

func readTable(con *console, file input, words wording, opts []series.Option) (*dataset, error) {
	table, err := decode(con, file, words, series.Read, opts)
	if err != nil {
		return nil, err
	}
	con.notes(file, words, table.Notes)
	return &dataset{Table: table, file: file}, nil
}

// read reads a file that goes with DATA.
func (f dataFlags) read(con *console, file input, opts ...series.Option) (*dataset, error) {
	if f.HeaderRow != nil {
		opts = append(opts, series.HeaderRowIfFits(int(*f.HeaderRow)))
	}
	return readTable(con, file, besideData, append(f.common(), opts...))
}

// readData reads DATA. Expected are the names of a model's columns, if it has any.
func (f dataFlags) readData(con *console, expected []string, opts ...series.Option) (*dataset, error) {
	return readTable(con, f.Data, nil, append(f.options(expected), opts...))
}

// readInputs reads DATA into the inputs of a model. Any gaps that the options
// let in are filled as given.
func (f dataFlags) readInputs(con *console, model *compile.Model, how series.Filling, opts ...series.Option) (*dataset, error) {
	g := model.Graph()
	layouts := inputLayouts(g)
	data, err := f.readData(con, knownColumns(model, layouts...), opts...)
	if err != nil {
		return nil, err
	}
	if err := data.bridge(con, how); err != nil {
		return nil, err
	}
	return data, data.fill(g, "inputs", layouts...)
}
