package series_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/series"
)

type options = []series.Option

func read(t *testing.T, text string, opts ...series.Option) *series.Table {
	t.Helper()
	table, err := series.Read(strings.NewReader(text), opts...)
	if err != nil {
		t.Fatal(err)
	}
	return table
}

// summary prints the names and then the values, row by row.
func summary(table *series.Table) string {
	var rows []string
	for i := range table.Values.RawMatrix().Rows {
		rows = append(rows, strings.Trim(fmt.Sprint(mat.Row(nil, i, table.Values)), "[]"))
	}
	return strings.Join(table.Names, ",") + ": " + strings.Join(rows, "; ")
}

func notesOf(notes []series.Message) (text string) {
	for _, note := range notes {
		text += note.String() + "\n"
	}
	return text
}

func utf16(order unicode.Endianness, text string) string {
	encoded, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
	return encoded
}

// repeat returns n rows, each made from format and its number, counted from 1.
func repeat(format string, n int) string {
	var b strings.Builder
	for i := range n {
		fmt.Fprintf(&b, format+"\n", i+1)
	}
	return b.String()
}

const (
	clean   = "a,b\n1.5,-2\n1200,4.25\n5,6\n"
	unnamed = ": 1.5 -2; 1200 4.25; 5 6"
	named   = "a,b" + unnamed
)

