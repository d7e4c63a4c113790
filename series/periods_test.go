package series_test

import (
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/series"
)

func TestPeriods(t *testing.T) {
	open := func(d time.Time) bool { return d.Weekday()%6 != 0 }
	for _, c := range []struct {
		months, hours, rows int
		keep                func(time.Time) bool
		want                []int
	}{
		{hours: 1, rows: 400, want: []int{24, 168}},
		{hours: 1, rows: 100, want: []int{24}},
		{hours: 1, rows: 900, keep: func(d time.Time) bool { return open(d) && d.Hour()/8 == 1 }, want: []int{8, 40}},
		{hours: 24, rows: 800, want: []int{7, 365}},
		{hours: 24, rows: 60, keep: open, want: []int{5}},
		{hours: 168, rows: 120, want: []int{52}},
		{months: 1, rows: 30, want: []int{12}},
		{months: 3, rows: 2000, want: []int{4}},
		{months: 12, rows: 30},
	} {
		lines := []string{"date,x"}
		for i := range c.rows {
			if d := time.Date(2001, time.Month(1+i*c.months), 1, i*c.hours, 0, 0, 0, time.UTC); c.keep == nil || c.keep(d) {
				lines = append(lines, d.Format(time.DateTime)+",1")
			}
		}
		table, err := series.Read(strings.NewReader(strings.Join(lines, "\n")), series.RegularTimes())
		if err != nil {
			t.Fatal(err)
		}
		if got := table.Time.Periods(); !slices.Equal(got, c.want) {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}

func TestLastColumns(t *testing.T) {
	var npy strings.Builder
	if err := (&series.Table{Values: mat.NewDense(1, 3, []float64{1, 2, 3})}).WriteNPY(&npy); err != nil {
		t.Fatal(err)
	}
	const named = "a,b,c\n1,2,3\n"
	for _, c := range []struct {
		file, columns, last string
		want                []float64 // nil for an error
	}{
		{named, "", "B a", []float64{3, 2, 1}},
		{named, "a c", "a", []float64{3, 1}},
		{named, "c", "b", []float64{3, 2}},
		{"1,2,3\n", "", "1", []float64{2, 3, 1}},
		{npy.String(), "", "2", []float64{1, 3, 2}},
		{npy.String(), "3", "1", []float64{3, 1}},
		{named, "", "a b c", nil},
		{named, "a", "a", nil},
		{named, "", "d", nil},
	} {
		table, err := series.Read(strings.NewReader(c.file), series.Columns(strings.Fields(c.columns)...), series.LastColumns(strings.Fields(c.last)...))
		if (err != nil) != (c.want == nil) || err == nil && !slices.Equal(table.Values.RawRowView(0), c.want) {
			t.Errorf("%+v: got %v, %v", c, table, err)
		}
	}
}

func TestSlicedTimesGoOn(t *testing.T) {
	table, err := series.Read(strings.NewReader("month,x\n2024-10,1\n2024-11,2\n2024-12,3\n2025-01,4\n"))
	if err != nil {
		t.Fatal(err)
	}
	part := table.Time.Slice(1, 3)
	next, err := part.Continue(2)
	if err != nil || len(next.Dates) != 2 || !slices.Equal(slices.Concat(part.Labels, next.Labels), []string{"2024-11", "2024-12", "2025-01", "2025-02"}) {
		t.Errorf("got %v, then %v, %v", part, next, err)
	}
}

func TestWeights(t *testing.T) {
	nan := math.NaN()
	m := mat.NewDense(10, 1, []float64{1, nan, 1, nan, nan, 1, 1, 1, nan, 1})
	if got, want := series.Weights(m, 1, 2), []float64{1, 0, 1, 0, 0, 0, 0, 1, 0, 1}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
