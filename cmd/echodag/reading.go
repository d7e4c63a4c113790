package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/echodag/echodag/series"
)

// readingFlags settle what data files leave open.
type readingFlags struct {
	Columns   []string           `group:"reading" placeholder:"NAME" help:"Use these columns of the data, in this order, not all numeric ones. Without a header they go by number, from 1."`
	HeaderRow *uint16            `group:"reading" placeholder:"N" help:"The row of the data that names the columns, or 0 for none."`
	Time      string             `group:"reading" xor:"time" placeholder:"NAME" help:"The time column of the data."`
	NoTime    bool               `group:"reading" xor:"time" help:"Look for no time column, and keep the rows in the order of the file."`
	Decimal   series.DecimalMark `group:"reading" placeholder:"MARK" help:"The decimal mark: point or comma."`
	Dates     series.DateOrder   `group:"reading" placeholder:"ORDER" help:"How to read 01/02/03: day-first, month-first or year-first."`
	Missing   markers            `group:"reading" placeholder:"VALUE" help:"Values that mean a missing one, such as -200, beside empty cells, NA and the like."`
}

// markers are the spellings of a missing value.
type markers []string

// Decode takes even "-200", which kong would mistake for a flag.
func (m *markers) Decode(ctx *kong.DecodeContext) error {
	token := ctx.Scan.Pop()
	text := fmt.Sprint(token.Value)
	if token.IsEOL() || strings.HasPrefix(text, "--") && strings.Trim(text, "-") != "" {
		return errors.New("want a value after it")
	}
	if _, err := strconv.ParseFloat(strings.Replace(text, ",", ".", 1), 64); err == nil && strings.Contains(text, ",") {
		return fmt.Errorf("%s could be one value or two: write a decimal point, or repeat the flag", text)
	}
	*m = append(*m, strings.Split(text, ",")...)
	return nil
}

// common returns the options that hold for every file of a command.
func (f readingFlags) common() []series.Option {
	opts := []series.Option{series.Decimal(f.Decimal), series.Dates(f.Dates), series.MissingMarkers(f.Missing...)}
	if f.NoTime {
		opts = append(opts, series.NoTime())
	}
	return opts
}

// options returns those for the data. Expected are the names of a model's
// columns, if it has any.
func (f readingFlags) options(expected []string) []series.Option {
	opts := append(f.common(), series.ColumnsIfNamed(expected...), series.TimeColumn(f.Time))
	// A model's own columns, listed in another order, still go by name.
	if !slices.Equal(folded(f.Columns), folded(expected)) {
		opts = append(opts, series.Columns(f.Columns...))
	}
	if f.HeaderRow != nil {
		opts = append(opts, series.HeaderRow(int(*f.HeaderRow)))
	}
	return opts
}

// A wording renames or drops, in advice, the flags that do not reach a file.
type wording map[series.Flag]string

// besideData is the wording for --future and --targets.
var besideData = wording{series.FlagColumns: "", series.FlagHeaderRow: "", series.FlagTime: ""}

// decode reads a file with a reader of package series.
func decode[T any](con *console, file input, words wording, read func(io.Reader, ...series.Option) (T, error), opts []series.Option) (result T, err error) {
	content, err := file.read(con)
	if err != nil {
		return result, err
	}
	result, err = read(bytes.NewReader(content), opts...)
	if advised, ok := errors.AsType[*series.Error](err); ok {
		err = errors.New(strings.Replace(err.Error(), advised.Error(), advised.Reword(words), 1))
	}
	return result, file.blame(err)
}

func (con *console) notes(file input, words wording, notes []series.Message) {
	for _, note := range notes {
		con.say("%v: note: %s", file, note.Reword(words))
	}
}

// gaps has missing values, and the times that a file skips, read as NaN.
var gaps = []series.Option{series.AllowMissing(), series.RegularTimes()}

// noteMissing counts what a file lacks, if anything.
func (con *console) noteMissing(file input, missing series.Missing) {
	if text := missing.String(); text != "" {
		con.say("%v: note: %s: filled in where a model reads them, and never used as targets", file, text)
	}
}
