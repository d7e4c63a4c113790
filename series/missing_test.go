package series_test

import (
	"errors"
	"fmt"
	"log"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/series"
)

func ExampleRegularTimes() {
	const file = "month,sales\n2024-01,10\n2024-02,NA\n2024-03,14\n2024-04,15\n2024-06,19\n"
	table, err := series.Read(strings.NewReader(file), series.AllowMissing(), series.RegularTimes())
	if err != nil {
		log.Fatal(err)
	}
	filled, err := series.Fill(table.Values, series.Linear)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(table.Missing)
	fmt.Println(table.Time.Labels)
	fmt.Println(mat.Col(nil, 0, table.Values), mat.Col(nil, 0, filled))
	// Output:
	// 1 missing value and 1 missing row
	// [2024-01 2024-02 2024-03 2024-04 2024-05 2024-06]
	// [10 NaN 14 15 NaN 19] [10 12 14 15 17 19]
}

func TestMissingValues(t *testing.T) {
	markers := series.MissingMarkers("-200", "Offline", "-999.9")
	for text, want := range map[string]string{
		"a,b\n1,\nNA,2\n3,4\n":                            "a,b: 1 NaN; NaN 2; 3 4",
		"a;b\n-200,0;1,5\n2,5;-200\n":                     "a,b: NaN 1.5; 2.5 NaN",
		"a\noffline\nOFFLINE\noffline\n7\n":               "a: NaN; NaN; NaN; 7",
		"a\n1\n\n\n4\n9\n\"\"\n\"\"\n":                    "a: 1; NaN; NaN; 4; 9; NaN; NaN",
		"d,a\n2024-02,\n2024-01,7\n":                      "a: 7; NaN",
		"t,a\n-200,5\n-100,-200\n0,7\n":                   "a: 5; NaN; 7",
		npyFile("<f4", "False", "2,", 1, float32(-999.9)): ": 1; NaN",
		npyFile("<f8", "False", "2,", math.NaN(), 1):      ": NaN; 1",
	} {
		table := read(t, text, series.AllowMissing(), markers)
		if got := summary(table); got != want || table.Missing.Values != strings.Count(want, "NaN") {
			t.Errorf("%q: got %q with %v, want %q", text, got, table.Missing, want)
		}
		if strings.Contains(text, "\n\n") && !strings.Contains(notesOf(table.Notes), "first row 3") {
			t.Errorf("%q: notes %v", text, table.Notes)
		}
		_, err := series.Read(strings.NewReader(text), markers)
		wantError(t, err, "row ", "missing")
	}
	for text, want := range map[string]string{
		"a,b\n1,2\n3,oops\n,4\n":                      `row 3, column "b": "oops" is not a number: correct it, or pass it to --missing`,
		"a\n1\n-inf\n":                                "infinite",
		npyFile[uint16]("<f2", "False", "1,", 0x7c00): "infinite",
		"d,a\n2024-01,1\nNA,2\n2024-03,1\n":           "not a time",
	} {
		_, err := series.Read(strings.NewReader(text), series.AllowMissing())
		wantError(t, err, want)
	}
}

// calendar returns 200 labels: those of the moments at(0), at(1), … that are open.
func calendar(layout string, at func(i int) time.Time, open func(time.Time) bool) (labels []string) {
	for i := 0; len(labels) < 200; i++ {
		if open == nil || open(at(i)) {
			labels = append(labels, at(i).Format(layout))
		}
	}
	return labels
}