// readable lists files with their summary and part of their notes, if any.
var readable = []struct {
	name, text, want, note string
	opts                   options
}{
	{name: "clean", text: clean, want: named},
	{name: "no header", text: clean[4:], want: unnamed},
	{name: "CRLF", text: strings.ReplaceAll(clean, "\n", "\r\n"), want: named},
	{name: "CR", text: strings.ReplaceAll(clean, "\n", "\r"), want: named},
	{name: "byte-order mark", text: "\ufeff" + clean[4:], want: unnamed},
	{name: "UTF-16LE", text: utf16(unicode.LittleEndian, clean), want: named},
	{name: "UTF-16BE", text: utf16(unicode.BigEndian, clean), want: named},
	{name: "tabs", text: "a\t\tb\n1.5\t\t-2\n1200\t\t4.25\n5\t\t6", want: named},
	{name: "tabs around an empty cell", text: "c\ta\nx\t7\n\t9\n", want: "a: 7; 9", note: "holds text"},
	{name: "bars", text: strings.ReplaceAll(clean, ",", " | "), want: named},
	{name: "comma and tab", text: strings.ReplaceAll(clean, ",", ",\t"), want: named},
	{name: "NumPy savetxt", text: "# a b\n1.5e+00  -2.0e+00 \n1.2e+03 4.25e+00\n 5 6\n", want: named},
	{name: "quotes and spaces", text: "\"a\", \"b\"\n\"1.5\", -2 \n 1200,\"4.25\"\n5,6\n", want: named},
	{name: "decimal commas", text: "a;b\n1,5;-2\n1.200;4,25\n5;6\n", want: named},
	{name: "quoted decimal commas", text: "a,b\n\"1,5\",-2\n1200,\"4,25\"\n5,6\n", want: named},
	{name: "thousands", text: "a,b\n1.5,-2\n\"1,200\",4.25\n5,6\n", want: named},
	{name: "typeset numbers", text: "a;b\n1,5;−2\n1\u00a0200;4,25\n5;6\n", want: named},
	{name: "mark from another column", text: "a;b\n1.200;0,5\n", want: "a,b: 1200 0.5"},
	{name: "three decimals", text: "a\n1.234\n2.345\n", want: "a: 1.234; 2.345"},
	{name: "decimal given", text: "a;b\n1,234;5\n", want: "a,b: 1.234 5", opts: options{series.Decimal(series.Comma)}},
	{name: "one column with commas", text: "a\n1,5\n2\n3,25\n", want: "a: 1.5; 2; 3.25"},
	{name: "one column with spaces", text: "a\n1 500\n900\n2 000\n", want: "a: 1500; 900; 2000"},
	{name: "one column, decimal given", text: "1,5\n3,25\n", want: ": 1.5; 3.25", opts: options{series.Decimal(series.Comma)}},
	{name: "two columns of integers", text: "1,5\n3,25\n", want: ": 1 5; 3 25", note: "--decimal comma"},
	{name: "double spacing", text: "a\n\n1\n\n2\n\n4\n", want: "a: 1; 2; 4"},
	{name: "empty columns", text: ",a,,b,\n,1.5,,-2,\n,1200,,4.25,\n,5,,6,\n,,,,\n", want: named},
	{name: "empty rows", text: "\na,b\n1.5,-2\n,\n1200,4.25\n \n5,6\n\n", want: named, note: "first at row 4"},
	{name: "title", text: "Sales\n" + clean, want: named, note: `row 1, above the header: "Sales"`},
	{name: "title, no header", text: "Sales\n\n" + clean[4:], want: unnamed, note: "row 1, above the table"},
	{name: "title over one column", text: "Sales\n\na\n1\n3\n", want: "a: 1; 3", note: "row 1"},
	{name: "export details", text: "Rows:,3\nBy:,Ann\n" + clean, want: named, note: "rows 1 to 2"},
	{name: "separator hint", text: "sep=;\n" + strings.ReplaceAll(clean, ",", ";"), want: named, note: "sep="},
	{name: "units", text: "a,b\nkg,m\n" + clean[4:], want: named, note: "row 2, below", opts: options{series.HeaderRow(1)}},
	{name: "numbers for names", text: "2020,2021\n1,2\n", want: "2020,2021: 1 2", opts: options{series.HeaderRow(1)}},
	{name: "header denied", text: "0,1\n2.5,3\n", want: ": 0 1; 2.5 3", opts: options{series.HeaderRow(0)}},
	{name: "leading zero", text: "0\n0.5\n", want: ": 0; 0.5", note: "--header-row 1"},
	{name: "footnote", text: clean + "\nSource: us\n", want: named, note: "row 6, below the table"},
	{name: "totals", text: "k,a\nu,1\nv,3\nTotal,4\n", want: "a: 1; 3", note: "row 4, below the table"},
	{name: "pandas", text: ",a,b\n0,1.5,-2\n4,1200,4.25\n7,5,6\n", want: named, note: "column 1, which numbers"},
	{name: "pandas twice", text: ",Unnamed: 0,a\n0,0,7\n1,1,9\n", want: "a: 7; 9", note: "Unnamed"},
	{name: "pandas without names", text: ",0,1\n0,1.5,-2\n1,1200,4.25\n2,5,6\n", want: "0,1" + unnamed, note: "numbers the rows"},
	{name: "R write.csv", text: "\"\",\"a\"\n\"1\",7\n\"2\",9\n", want: "a: 7; 9", note: "numbers the rows"},
	{name: "R write.table", text: "\"a\" \"b\"\n\"1\" 1.5 -2\n\"2\" 1200 4.25\n\"3\" 5 6\n", want: named, note: "numbers the rows"},
	{name: "long count", text: "k,a\n" + repeat("%d,7", 20), want: "a: 7" + strings.Repeat("; 7", 19), note: `"k", which numbers`},
	{name: "short count", text: "x,y\n1,7\n2,9\n", want: "x,y: 1 7; 2 9"},
	{name: "only a count", text: "id\n1\n2\n", want: "id: 1; 2"},
	{name: "text", text: "a,b,c\n1.5,-2,\"x,\ny\"\n1200,4.25\n5,6,p;q\n", want: named, note: `"c", which holds text`},
	{name: "text ending in digits", text: "shop name,a\nStore 1001,5\nStore 1002,7\n", want: "a: 5; 7", note: "holds text"},
	{name: "separator in a name", text: "a,b|2024\n0,1\n", want: "a,b|2024: 0 1"},
	{name: "no values", text: "a,c,b\n1.5,,-2\n1200,NA,4.25\n5,,6\n", want: named, note: `"c", which has no values`},
	{name: "Latin-1", text: "\xb0C\n1\n", want: "\ufffdC: 1", note: "UTF-8"},
	{name: "measurement named t", text: "T,a\n3,1\n4,5\n9,2\n", want: "T,a: 3 1; 4 5; 9 2"},
	{name: "ramp", text: "a,b\n30000,1\n31000,1\n32000,1\n33000,1\n", want: "a,b: 30000 1; 31000 1; 32000 1; 33000 1"},
	{name: "no time", text: "year,a\n2001,1\n2000,5\n", want: "year,a: 2001 1; 2000 5", opts: options{series.NoTime()}},
	{name: "time chosen", text: "time,a\n3,1\n9,5\n4,2\n", want: "time: 3; 9; 4", opts: options{series.Columns("time")}},
	{name: "chosen", text: "Größe,c,b\n1,,2\n3,x,4\n", want: "b,Größe: 2 1; 4 3", opts: options{series.Columns(" B ", "GRÖSSE")}},
	{name: "decomposed letters", text: "e\u0301,a\n1,2\n", want: "é: 1", opts: options{series.Columns("E\u0301")}},
	{name: "chosen by case", text: "a,A\n1,2\n", want: "A: 2", opts: options{series.Columns("A")}},
	{name: "chosen by number", text: clean[4:], want: ": -2; 4.25; 6", opts: options{series.Columns("2")}},
	{name: "expected", text: clean, want: "b: -2; 4.25; 6", opts: options{series.ColumnsIfNamed("b")}},
	{name: "expected, no header", text: clean[4:], want: unnamed, opts: options{series.ColumnsIfNamed("b")}},
}

