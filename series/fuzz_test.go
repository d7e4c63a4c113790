package series_test

import (
	"bytes"
	"math"
	"strconv"
	"strings"
	"testing"

	"github.com/echodag/echodag/series"
)

// FuzzRead checks that whatever is read is finite and survives being written.
func FuzzRead(f *testing.F) {
	for _, c := range readable {
		f.Add([]byte(c.text), uint8(0))
	}
	for i, c := range refused {
		f.Add([]byte(c.text[:min(len(c.text), 100)]), uint8(i))
	}
	for _, c := range continued {
		f.Add([]byte(dated(c.name, strings.Split(c.labels, "|"), false)), uint8(9))
	}
	for file := range arrays {
		f.Add([]byte(file), uint8(0))
	}
	f.Add([]byte(npzFile("a", pair, "b", pair)), uint8(7))
	choices := options{
		nil, series.HeaderRow(0), series.HeaderRow(2), series.Decimal(series.Comma), series.Dates(series.YearFirst),
		series.TimeColumn("a"), series.TimeColumn("1"), series.Columns("a"), series.Columns("2"), series.RegularTimes(),
	}
	f.Fuzz(func(t *testing.T, file []byte, choice uint8) {
		table, err := series.Read(bytes.NewReader(file), choices[int(choice)%len(choices)])
		if err != nil {
			return
		}
		for _, i := range table.Missing.Rows {
			clear(table.Values.RawRowView(i))
		}
		for _, v := range table.Values.RawMatrix().Data {
			if math.IsNaN(v) || math.IsInf(v, 0) {
				t.Fatalf("read %v", v)
			}
		}
		if next, err := table.Time.Continue(3); err == nil && len(next.Labels) != 3 {
			t.Fatalf("continued as %q", next.Labels)
		}
		// Names may be empty or repeat, so only a unique suffix finds them again.
		names := make([]string, table.Values.RawMatrix().Cols)
		copy(names, table.Names)
		for j := range names {
			names[j] += "§" + strconv.Itoa(j)
		}
		table.Names = names
		var out strings.Builder
		if err := table.WriteCSV(&out); err != nil {
			t.Fatal(err)
		}
		if back := read(t, out.String(), series.Columns(names...), series.NoTime()); !sameBits(back.Values, table.Values) {
			t.Fatalf("%q read back as %q", out.String(), summary(back))
		}
	})
}
