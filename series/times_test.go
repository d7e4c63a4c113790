package series_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/echodag/echodag/series"
)

// dated returns a file with the given labels and the values 0.5, 1.5, …
func dated(name string, labels []string, newestFirst bool) string {
	var rows []string
	for i, label := range labels {
		rows = append(rows, fmt.Sprintf("%s;%d.5\n", label, i))
	}
	if newestFirst {
		slices.Reverse(rows)
	}
	return name + ";v\n" + strings.Join(rows, "")
}

// Each case has the labels of a file and then the two that continue them.
var continued = []struct{ name, labels string }{
	{"d", "1960-10|1960-11|1960-12|1961-01|1961-02"},
	{"d", "2023-11-30|2023-12-31|2024-01-31|2024-02-29|2024-03-31"},
	{"d", "2023-09-30|2023-10-30|2023-11-30|2023-12-30|2024-01-30"},
	{"d", "2023-07-01|2023-08-01|2023-09-01|2023-10-01|2023-11-01"},
	{"d", "2023-01-02|2023-01-30|2023-02-27|2023-03-27|2023-04-24"},
	{"d", "2021-01-01|2022-01-01|2023-01-01|2024-01-01|2025-01-01"},
	{"d", "2024-01-04|2024-01-05|2024-01-08|2024-01-09|2024-01-10|2024-01-11|2024-01-12|2024-01-15"},
	{"d", "2024-01-01|2024-01-02|2024-01-04|2024-01-05|2024-01-06|2024-01-07|2024-01-08"},
	{"d", "2024/02/27|2024/02/28|2024/02/29|2024/03/01"},
	{"d", "01.02.2024|02.02.2024|03.02.2024|04.02.2024"},
	{"d", "30/01/2024|31/01/2024|01/02/2024|02/02/2024"},
	{"d", "9/28/2024|10/28/2024|11/28/2024|12/28/2024|1/28/2025"},
	{"d", "01/11/2023|01/12/2023|01/01/2024|01/02/2024|01/03/2024"},
	{"d", "1/31/24 8:00|1/31/24 16:00|2/1/24 0:00|2/1/24 8:00"},
	{"d", "1/31/2024 10:00 AM|1/31/2024 11:00 AM|1/31/2024 12:00 PM|1/31/2024 1:00 PM"},
	{"d", "30 Jan 2024|31 Jan 2024|1 Feb 2024|2 Feb 2024"},
	{"d", "30-JAN-24|31-JAN-24|01-FEB-24|02-FEB-24"},
	{"d", "Mon, Jan 29, 2024|Tue, Jan 30, 2024|Wed, Jan 31, 2024|Thu, Feb 1, 2024"},
	{"d", "April 2024|May 2024|June 2024|July 2024"},
	{"d", "Nov-68|Dec-68|Jan-69|Feb-69|Mar-69"},
	{"d", "Nov|Dec|Jan|Feb|Mar"},
	{"d", "2020-W51|2020-W52|2020-W53|2021-W01"},
	{"d", "2023Q2|2023Q3|2023Q4|2024Q1"},
	{"d", "Q4 2023|Q1 2024|Q2 2024|Q3 2024"},
	{"d", "2024年11月|2024年12月|2025年1月|2025年2月"},
	{"d", "23:00|23:30|00:00|00:30|01:00"},
	{"d", "2024-03-10T01:00:00Z|2024-03-10T02:00:00Z|2024-03-10T03:00:00Z|2024-03-10T04:00:00Z"},
	{"d", "2024-03-31 01:00+01:00|2024-03-31 03:00+02:00|2024-03-31 04:00+02:00|2024-03-31 05:00+02:00"},
	{"d", "2024-01-01 00:00:00.500|2024-01-01 00:00:00.750|2024-01-01 00:00:01.000|2024-01-01 00:00:01.250"},
	{"Year", "1998|1999|2000|2001"},
	{"date", "20240130|20240131|20240201|20240202"},
	{"month", "202311|202312|202401|202402"},
	{"when", "45300|45307|45314|45321|45328|45335"},
	{"timestamp", "1704067200|1704067260|1704067320|1704067380"},
	{"t", "0|0.1|0.2|0.3|0.4"},
}