// Rows are taken at random from whole timelines, and must come back in place.
func TestAbsentRowsComeBack(t *testing.T) {
	const clock = "2006-01-02 15:04"
	every := func(step time.Duration) func(int) time.Time {
		return func(i int) time.Time {
			return time.Date(1969, 11, 5, 0, 0, 0, 0, time.UTC).Add(time.Duration(i) * step)
		}
	}
	months := func(step, day int) func(int) time.Time {
		return func(i int) time.Time { return time.Date(1900, time.Month(1+i*step), day, 0, 0, 0, 0, time.UTC) }
	}
	weekday := func(t time.Time) bool { return t.Weekday()%6 != 0 }
	random := rand.New(rand.NewPCG(3, 4))
	for name, labels := range map[string][]string{
		"minutes":      calendar(clock, every(10*time.Minute), nil),
		"hours":        calendar(clock, every(time.Hour), nil),
		"days":         calendar("02.01.2006", every(24*time.Hour), nil),
		"weeks":        calendar(time.DateOnly, every(7*24*time.Hour), nil),
		"four weeks":   calendar(time.DateOnly, every(28*24*time.Hour), nil),
		"weekdays":     calendar(time.DateOnly, every(24*time.Hour), weekday),
		"no Sundays":   calendar(time.DateOnly, every(24*time.Hour), func(t time.Time) bool { return t.Weekday() != 0 }),
		"office hours": calendar(clock, every(time.Hour), func(t time.Time) bool { return weekday(t) && 9 <= t.Hour() && t.Hour() < 17 }),
		"months":       calendar("Jan 2006", months(1, 1), nil),
		"month ends":   calendar(time.DateOnly, months(1, 0), nil),
		"quarters":     calendar(time.DateOnly, months(3, 15), nil),
		"years":        calendar(time.DateOnly, months(12, 1), nil),
		"numbers":      strings.Fields(repeat("%d.25", 200)),
	} {
		past, future := labels[:180], labels[180:]
		var rows []string
		var absent []int
		for i, label := range past {
			if 0 < i && i < len(past)-1 && (random.IntN(8) == 0 || 50 <= i && i < 65) {
				absent = append(absent, i)
			} else {
				rows = append(rows, fmt.Sprintf("%s;%d.5\n", label, i))
			}
		}
		for range 2 {
			slices.Reverse(rows)
			table := read(t, "t;v\n"+strings.Join(rows, ""), series.RegularTimes())
			next, err := table.Time.Continue(len(future))
			if err != nil || !slices.Equal(table.Time.Labels, past) || !slices.Equal(next.Labels, future) {
				t.Fatalf("%s: got %v, %v, notes %v", name, next, err, table.Notes)
			}
			if !slices.Equal(table.Missing.Rows, absent) || len(table.Time.Dates)+len(table.Time.Numbers) != len(past) {
				t.Errorf("%s: rows %v are missing, want %v", name, table.Missing.Rows, absent)
			}
			for i, v := range mat.Col(nil, 0, table.Values) {
				if slices.Contains(absent, i) != math.IsNaN(v) || !math.IsNaN(v) && v != float64(i)+0.5 {
					t.Errorf("%s: row %d has %v", name, i, v)
				}
			}
		}
	}
}

func TestClockChangesAreNoGaps(t *testing.T) {
	spring, autumn := time.Date(2023, 3, 26, 1, 0, 0, 0, time.UTC), time.Date(2023, 10, 29, 1, 0, 0, 0, time.UTC)
	for _, c := range []struct {
		step   time.Duration
		layout string
	}{{30 * time.Minute, time.DateTime}, {time.Hour, time.DateTime}, {time.Hour, time.RFC3339}} {
		var labels []string
		for at := spring.AddDate(0, 0, -1); at.Before(autumn.AddDate(0, 0, 1)); at = at.Add(c.step) {
			offset := 3600
			if !at.Before(spring) && at.Before(autumn) {
				offset = 7200
			}
			labels = append(labels, at.In(time.FixedZone("", offset)).Format(c.layout))
		}
		past := labels[:len(labels)-1]
		table := read(t, dated("d", past, c.step == time.Hour), series.RegularTimes())
		next, err := table.Time.Continue(1)
		if err != nil || !slices.Equal(append(table.Time.Labels, next.Labels...), labels) {
			t.Errorf("%v: %v, notes %v, %v", c, table.Missing, table.Notes, err)
		}
		if notes := notesOf(table.Notes); strings.Contains(notes, "daylight") != (c.layout == time.DateTime) || strings.Contains(notes, "evenly") {
			t.Errorf("%v: notes %q", c, notes)
		}
	}
}