func TestReadCSV(t *testing.T) {
	for _, c := range readable {
		t.Run(c.name, func(t *testing.T) {
			table := read(t, c.text, c.opts...)
			if got := summary(table); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
			notes := notesOf(table.Notes)
			if !strings.Contains(notes, c.note) || c.note == "" && notes != "" {
				t.Errorf("notes %q, want %q", notes, c.note)
			}
		})
	}
}

// refused lists files with part of their error.
var refused = []struct {
	text, want string
	opts       options
}{
	{text: "", want: "empty"},
	{text: "\"a\",\"b\"\n", want: "no rows of numbers"},
	{text: "d\n2024-01-01\n", want: "no column of numbers"},
	{text: "PK\x03\x04", want: "Excel"},
	{text: "1\x00,\x002\x00", want: "UTF-8"},
	{text: "a,b\n1,2\n3,\n5,6\n", want: `row 3, column "b": the value is missing`},
	{text: "a,b\n1,oops\n3,4\n", want: `row 2, column "b": "oops" is not a number`},
	{text: "oops,2\n3,4\n5,6\n", want: `row 1, column 1: "oops" is not a number`},
	{text: "NA,NA\n3,4\n5,6\n", want: `row 1, column 1: "NA" is a missing`},
	{text: "a,b\n1,2\na,b\n3,4\n", want: `row 3, column "a": "a" is not a number`},
	{text: "a,b\n" + repeat("%d.5,", 500) + "1,2\n", want: `row 2, column "b": the value is missing`},
	{text: "a\n1\n2\noops\n", want: `row 4, column "a": "oops"`},
	{text: "a\n1.5\nabout 2.5\n3.5\n4.5\n5.5\n", want: `row 3, column "a": "about 2.5" is not a number`},
	{text: "a\n1\n\n2\n3\n", want: `row 3, column "a": the value is missing`},
	{text: "a\n1\n\n2\n\n3\n", want: `row 3, column "a": the value is missing`},
	{text: "a\n\n2\n3\n", want: `row 2, column "a": the value is missing`},
	{text: "a\n2\n3\n\"\"\n", want: `row 4, column "a": the value is missing`},
	{text: "a\n1\n1e999\n", want: `row 3, column "a": "1e999" is a missing or infinite`},
	{text: "a\n1\n0x10\n", want: `row 3, column "a": "0x10" is not a number`},
	{text: "a,b\n1,$5\n2,$6\n", want: `row 2, column "b": "$5" is not a plain number`},
	{text: "a,b\n1,5 kg\n2,6 kg\n", want: `"5 kg" is not a plain number`},
	{text: "a,b\n1,2\n1,234,5\n3,4\n", want: "row 3, column 3: the row has 3 cells instead of 2"},
	{text: "a,b\n7,234,5\n2,345,6\n", want: "row 2, column 3: the row has 3 cells instead of 2"},
	{text: "a,b,c\n1,2,3\n4,6\n", want: `row 3, column "c": the row ends`, opts: options{series.Columns("b")}},
	{text: "net sales cost\n1.5 2\n3.5 4\n", want: `row 2, column "cost": the row ends`},
	{text: "a,b\n1,2\n3,\"x\n5,6\n", want: "row 3, column 2: extraneous or missing \""},
	{text: "a;b\n1,234;5\n", want: `row 2, column "a": "1,234" could have a decimal mark or a thousands separator: pass --decimal`},
	{text: "a\n1.200\n980\n", want: `"1.200" could have a decimal mark`},
	{text: "a;b\n1.234;5\n", want: "pass --decimal"},
	{text: "a;b\n1,5;1\n2.5;1\n3,5;1\n", want: `row 3, column "a": "2.5" is not a number with a decimal comma`},
	{text: "a\n1,5\n2,5\n", want: "one number or two: pass --decimal"},
	{text: "a,b\nkg,m\n1,2\n", want: "rows 1 and 2 could both hold the column names: say which with --header-row"},
	{text: "a\noops\n1\n2\n", want: "rows 1 and 2"},
	{text: "0,1\n2.5,3\n", want: "--header-row 0"},
	{text: "d,a\n2024-01-01,1\n,2\n2024-01-03,3\n", want: `row 3, column "d": the time is missing`},
	{text: "d,a\n2024-02-28,1\n2024-02-29,2\n2024-02-30,3\n", want: `row 4, column "d": "2024-02-30" is not a time`},
	{text: "d,a\n2024-01,1\n2024-03,2\n2024-02,3\n2024-04,4\n", want: `row 4, column "d": "2024-02" is out of order`},
	{text: "time,a\n1,1\n3,2\n2,3\n4,4\n", want: `row 4, column "time": "2" is out of order`},
	{text: "d,a\n01/02/2024,1\n01/03/2024,2\n", want: "pass --dates day-first"},
	{text: "d,a\n24-01-10,1\n24-01-11,2\n", want: "pass --dates"},
	{text: "d,slot\n2024-01-02,0\n2024-01-02,1\n2024-01-01,0\n2024-01-01,1\n", want: `column "slot" runs forwards`},
	{text: clean, want: `no column "c": the file has "a", "b"`, opts: options{series.Columns("c")}},
	{text: clean, want: `no column "c"`, opts: options{series.TimeColumn("c")}},
	{text: clean, want: "chosen twice", opts: options{series.Columns("a", "A")}},
	{text: clean[4:], want: "numbers from 1 to 2", opts: options{series.Columns("3")}},
	{text: "ab,AB\n1,2\n", want: "both column 1 and column 2", opts: options{series.Columns("Ab")}},
	{text: clean, want: "row 9, given as --header-row", opts: options{series.HeaderRow(9)}},
	{text: clean, want: "no rows below", opts: options{series.HeaderRow(4)}},
	{text: clean, want: "at least 0", opts: options{series.HeaderRow(-1)}},
	{text: clean, want: "unknown decimal mark", opts: options{series.Decimal(7)}},
	{text: clean, want: "unknown date order", opts: options{series.Dates(7)}},
	{text: clean, want: "contradicts", opts: options{series.NoTime(), series.TimeColumn("a")}},
}