func TestContinue(t *testing.T) {
	for _, c := range continued {
		labels := strings.Split(c.labels, "|")
		past, want := labels[:len(labels)-2], labels[len(labels)-2:]
		for _, newestFirst := range []bool{false, true} {
			t.Run(fmt.Sprint(labels[0], newestFirst), func(t *testing.T) {
				table := read(t, dated(c.name, past, newestFirst))
				if table.Time == nil || table.Time.Name != c.name || !slices.Equal(table.Time.Labels, past) {
					t.Fatalf("times %v, want %q", table.Time, past)
				}
				if !strings.HasPrefix(summary(table), "v: 0.5; 1.5") {
					t.Errorf("values %q", summary(table))
				}
				if strings.Contains(fmt.Sprint(table.Notes), "turned") != newestFirst {
					t.Errorf("notes %q", table.Notes)
				}
				next, err := table.Time.Continue(2)
				if err != nil || !slices.Equal(next.Labels, want) {
					t.Errorf("got %v, %v, want %q", next, err, want)
				}
			})
		}
	}
}

func TestContinueFar(t *testing.T) {
	var weekdays []string
	for d := time.Date(2023, 1, 4, 0, 0, 0, 0, time.UTC); len(weekdays) < 600; d = d.AddDate(0, 0, 1) {
		if d.Weekday() != time.Saturday && d.Weekday() != time.Sunday {
			weekdays = append(weekdays, d.Format("1/2/2006"))
		}
	}
	next := read(t, dated("d", weekdays[:20], false)).Time
	for _, want := range [][]string{weekdays[20:23], weekdays[23:]} {
		var err error
		if next, err = next.Continue(len(want)); err != nil || !slices.Equal(next.Labels, want) {
			t.Fatalf("got %v, %v, want %q", next, err, want)
		}
	}
	if _, err := next.Continue(-1); err == nil {
		t.Error("a negative horizon was accepted")
	}
}

func TestFindTime(t *testing.T) {
	for _, c := range []struct {
		text, want string
		opts       options
	}{
		{text: "Date,Time,v\n2024-01-02,00:00,9\n2024-01-01,23:00,7\n", want: "Date Time 2024-01-02 01:00"},
		{text: "Date;Time;v;;\n30/03/2004;22.00.00;7;;\n30/03/2004;23.00.00;9;;\n;;;;\n", want: "Date Time 31/03/2004 00.00.00"},
		{text: "d,hour,v\n2024-01-01,23,7\n2024-01-01,24,9\n", want: "d hour 2024-01-02 01:00"},
		{text: "year,month,day,hour,minute,v\n2024,1,1,9,0,7\n2024,1,1,9,30,9\n", want: "year month day hour minute 2024-1-1 10:00"},
		{text: "Year,Month,v\n2023,11,7\n2023,12,9\n", want: "Year Month 2024-01"},
		{text: "year,month,day,v\n2024,1,30,7\n2024,1,31,9\n", want: "year month day 2024-2-1"},
		{text: "Year,Month,v\n2023,Nov,7\n2023,Dec,9\n", want: "Year Month 2024-Jan"},
		{text: "v,d\n7,2024-01\n9,2024-02\n", want: "d 2024-03"},
		{text: "2024-01,7\n2024-02,9\n", want: " 2024-03"},
		{text: "k,v\n10,7\n20,9\n", want: "k 30", opts: options{series.TimeColumn("K")}},
		{text: "d,v\n01/02/2024,7\n01/03/2024,9\n", want: "d 01/04/2024", opts: options{series.Dates(series.MonthFirst)}},
		{text: "d,v\n24-01-30,7\n24-01-31,9\n", want: "d 24-02-01", opts: options{series.Dates(series.YearFirst)}},
	} {
		table := read(t, c.text, c.opts...)
		next, err := table.Time.Continue(1)
		if err != nil || next.Name+" "+next.Labels[0] != c.want || !strings.HasSuffix(summary(table), ": 7; 9") {
			t.Errorf("%q: got %q, %v, %v, want %q", c.text, summary(table), next, err, c.want)
		}
	}
}

func TestNoStep(t *testing.T) {
	for text, note := range map[string]string{
		"v\n7\n9\n":                          "",
		"d,v\n2024-01-01,7\n":                "",
		"d,v\n2024-01-01,7\n2024-01-01,9\n":  `times repeat, first "2024-01-01" in row 3`,
		"time,v\n1,7\n2,9\n4,3\n9,1\n17,0\n": "steps are uneven",
	} {
		table := read(t, text)
		if _, err := table.Time.Continue(1); !errors.Is(err, series.ErrNoStep) {
			t.Errorf("%q: got %v", text, err)
		}
		if !strings.Contains(notesOf(table.Notes), note) {
			t.Errorf("%q: notes %q, want %q", text, table.Notes, note)
		}
	}
}