func TestRegularTimesOnRoughTimelines(t *testing.T) {
	for _, c := range []struct{ labels, want, note string }{
		{"10:00:01|10:01:00|10:02:02|10:03:01|10:05:00", "0.5; 1.5; 2.5; 3.5; NaN; 4.5", ""},
		{"2023-03-31|2023-04-28|2023-05-31|2023-06-30|2023-08-31", "0.5; 1.5; 2.5; 3.5; NaN; 4.5", ""},
		{"2024-03-30T00:00+01:00|2024-03-31T00:00+01:00|2024-04-01T00:00+02:00", "0.5; 1.5; 2.5", ""},
		{"2024-01|2024-02|2024-02|2024-03|2024-04", "0.5; 1.5; 2.5; 3.5; 4.5", `times repeat, first "2024-02" in row 4`},
		{"10:00|10:07|10:30|10:31|12:00", "0.5; 1.5; 2.5; 3.5; 4.5", "uneven"},
	} {
		table := read(t, dated("d", strings.Split(c.labels, "|"), false), series.RegularTimes())
		if got, notes := summary(table), notesOf(table.Notes); got != "v: "+c.want || !strings.Contains(notes, c.note) || c.note == "" && notes != "" {
			t.Errorf("%s: got %q, notes %q", c.labels, got, notes)
		}
	}
	typo := dated("d", strings.Fields("2024-01-01 2024-01-02 2024-01-03 2024-01-04 2204-01-05"), false)
	_, err := series.Read(strings.NewReader(typo), series.RegularTimes())
	wantError(t, err, `row 6, column "d"`, "2204", "too many")
}

func TestFillAndStretches(t *testing.T) {
	x := math.NaN()
	m := mat.NewDense(2, 8, []float64{x, 1, x, x, 7, 8, 9, x, 1, 2, 3, 4, 5, x, 7, 8}).T()
	for how, want := range map[series.Filling]string{series.Previous: "[1 1 1 1 7 8 9 9]", series.Linear: "[1 1 3 5 7 8 9 9]"} {
		if filled, err := series.Fill(m, how); err != nil || fmt.Sprintf("%.9g", mat.Col(nil, 0, filled)) != want {
			t.Errorf("got %v, %v, want %s", filled, err, want)
		}
	}
	for longest, want := range []string{"[{1 2} {4 5} {6 7}]", "[{0 2} {4 8}]", "[{0 8}]"} {
		if got := fmt.Sprint(series.Stretches(m, longest)); got != want {
			t.Errorf("gaps of up to %d: got %s, want %s", longest, got, want)
		}
	}
	_, err := series.Fill(mat.NewDense(1, 2, []float64{1, x}), series.Linear)
	wantError(t, err, "column 2")
}

func TestAdviceNamesOnlyTheCommandsFlags(t *testing.T) {
	_, err := series.Read(strings.NewReader("d,a\n2024-01,1\n--time,2\n2024-03,3\n"))
	advised, ok := errors.AsType[*series.Error](err)
	if !ok {
		t.Fatalf("got %v", err)
	}
	got := advised.Reword(map[series.Flag]string{series.FlagTime: "", series.FlagNoTime: "--untimed"})
	if want := `row 3, column "d": "--time" is not a time like the others: correct it, or pass --untimed`; got != want {
		t.Errorf("got %q", got)
	}
	for _, c := range refused {
		_, err := series.Read(strings.NewReader(c.text), c.opts...)
		if c.opts == nil && strings.Contains(err.Error(), " --") && !errors.As(err, &advised) {
			t.Errorf("%v has no type", err)
		}
	}
}

func TestNextWeightsDropTheRowBeforeAMissingTarget(t *testing.T) {
	nan := math.NaN()
	m := mat.NewDense(9, 2, []float64{0, 0, 0, nan, 0, 0, 0, 0, nan, 0, nan, 0, 0, 0, 0, 0, 0, 0})
	if got, want := series.NextWeights(m, 1, 1, 1), []float64{1, 0, 1, 0, 0, 0, 0, 1, 1}; !slices.Equal(got, want) {
		t.Errorf("the weights are %v, want %v", got, want)
	}
}