func TestRefuseCSV(t *testing.T) {
	for _, c := range refused {
		table, err := series.Read(strings.NewReader(c.text), c.opts...)
		if err == nil {
			t.Errorf("%.50q: read as %q, want the error %q", c.text, summary(table), c.want)
		} else if !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.50q: got %q, want %q", c.text, err, c.want)
		}
	}
}

func TestChoicesFromText(t *testing.T) {
	var mark series.DecimalMark
	var order series.DateOrder
	errs := []error{mark.UnmarshalText([]byte("comma")), order.UnmarshalText([]byte("month-first"))}
	if !slices.Equal(errs, []error{nil, nil}) || mark != series.Comma || order != series.MonthFirst {
		t.Errorf("got %v and %v, errors %v", mark, order, errs)
	}
	if mark.UnmarshalText([]byte("dash")) == nil {
		t.Error("an unknown mark was accepted")
	}
}

func BenchmarkReadCSV(b *testing.B) {
	text := "time,x,y,z\n" + repeat("%d,-0.%[1]d123456789,1.%[1]d987654321,%[1]d.25", 1_000_000)
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		if _, err := series.Read(strings.NewReader(text)); err != nil {
			b.Fatal(err)
		}
	}
}

func TestAHeaderRowHoldsOnlyIfItFits(t *testing.T) {
	for _, c := range []struct {
		text string
		row  int
		want string
	}{
		{"a,b\nm,s\n1,2\n3,4\n", 1, "a,b: 1 2; 3 4"},
		{"Plant 7\na,b\n1,2\n3,4\n", 1, "a,b: 1 2; 3 4"},
		{"a,b\n1,2\n3,4\n", 2, "a,b: 1 2; 3 4"},
		{"a,b\n1,2\n3,4\n", 9, "a,b: 1 2; 3 4"},
		{"a,b\n1,2\n3,4\n", 0, "a,b: 1 2; 3 4"},
		{"0,1\n3,4\n", 0, ": 0 1; 3 4"},
	} {
		if got := summary(read(t, c.text, series.HeaderRowIfFits(c.row))); got != c.want {
			t.Errorf("row %d of %q gives %q, want %q", c.row, c.text, got, c.want)
		}
	}
}
